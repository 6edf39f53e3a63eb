"""Building a trace from stages, and counting the work and traffic that went into it.

A *stage* gives some tiles one task each, and says which earlier stages those tasks wait for. It is
held as an array with a task id for each tile, and NO_TASK for the tiles that take no part.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nocsim.base.errors import InputError
from nocsim.trace.tables import NO_GROUP, NO_TASK, Kind, Messages, Tasks, Trace
from nocsim.wafer import Wafer

MAX_MESSAGES = 50_000_000
MAX_TASK_CYCLES = 2**50
_ROUNDING_ERROR = 1e-9

Stage = np.ndarray
Amount = np.ndarray | float


class Role(Enum):
    """What a phase of a step is for."""

    EXCHANGE = "a layer's pass, in which rows travel between tiles"
    COMPUTE = "work that needs nothing from another tile"
    WEIGHTS = "summing the weights' gradients, and updating the weights"


@dataclass(frozen=True, eq=False)
class Work:
    """What tasks have to do. Each amount is one number for all of them, or an array."""

    dense_flops: Amount = 0.0
    sparse_flops: Amount = 0.0
    memory_bytes: Amount = 0.0
    """Read and written, apart from the task's messages, which the builder adds."""

    def __add__(self, other: "Work") -> "Work":
        return Work(*(a + b for a, b in zip(self.amounts(), other.amounts(), strict=True)))

    def __mul__(self, count: Amount) -> "Work":
        return Work(*(amount * count for amount in self.amounts()))

    def of_tiles(self, tiles: np.ndarray) -> "Work":
        """Pick some tiles' amounts out of work that is given by tile."""
        return Work(*(np.asarray(x)[tiles] if np.ndim(x) else x for x in self.amounts()))

    def amounts(self) -> tuple[Amount, Amount, Amount]:
        return self.dense_flops, self.sparse_flops, self.memory_bytes


NO_WORK = Work()


class BuiltTrace(NamedTuple):
    """A finished trace, with the sum of its tasks' work and each phase's role."""

    trace: Trace
    total_work: Work
    roles: tuple[Role, ...]

    def has_role(self, phase: np.ndarray, *roles: Role) -> np.ndarray:
        """Return which entries of a `phase` column have one of the roles."""
        return np.array([role in roles for role in self.roles], bool)[phase]

    def select(self, *roles: Role) -> Trace:
        """Return the part of the trace that has these roles, which then waits for no other part."""
        tasks, messages = self.trace.tasks, self.trace.messages
        is_kept = self.has_role(tasks.phase, *roles)
        new_task = np.where(is_kept, np.cumsum(is_kept) - 1, NO_TASK)
        kept_phases = self.has_role(np.arange(len(self.roles)), *roles)
        new_phase = np.cumsum(kept_phases) - 1
        tasks = tasks.take(is_kept)
        messages = messages.take(is_kept[messages.after] & is_kept[messages.feeds])
        return Trace(
            replace(
                messages,
                after=new_task[messages.after],
                feeds=new_task[messages.feeds],
                phase=new_phase[messages.phase],
            ),
            replace(tasks, phase=new_phase[tasks.phase]),
            tuple(np.array(self.trace.phases)[kept_phases].tolist()),
        )


class Fragment(NamedTuple):
    """Tasks and messages that were written once, and can be added to traces again and again.

    The messages count tasks from 0, beginning with stand-ins for the tasks that the fragment
    follows. Those are not among `tile` and `work`.
    """

    tile: np.ndarray  # [task]
    work: Work  # by task
    messages: Messages


