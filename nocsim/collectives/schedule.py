"""Reduce-scatter up through the levels, then all-gather back down, as tasks and messages."""

import numpy as np

from nocsim.base.arrays import distinct, pair_keys
from nocsim.collectives.rings import Level, RingPlanner
from nocsim.trace.builder import Stage, TraceBuilder, Work


class AllReduce:
    """Appends an all-reduce to a trace, after a stage."""

    def __init__(
        self, builder: TraceBuilder, n_values: int, value_bytes: int, after: Stage
    ) -> None:
        self._latest = after
        self._builder = builder
        self._wafer = builder.wafer
        self._value_bytes = value_bytes
        self._planner = RingPlanner(builder.wafer, n_values * value_bytes)
        self._slice_bytes = self._planner.slice_bytes
        self._slices = np.arange(len(self._slice_bytes))

    def write(self) -> Stage:
        """A tile finishes one level before it starts the next.

        Otherwise the rows' long messages get ahead of the columns' short ones in its queue.
        """
        levels = self._planner.levels()
        for level in levels:
            self._finish_level(self._reduce_scatter(level))
        for level in reversed(levels):
            self._finish_level(self._all_gather(level))
        return self._latest

    def _reduce_scatter(self, level: Level) -> np.ndarray:
        senders = np.zeros(level.tile.shape, np.int64)
        moves = ~level.is_root
        np.add.at(senders, (level.sends_to[moves], np.nonzero(moves)[1]), 1)
        summed = self._latest[level.tile]
        summed[level.receives] = self._add_tasks(level, level.receives, senders * self._slice_bytes)
        self._send(summed, summed[level.sends_to, self._slices], level)
        return summed[level.receives]

    def _all_gather(self, level: Level) -> np.ndarray:
        has, moves = self._latest[level.tile], ~level.is_root
        has[moves] = self._add_tasks(level, moves, np.zeros(has.shape))
        self._send(has[level.hears_from, self._slices], has, level)
        return has[moves]

    def _finish_level(self, tasks: np.ndarray) -> None:
        builder, tasks = self._builder, distinct(tasks)
        tile, started = builder.tile_of(tasks), self._latest
        builder.connect(started[tile], tasks)
        self._latest = builder.add_stage(after=[started])
        builder.connect(tasks, self._latest[tile])

    def _add_tasks(self, level: Level, where: np.ndarray, added_bytes: np.ndarray) -> np.ndarray:
        """Add one task per tile and chunk, and return that of each entry in `where`."""
        n_chunks = int(level.chunk.max()) + 1
        keys = pair_keys(level.tile[where], level.chunk[where], n_chunks)
        used = np.bincount(keys) > 0
        tile = np.flatnonzero(used) // n_chunks
        flops = np.bincount(keys, added_bytes[where])[used] / self._value_bytes
        tasks = self._builder.add_tasks(tile, Work(sparse_flops=flops))
        return np.asarray(tasks[np.cumsum(used)[keys] - 1])

    def _send(self, after: np.ndarray, feeds: np.ndarray, level: Level) -> None:
        """Add one message per pair of tasks, which carries all the slices that go that way."""
        moves = ~level.is_root
        keys = pair_keys(after[moves], feeds[moves], self._builder.n_tasks)
        pairs, first, pair = np.unique(keys, return_index=True, return_inverse=True)
        size = np.bincount(pair, self._slice_bytes[np.nonzero(moves)[1]], len(pairs))
        order = np.argsort(level.chunk[moves][first], kind="stable")
        sender, receiver = np.divmod(pairs[order], self._builder.n_tasks)
        self._builder.connect(sender, receiver, size[order].astype(np.int64))
