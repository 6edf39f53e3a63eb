"""Keeps each tile within its memory, or explains why the graph cannot fit.

Most of what a tile holds is a sum over its vertices: features, edges and activations. Mappers keep
that sum within bounds as they go. The rest, such as rows in flight, depends on the whole placement,
so only the account in `gnn.memory` knows it, and the finished placement is checked against that.
"""

import math
from dataclasses import replace

import numpy as np

from nocsim.base.errors import NotApplicableError
from nocsim.gnn import Placement
from nocsim.gnn.memory import MIB, TileMemory
from nocsim.gnn.strategy.groups import tile_groups
from nocsim.mapping.expected.sites import Sites
from nocsim.mapping.packing import pack
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.tuning import SHARED
from nocsim.wafer import Wafer


def check_room(problem: MappingProblem) -> None:
    """Refuse, before any long work, a graph whose vertices cannot fit however they are placed."""
    sizes, room = problem.profile.memory_bytes, _groups(problem).room_bytes
    if room.min() < 0 or sizes.sum() > room.sum() or sizes.max(initial=0) > room.max():
        raise _no_room(problem)


def fit_vertices(
    problem: MappingProblem, sites: Sites, site_of: np.ndarray, node_flits: np.ndarray
) -> np.ndarray:
    """Return the placement with each site's vertices within its room, or refuse the graph."""
    packed = pack(sites, site_of, problem.profile.memory_bytes, node_flits)
    if packed is None:
        raise _no_room(problem)
    return packed


def fit_whole_account(
    problem: MappingProblem, tile_of: np.ndarray, node_flits: np.ndarray
) -> np.ndarray:
    """Return the placement with vertices moved off the tiles that the whole account overfills.

    If that fails, and so does a plain placement in ranges, it is returned as it was. Whoever
    simulates it then warns of the overflow.
    """
    groups, sizes, fitted = _groups(problem), problem.profile.memory_bytes, tile_of
    for _ in range(SHARED.fitting_rounds):
        memory = _account(problem, fitted)
        if memory.share <= 1:
            return fitted
        group_of = groups.site_of_tile[fitted]
        spare = memory.spare_bytes[groups.tiles].min(axis=1) * groups.n_members
        # A vertex that moves brings rows in flight along, so only part of the spare room is used.
        spare = np.where(spare > 0, spare * SHARED.usable_spare_share, spare)
        room = np.maximum(np.bincount(group_of, sizes, len(groups)) + spare, 0)
        packed = pack(replace(groups, room_bytes=room), group_of, sizes, node_flits)
        if packed is None:
            break
        any_member = groups.tiles[packed, np.arange(len(packed)) % groups.n_members]
        fitted = np.where(packed == group_of, fitted, any_member)
    for fallback in (fitted, _in_even_ranges(problem)):
        if _account(problem, fallback).share <= 1:
            return fallback
    return tile_of


def _groups(problem: MappingProblem) -> Sites:
    """Return a site for each group of tiles. Without a feature split, each tile is a group."""
    members = tile_groups(problem.wafer, problem.workload).members
    return Sites.of(problem.wafer, members, problem.profile.weight_bytes)


def _account(problem: MappingProblem, tile_of: np.ndarray) -> TileMemory:
    return problem.memory(Placement(tile_of, problem.dataflow))


def _in_even_ranges(problem: MappingProblem) -> np.ndarray:
    """Return the placement that gives each tile a range of vertices with the same total size."""
    sizes, tiles = problem.profile.memory_bytes, problem.wafer.live_tiles
    return np.asarray(tiles[((np.cumsum(sizes) - sizes) / sizes.sum() * len(tiles)).astype(int)])


def _no_room(problem: MappingProblem) -> NotApplicableError:
    """Return the error that says why the graph does not fit, and how much memory is enough."""
    wafer, groups = problem.wafer, _groups(problem)
    sizes, weight_bytes = problem.profile.memory_bytes, problem.profile.weight_bytes
    held, largest = wafer.memory_bytes[wafer.live_tiles], sizes.max(initial=0)
    total = sizes.sum() + weight_bytes * len(held)
    # With room for one more of the largest vertex, `pack` cannot fail. With room for the even
    # ranges too, neither can `fit_whole_account`.
    in_ranges = _account(problem, _in_even_ranges(problem)).total_bytes.max()
    fix = f"set tile.memory_mib to {_mib(max(total / len(held) + largest, in_ranges))} or more"
    if _has_tiles_with_own_memory(wafer):
        fix += ", and likewise each memory_mib that a tile class or the topology gives"
    if held.min() < weight_bytes:
        reason = (
            f"tile {wafer.live_tiles[held.argmin()]} holds {_mib(held.min())} MiB and the weights "
            f"alone take {_mib(weight_bytes)} MiB"
        )
        fix += ", or raise training.feature_split"
    elif largest > groups.room_bytes.max():
        reason = (
            f"its largest vertex and the weights take "
            f"{_mib(largest / groups.n_members + weight_bytes)} MiB, and no tile holds more than "
            f"{_mib(held.max())} MiB"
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
    differs = wafer.memory_bytes[wafer.live_tiles] != round(spec.memory_mib * MIB)
    return bool(differs.any()) or any(each.memory_mib is not None for each in spec.classes.values())


def _mib(size_bytes: float) -> str:
    """Return a size in MiB as text, rounded up to three digits or to a whole number."""
    mib = max(size_bytes, 1) / MIB
    decimals = max(0, 2 - math.floor(math.log10(mib)))
    return f"{math.ceil(mib * 10**decimals - 1e-9) / 10**decimals:.{decimals}f}"
