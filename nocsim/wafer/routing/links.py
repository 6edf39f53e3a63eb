"""A network's links as a graph of routers."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from nocsim.wafer.network import Network


def hop_graph(network: Network) -> csr_array:
    """Return the number of live links from each router to each other."""
    ends = (network.link_src, network.link_dst)
    return coo_array((np.ones(network.n_links), ends), shape=(network.n_routers,) * 2).tocsr()


def is_two_way(network: Network) -> bool:
    """Does every link have one that leads back?"""
    joined = hop_graph(network) > 0
    return bool((joined != joined.T).nnz == 0)
