"""Floats that come out alike on every processor.

NumPy's exponentials and logarithms, and BLAS, differ in the last bit with the vector instructions
at hand, and one such bit sends a seeded search down another path. Working in double precision and
then rounding to single leaves that bit behind.
"""

import numpy as np

_GRID = 2.0**-20


def in_single(function: np.ufunc, values: np.ndarray) -> np.ndarray:
    """Return `function(values)` as float32, without a whole copy in double precision."""
    return np.asarray(function(values, dtype=np.float64, out=np.empty(values.shape, np.float32)))


def on_grid(values: np.ndarray) -> np.ndarray:
    """Round to multiples of 2^-20, so that values which differ only by noise become equal."""
    return np.asarray(np.rint(values / _GRID) * _GRID)
