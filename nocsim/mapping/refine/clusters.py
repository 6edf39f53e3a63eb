"""Gathering nodes into clusters."""

import numpy as np

from nocsim.base.kernels import lean_kernel


@lean_kernel
def join_clusters(
    start: np.ndarray,
    neighbours: np.ndarray,
    affinity: np.ndarray,
    order: np.ndarray,
    size: np.ndarray,
    largest: float,
    cluster_of: np.ndarray,
    pull: np.ndarray,
) -> None:
    """Let each node that is still alone join the cluster that draws it most for its size.

    `cluster_of` starts at -1 and `pull` at 0. A cluster is named after its first node, whose
    `size` becomes that of the cluster.
    """
    for node in order:
        if cluster_of[node] >= 0:
            continue
        for entry in range(start[node], start[node + 1]):
            other = neighbours[entry]
            pull[other if cluster_of[other] < 0 else cluster_of[other]] += affinity[entry]
        best, best_rating = node, 0.0
        for entry in range(start[node], start[node + 1]):
            other = neighbours[entry]
            cluster = other if cluster_of[other] < 0 else cluster_of[other]
            joined = size[cluster] + size[node]
            if joined <= largest and pull[cluster] > best_rating * joined:
                best, best_rating = cluster, pull[cluster] / joined
            pull[cluster] = 0
        if best != node:
            cluster_of[node] = cluster_of[best] = best
            size[best] += size[node]
