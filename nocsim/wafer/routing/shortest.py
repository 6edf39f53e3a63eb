"""Shortest hop counts by breadth-first search, which SciPy offers only as the slower Dijkstra."""

import numpy as np
from numpy import uint32

from nocsim.jit.kernels import kernel


@kernel
def measure_shortest_hops(
    link_start: np.ndarray, link_dst: np.ndarray, sources: np.ndarray, tiles_at: np.ndarray
) -> tuple[int, int]:
    """Return the largest and the sum of the hops from some routers to every tile."""
    hops, queue = np.empty(len(tiles_at), np.int32), np.empty(len(tiles_at), np.uint32)
    largest = total = 0
    for source in sources:
        hops[:] = -1
        hops[source], queue[0] = 0, source
        position, n_reached = 0, 1
        while position < n_reached:
            router = queue[uint32(position)]
            position += 1
            if tiles_at[router]:
                largest, total = max(largest, hops[router]), total + hops[router] * tiles_at[router]
            for link in range(link_start[router], link_start[uint32(router + 1)]):
                ahead = uint32(link_dst[uint32(link)])
                if hops[ahead] < 0:
                    hops[ahead], queue[uint32(n_reached)] = hops[router] + 1, ahead
                    n_reached += 1
    return largest, total
