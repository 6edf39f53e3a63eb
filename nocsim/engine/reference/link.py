"""Links, and the channels made of them."""

from collections import deque
from collections.abc import Callable
from typing import Any

from simpy.events import ProcessGenerator

from nocsim.engine.reference.clock import DELIVERIES, Alarm, Clock


class Link:
    """A pipelined wire for flits or credits: one sent in cycle t is usable in t + delay_cycles."""

    def __init__(self, clock: Clock, delay_cycles: int) -> None:
        self.clock = clock
        self.delay_cycles = delay_cycles
        self.receive: Callable[[Any], None]
        """Set by the hardware at the far end."""
        self.sent = 0
        self._in_flight: deque[Any] = deque()
        self._alarm = Alarm(clock, DELIVERIES)
        clock.process(self._carry())

    def send(self, item: Any) -> None:
        """Take an item; at most one a cycle."""
        self.sent += 1
        self._in_flight.append(item)
        self._alarm.set(self.clock.cycle + self.delay_cycles)

    def _carry(self) -> ProcessGenerator:
        while True:
            yield self._alarm
            self.receive(self._in_flight.popleft())


class Channel:
    """A link for flits, and one back for credits, which are VC numbers."""

    def __init__(self, index: int, flits: Link, credits: Link, cycles_per_flit: int) -> None:
        self.index = index
        self.flits = flits
        self.credits = credits
        self.cycles_per_flit = cycles_per_flit
