"""Reduce-scatter up through the levels, then all-gather back down, as tasks and messages."""

import numpy as np

from nocsim.gnn.all_reduce.rings import Level, RingPlanner
from nocsim.gnn.arrays import distinct, pair_keys
from nocsim.gnn.trace_builder import TraceBuilder


class AllReduce:
    """Appends an all-reduce to a trace, after each tile's last stage."""

    def __init__(self, builder: TraceBuilder, n_values: int, value_bytes: int) -> None:
        self.sent_bytes = 0
        self.flops = 0.0
        self._builder = builder
        self._wafer = builder.wafer
        self._value_bytes = value_bytes
        self._planner = RingPlanner(builder.wafer, n_values * value_bytes)
        self._slice_bytes = self._planner.slice_bytes
        self._slices = np.arange(len(self._slice_bytes))

    def write(self) -> np.ndarray:
        """Return the tasks after which a tile has some of the result."""
        levels = self._planner.levels()
        done = self._builder.latest[levels[0].tile]
        for level in levels:
            done = self._reduce_scatter(level, done)
        for level in reversed(levels):
            done = self._all_gather(level, done)
        return distinct(done)

    def _reduce_scatter(self, level: Level, own: np.ndarray) -> np.ndarray:
        """Take the task that makes each [member, slice], and return those of [group, slice]."""
        senders = np.zeros(own.shape, np.int64)
        moves = ~level.is_root
        np.add.at(senders, (level.sends_to[moves], np.nonzero(moves)[1]), 1)
        summed = own.copy()
        summed[level.receives] = self._add_tasks(level, level.receives, senders * self._slice_bytes)
        self._connect(own, summed, level.receives, level.chunk, carries=False)
        self._connect(summed, summed[level.sends_to, self._slices], moves, level.chunk)
        return np.asarray(summed[level.root, self._slices])

    def _all_gather(self, level: Level, at_root: np.ndarray) -> np.ndarray:
        """Take the task that has each [group, slice], and return those of [member, slice]."""
        has, moves = at_root[level.group], ~level.is_root
        has[moves] = self._add_tasks(level, moves, np.zeros(has.shape))
        self._connect(has[level.hears_from, self._slices], has, moves, level.chunk)
        return np.asarray(has)

    def _add_tasks(self, level: Level, where: np.ndarray, added_bytes: np.ndarray) -> np.ndarray:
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
