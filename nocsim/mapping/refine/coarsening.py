"""Coarser and coarser views of a placed graph, in which whole clusters can move."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nocsim.mapping.refine.clusters import join_clusters
from nocsim.mapping.refine.draft import Capacity
from nocsim.mapping.refine.hypergraph import Nets, contract

_CLUSTERS_PER_TILE = 8  # No cluster outweighs a tile's due divided by this.
_WORTHWHILE_SHRINK = 0.7
_OWN_NOISE = 0.25  # At 0 all nodes have one temperature; at 1 each has its own in proportion.


@dataclass(frozen=True, eq=False)
class Level:
    nets: Nets
    noise_flits: np.ndarray
    """The scale of each node's temperature."""
    node_of_finer: np.ndarray | None
    """Which node holds each node of the level below; None for the vertices themselves."""


def coarsen(
    nets: Nets, capacity: Capacity, tile_of: np.ndarray, most_levels: int, rng: np.random.Generator
) -> tuple[list[Level], np.ndarray]:
    """Return the levels, coarsest first, and the coarsest nodes' tiles. No cluster spans two."""
    affinity = nets.affinity
    levels = [Level(nets, _noise_flits(affinity), None)]
    while len(levels) < most_levels:
        cluster_of = _cluster(nets, affinity, capacity, tile_of, rng)
        n_clusters = int(cluster_of.max()) + 1
        if n_clusters > _WORTHWHILE_SHRINK * nets.n_nodes:
            break
        nets = contract(nets, cluster_of)
        if nets.pins.nnz == 0:
            break
        affinity = nets.affinity
        levels.append(Level(nets, _noise_flits(affinity), cluster_of))
        finer_tile_of, tile_of = tile_of, np.empty(n_clusters, np.int32)
        tile_of[cluster_of] = finer_tile_of
    return levels[::-1], tile_of


def _noise_flits(affinity: sparse.csr_array) -> np.ndarray:
    strength = np.sqrt(affinity.power(2).sum(axis=1, dtype=float))
    typical = np.square(strength).sum() / max(strength.sum(), 1e-300)
    return np.asarray(typical ** (1 - _OWN_NOISE) * strength**_OWN_NOISE)


def _cluster(
    nets: Nets,
    affinity: sparse.csr_array,
    capacity: Capacity,
    tile_of: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    work, traffic = capacity.mean_cycles(nets.needs), affinity.sum(axis=1, dtype=float)
    size = np.maximum(work / (work.sum() or 1), traffic / traffic.sum()) + 1e-12
    together = np.repeat(tile_of, np.diff(affinity.indptr)) == tile_of[affinity.indices]
    cluster_of = np.full(nets.n_nodes, -1, np.int64)
    join_clusters(
        affinity.indptr.astype(np.int64),
        affinity.indices.astype(np.int32),
        affinity.data * together,
        rng.permutation(nets.n_nodes),
        size,
        1 / (_CLUSTERS_PER_TILE * capacity.n_tiles),
        cluster_of,
        np.zeros(nets.n_nodes),
    )
    alone = np.flatnonzero(cluster_of < 0)
    cluster_of[alone] = alone
    number = np.cumsum(cluster_of == np.arange(nets.n_nodes), dtype=np.int32) - 1
    return number[cluster_of]
