"""Record arrays, in which the compiled engine keeps its state."""

from typing import Any

import numpy as np

NONE = 0xFFFFFFFF
"""In a field of type u4: no message, task, packet or VC."""

Record = Any
"""One element of a record array. Assigning to its fields changes the array."""

_CACHE_LINE_BYTES = 64


def record_type(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


def new_records(dtype: np.dtype, length: int, **fields: object) -> np.ndarray:
    """Return an array that starts on a cache line, and is zero except in the given fields."""
    raw = np.zeros(length * dtype.itemsize + _CACHE_LINE_BYTES, np.uint8)
    records = np.frombuffer(raw.data, dtype, length, -raw.ctypes.data % _CACHE_LINE_BYTES)
    for name, values in fields.items():
        records[name] = values
    return records
