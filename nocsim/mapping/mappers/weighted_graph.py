"""The weighted graph that `aster`, `congestion`, Scotch and Mt-KaHyPar all partition.

A partitioner balances one number, so a vertex's traffic, work and size are blended into its *load*.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from nocsim.graphs.partition import capped_weights
from nocsim.mapping.expected.model import StepModel
from nocsim.mapping.tuning import SHARED


class WeightedGraph(NamedTuple):
    """The edges to cut as little as possible, and the load to balance."""

    edges: sparse.csr_array
    """Symmetric: expected flits, forward and backward."""
    vertices: np.ndarray
    """Each vertex's share of the load."""
    shares: np.ndarray
    """The share of the load that each site should get. A slow or small site gets less."""


def weigh_graph(model: StepModel) -> WeightedGraph:
    """Weigh the edges by their expected flits, and the vertices by their load."""
    hypergraph, sites = model.hypergraph, model.sites
    work_cycles = hypergraph.work_cycles.sum(axis=0)
    port_cycles = SHARED.cut_share * hypergraph.node_flits.sum() / 2 / sites.n_ports
    weighted_cycles = SHARED.port_cycle_weight * port_cycles
    traffic_weight = weighted_cycles / max(weighted_cycles + work_cycles.sum(), 1e-30)
    traffic_weight = min(traffic_weight, SHARED.most_traffic_weight)
    load = traffic_weight * _shares(hypergraph.node_flits)
    load += (1 - traffic_weight) * _shares(hypergraph.work_cycles.sum(axis=1))

    room = np.maximum(sites.room_bytes, 1) / hypergraph.size_bytes.sum()
    size_weight = float(np.clip(2 * (1 / room.sum() - SHARED.scarce_memory_fill), 0, 1))
    load = (1 - size_weight) * load + size_weight * _shares(hypergraph.size_bytes)

    # A site's share is inversely proportional to the time that it would need for the whole step.
    whole_step_cycles = (work_cycles[:, None] * model.slowness).sum(axis=0) + port_cycles
    shares = _shares(1 / np.maximum(whole_step_cycles, 1e-30))
    shares = _kept_within(shares, room * max(SHARED.comfortable_fill, 1 / room.sum()))
    return WeightedGraph(hypergraph.affinity, _shares(capped_weights(load, shares.max())), shares)


def _kept_within(shares: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Pass what exceeds a site's limit to the other sites, in proportion to their shares."""
    for _ in range(32):
        if (shares <= limits).all():
            break
        shares = _shares(np.minimum(shares, limits))
    return shares


def _shares(amounts: np.ndarray) -> np.ndarray:
    """Scale amounts to sum to 1. If all are 0, they get equal shares."""
    total = amounts.sum(dtype=float)
    return amounts / total if total > 0 else np.full(len(amounts), 1 / len(amounts))
