"""Which tiles reduce together: each row, then the rows with each other, and so on.

A ring's trace grows with the square of its length, so on a large wafer the tiles first reduce in
blocks, by rows and then columns, and the blocks then do the same with the little that is left.
Chiplets and the tiles of one router are such blocks too, to spare the links between them.
"""

import math

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from nocsim.base.arrays import pair_keys
from nocsim.wafer import Grid, Wafer

_MOST_TILES_IN_ONE_RING = 96
_LONGEST_RING_ON_ONE_AXIS = 64
_LONGEST_RING = 16
_LONGEST_RING_ON_LARGE_WAFER = 8
_LARGE_WAFER_TILES = 1024


def groups_along_rows(wafer: Wafer, grid: Grid) -> list[np.ndarray]:
    """Return the levels, lowest first. Each gives the group of every live tile.

    The first array numbers the tiles themselves. A group's members at the level below have
    consecutive numbers, in the order of its ring, and the last level has one group.
    """
    coordinates = grid.coordinates[wafer.live_tiles]
    extents = [len(np.unique(along)) for along in coordinates.T]
    group = np.zeros(len(coordinates), np.int64)
    levels = [group]
    for axis, parts in reversed(ring_lengths(extents, len(group), _island_shape(wafer, grid))[1:]):
        levels.append(group := _split(group, coordinates[:, axis], parts))
    place = np.empty_like(group)
    place[np.lexsort((*coordinates.T[::-1], group))] = np.arange(len(group))
    return [place, *reversed(levels)]


def _island_shape(wafer: Wafer, grid: Grid) -> tuple[int, ...]:
    """Return the extents of a block of tiles that is narrowly joined to the rest, if any is.

    That is a chiplet, or else the tiles of one router.
    """
    network = wafer.network
    if network.n_links == 0:
        return ()
    wide = network.link_cycles_per_flit < network.link_cycles_per_flit.max()
    joined = sparse.coo_array(
        (wide[wide], (network.link_src[wide], network.link_dst[wide])), (network.n_routers,) * 2
    )
    island = csgraph.connected_components(joined, directed=False)[1][network.tile_router]
    largest = grid.coordinates[island == np.bincount(island).argmax()]
    return tuple(len(np.unique(along)) for along in largest.T)


def ring_lengths(
    extents: list[int], n_tiles: int, island: tuple[int, ...] = ()
) -> list[tuple[int, int]]:
    """Return the axis and the ring length of each level, lowest first."""
    extents, longest = list(extents), _LONGEST_RING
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

    A line that defects have left short joins its neighbour, or its tiles would each own so much
    of the sum that the next level would wait for them.
    """
    keys = pair_keys(group, along, int(along.max()) + 1)
    ordered, sizes = np.sort(keys), np.bincount(group)
    middle = (np.searchsorted(ordered, keys) + np.searchsorted(ordered, keys, side="right")) / 2
    fraction = (middle - (np.cumsum(sizes) - sizes)[group]) / sizes[group]
    part = (fraction * parts).astype(np.int64)
    return np.unique(pair_keys(group, part, parts), return_inverse=True)[1]
