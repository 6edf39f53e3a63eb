"""The path that each slice of a buffer takes through nested rings of tiles.

At the lowest *level*, the tiles form groups, such as the rows of a mesh. At the next level those
groups are the members of larger groups, and so on until one group is left. In each group, a slice
is summed on its way round the ring of members to one of them, its root. If a level has so little to
send that a lap would take longer, the members send straight to the root instead.

A root's slices travel in two halves, so that one is on the wire while the other is being added.
Both go the same way round unless that would overload a link. With one port a tile, two directions
add no bandwidth and get in each other's way: on an 8x8 torus they took a quarter longer.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nocsim.collectives.algorithms.grid_groups import groups_along_rows, has_clean_rows
from nocsim.collectives.algorithms.tour_groups import groups_along_tours
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import Transfers
from nocsim.wafer import RouterTiming

_MOST_SLICES = 512
_MOST_TILE_SLICES = 2**19
_FEWEST_SLICES_ON_LARGE_WAFER = 32
# Rough times that only choose between schedules. They are those of the default router.
_HOP_CYCLES = RouterTiming().hop_cycles(1)
_HANDOVER_CYCLES = RouterTiming().end_cycles + _HOP_CYCLES
# Routes this much longer one way round a ring than the other mean that the links are one-way.
_ONE_WAY_HOP_RATIO = 1.5

Groups = list[np.ndarray]
"""For each level, lowest first, the group of each of a job's tiles. See `groups_along_rows`."""


@dataclass(frozen=True, eq=False)
class Level:
    """The rings of one level. Arrays are by [member, slice] unless noted."""

    cuts: np.ndarray  # [slice + 1], in bytes
    tile: np.ndarray  # the member's tile that holds its sum of the slice
    root: np.ndarray  # [group, slice], a member
    is_root: np.ndarray
    sends_to: np.ndarray  # a member, on the way to the root
    hears_from: np.ndarray  # a member, on the way back from the root
    passed: np.ndarray  # how many members the slice meets before this one; if direct, their order
    half: np.ndarray  # 0 or 1
    is_direct: bool
    rough_cycles: float  # if the wafer has no defects

    def summing(self) -> Transfers:
        """Return the transfers that bring each slice's sum over each group to its root."""
        receiver = np.take_along_axis(self.tile, self.sends_to, axis=0)
        step, priority = 0 if self.is_direct else self.passed, 2 * self.passed + self.half
        rows = self._transfers(self.tile, receiver, step, self.half, priority, adds=True)
        return rows if self.is_direct else rows.take(~self.is_root.ravel())

    def spreading(self) -> Transfers:
        """Return the transfers that copy each slice from its root to the rest of its group."""
        sender = np.take_along_axis(self.tile, self.hears_from, axis=0)
        step, stream = (0, self.passed) if self.is_direct else (self.passed, self.half)
        rows = self._transfers(sender, self.tile, step, stream, 2 * self.passed + self.half)
        return rows.take(~self.is_root.ravel())

    def _transfers(
        self,
        src: np.ndarray,
        dst: np.ndarray,
        step: np.ndarray | int,
        stream: np.ndarray,
        priority: np.ndarray,
        adds: bool = False,
    ) -> Transfers:
        start, stop = self.cuts[:-1], self.cuts[1:]
        return Transfers.of(
            src, dst, start, stop, step=step, adds=adds, stream=stream, priority=priority
        )


