"""The kernel that joins the nodes of a graph into clusters."""

import numpy as np

from nocsim.jit.kernels import lean_kernel


@lean_kernel
def join_clusters(
    start: np.ndarray,
    neighbours: np.ndarray,
    affinity: np.ndarray,
    order: np.ndarray,
    size: np.ndarray,
    largest: float,
    cluster_of: np.ndarray,
    affinity_to: np.ndarray,
) -> None:
    """Join each lone node to the cluster with which it has most affinity for their joint size.

    `start`, `neighbours` and `affinity` are the graph in CSR form. No cluster outgrows `largest`.
    `cluster_of` starts at -1, and `affinity_to` is scratch space of zeros. A cluster is named after
    its first node, whose `size` becomes that of the cluster.
    """
    for node in order:
        if cluster_of[node] >= 0:
            continue
        for entry in range(start[node], start[node + 1]):
            other = neighbours[entry]
            affinity_to[other if cluster_of[other] < 0 else cluster_of[other]] += affinity[entry]
        best, best_rating = node, 0.0
        for entry in range(start[node], start[node + 1]):
            other = neighbours[entry]
            cluster = other if cluster_of[other] < 0 else cluster_of[other]
            joined = size[cluster] + size[node]
            if joined <= largest and affinity_to[cluster] > best_rating * joined:
                best, best_rating = cluster, affinity_to[cluster] / joined
            affinity_to[cluster] = 0
        if best != node:
            cluster_of[node] = cluster_of[best] = best
            size[best] += size[node]
