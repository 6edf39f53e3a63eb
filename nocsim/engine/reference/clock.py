"""Time, and the order of events within a cycle.

SimPy runs simultaneous events by priority, and then in the order that they were scheduled. Each
part of a cycle has a priority of its own, so no result depends on the order of scheduling. All
come after SimPy's own two, so a user's process sees the state as it was when the cycle began.
"""

import math
from weakref import WeakSet

import simpy
from simpy.events import EventPriority, ProcessGenerator

DELIVERIES, TASKS, INTERFACES, ROUTERS = PARTS = tuple(map(EventPriority, range(2, 6)))


class Clock(simpy.Environment):
    """An environment whose time is in cycles."""

    def __init__(self) -> None:
        super().__init__()
        self.cycle = 0
        """`now` as a whole number, rounded up if a user's process is acting between two cycles."""
        self.calendars = {part: _Calendar(self, part) for part in PARTS}
        self._hardware: WeakSet[simpy.Process] = WeakSet()

    def process(self, generator: ProcessGenerator) -> simpy.Process:
        """Start a process that is part of the hardware."""
        started = simpy.Process(self, generator)
        self._hardware.add(started)
        return started

    @property
    def hardware_can_move(self) -> bool:
        """An alarm is set, or a user's part waits for an event that anything queued may cause."""
        if any(self.calendars.values()):
            return True
        return self.peek() < math.inf and any(
            part.is_alive and not isinstance(part.target, Alarm) for part in self._hardware
        )

    def advance_to(self, cycle: int) -> None:
        """Run every event before a cycle. Unlike `run`, this leaves none of its own queued."""
        while (time := self.peek()) < cycle:
            self.cycle = math.ceil(time)
            self.step()
        self._now = self.cycle = max(self.cycle, cycle)


class Alarm(simpy.Event):
    """What one process sleeps on, again and again: `yield alarm` ends at the next cycle set."""

    def __init__(self, clock: Clock, part: EventPriority) -> None:
        super().__init__(clock)
        self._clock = clock
        self._calendar = clock.calendars[part]

    def set(self, cycle: int) -> None:
        """Ring in a cycle, once, however often it is set."""
        self._calendar[cycle][self] = None

    def sleep_until(self, cycle: int) -> ProcessGenerator:
        """Sleep through any earlier rings."""
        while self._clock.cycle < cycle:
            self.set(cycle)
            yield self


class _Calendar(dict[int, dict[Alarm, None]]):
    """The alarms of one part of the cycle. Those of a cycle share one entry in SimPy's queue."""

    def __init__(self, clock: Clock, part: EventPriority) -> None:
        self._clock, self._part = clock, part

    def __missing__(self, cycle: int) -> dict[Alarm, None]:
        # Triggered ahead of time like a Timeout, which cannot be given a priority.
        bell = simpy.Event(self._clock)
        bell._ok, bell._value = True, cycle
        bell.callbacks.append(self._ring)
        self._clock.schedule(bell, self._part, cycle - self._clock.now)
        return self.setdefault(cycle, {})

    def _ring(self, bell: simpy.Event) -> None:
        for alarm in self.pop(bell._value):
            if alarm.callbacks:  # Its process may be waiting for something else.
                alarm.callbacks.pop()(bell)
