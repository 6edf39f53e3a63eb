"""The baseline mappers. They ignore the wafer's shape, and put part i on the i-th tile."""

import numpy as np

from nocsim.graphs.partition import partition
from nocsim.mapping.problem import MappingProblem, draw_seed


def map_mini_cut(problem: MappingProblem) -> np.ndarray:
    """Split the graph with METIS into parts of equal size that have few edges between them."""
    tiles, edges, seed = problem.wafer.live_tiles, problem.graph.undirected, draw_seed(problem.rng)
    inputs = "mini-cut", edges.indptr, edges.indices, len(tiles), seed
    return tiles[problem.shared.recall(inputs, lambda: partition(edges, len(tiles), seed=seed))]


def map_scalagraph(problem: MappingProblem) -> np.ndarray:
    """Deal the vertices out in the order of a hash of their numbers (SplitMix64's finaliser)."""
    hashes = np.arange(problem.graph.n_vertices, dtype=np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return _deal(np.argsort(hashes ^ (hashes >> np.uint64(31))), problem.wafer.live_tiles)


def map_random(problem: MappingProblem) -> np.ndarray:
    """Deal the vertices out in a random order."""
    tiles = problem.rng.permutation(problem.wafer.live_tiles)
    return _deal(problem.rng.permutation(problem.graph.n_vertices), tiles)


def map_chunk_v(problem: MappingProblem) -> np.ndarray:
    """Give each tile a range of consecutive vertices, with equal numbers of vertices."""
    tiles, n_vertices = problem.wafer.live_tiles, problem.graph.n_vertices
    return tiles[np.arange(n_vertices) * len(tiles) // max(n_vertices, 1)]


def map_chunk_e(problem: MappingProblem) -> np.ndarray:
    """Give each tile a range of consecutive vertices, with equal numbers of outgoing edges.

    Each range takes its share of the edges that are left. Otherwise a vertex with very many edges
    would leave the next tiles empty.
    """
    graph, tiles = problem.graph, problem.wafer.live_tiles
    if graph.n_edges == 0 or graph.n_vertices <= len(tiles):
        return map_chunk_v(problem)
    edges_before = np.concatenate([[0], np.cumsum(graph.out_degrees)])
    bounds = [0]
    for tiles_left in range(len(tiles), 1, -1):
        start = bounds[-1]
        goal = edges_before[start] + (graph.n_edges - edges_before[start]) / tiles_left
        end = int(np.searchsorted(edges_before, goal))
        if end > 0 and goal - edges_before[end - 1] < edges_before[end] - goal:
            end -= 1
        bounds.append(min(max(end, start + 1), graph.n_vertices - tiles_left + 1))
    return np.repeat(tiles, np.diff(bounds, append=graph.n_vertices))


def _deal(vertices: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Return each vertex's tile, when the vertices go to the tiles in turn as cards are dealt."""
    tile_of = np.empty(len(vertices), tiles.dtype)
    tile_of[vertices] = np.resize(tiles, len(vertices))
    return tile_of
