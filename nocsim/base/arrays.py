"""Operations on arrays that NumPy lacks, or does slowly."""

import numpy as np


def ranges(starts: np.ndarray | int, lengths: np.ndarray) -> np.ndarray:
    """Return arange(start, start + length) for each pair, joined."""
    offsets = np.cumsum(lengths) - lengths
    return np.repeat(starts - offsets, lengths) + np.arange(lengths.sum())


def run_ends(ordered: np.ndarray) -> np.ndarray:
    """Return a mask of the last item in each run of equal ones."""
    ends = np.ones(len(ordered), bool)
    ends[:-1] = ordered[1:] != ordered[:-1]
    return ends


def distinct(keys: np.ndarray) -> np.ndarray:
    """Return `np.unique(keys)`, which since NumPy 2.3 hashes and is many times slower."""
    ordered = np.sort(keys, axis=None)
    return ordered[run_ends(ordered)]


def pair_keys(major: np.ndarray, minor: np.ndarray, n_minor: int) -> np.ndarray:
    """Return one sortable int64 per pair; `np.divmod(keys, n_minor)` gives the pairs back."""
    return major.astype(np.int64) * n_minor + minor


def transposed(matrix: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Return a copy of a matrix's transpose. Copying in strips is faster than all at once."""
    result = np.empty(matrix.shape[::-1], matrix.dtype) if out is None else out
    for first in range(0, len(matrix), 16):
        result[:, first : first + 16] = matrix[first : first + 16].T
    return result
