"""The weighted graph that `aster`, Scotch and Mt-KaHyPar all partition."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nocsim.graphs.partition import capped_weights
from nocsim.mapping.refine.draft import Capacity
from nocsim.mapping.refine.hypergraph import Hypergraph


@dataclass(frozen=True)
class Tuning:
    """How a vertex's load is made up. All were found by trial."""

    traffic_weight: float = 0.8
    """The share of a vertex's load that is its traffic. The rest is its arithmetic."""
    cut_share: float = 0.25
    """A guess at the share of the flits that will leave their tile."""
    comfortable_fill: float = 0.95
    """How full a tile's memory may be planned to be."""


TUNING = Tuning()


@dataclass(frozen=True, eq=False)
class WeightedGraph:
    edges: sparse.csr_array
    """Symmetric: expected flits, forward and backward."""
    vertices: np.ndarray
    """Each vertex's share of the load: arithmetic, traffic and, if it is scarce, memory."""
    shares: np.ndarray
    """Each live tile's share of that load."""


def weigh_graph(hypergraph: Hypergraph, capacity: Capacity) -> WeightedGraph:
    flits, sizes = hypergraph.affinity.sum(axis=1, dtype=float), hypergraph.needs[:, 2]
    work = _shares(capacity.mean_cycles(hypergraph.needs))
    load = TUNING.traffic_weight * _shares(flits) + (1 - TUNING.traffic_weight) * work
    room = np.maximum(capacity.memory_bytes, 1) / sizes.sum()
    scarcity = float(np.clip(2 / room.sum() - 0.8, 0, 1))
    load = (1 - scarcity) * load + scarcity * _shares(sizes)

    # A tile's share is inversely proportional to its time for all the arithmetic and traffic.
    cycles = (hypergraph.needs[:, :2].sum(axis=0)[:, None] * capacity.cycles_per_flop).sum(axis=0)
    shares = _shares(1 / np.maximum(cycles + TUNING.cut_share * flits.sum() / 2, 1e-30))
    shares = _kept_within(shares, room * max(TUNING.comfortable_fill, 1 / room.sum()))
    return WeightedGraph(hypergraph.affinity, _shares(capped_weights(load, shares.max())), shares)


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
