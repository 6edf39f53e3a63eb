"""An example mapper.

nocsim compare --mappers mini-cut,workloads/breadth_first_mapper.py:map_breadth_first
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from nocsim.mapping import MappingProblem, estimate, solve_qap


def map_breadth_first(problem: MappingProblem, *, rng: np.random.Generator) -> np.ndarray:
    """Cut a breadth-first order into runs of equal work, and put runs that talk side by side."""
    tiles = problem.wafer.live_tiles
    order = reverse_cuthill_mckee(sparse.csr_matrix(problem.graph.undirected), symmetric_mode=True)
    work = problem.profile.dense_flops[order] + 1
    work_before = np.cumsum(work) - work
    run_of = np.empty(len(order), int)
    run_of[order] = work_before * len(tiles) // work.sum()

    live = np.ix_(tiles, tiles)
    traffic_bytes = estimate(tiles[run_of], problem).traffic_bytes[live]
    seed = int(rng.integers(2**31))
    found = solve_qap(traffic_bytes, problem.wafer.hops[live], steps=200_000, seed=seed)
    return tiles[found.permutation[run_of]]
