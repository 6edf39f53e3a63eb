"""Reduce-scatter up through nested groups of tiles, then all-gather back down.

The gradients are cut into slices. In each group a slice has one root among the members, and is
summed on its way round the ring to that root. Every tile thus sends a little under twice the
gradients in all, which is the least possible. A root's slices travel in two halves, so that one is
on the wire while the other is added, and in opposite directions if the ring is closed. Where a
level has so little to send that a lap's latency would outweigh it, members send straight to the
root instead.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nocsim.gnn.all_reduce.groups import nested_groups
from nocsim.gnn.arrays import distinct, pair_keys
from nocsim.gnn.trace_builder import TraceBuilder

_MAX_SLICES = 512
_MAX_TILE_SLICES = 2**19
# Rough times that only choose between a ring and a direct exchange.
_HOP_CYCLES = 5
_HANDOVER_CYCLES = 12


@dataclass(frozen=True, eq=False)
class _Level:
    """Arrays are [member, slice] unless noted. A member is a tile, or a group of the last level."""

    tile: np.ndarray  # the member's tile that holds its sum of the slice
    chunk: np.ndarray  # equal for slices that take the same way, rising in the order of sending
    is_root: np.ndarray
    receives: np.ndarray
    sends_to: np.ndarray  # a member, on the way to the root
    hears_from: np.ndarray  # a member, on the way from the root
    root: np.ndarray  # [group, slice], a member
    group: np.ndarray  # [member]


class AllReduce:
    """Appends an all-reduce to a trace, after each tile's last stage."""

    def __init__(self, builder: TraceBuilder, n_values: int, value_bytes: int) -> None:
        self.sent_bytes = 0
        self.flops = 0.0
        self._builder = builder
        self._wafer = builder.wafer
        self._value_bytes = value_bytes
        self._slice_bytes = self._cut(n_values * value_bytes)
        self._slices = np.arange(len(self._slice_bytes))

    def write(self) -> np.ndarray:
        """Return the tasks after which a tile has some of the result."""
        levels = self._levels()
        done = self._builder.latest[levels[0].tile]
        for level in levels:
            done = self._reduce_scatter(level, done)
        for level in reversed(levels):
            done = self._all_gather(level, done)
        return distinct(done)

    def _cut(self, total_bytes: int) -> np.ndarray:
        """Two slices a tile, within limits, each of whole flits and at least a packet."""
        router, n_tiles = self._wafer.router, len(self._wafer.live_tiles)
        n_flits = -(-total_bytes // router.flit_bytes)
        most = min(2 * n_tiles, _MAX_SLICES, max(_MAX_TILE_SLICES // n_tiles, 32))
        n_slices = max(min(most, n_flits), 1)
        cuts = np.arange(n_slices + 1) * n_flits // n_slices * router.flit_bytes
        return np.diff(np.minimum(cuts, total_bytes))

    def _levels(self) -> list[_Level]:
        groups = nested_groups(self._wafer)
        tile = self._wafer.live_tiles[np.argsort(groups[0]), None].repeat(len(self._slices), axis=1)
        # Each level spends a digit of a slice's place, so the roots spread over every tile.
        place = (self._slices + 0.5) / len(self._slices)
        levels = []
        for below, above in pairwise(groups):
            group = np.empty(len(tile), np.int64)
            group[below] = above
            levels.append(self._level(tile, group, place))
            tile = tile[levels[-1].root, self._slices]
            place = place * round(len(group) / len(tile)) % 1
        return levels

    def _level(self, tile: np.ndarray, group: np.ndarray, place: np.ndarray) -> _Level:
        sizes = np.bincount(group)
        firsts = np.cumsum(sizes) - sizes
        first, size = firsts[group, None], sizes[group, None]
        position = np.arange(len(group))[:, None] - first
        fraction, root_position = np.modf(place * sizes[:, None])
        root = firsts[:, None] + root_position.astype(np.int64)
        to_root = (root[group] - first - position) % size
        ring_next = (first + (position + 1) % size).ravel()
        if self._is_direct_quicker(tile, ring_next, int(sizes.max()), len(sizes)):
            hub, is_root = root[group], to_root == 0
            return _Level(tile, to_root, is_root, is_root, hub, hub, root, group)
        in_second_half = fraction[group] >= 0.5
        step = self._directions(tile[:, 0], ring_next, firsts, in_second_half)
        steps_left = to_root * step % size
        return _Level(
            tile=tile,
            chunk=2 * (size - 1 - steps_left) + in_second_half,
            is_root=steps_left == 0,
            receives=steps_left < size - 1,
            sends_to=first + (position + step) % size,
            hears_from=first + (position - step) % size,
            root=root,
            group=group,
        )

    def _directions(
        self, tile: np.ndarray, ring_next: np.ndarray, firsts: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """Return 1 or -1 for each [member, slice]. The second half goes back where that is free.

        On a line it is not: the ring's long way home already fills the links that lead back,
        and streams that share links took 1.6 times as long.
        """
        onward = self._wafer.hops[tile, tile[ring_next]]
        back = self._wafer.hops[tile[ring_next], tile]
        if max(onward.sum(), back.sum()) > 1.5 * min(onward.sum(), back.sum()):
            return np.full(second.shape, 1 if onward.sum() < back.sum() else -1)
        closed = np.maximum.reduceat(onward, firsts) < 2 * np.minimum.reduceat(onward, firsts)
        sizes = np.diff(firsts, append=len(tile))
        return np.where(second & np.repeat(closed, sizes)[:, None], -1, 1)

    def _is_direct_quicker(
        self, tile: np.ndarray, ring_next: np.ndarray, size: int, n_groups: int
    ) -> bool:
        """Compare the two on a line, where a direct exchange loads the middle link most."""
        wafer = self._wafer
        lap_hops = wafer.hops[tile[:, 0], tile[ring_next, 0]].sum() / n_groups
        rings_per_link = max(lap_hops / max(2 * size - 2, 1), 1)
        tiles_per_member = min(len(wafer.live_tiles) / len(tile), len(self._slices))
        flits = self._slice_bytes.sum() / wafer.router.flit_bytes / tiles_per_member
        flits *= rings_per_link * wafer.network.link_cycles_per_flit.max(initial=1)
        lap_cycles = (size - 1) * _HANDOVER_CYCLES + lap_hops * _HOP_CYCLES
        ring_cycles = max(flits * (size - 1) / size, flits / 2 + lap_cycles)
        direct_cycles = flits * max(size / 4, 1) + _HANDOVER_CYCLES + lap_hops / 2 * _HOP_CYCLES
        return bool(direct_cycles < ring_cycles)

    def _reduce_scatter(self, level: _Level, own: np.ndarray) -> np.ndarray:
        """Take the task that makes each [member, slice], and return those of [group, slice]."""
        senders = np.zeros(own.shape, np.int64)
        moves = ~level.is_root
        np.add.at(senders, (level.sends_to[moves], np.nonzero(moves)[1]), 1)
        summed = own.copy()
        summed[level.receives] = self._add_tasks(level, level.receives, senders * self._slice_bytes)
        self._connect(own, summed, level.receives, level.chunk, carries=False)
        self._connect(summed, summed[level.sends_to, self._slices], moves, level.chunk)
        return np.asarray(summed[level.root, self._slices])

    def _all_gather(self, level: _Level, at_root: np.ndarray) -> np.ndarray:
        """Take the task that has each [group, slice], and return those of [member, slice]."""
        has, moves = at_root[level.group], ~level.is_root
        has[moves] = self._add_tasks(level, moves, np.zeros(has.shape))
        self._connect(has[level.hears_from, self._slices], has, moves, level.chunk)
        return np.asarray(has)

    def _add_tasks(self, level: _Level, where: np.ndarray, added_bytes: np.ndarray) -> np.ndarray:
        """Add one task per tile and chunk, and return that of each entry in `where`."""
        n_chunks = int(level.chunk.max()) + 1
        keys = pair_keys(level.tile[where], level.chunk[where], n_chunks)
        used = np.bincount(keys) > 0
        tile = np.flatnonzero(used) // n_chunks
        flops = np.bincount(keys, added_bytes[where])[used] / self._value_bytes
        self.flops += float(flops.sum())
        tasks = self._builder.add_tasks(tile, flops / self._wafer.sparse_flops_per_cycle[tile])
        return np.asarray(tasks[np.cumsum(used)[keys] - 1])

    def _connect(
        self,
        after: np.ndarray,
        feeds: np.ndarray,
        where: np.ndarray,
        turn: np.ndarray,
        carries: bool = True,
    ) -> None:
        """Add one message per pair of tasks, which carries all the slices that go that way."""
        keys = pair_keys(after[where], feeds[where], self._builder.n_tasks)
        pairs, first, pair = np.unique(keys, return_index=True, return_inverse=True)
        size = np.bincount(pair, (self._slice_bytes * carries)[np.nonzero(where)[1]], len(pairs))
        order = np.argsort(turn[where][first], kind="stable")
        sender, receiver = np.divmod(pairs[order], self._builder.n_tasks)
        self._builder.connect(sender, receiver, size[order].astype(np.int64))
        self.sent_bytes += int(size.sum())
