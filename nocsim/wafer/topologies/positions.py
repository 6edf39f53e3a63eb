"""Positions for drawing routers that came without any."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

_MOST_TO_REFINE = 600
_PIVOTS = 50
_ROUNDS = 100


def lay_out(n_routers: int, link_src: np.ndarray, link_dst: np.ndarray) -> np.ndarray:
    """Return float64[router, 2], with distances near the hop counts and no two places alike."""
    if n_routers < 3:
        return np.column_stack([np.arange(n_routers), np.zeros(n_routers)])
    graph = coo_array((np.ones(len(link_src)), (link_src, link_dst)), shape=(n_routers,) * 2)
    rng = np.random.default_rng(0)  # The drawing depends on the wafer alone.
    refine = n_routers <= _MOST_TO_REFINE
    pivots = np.arange(n_routers) if refine else rng.choice(n_routers, _PIVOTS, replace=False)
    hops = shortest_path(graph.tocsr(), directed=False, unweighted=True, indices=pivots).T
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 2
    xy = _classical_scaling(hops) + rng.normal(scale=0.01, size=(n_routers, 2))
    return _reduce_stress(xy, hops) if refine else xy


def _classical_scaling(hops: np.ndarray) -> np.ndarray:
    """Return first positions, by multidimensional scaling of the hop counts."""
    squares = hops**2 - (hops**2).mean(axis=0)
    directions, sizes, _ = np.linalg.svd(squares - squares.mean(axis=1)[:, None], False)
    xy = directions[:, :2] * np.sqrt(sizes[:2])
    return xy * hops.max() / max(np.ptp(xy, axis=0).max(), 1e-9)


def _reduce_stress(xy: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """Move the routers until their distances match the hop counts. Near pairs count most."""
    weight = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    weight /= weight.sum(axis=1, keepdims=True)
    place = xy[:, 0] + 1j * xy[:, 1]
    for _ in range(_ROUNDS):
        offset = place[:, None] - place
        wished = place + hops * offset / np.abs(offset).clip(1e-9)
        place = (place + (weight * wished).sum(axis=1)) / 2
    return np.column_stack([place.real, place.imag])
