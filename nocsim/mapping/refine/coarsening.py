"""Coarser and coarser views of a placed graph, in which whole clusters can move."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nocsim.mapping.refine.clusters import join_clusters
from nocsim.mapping.refine.draft import Capacity
from nocsim.mapping.refine.hypergraph import Hypergraph, contract
from nocsim.mapping.refine.tuning import TUNING


@dataclass(frozen=True, eq=False)
class CoarseLevel:
    hypergraph: Hypergraph
    noise_flits: np.ndarray
    """The scale of each node's temperature."""
    node_of_finer: np.ndarray | None
    """Which node holds each node of the level below; None for the vertices themselves."""


def coarsen(
    hypergraph: Hypergraph,
    capacity: Capacity,
    tile_of: np.ndarray,
    most_levels: int,
    rng: np.random.Generator,
) -> tuple[list[CoarseLevel], np.ndarray]:
    """Return the levels, coarsest first, and the coarsest nodes' tiles. No cluster spans two."""
    affinity = hypergraph.affinity
    levels = [CoarseLevel(hypergraph, _noise_flits(affinity), None)]
    while len(levels) < most_levels:
        cluster_of = _cluster(hypergraph, affinity, capacity, tile_of, rng)
        n_clusters = int(cluster_of.max()) + 1
        if n_clusters > TUNING.worthwhile_shrink * hypergraph.n_nodes:
            break
        hypergraph = contract(hypergraph, cluster_of)
        if hypergraph.pins.nnz == 0:
            break
        affinity = hypergraph.affinity
        levels.append(CoarseLevel(hypergraph, _noise_flits(affinity), cluster_of))
        finer_tile_of, tile_of = tile_of, np.empty(n_clusters, np.int32)
        tile_of[cluster_of] = finer_tile_of
    return levels[::-1], tile_of


def _noise_flits(affinity: sparse.csr_array) -> np.ndarray:
    strength = np.sqrt(affinity.power(2).sum(axis=1, dtype=float))
    typical = np.square(strength).sum() / max(strength.sum(), 1e-300)
    return np.asarray(typical ** (1 - TUNING.own_temperature) * strength**TUNING.own_temperature)


def _cluster(
    hypergraph: Hypergraph,
    affinity: sparse.csr_array,
    capacity: Capacity,
    tile_of: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    work, traffic = capacity.mean_cycles(hypergraph.needs), affinity.sum(axis=1, dtype=float)
    size = np.maximum(work / (work.sum() or 1), traffic / traffic.sum()) + 1e-12
    together = np.repeat(tile_of, np.diff(affinity.indptr)) == tile_of[affinity.indices]
    cluster_of = np.full(hypergraph.n_nodes, -1, np.int64)
    join_clusters(
        affinity.indptr.astype(np.int64),
        affinity.indices.astype(np.int32),
        affinity.data * together,
        rng.permutation(hypergraph.n_nodes),
        size,
        1 / (TUNING.clusters_per_tile * capacity.n_tiles),
        cluster_of,
        np.zeros(hypergraph.n_nodes),
    )
    alone = np.flatnonzero(cluster_of < 0)
    cluster_of[alone] = alone
    number = np.cumsum(cluster_of == np.arange(hypergraph.n_nodes), dtype=np.int32) - 1
    return number[cluster_of]
