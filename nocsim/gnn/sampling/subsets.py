"""Uniform subsets of many ranges at once."""

import numpy as np

from nocsim.jit.kernels import kernel


@kernel
def draw_subsets(
    sizes: np.ndarray, uniform: np.ndarray, taken_by: np.ndarray, picks: np.ndarray
) -> None:
    """Fill each row of `picks` with different numbers below its size, by Floyd's method.

    The work follows the picks, not the sizes, so a hub costs no more than any other vertex.
    `uniform` has the shape of `picks`; `taken_by` is as long as the largest size, and all -1.
    """
    n_picks = picks.shape[1]
    for row in range(len(sizes)):
        for column in range(n_picks):
            newest = sizes[row] - n_picks + column
            pick = int(uniform[row, column] * (newest + 1))
            if pick > newest or taken_by[pick] == row:
                pick = newest
            taken_by[pick] = row
            picks[row, column] = pick
