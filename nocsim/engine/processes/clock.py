"""Time, and the order of events within a cycle.

SimPy runs simultaneous events by priority, and then in the order that they were scheduled. Each
part of a cycle has a priority of its own, so no result depends on the order of scheduling. All
come after SimPy's own two, so a user's process sees the state as it was when the cycle began.
"""

import math

import simpy
from simpy.events import EventPriority

DELIVERIES, TASKS, INTERFACES, ROUTERS = map(EventPriority, range(2, 6))


class Clock(simpy.Environment):
    """An environment whose time is in cycles."""

    def __init__(self) -> None:
        super().__init__()
        self.alarms_set = 0
        """When none is, the hardware will never move again by itself."""
        self.cycle = 0
        """`now` as a whole number, up to date whenever the hardware acts."""

    def next_whole_cycle(self) -> int:
        """Return `now`, rounded up if a user's process is acting between two cycles."""
        return math.ceil(self.now)


class Alarm:
    """What a process sleeps on: `yield alarm.sleep()` ends at the earliest cycle set."""

    def __init__(self, clock: Clock, part: EventPriority) -> None:
        self._clock = clock
        self._part = part
        self._cycles: set[int] = set()
        self._wake_up = simpy.Event(clock)

    def sleep(self) -> simpy.Event:
        return self._wake_up

    def set(self, cycle: int) -> None:
        """Ring in a cycle, once, however often it is set."""
        if cycle in self._cycles:
            return
        self._cycles.add(cycle)
        clock = self._clock
        clock.alarms_set += 1
        bell = simpy.Event(clock)
        # Triggered ahead of time like a Timeout, which cannot be given a priority.
        bell._ok, bell._value = True, cycle
        bell.callbacks = [self._ring]
        clock.schedule(bell, self._part, cycle - clock.now)

    def _ring(self, bell: simpy.Event) -> None:
        self._cycles.remove(bell._value)
        self._clock.alarms_set -= 1
        self._clock.cycle = bell._value
        # The bell takes over the sleeper's callback, which saves a second trip through the queue.
        sleepers, self._wake_up.callbacks = self._wake_up.callbacks, []
        for resume in sleepers:
            resume(bell)
