"""The part of a tile that runs tasks."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field

from simpy.events import ProcessGenerator

from nocsim.engine.reference.clock import TASKS, Alarm, Clock
from nocsim.engine.reference.packets import Message


@dataclass(slots=True, eq=False)
class Task:
    id: int
    tile: int
    cycles: int
    missing_inputs: int
    processor: int = 0  # An index into `Model.tiles`.
    outputs: list[Message] = field(default_factory=list)
    ready: int = 0
    started: int = -1


class ComputeTile:
    """Runs one task at a time, to completion, in order of (ready cycle, id)."""

    def __init__(self, clock: Clock, finish: Callable[[Task], None]) -> None:
        self.clock = clock
        self.queue: list[tuple[int, int, Task]] = []
        self._finish = finish
        self._alarm = Alarm(clock, TASKS)
        clock.process(self._run())

    def make_ready(self, task: Task) -> None:
        task.ready = self.clock.cycle
        heapq.heappush(self.queue, (task.ready, task.id, task))
        self._alarm.set(task.ready)

    def _run(self) -> ProcessGenerator:
        while True:
            yield self._alarm
            while self.queue:
                yield from self.run_task(heapq.heappop(self.queue)[2])

    def run_task(self, task: Task) -> ProcessGenerator:
        """Wait for `task.cycles`, and then finish the task. A subclass may change that time."""
        task.started = self.clock.cycle
        yield from self._alarm.sleep_until(task.started + task.cycles)
        self._finish(task)
