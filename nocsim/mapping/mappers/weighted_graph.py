"""The weighted graph that `aster`, Scotch and Mt-KaHyPar all partition."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nocsim.graphs.partition import capped_weights
from nocsim.mapping.refine.draft import Capacity
from nocsim.mapping.refine.hypergraph import Nets

_TRAFFIC_WEIGHT = 0.8  # Of a vertex's load; the rest is arithmetic.
_CUT_SHARE = 0.25  # A guess at the share of the flits that will leave their tile.
_COMFORTABLE_FILL = 0.95


@dataclass(frozen=True, eq=False)
class WeightedGraph:
    edges: sparse.csr_array
    """Symmetric: expected flits, forward and backward."""
    vertices: np.ndarray
    """Each one's share of the load: of arithmetic, of traffic and, if it is scarce, of memory."""
    shares: np.ndarray
    """Each live tile's due share of that load."""


def weigh_graph(nets: Nets, capacity: Capacity) -> WeightedGraph:
    flits, sizes = nets.affinity.sum(axis=1, dtype=float), nets.needs[:, 2]
    work = _shares(capacity.mean_cycles(nets.needs))
    load = _TRAFFIC_WEIGHT * _shares(flits) + (1 - _TRAFFIC_WEIGHT) * work
    room = np.maximum(capacity.memory_bytes, 1) / sizes.sum()
    scarcity = float(np.clip(2 / room.sum() - 0.8, 0, 1))
    load = (1 - scarcity) * load + scarcity * _shares(sizes)

    # A tile's due is inverse to the time that it would need for all the arithmetic and traffic.
    cycles = (nets.needs[:, :2].sum(axis=0)[:, None] * capacity.cycles_per_flop).sum(axis=0)
    shares = _shares(1 / np.maximum(cycles + _CUT_SHARE * flits.sum() / 2, 1e-30))
    shares = _kept_within(shares, room * max(_COMFORTABLE_FILL, 1 / room.sum()))
    return WeightedGraph(nets.affinity, _shares(capped_weights(load, shares.max())), shares)


def _kept_within(shares: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Pass what exceeds a tile's limit to the other tiles, in proportion."""
    for _ in range(32):
        if (shares <= limits).all():
            break
        shares = _shares(np.minimum(shares, limits))
    return shares


def _shares(amounts: np.ndarray) -> np.ndarray:
    total = amounts.sum(dtype=float)
    return amounts / total if total > 0 else np.full(len(amounts), 1 / len(amounts))
