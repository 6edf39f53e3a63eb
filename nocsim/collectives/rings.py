"""The way that each slice of the gradients takes through nested groups of tiles.

The gradients are cut into slices. In each group a slice has one root among the members, and is
summed on its way round the ring to that root. Every tile thus sends a little under twice the
gradients in all, which is the least possible. A root's slices travel in two halves, so that one is
on the wire while the other is added. Where a level has so little to send that a lap's latency
would outweigh it, members send straight to the root instead.

Both halves go the same way round, unless that would overload a link. A tile has one port, so two
directions add no bandwidth, and their streams get in each other's way: in a step on an 8x8 torus
they took a quarter longer.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nocsim.base.arrays import pair_keys
from nocsim.collectives.grid_groups import groups_along_rows
from nocsim.collectives.tour_groups import groups_along_tours
from nocsim.wafer import Wafer

_MAX_SLICES = 512
_MAX_TILE_SLICES = 2**19
# Rough times that only choose between schedules.
_HOP_CYCLES = 5
_HANDOVER_CYCLES = 12


@dataclass(frozen=True, eq=False)
class Level:
    """Arrays are [member, slice] unless noted. A member is a tile, or a group of the last level."""

    tile: np.ndarray  # the member's tile that holds its sum of the slice
    chunk: np.ndarray  # equal for slices that take the same way, rising in the order of sending
    is_root: np.ndarray
    receives: np.ndarray
    sends_to: np.ndarray  # a member, on the way to the root
    hears_from: np.ndarray  # a member, on the way from the root
    root: np.ndarray  # [group, slice], a member
    group: np.ndarray  # [member]
    rough_cycles: float  # on an undamaged wafer


class RingPlanner:
    def __init__(self, wafer: Wafer, total_bytes: int) -> None:
        self._wafer = wafer
        self.slice_bytes = self._cut(total_bytes)
        self._slices = np.arange(len(self.slice_bytes))

    def _cut(self, total_bytes: int) -> np.ndarray:
        """Two slices a tile, within limits, each of whole flits and at least a packet."""
        router, n_tiles = self._wafer.router, len(self._wafer.live_tiles)
        n_flits = -(-total_bytes // router.flit_bytes)
        most = min(2 * n_tiles, _MAX_SLICES, max(_MAX_TILE_SLICES // n_tiles, 32))
        n_slices = max(min(most, n_flits), 1)
        cuts = np.arange(n_slices + 1) * n_flits // n_slices * router.flit_bytes
        return np.diff(np.minimum(cuts, total_bytes))

    def levels(self) -> list[Level]:
        """Follow the rows. Where defects or the shape make rings share links, try other ways."""
        wafer = self._wafer
        choices = [] if wafer.grid is None else [groups_along_rows(wafer, wafer.grid)]
        if choices and wafer.network.router_alive.all() and len(wafer.network.dead_links) == 0:
            return self._levels(choices[0], both_ways=False)
        choices.append(groups_along_tours(wafer))
        schedules = (self._levels(groups, both) for both in (False, True) for groups in choices)
        return min(schedules, key=self._rough_cycles)

    def _rough_cycles(self, levels: list[Level]) -> float:
        wafer, cycles = self._wafer, 0.0
        for level in levels:
            receiver = level.tile[level.sends_to, self._slices]
            flits = ~level.is_root * self.slice_bytes / wafer.router.flit_bytes
            pairs = pair_keys(level.tile, receiver, wafer.n_tiles).ravel()
            traffic = np.bincount(pairs, flits.ravel(), wafer.n_tiles**2).reshape(wafer.n_tiles, -1)
            links = wafer.link_loads(traffic) * wafer.network.link_cycles_per_flit
            cycles += max(links.max(initial=0), traffic.sum(axis=1).max(), level.rough_cycles)
        return cycles

    def _levels(self, groups: list[np.ndarray], both_ways: bool) -> list[Level]:
        tile = self._wafer.live_tiles[np.argsort(groups[0]), None].repeat(len(self._slices), axis=1)
        # Each level spends a digit of a slice's place, so the roots spread over every tile.
        place = (self._slices + 0.5) / len(self._slices)
        levels = []
        for below, above in pairwise(groups):
            group = np.empty(len(tile), np.int64)
            group[below] = above
            levels.append(self._level(tile, group, place, both_ways))
            tile = tile[levels[-1].root, self._slices]
            place = place * round(len(group) / len(tile)) % 1
        return levels

    def _level(
        self, tile: np.ndarray, group: np.ndarray, place: np.ndarray, both_ways: bool
    ) -> Level:
        sizes = np.bincount(group)
        firsts = np.cumsum(sizes) - sizes
        first, size = firsts[group, None], sizes[group, None]
        position = np.arange(len(group))[:, None] - first
        fraction, root_position = np.modf(place * sizes[:, None])
        root = firsts[:, None] + root_position.astype(np.int64)
        to_root = (root[group] - first - position) % size
        ring_next = (first + (position + 1) % size).ravel()
        ring_cycles, direct_cycles = self._ring_and_direct_cycles(tile, ring_next, sizes)
        if direct_cycles < ring_cycles:
            hub, is_root = root[group], to_root == 0
            return Level(tile, to_root, is_root, is_root, hub, hub, root, group, direct_cycles)
        in_second_half = fraction[group] >= 0.5
        way = self._shorter_way(tile[:, 0], tile[ring_next, 0])
        step = np.where(in_second_half & both_ways, -way, way)
        steps_left = to_root * step % size
        return Level(
            tile=tile,
            chunk=2 * (size - 1 - steps_left) + in_second_half,
            is_root=steps_left == 0,
            receives=steps_left < size - 1,
            sends_to=first + (position + step) % size,
            hears_from=first + (position - step) % size,
            root=root,
            group=group,
            rough_cycles=ring_cycles,
        )

    def _shorter_way(self, tile: np.ndarray, next_tile: np.ndarray) -> int:
        """Return 1, or -1 if the links run against the order of the rings."""
        hops = self._wafer.hops
        return -1 if hops[tile, next_tile].sum() > 1.5 * hops[next_tile, tile].sum() else 1

    def _ring_and_direct_cycles(
        self, tile: np.ndarray, ring_next: np.ndarray, sizes: np.ndarray
    ) -> tuple[float, float]:
        """Time the two as if on a line, where a direct exchange loads the middle link most."""
        wafer, size = self._wafer, int(sizes.max())
        lap_hops = wafer.hops[tile[:, 0], tile[ring_next, 0]].sum() / len(sizes)
        rings_per_link = max(lap_hops / max(2 * size - 2, 1), 1)
        tiles_per_member = min(len(wafer.live_tiles) / len(tile), len(self._slices))
        flits = self.slice_bytes.sum() / wafer.router.flit_bytes / tiles_per_member
        flits *= rings_per_link * wafer.network.link_cycles_per_flit.max(initial=1)
        lap_cycles = (size - 1) * _HANDOVER_CYCLES + lap_hops * _HOP_CYCLES
        ring_cycles = max(flits * (size - 1) / size, flits / 2 + lap_cycles)
        direct_cycles = flits * max(size / 4, 1) + _HANDOVER_CYCLES + lap_hops / 2 * _HOP_CYCLES
        return float(ring_cycles), float(direct_cycles)
