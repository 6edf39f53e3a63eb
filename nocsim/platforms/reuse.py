"""Counting the cache misses of a sequence of reads of feature rows."""

import numpy as np

from nocsim.jit.kernels import kernel

_READS_PER_CALL = 2**24


def cache_misses(rows: np.ndarray, cache_rows: int) -> int:
    """Count the misses of an empty cache that evicts the least recently used row."""
    if cache_rows < 1 or not len(rows):
        return len(rows)
    reads_of = np.bincount(rows)
    n_distinct = int(np.count_nonzero(reads_of))
    if n_distinct <= cache_rows:
        return n_distinct
    # A ring of the cached rows in order of use, closed by one extra entry.
    newer = np.full(len(reads_of) + 1, -1, np.int64)
    older = newer.copy()
    newer[-1] = older[-1] = len(reads_of)
    misses = 0
    for start in range(0, len(rows), _READS_PER_CALL):
        part = rows[start : start + _READS_PER_CALL].astype(np.int64)
        misses = _read_rows(part, newer, older, cache_rows, misses)
    return misses


@kernel
def _read_rows(
    rows: np.ndarray, newer: np.ndarray, older: np.ndarray, cache_rows: int, misses: int
) -> int:
    """Read `rows` through the cache, and return the running count of misses.

    `newer` and `older` link the cached rows in order of use, and are changed in place. A row that
    is not cached has -1 in `newer`.
    """
    ends = len(newer) - 1
    for row in rows:
        leaving = row
        if newer[row] < 0:
            misses += 1
            leaving = newer[ends] if misses > cache_rows else -1
        if leaving >= 0:
            newer[older[leaving]] = newer[leaving]
            older[newer[leaving]] = older[leaving]
            newer[leaving] = -1
        newest = older[ends]
        newer[newest], older[row] = row, newest
        newer[row], older[ends] = ends, row
    return misses
