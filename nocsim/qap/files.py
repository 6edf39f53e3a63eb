"""QAPLIB's instance files."""

from pathlib import Path

import numpy as np

from nocsim.base.errors import InputError
from nocsim.io import read_text
from nocsim.qap.solver import MAX_ITEMS

MAX_FILE_BYTES = 2**30
_LAYOUT = "a QAPLIB file holds the size n, then two n x n matrices"
_MOST_EXTRA_NUMBERS = 3


def read_qaplib(path: str | Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the two matrices of a `.dat` file, as integers if it is written so.

    Rows may wrap. Numbers after the size on the first line, such as a best known cost, are skipped.
    """
    text = read_text(path, max_bytes=MAX_FILE_BYTES, may_be_empty=True).data.decode()
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    if not lines:
        raise InputError(f"{path}: empty; {_LAYOUT}")
    rows = [_parse_line(path, number, line) for number, line in lines]
    size = rows[0][0] if len(rows[0]) else 0
    if size != int(size) or not 1 <= size <= MAX_ITEMS:
        raise InputError(
            f"{path}, line {lines[0][0]}: the size is {size:g}; "
            f"it must be a whole number from 1 to {MAX_ITEMS:,}"
        )
    n, values = int(size), np.concatenate(rows)[1:]
    extra = len(values) - 2 * n * n
    beside_size = len(rows[0]) - 1
    is_header = beside_size <= _MOST_EXTRA_NUMBERS and (beside_size < n or extra > 0)
    skipped = beside_size if is_header else 0
    if extra != skipped:
        after = "its line" if skipped else "it"
        raise InputError(
            f"{path}: size {n} needs {2 * n * n:,} numbers after {after}, "
            f"but there are {len(values) - skipped:,}; {_LAYOUT}"
        )
    if skipped == beside_size:
        values = np.concatenate(rows[1:])  # A fraction in the header must not make these floats.
    first, second = values.reshape(2, n, n)
    return first, second


def _parse_line(path: str | Path, number: int, line: str) -> np.ndarray:
    words = line.replace(",", " ").split()
    if (values := _as_numbers(words)) is not None:
        return values
    word = next(word for word in words if _as_numbers([word]) is None)
    raise InputError(f"{path}, line {number}: {word[:40]!r} is not a finite number; {_LAYOUT}")


def _as_numbers(words: list[str]) -> np.ndarray | None:
    for kind in (np.int64, np.float64):
        try:
            values = np.array(words, kind)
        except (ValueError, OverflowError):
            continue
        if np.isfinite(values).all():
            return values
    return None
