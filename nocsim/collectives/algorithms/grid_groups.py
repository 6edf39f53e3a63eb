"""Nested groups of tiles that follow a wafer's rows and columns.

A ring's trace grows with the square of its length, so on a large wafer the tiles first form rings
within blocks, by rows and then by columns, and the blocks then do the same with the little data
that is left. Chiplets and the tiles of one router are such blocks too, to spare the links between
them.
"""

import math

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from nocsim.base.arrays import pair_keys
from nocsim.collectives.job import CollectiveJob

_MOST_TILES_IN_ONE_RING = 96
_LONGEST_RING_ON_ONE_AXIS = 64
_LONGEST_RING = 16
_LONGEST_RING_ON_LARGE_WAFER = 8
_LARGE_WAFER_TILES = 1024


def has_clean_rows(job: CollectiveJob) -> bool:
    """Say whether rings along the rows are sure to be good, so that no others need be tried.

    They are if the network is an undamaged grid, and the job has all its live tiles or fills the
    rows and columns that it uses.
    """
    wafer, network = job.wafer, job.wafer.network
    if wafer.grid is None or not network.router_alive.all() or len(network.dead_links):
        return False
    fills_rows = job.n_tiles == math.prod(_extents(wafer.grid.coordinates[job.tiles]))
    return fills_rows or job.n_tiles == len(wafer.live_tiles) + len(network.idle_tiles)


def groups_along_rows(job: CollectiveJob, first_axis: int = 0) -> list[np.ndarray]:
    """Return the group of each of the job's tiles at each level, lowest level first.

    The first array numbers the tiles themselves, and the last has one group. A group's members at
    the level below have consecutive numbers, in the order of its ring. The lowest rings run along
    `first_axis`.
    """
    assert job.wafer.tile_coordinates is not None
    all_coordinates = np.roll(job.wafer.tile_coordinates, -first_axis, axis=1)
    coordinates = all_coordinates[job.tiles]
    island = _extents(all_coordinates[_largest_island(job)])
    group = np.zeros(job.n_tiles, np.int64)
    levels = [group]
    for axis, parts in reversed(ring_lengths(_extents(coordinates), job.n_tiles, island)[1:]):
        levels.append(group := _split(group, coordinates[:, axis], parts))
    place = np.empty_like(group)
    place[np.lexsort((*coordinates.T[::-1], group))] = np.arange(len(group))
    return [place, *reversed(levels)]


def _extents(coordinates: np.ndarray) -> tuple[int, ...]:
    """Return how many different coordinates the tiles have along each axis."""
    return tuple(len(np.unique(along)) for along in coordinates.T)


def _largest_island(job: CollectiveJob) -> np.ndarray:
    """Return the tiles of the largest block that only the narrowest links join to the rest.

    That is a chiplet, or else the tiles of one router. Dead tiles count, since they are part of
    the block's shape.
    """
    network = job.wafer.network
    if network.n_links == 0:
        return np.zeros(0, np.int64)
    wide = network.link_cycles_per_flit < network.link_cycles_per_flit.max()
    joined = sparse.coo_array(
        (wide[wide], (network.link_src[wide], network.link_dst[wide])), (network.n_routers,) * 2
    )
    tiles = np.union1d(job.tiles, np.flatnonzero(~network.tile_is_endpoint))
    island = csgraph.connected_components(joined, directed=False)[1][network.tile_router[tiles]]
    return tiles[island == np.bincount(island).argmax()]


def ring_lengths(
    grid_shape: tuple[int, ...], n_tiles: int, island: tuple[int, ...] = ()
) -> list[tuple[int, int]]:
    """Return the axis and the ring length of each level, lowest first. Islands come first."""
    extents, longest = list(grid_shape), _LONGEST_RING
    if n_tiles > _LARGE_WAFER_TILES:
        longest = _LONGEST_RING_ON_LARGE_WAFER
    elif sum(extent > 1 for extent in extents) == 1:
        longest = n_tiles if n_tiles <= _MOST_TILES_IN_ONE_RING else _LONGEST_RING_ON_ONE_AXIS
    splits = []
    for axis, size in enumerate(island):
        if 1 < size <= min(longest, extents[axis]):
            extents[axis] = math.ceil(extents[axis] / size)
            splits.append((axis, size))
    while max(extents) > 1:
        for axis, extent in enumerate(extents):
            if extent > 1:
                extents[axis] = math.ceil(extent / longest)
                splits.append((axis, math.ceil(extent / extents[axis])))
    return splits


def _split(group: np.ndarray, along: np.ndarray, parts: int) -> np.ndarray:
    """Cut each group across an axis into nearly equal parts, between lines of tiles.

    A line that defects have left short joins its neighbour. On its own, each of its tiles would be
    the root of so many slices that the next level would wait for them.
    """
    keys = pair_keys(group, along, int(along.max()) + 1)
    ordered, sizes = np.sort(keys), np.bincount(group)
    middle = (np.searchsorted(ordered, keys) + np.searchsorted(ordered, keys, side="right")) / 2
    fraction = (middle - (np.cumsum(sizes) - sizes)[group]) / sizes[group]
    part = (fraction * parts).astype(np.int64)
    return np.unique(pair_keys(group, part, parts), return_inverse=True)[1]
