"""Lets several calls of `place` share the slow first steps of their mappers."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from nocsim.base.cpu_time import compile_free_seconds
from nocsim.gnn import Minibatch


class SharedWork:
    """Remembers first placements. Give one to every call of `place` for the same graph.

    An answer is looked up by everything that it was computed from, so sharing never changes a
    placement. Several threads may use one object. Each answer takes 4 bytes a vertex.
    """

    def __init__(self) -> None:
        self._answers: dict[bytes, tuple[np.ndarray, float]] = {}
        self._locks: dict[bytes, threading.Lock] = {}
        self._thread = threading.local()
        self._batches: dict[Hashable, list[Minibatch]] = {}

    @property
    def saved_seconds(self) -> float:
        """The CPU time that this thread would have needed for the answers that it reused."""
        return float(getattr(self._thread, "saved_seconds", 0.0))

    def recall(self, inputs: Iterable[Any], compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Return `compute()`, which may depend only on the numbers and arrays in `inputs`."""
        key = _digest(inputs)
        with self._locks.setdefault(key, threading.Lock()):
            if key in self._answers:
                self._thread.saved_seconds = self.saved_seconds + self._answers[key][1]
            else:
                started = compile_free_seconds()
                self._answers[key] = compute().astype(np.int32), compile_free_seconds() - started
        return self._answers[key][0].copy()

    def batches(self, key: Hashable, sample: Callable[[], list[Minibatch]]) -> list[Minibatch]:
        """Return `sample()`, which may depend only on `key`. Only the latest answer is kept."""
        batches = self._batches.get(key) or sample()
        self._batches = {key: batches}
        return batches

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process starts empty."""
        return SharedWork, ()


def _digest(inputs: Iterable[Any]) -> bytes:
    digest = hashlib.sha256()
    for each in inputs:
        is_array = isinstance(each, np.ndarray)
        digest.update(repr((each.dtype, each.shape) if is_array else each).encode())
        if is_array:
            digest.update(np.ascontiguousarray(each).data)
    return digest.digest()
