"""Keeps the vertices of each tile within its memory, or explains why they cannot fit."""

import math

import numpy as np

from nocsim.base.errors import NotApplicableError
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.refine.draft import Capacity
from nocsim.wafer import Wafer

_MIB = 2**20


def check_room(problem: MappingProblem, capacity: Capacity) -> None:
    """Refuse, before any work, a graph that no placement can fit."""
    sizes, room = problem.profile.memory_bytes, capacity.memory_bytes
    if room.min() < 0 or sizes.sum() > room.sum() or sizes.max(initial=0) > room.max():
        raise _no_room(problem, capacity)


def fit_memory(
    problem: MappingProblem, capacity: Capacity, tile_of: np.ndarray, attachment: np.ndarray
) -> np.ndarray:
    """Return the placement with vertices moved from overfull tiles to the nearest that have room.

    `attachment` is each vertex's traffic. Those with least for their size leave first.
    """
    sizes = problem.profile.memory_bytes
    free = capacity.free_bytes(sizes, tile_of)
    if free.min() >= 0:
        return tile_of
    live = problem.wafer.live_tiles
    by_tile = np.lexsort((attachment / sizes, tile_of))
    tile_start = np.searchsorted(tile_of[by_tile], np.arange(len(live) + 1))
    moved, left_over = tile_of.copy(), []
    for tile in np.flatnonzero(free < 0):
        members = by_tile[tile_start[tile] : tile_start[tile + 1]]
        leaving = members[: np.searchsorted(np.cumsum(sizes[members]), -free[tile]) + 1]
        free[tile] += sizes[leaving].sum()
        nearest = np.argsort(problem.wafer.hops[live[tile], live], kind="stable")
        left_over.append(_pack_in_order(leaving, nearest, sizes, free, moved))
    if len(
        _pack_in_order(
            np.concatenate(left_over), np.argsort(-free, kind="stable"), sizes, free, moved
        )
    ):
        # What is left over is too large for the gaps, so pack afresh.
        free = capacity.memory_bytes.copy()
        if len(_pack_in_order(by_tile, np.argsort(-free, kind="stable"), sizes, free, moved)):
            raise _no_room(problem, capacity)
    _fill_empty_tiles(capacity, sizes, attachment, moved)
    return moved


def _fill_empty_tiles(
    capacity: Capacity, sizes: np.ndarray, attachment: np.ndarray, tile_of: np.ndarray
) -> None:
    """Move one vertex to each empty tile: the one with least traffic that fits there."""
    counts = np.bincount(tile_of, minlength=capacity.n_tiles)
    smallest_first = np.argsort(capacity.memory_bytes, kind="stable")
    for tile in smallest_first[counts[smallest_first] == 0]:
        spare = np.flatnonzero((counts[tile_of] > 1) & (sizes <= capacity.memory_bytes[tile]))
        if len(spare):
            vertex = spare[attachment[spare].argmin()]
            counts[tile_of[vertex]] -= 1
            tile_of[vertex], counts[tile] = tile, 1


def _pack_in_order(
    vertices: np.ndarray,
    tiles: np.ndarray,
    sizes: np.ndarray,
    free: np.ndarray,
    tile_of: np.ndarray,
) -> np.ndarray:
    """Put vertices on the tiles in turn, largest first, and return the vertices that do not fit.

    `free` and `tile_of` change in place.
    """
    waiting = vertices[np.argsort(sizes[vertices], kind="stable")]
    for tile in tiles:
        while fitting := int(np.searchsorted(sizes[waiting], free[tile], side="right")):
            largest_first = waiting[:fitting][::-1]
            count = int(np.searchsorted(np.cumsum(sizes[largest_first]), free[tile], side="right"))
            tile_of[largest_first[:count]] = tile
            free[tile] -= sizes[largest_first[:count]].sum()
            waiting = np.delete(waiting, slice(fitting - count, fitting))
        if not len(waiting):
            break
    return waiting


def _no_room(problem: MappingProblem, capacity: Capacity) -> NotApplicableError:
    """Return the error that says why the graph does not fit, and how much memory would do."""
    sizes, weight_bytes = problem.profile.memory_bytes, problem.profile.weight_bytes
    wafer, room, largest = problem.wafer, capacity.memory_bytes, sizes.max(initial=0)
    held, total = room + weight_bytes, sizes.sum() + weight_bytes * capacity.n_tiles
    # With room for one more of the largest vertex, filling the tiles in turn cannot fail.
    fix = f"set tile.memory_mib to {_mib(total / capacity.n_tiles + largest)} or more"
    if _has_tiles_with_own_memory(wafer):
        fix += ", and likewise each memory_mib that a tile class or the topology gives"
    if room.min() < 0:
        reason = (
            f"tile {wafer.live_tiles[room.argmin()]} holds {_mib(held.min())} MiB and the weights "
            f"alone take {_mib(weight_bytes)} MiB"
        )
    elif largest > room.max():
        reason = (
            f"its largest vertex and the weights take {_mib(largest + weight_bytes)} MiB, and no "
            f"tile holds more than {_mib(held.max())} MiB"
        )
    else:
        reason = (
            f"it needs {_mib(total)} MiB with the weights on every tile, and they hold "
            f"{_mib(held.sum())} MiB"
        )
        reason += "" if total > held.sum() else ", which leaves gaps too small for whole vertices"
        fix += ", or use more tiles"
    return NotApplicableError(
        f"{problem.graph.name} does not fit the tiles of {wafer.name}: {reason}; {fix}"
    )


def _has_tiles_with_own_memory(wafer: Wafer) -> bool:
    """Return whether some tiles have a memory size that `tile.memory_mib` does not set."""
    spec = wafer.spec.tile
    differs = wafer.memory_bytes[wafer.live_tiles] != round(spec.memory_mib * _MIB)
    return bool(differs.any()) or any(each.memory_mib is not None for each in spec.classes.values())


def _mib(size_bytes: float) -> str:
    """Return a size in MiB as text, rounded up to three digits or to a whole number."""
    mib = max(size_bytes, 1) / _MIB
    decimals = max(0, 2 - math.floor(math.log10(mib)))
    return f"{math.ceil(mib * 10**decimals - 1e-9) / 10**decimals:.{decimals}f}"
