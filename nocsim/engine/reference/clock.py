"""Time, and the order of events within a cycle.

SimPy runs simultaneous events by priority, and then in the order that they were scheduled. Each
part of a cycle has a priority of its own, so no result depends on the order of scheduling. All
come after SimPy's own two priorities, so a user's process sees the state as the cycle began.
"""

import math
from weakref import WeakSet

import simpy
from simpy.events import NORMAL, EventPriority, ProcessGenerator

from nocsim.wafer.limits import MAX_TILE_PORTS

DELIVERIES, TASKS, INTERFACES = 2, 3, 4  # A tile's port number p acts at INTERFACES + p.
ROUTERS = INTERFACES + MAX_TILE_PORTS
_BEFORE_ALL = -1


class Clock(simpy.Environment):
    """An environment whose time is in cycles."""

    def __init__(self) -> None:
        super().__init__()
        self.cycle = 0
        """`now` as a whole number, rounded up if a user's process is acting between two cycles."""
        self.calendars: dict[int, _Calendar] = {}
        self._hardware: WeakSet[simpy.Process] = WeakSet()

    def process(self, generator: ProcessGenerator) -> simpy.Process:
        """Start a process that is part of the hardware."""
        started = simpy.Process(self, generator)
        self._hardware.add(started)
        return started

    def schedule(
        self, event: simpy.Event, priority: EventPriority = NORMAL, delay: float = 0
    ) -> None:
        """Queue an event as SimPy does, but a bell at the priority of its part of the cycle."""
        super().schedule(event, event.part if isinstance(event, _Bell) else priority, delay)

    @property
    def hardware_can_move(self) -> bool:
        """Whether an alarm is set, or a user's part waits for an event that may yet happen."""
        if any(self.calendars.values()):
            return True
        return self.peek() < math.inf and any(
            part.is_alive and not isinstance(part.target, Alarm) for part in self._hardware
        )

    def advance_to(self, cycle: int) -> None:
        """Run every event before a cycle, and move the time on to that cycle."""
        while (time := self.peek()) < cycle:
            self.cycle = math.ceil(time)
            self.step()
        if self.now < cycle:
            self.cycle = cycle
            _Bell(self, cycle, _BEFORE_ALL)
            self.step()


class Alarm(simpy.Event):
    """An event that one process can wait for many times. Each wait ends when the alarm rings."""

    def __init__(self, clock: Clock, part: int) -> None:
        super().__init__(clock)
        self._clock = clock
        self._calendar = clock.calendars.setdefault(part, _Calendar(clock, part))

    def set(self, cycle: int) -> None:
        """Make the alarm ring in a cycle. Setting it twice for one cycle rings it once."""
        self._calendar[cycle][self] = None

    def sleep_until(self, cycle: int) -> ProcessGenerator:
        """Wait until a cycle, even if the alarm rings earlier."""
        while self._clock.cycle < cycle:
            self.set(cycle)
            yield self


class _Bell(simpy.Timeout):
    """A timeout that ends in one part of a cycle."""

    def __init__(self, clock: Clock, cycle: int, part: int) -> None:
        self.part = EventPriority(part)
        super().__init__(clock, cycle - clock.now)


class _Calendar(dict[int, dict[Alarm, None]]):
    """The alarms of one part of the cycle. Those of a cycle share one entry in SimPy's queue."""

    def __init__(self, clock: Clock, part: int) -> None:
        self._clock, self._part = clock, part

    def __missing__(self, cycle: int) -> dict[Alarm, None]:
        _Bell(self._clock, cycle, self._part).callbacks.append(self._ring)
        return self.setdefault(cycle, {})

    def _ring(self, bell: simpy.Event) -> None:
        for alarm in self.pop(self._clock.cycle):
            if alarm.callbacks:  # Its process may be waiting for something else.
                alarm.callbacks.pop()(bell)
