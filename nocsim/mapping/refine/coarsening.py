"""Joins the vertices of a placed graph into larger and larger clusters.

Moving a whole cluster can pay off where moving any one of its vertices would not.
"""

from typing import NamedTuple

import numpy as np

from nocsim.mapping.expected.hypergraph import Hypergraph, contract
from nocsim.mapping.refine.clusters import join_clusters
from nocsim.mapping.tuning import SHARED


class CoarseLevel(NamedTuple):
    """One level: a hypergraph whose nodes are clusters of the nodes of the next finer level."""

    hypergraph: Hypergraph
    cluster_of: np.ndarray | None
    """The node here that holds each node of the finer level. None if these are the vertices."""


def coarsen(
    hypergraph: Hypergraph,
    site_of: np.ndarray,
    n_sites: int,
    most_levels: int,
    rng: np.random.Generator,
) -> tuple[list[CoarseLevel], np.ndarray]:
    """Return the levels, coarsest first, and the sites of the coarsest level's nodes."""
    levels = [CoarseLevel(hypergraph, None)]
    for _ in range(most_levels - 1):
        cluster_of = _cluster(hypergraph, site_of, n_sites, rng)
        n_clusters = int(cluster_of.max()) + 1
        if n_clusters > SHARED.worthwhile_shrink * hypergraph.n_nodes:
            break
        hypergraph = contract(hypergraph, cluster_of)
        if hypergraph.is_empty:
            break
        finer_site_of, site_of = site_of, np.empty(n_clusters, np.int32)
        site_of[cluster_of] = finer_site_of
        if len(levels) > 1 and _saves_little(levels[-1], levels[-2]):
            cluster_of = cluster_of[levels.pop().cluster_of]
        levels.append(CoarseLevel(hypergraph, cluster_of))
    return levels[::-1], site_of


def _saves_little(level: CoarseLevel, finer: CoarseLevel) -> bool:
    """Say whether a sweep of a level takes nearly as long as one of the finer level."""
    return level.hypergraph.effort > SHARED.worthwhile_effort * finer.hypergraph.effort


def _cluster(
    hypergraph: Hypergraph, site_of: np.ndarray, n_sites: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each node's cluster, numbered from 0. Only nodes on the same site are joined."""
    n, affinity = hypergraph.n_nodes, hypergraph.affinity
    work, flits = hypergraph.work_cycles.sum(axis=1), hypergraph.node_flits
    size = np.maximum(work / (work.sum() or 1), flits / flits.sum()) + 1e-12
    is_together = np.repeat(site_of, np.diff(affinity.indptr)) == site_of[affinity.indices]
    cluster_of = np.full(n, -1, np.int64)
    join_clusters(
        affinity.indptr.astype(np.int64),
        affinity.indices.astype(np.int32, copy=False),
        affinity.data * is_together,
        rng.permutation(n),
        size,
        1 / (SHARED.clusters_per_site * n_sites),
        cluster_of,
        np.zeros(n),
    )
    alone = np.flatnonzero(cluster_of < 0)
    cluster_of[alone] = alone
    number = np.cumsum(cluster_of == np.arange(n), dtype=np.int32) - 1
    return number[cluster_of]
