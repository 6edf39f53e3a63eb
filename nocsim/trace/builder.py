"""A trace, put together from whole columns of tasks and messages."""

import numpy as np
from numpy.typing import ArrayLike

from nocsim.base.errors import InputError
from nocsim.trace.tables import NO_TASK, Messages, Tasks, Trace
from nocsim.wafer import Wafer

MAX_TASK_CYCLES = 2**50
_ROUNDING_ERROR = 1e-9


class TraceBuilder:
    """Tasks and messages belong to the phase begun last."""

    def __init__(self, wafer: Wafer) -> None:
        self.wafer = wafer
        self.n_tasks = 0
        self.n_messages = 0
        self.latest = np.full(wafer.n_tiles, NO_TASK)
        """Each tile's last stage."""
        self._phases: list[str] = []
        self._tasks: list[Tasks] = []
        self._messages: list[Messages] = []
        self._task_tile = np.empty(0, np.int64)

    def begin_phase(self, name: str) -> None:
        self._phases.append(name)

    def add_stage(self, cycles: np.ndarray) -> np.ndarray:
        """Give every live tile a task that follows its last stage, and return them by tile."""
        live = self.wafer.live_tiles
        previous, self.latest = self.latest, np.full(self.wafer.n_tiles, NO_TASK)
        self.latest[live] = self.add_tasks(live, cycles[live])
        if previous[live[0]] != NO_TASK:
            self.connect(previous[live], self.latest[live])
        return self.latest

    def add_tasks(self, tile: np.ndarray, cycles: np.ndarray) -> np.ndarray:
        """Return the new tasks' ids. Part of a cycle counts as a whole one."""
        if not np.all(cycles <= MAX_TASK_CYCLES):
            raise InputError(
                f"a task of {self._phases[-1]} would take {cycles.max():.3g} cycles, over the "
                f"limit of {MAX_TASK_CYCLES:.3g}; check the tiles' speeds and the model's size"
            )
        whole_cycles = np.ceil(cycles - _ROUNDING_ERROR).astype(np.int64)
        self._tasks.append(Tasks(*self._columns(tile, whole_cycles)))
        self.n_tasks += len(tile)
        return np.arange(self.n_tasks - len(tile), self.n_tasks)

    def add_messages(
        self, src: np.ndarray, dst: np.ndarray, size: ArrayLike, after: ArrayLike, feeds: ArrayLike
    ) -> None:
        self._messages.append(Messages(*self._columns(src, dst, size, 0, after, feeds)))
        self.n_messages += len(src)

    def connect(self, after: np.ndarray, feeds: np.ndarray, size: ArrayLike = 0) -> None:
        """Add messages from task to task."""
        self.add_messages(self.tile_of(after), self.tile_of(feeds), size, after, feeds)

    def tile_of(self, tasks: np.ndarray) -> np.ndarray:
        if len(self._task_tile) < self.n_tasks:
            self._task_tile = np.concatenate([tasks.tile for tasks in self._tasks])
        return np.asarray(self._task_tile[tasks])

    def trace(self) -> Trace:
        return Trace(Messages.join(self._messages), Tasks.join(self._tasks), tuple(self._phases))

    def _columns(self, *columns: ArrayLike) -> tuple[np.ndarray, ...]:
        """Add the phase. A constant column takes no memory until the parts are joined."""
        return tuple(np.broadcast_arrays(*columns, len(self._phases) - 1))
