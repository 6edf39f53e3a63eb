"""Links, which are wires with a delay, and the channels that are made of two of them."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simpy.events import ProcessGenerator

from nocsim.engine.reference.clock import DELIVERIES, Alarm, Clock
from nocsim.engine.shared.ticks import TICKS_PER_CYCLE


class Link:
    """A pipelined wire for flits or credits: one sent in cycle t is usable in t + delay_cycles."""

    def __init__(self, clock: Clock, delay_cycles: int) -> None:
        self.clock = clock
        self.delay_cycles = delay_cycles
        self.receive: Callable[[Any], None]
        """Set by the hardware at the far end."""
        self.sent = 0
        self._in_flight: deque[tuple[int, Any]] = deque()
        self._alarm = Alarm(clock, DELIVERIES)
        clock.process(self._carry())

    def send(self, item: Any) -> None:
        """Put a flit or a credit on the wire."""
        due = self.clock.cycle + self.delay_cycles
        self.sent += 1
        self._in_flight.append((due, item))
        self._alarm.set(due)

    def _carry(self) -> ProcessGenerator:
        while True:
            yield self._alarm
            while self._in_flight and self._in_flight[0][0] <= self.clock.cycle:
                self.receive(self._in_flight.popleft()[1])


@dataclass(eq=False)
class Channel:
    """A link for flits, and one back for credits. A credit is the number of a VC."""

    index: int
    flits: Link
    credits: Link
    cycles_per_flit: int
    flits_per_cycle: int = 1
    queue_port: int = 0
    """Its place among the channels that share one send queue."""
    to_accumulator: "Channel | None" = None
    """The accumulator input for packets that reach a router by this channel."""
    pause_ticks: int = 0
    owed_ticks: int = 0

    def occupy(self) -> int:
        """Return for how many cycles sending a flit now keeps the channel busy."""
        rest_cycles, self.owed_ticks = divmod(self.owed_ticks + self.pause_ticks, TICKS_PER_CYCLE)
        return self.cycles_per_flit + rest_cycles