class TraceBuilder:
    """Collects tasks, and messages from task to task. Both belong to the phase entered last."""

    def __init__(self, wafer: Wafer) -> None:
        self.wafer = wafer
        self.n_tasks = 0
        self.n_messages = 0
        self._roles: dict[str, Role] = {}
        self._phase = 0
        self._n_groups = 0
        self._untimed_bytes = 0.0
        self._tasks: list[Tasks] = []
        self._work: list[Sequence[np.ndarray]] = []
        self._messages: list[Messages] = []
        self._task_tile = np.empty(0, np.int64)

    def enter_phase(self, name: str, role: Role) -> None:
        """Start a phase, or go back to an earlier one."""
        self._roles[name] = role
        self._phase = list(self._roles).index(name)

    def add_stage(
        self, work: Work = NO_WORK, after: Sequence[Stage] = (), tiles: np.ndarray | None = None
    ) -> Stage:
        """Give a task to each of `tiles`, by default all that work. `work` is by tile.

        Each task waits for its own tile's task in every stage of `after`.
        """
        n_tiles = self.wafer.n_tiles
        tiles = self.wafer.live_tiles if tiles is None else tiles
        stage = np.full(n_tiles, NO_TASK)
        stage[tiles] = self.add_tasks(tiles, work.of_tiles(tiles))
        for earlier in after:
            in_both = tiles[earlier[tiles] != NO_TASK]
            self.connect(earlier[in_both], stage[in_both])
        return stage

    def add_tasks(self, tile: np.ndarray, work: Work = NO_WORK) -> np.ndarray:
        """Add a task for each entry of `tile`, and return their ids. `work` is by task."""
        first, self.n_tasks = self.n_tasks, self.n_tasks + len(tile)
        self._tasks.append(Tasks(*np.broadcast_arrays(tile, 0, self._phase)))
        self._work.append([np.broadcast_to(amount, len(tile)) for amount in work.amounts()])
        if self.n_tasks > len(self._task_tile):
            self._task_tile = np.resize(self._task_tile, 2 * self.n_tasks)
        self._task_tile[first : self.n_tasks] = tile
        return np.arange(first, self.n_tasks)

    def connect(
        self,
        after: np.ndarray,
        feeds: np.ndarray,
        size_bytes: ArrayLike = 0,
        *,
        multicast: ArrayLike = NO_GROUP,
        sum: ArrayLike = NO_GROUP,
    ) -> None:
        """Add messages from the tasks `after` to the tasks `feeds`. No bytes means only waiting.

        Messages that share a `multicast` or `sum` number in this call form one multicast or sum.
        """
        groups = self._new_groups(multicast), self._new_groups(sum)
        src, dst = self.tile_of(after), self.tile_of(feeds)
        # A constant column takes no memory until the parts are joined.
        columns = np.broadcast_arrays(src, dst, size_bytes, 0, after, feeds, self._phase, *groups)
        self._messages.append(Messages(*columns))
        self.n_messages += len(after)

    def as_fragment(self, n_stand_ins: int) -> Fragment:
        """Return all that was written, with the first tasks as stand-ins for earlier ones."""
        work = Work(*(amount[n_stand_ins:] for amount in self._joined_work()))
        tile = self._task_tile[n_stand_ins : self.n_tasks].copy()
        return Fragment(tile, work, Messages.join(self._messages))

    def add_fragment(self, fragment: Fragment, after: np.ndarray) -> np.ndarray:
        """Add a fragment whose stand-ins are the tasks `after`. Return the ids of all its tasks."""
        ids = np.concatenate([after, self.add_tasks(fragment.tile, fragment.work)])
        rows = fragment.messages
        self.connect(
            ids[rows.after], ids[rows.feeds], rows.bytes, multicast=rows.multicast, sum=rows.sum
        )
        return ids

    def read(
        self, after: np.ndarray, feeds: np.ndarray, holder: np.ndarray, size_bytes: np.ndarray
    ) -> None:
        """Add reads from the tiles `holder`. The tasks `after` ask, and the tasks `feeds` wait."""
        src = self.tile_of(after)
        self._messages.append(
            Messages.of(src, holder, size_bytes, 0, after, feeds, self._phase, kind=Kind.READ)
        )
        self.n_messages += len(after)

    def count_untimed(self, work: Work) -> None:
        """Add to the totals the memory accesses of a stage that is left out as taking no time."""
        self._untimed_bytes += float(np.sum(work.memory_bytes))

    def _new_groups(self, group: ArrayLike) -> np.ndarray:
        group = np.asarray(group)
        n_new = int(group.max(initial=NO_GROUP)) + 1
        if n_new == 0:
            return np.asarray(NO_GROUP)
        first, self._n_groups = self._n_groups, self._n_groups + n_new
        return np.where(group == NO_GROUP, NO_GROUP, group + first)

    def _joined_work(self) -> list[np.ndarray]:
        return [np.concatenate(parts) for parts in zip(*self._work, strict=True)]

    def tile_of(self, tasks: np.ndarray) -> np.ndarray:
        return np.asarray(self._task_tile[tasks])

    def finish(self) -> BuiltTrace:
        """Work out how long each task takes, and return the trace."""
        tasks, messages = Tasks.join(self._tasks), Messages.join(self._messages)
        dense, sparse, memory = self._joined_work()
        # A message is read by the task that sends it, and written for the task that it feeds.
        for task, group, size_bytes in (
            (messages.after, messages.multicast, messages.bytes * (messages.kind != Kind.READ)),
            (messages.feeds, messages.sum, messages.bytes),
        ):
            memory = memory + np.bincount(task, _once_per_group(size_bytes, group), self.n_tasks)
        cycles = work_cycles(Work(dense, sparse, memory), self.wafer, tasks.tile)
        total_work = Work(dense.sum(), sparse.sum(), memory.sum() + self._untimed_bytes)
        phases = tuple(self._roles)
        if not np.all(cycles <= MAX_TASK_CYCLES):
            raise InputError(
                f"a task of {phases[tasks.phase[cycles.argmax()]]} would take {cycles.max():.3g} "
                f"cycles, over the limit of {MAX_TASK_CYCLES:.3g}; check the tiles' speeds and "
                "the model's size"
            )
        tasks = replace(tasks, cycles=np.ceil(cycles - _ROUNDING_ERROR).astype(np.int64))
        return BuiltTrace(Trace(messages, tasks, phases), total_work, tuple(self._roles.values()))


def work_cycles(work: Work, wafer: Wafer, tiles: np.ndarray) -> np.ndarray:
    """Return each tile's time for its entry of `work`: the longer of arithmetic and memory."""
    arithmetic_cycles = (
        work.dense_flops / wafer.dense_flops_per_cycle[tiles]
        + work.sparse_flops / wafer.sparse_flops_per_cycle[tiles]
    )
    memory_cycles = work.memory_bytes / wafer.memory_bytes_per_cycle[tiles]
    return np.asarray(np.maximum(arithmetic_cycles, memory_cycles))


def _once_per_group(size_bytes: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Share each multicast's or sum's bytes among its messages, since a tile handles it once."""
    rows = np.flatnonzero(group != NO_GROUP)
    _, tree, tree_size = np.unique(group[rows], return_inverse=True, return_counts=True)
    shared = size_bytes.astype(np.float64)
    shared[rows] /= tree_size[tree]
    return shared
