"""Summing up a binary tree of tiles, and copying back down it, in a pipeline of slices."""

import numpy as np

from nocsim.collectives.algorithms.clusters import central_tiles, halve, tile_places
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import SumAndSpread, Transfers

# More slices fill the pipeline sooner, and make the trace longer.
_MOST_SLICES = 64
_MOST_TILE_SLICES = 2**16


def plan_tree(job: CollectiveJob) -> SumAndSpread:
    """Take few steps, and few hops from any tile to the root. A parent's port moves 3 buffers."""
    parent, depth = _binary_tree(job)
    cuts = job.cuts(most_pipelined_slices(job.n_tiles))
    child = np.flatnonzero(depth > 0)[:, None]
    lower, upper, slices = job.tiles[child], job.tiles[parent[child]], np.arange(len(cuts) - 1)
    # A slice passes the root one step after the slice before it.
    at_root, bounds = depth.max() + slices, (cuts[:-1], cuts[1:])
    up, down = at_root - depth[child], at_root + depth[child] - 1
    return SumAndSpread(
        [Transfers.of(lower, upper, *bounds, step=up, adds=True, stream=slices)],
        [Transfers.of(upper, lower, *bounds, step=down, stream=slices)],
    )


def most_pipelined_slices(n_tiles: int) -> int:
    """Return into how many slices a buffer may be cut, if every tile sends each on its own."""
    return min(_MOST_SLICES, _MOST_TILE_SLICES // n_tiles)


def _binary_tree(job: CollectiveJob) -> tuple[np.ndarray, np.ndarray]:
    """Return each tile's parent and depth, by position in the job.

    A cluster's root is its central tile, and its other tiles are halved into two clusters below.
    The source of a broadcast is the root of the whole tree.
    """
    places = tile_places(job)
    parent, depth = np.zeros((2, job.n_tiles), np.int64)
    waiting, cluster = np.arange(job.n_tiles), np.zeros(job.n_tiles, np.int64)
    middle = places.mean(axis=0)
    roots = np.array([0]) if job.kind == "broadcast" else central_tiles(cluster, places, middle)
    while len(roots) < len(waiting):
        root_of = waiting[roots[np.searchsorted(cluster[roots], cluster)]]
        waiting, cluster = np.delete(waiting, roots), np.delete(cluster, roots)
        parent[waiting] = np.delete(root_of, roots)
        depth[waiting] += 1
        cluster = halve(cluster, places[waiting])
        roots = central_tiles(cluster, places[waiting], middle)
    return parent, depth
