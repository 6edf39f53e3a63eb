"""The derivatives of a smooth maximum: the p-norm of some loads, for a high power p."""

import numpy as np

_TINY = 1e-9


def smooth_max_weights(loads: np.ndarray, power: float) -> np.ndarray:
    """Return how much the smooth maximum rises with each load, scaled to sum to 1."""
    weights = (np.maximum(loads, _TINY) / max(loads.max(), _TINY)) ** (power - 1)
    return np.asarray(weights / weights.sum())


def smooth_max_slopes(
    weights: np.ndarray, loads: np.ndarray, power: float, floor: float
) -> np.ndarray:
    """Return how fast each weight rises with its own load.

    A weight below `floor` counts as that. Otherwise all nodes would rush to whatever is idle.
    """
    typical_load = max((weights * loads).sum(), _TINY)
    return np.asarray((power - 1) * np.maximum(weights, floor) / typical_load)
