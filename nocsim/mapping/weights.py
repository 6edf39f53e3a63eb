"""The weighted graph that `aster`, Scotch and Mt-KaHyPar all partition."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nocsim.base.partition import capped_weights
from nocsim.mapping.layout import Capacity
from nocsim.mapping.nets import Nets, build_nets
from nocsim.mapping.tune import TUNE


@dataclass(frozen=True, eq=False)
class WeightedGraph:
    edges: sparse.csr_array
    """Symmetric: expected flits, forward and backward."""
    vertices: np.ndarray
    """Each one's share of the load: of arithmetic, of traffic and, if it is scarce, of memory."""
    shares: np.ndarray
    """Each live tile's due share of that load."""


def weigh_graph(nets: Nets, capacity: Capacity) -> WeightedGraph:
    edges = nets.affinity(TUNE["sharing"])
    work = _shares(nets.needs[:, :2] @ capacity.cycles_per_flop.mean(axis=1))
    traffic = _shares(edges.sum(axis=1))
    w = TUNE["traffic_weight"]
    load = (1 - w) * work + w * traffic
    shares = capacity.shares(nets.needs)
    # Balance follows memory more as the fullest tile of an even split comes near its limit.
    sizes, room = nets.needs[:, 2], np.maximum(capacity.memory_bytes, 1)
    scarcity = float(np.clip(2 * (sizes.sum() * shares / room).max() - 0.8, 0, 1))
    load = (1 - scarcity) * load + scarcity * _shares(sizes)
    shares = (1 - scarcity) * shares + scarcity * _shares(room)
    return WeightedGraph(edges, _shares(capped_weights(load, shares.max())), shares)


def map_weighted(problem, solve):
    nets, capacity = build_nets(problem), Capacity.of(problem)
    graph = weigh_graph(nets, capacity)
    return problem.wafer.live_tiles[solve(graph)]


def _shares(amounts: np.ndarray) -> np.ndarray:
    total = amounts.sum(dtype=float)
    return amounts / total if total > 0 else np.full(len(amounts), 1 / len(amounts))