class RingPlanner:
    """Lays out the levels for the bytes from `start` up to `stop` of a job's buffer."""

    def __init__(self, job: CollectiveJob, start: int, stop: int) -> None:
        self.job = job
        self._cuts = start + _slice_cuts(job, stop - start)
        self._n_slices = len(self._cuts) - 1

    def levels(self, groups: Groups, directions: tuple[int, int] = (1, 1)) -> list[Level]:
        """Return the levels, lowest first. Each half goes round in its direction, 1 or -1."""
        tile = self.job.tiles[np.argsort(groups[0]), None].repeat(self._n_slices, axis=1)
        # A slice's root is chosen by where the slice lies, from 0 to 1, in the part of the buffer
        # that its holder was left with. That spreads the last roots evenly over the tiles.
        place = (np.arange(self._n_slices) + 0.5) / self._n_slices
        levels = []
        for below, above in pairwise(groups):
            group = np.empty(len(tile), np.int64)
            group[below] = above
            levels.append(self._level(tile, group, place, directions))
            tile = np.take_along_axis(tile, levels[-1].root, axis=0)
            place = place * round(len(group) / len(tile)) % 1
        return levels

    def _level(
        self, tile: np.ndarray, group: np.ndarray, place: np.ndarray, directions: tuple[int, int]
    ) -> Level:
        sizes = np.bincount(group)
        firsts = np.cumsum(sizes) - sizes
        first, size = firsts[group, None], sizes[group, None]
        position = np.arange(len(group))[:, None] - first
        fraction, root_position = np.modf(place * sizes[:, None])
        root = firsts[:, None] + root_position.astype(np.int64)
        to_root = (root[group] - first - position) % size
        next_tile = tile[(first + (position + 1) % size).ravel(), 0]
        hops_on = self.job.wafer.hops_between(tile[:, 0], next_tile).sum()
        ring_cycles, direct_cycles = self._ring_and_direct_cycles(hops_on / len(sizes), sizes)
        common = self._cuts, tile, root, to_root == 0
        if direct_cycles < ring_cycles:
            no_halves = np.zeros_like(to_root)
            return Level(*common, root[group], root[group], to_root, no_halves, True, direct_cycles)
        hops_back = self.job.wafer.hops_between(next_tile, tile[:, 0]).sum()
        half = (fraction[group] >= 0.5).astype(np.int64)
        way = np.take(directions, half) * (-1 if hops_on > _ONE_WAY_HOP_RATIO * hops_back else 1)
        ahead, behind = first + (position + way) % size, first + (position - way) % size
        passed = size - 1 - to_root * way % size
        return Level(*common, ahead, behind, passed, half, False, ring_cycles)

    def _ring_and_direct_cycles(self, lap_hops: float, sizes: np.ndarray) -> tuple[float, float]:
        """Estimate a level's time as rings, and as direct sends, for members that lie in a line."""
        wafer, size = self.job.wafer, int(sizes.max())
        rings_per_link = max(lap_hops / max(2 * size - 2, 1), 1)
        tiles_per_member = min(self.job.n_tiles / sizes.sum(), self._n_slices)
        flits = np.ptp(self._cuts) / wafer.router.flit_bytes / tiles_per_member
        flits *= rings_per_link * wafer.network.link_cycles_per_flit.max(initial=1)
        lap_cycles = (size - 1) * _HANDOVER_CYCLES + lap_hops * _HOP_CYCLES
        ring_cycles = max(flits * (size - 1) / size, flits / 2 + lap_cycles)
        # A quarter of all the direct messages cross the middle of the line in each direction.
        direct_cycles = flits * max(size / 4, 1) + _HANDOVER_CYCLES + lap_hops / 2 * _HOP_CYCLES
        return float(ring_cycles), float(direct_cycles)


def _slice_cuts(job: CollectiveJob, size_bytes: int) -> np.ndarray:
    """Cut `size_bytes` into two slices of whole flits for each tile, within the limits above."""
    flit_bytes = job.wafer.router.flit_bytes
    n_flits = -(-size_bytes // flit_bytes)
    affordable = max(_MOST_TILE_SLICES // job.n_tiles, _FEWEST_SLICES_ON_LARGE_WAFER)
    n_slices = max(min(2 * job.n_tiles, _MOST_SLICES, affordable, n_flits), 1)
    return np.minimum(np.arange(n_slices + 1) * n_flits // n_slices * flit_bytes, size_bytes)


def best_levels(planner: RingPlanner) -> list[Level]:
    """Return rings along the rows or, where those would share links, the best of several ways."""
    job = planner.job
    choices = [] if job.wafer.grid is None else [groups_along_rows(job)]
    if has_clean_rows(job):
        return planner.levels(choices[0])
    choices.append(groups_along_tours(job))
    plans = (planner.levels(groups, ways) for ways in ((1, 1), (1, -1)) for groups in choices)
    return min(plans, key=lambda levels: sum(_level_cycles(job, level) for level in levels))


def _level_cycles(job: CollectiveJob, level: Level) -> float:
    """Estimate a level's time from its busiest link, its busiest sender and its latency."""
    wafer, rows = job.wafer, level.summing()
    flits = rows.bytes / wafer.router.flit_bytes
    links = wafer.link_loads_between(rows.src, rows.dst, flits) * wafer.network.link_cycles_per_flit
    return max(links.max(initial=0), np.bincount(rows.src, flits, 1).max(), level.rough_cycles)
