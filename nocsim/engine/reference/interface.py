"""The network interface between a tile and its router."""

import heapq
from collections.abc import Callable

from simpy.events import ProcessGenerator

from nocsim.engine.reference.clock import INTERFACES, Alarm, Clock
from nocsim.engine.reference.link import Channel
from nocsim.engine.reference.packets import Flit, Message, Packet
from nocsim.jit.bits import hash_below
from nocsim.wafer import Wafer


class NetworkInterface:
    """One port of a tile. It sends one message at a time, at up to one flit a cycle.

    The ports of a tile share a queue, in order of (release cycle, id). When several ports are idle,
    the lowest takes the next message. The first port also receives: it takes every flit as it
    arrives, and returns its credit.
    """

    def __init__(
        self,
        clock: Clock,
        wafer: Wafer,
        injection: Channel,
        ejection: Channel | None,
        deliver: Callable[[Message], None],
    ) -> None:
        self.clock = clock
        self.queue: list[tuple[int, int, Message]] = []
        self._ports = [self]
        self._spec = wafer.router
        self._first_states = wafer.routes.first_states
        self._injection = injection
        self._deliver = deliver
        self._credits = [self._spec.buffer_flits] * self._spec.vcs
        self._last_vc = -1
        self._wants_credit = False
        self._alarm = Alarm(clock, INTERFACES + injection.queue_port)
        injection.credits.receive = self.receive_credit
        if ejection is not None:
            self._ejection = ejection
            ejection.flits.receive = self.receive_flit
        clock.process(self._run())

    def add_port(self, port: "NetworkInterface") -> None:
        """Let another port send from this one's queue."""
        port.queue = self.queue
        self._ports.append(port)

    def release(self, message: Message, order: int | None = None) -> None:
        """Queue a message, to be sent from its release cycle on. Ties go by `order`, or by id."""
        heapq.heappush(
            self.queue, (message.released, message.id if order is None else order, message)
        )
        if self.queue[0][2] is message:
            for port in self._ports:
                port._alarm.set(max(message.released, self.clock.cycle))

    def receive_credit(self, vc: int) -> None:
        self._credits[vc] += 1
        if self._wants_credit:
            self._alarm.set(self.clock.cycle)

    def receive_flit(self, flit: Flit) -> None:
        self._ejection.credits.send(flit.vc)
        message = flit.packet.message
        message.arrived_flits += 1
        if message.arrived_flits == message.flits:
            self._deliver(message)

    def _run(self) -> ProcessGenerator:
        yield self._alarm
        while True:
            if self.queue and self.queue[0][0] <= self.clock.cycle:
                yield from self.inject_message(heapq.heappop(self.queue)[2])
                continue
            if self.queue:
                self._alarm.set(self.queue[0][0])
            yield self._alarm

    def inject_message(self, message: Message) -> ProcessGenerator:
        size = self._spec.packet_flits
        for number, sent in enumerate(range(0, message.flits, size), message.first_packet):
            state = hash_below(message.id, number, self._first_states)
            node = message.roots[state] if message.roots else None
            flits = min(size, message.flits - sent)
            yield from self.inject_packet(Packet(message, flits, state, number, node))

    def inject_packet(self, packet: Packet) -> ProcessGenerator:
        while (vc := self.choose_vc()) is None:
            yield from self._await_credit()
        self._last_vc = vc
        if packet.message.injected < 0:
            packet.message.injected = self.clock.cycle
        for remaining in range(packet.flits, 0, -1):
            while self._credits[vc] == 0:
                yield from self._await_credit()
            self.send_flit(Flit(packet, vc, is_tail=remaining == 1))
            yield from self._alarm.sleep_until(self.clock.cycle + self._injection.occupy())

    def send_flit(self, flit: Flit) -> None:
        self._credits[flit.vc] -= 1
        self._injection.flits.send(flit)

    def choose_vc(self) -> int | None:
        """Return the first VC that can take a packet, starting after the one that was used last."""
        vcs = self._spec.vcs
        least_credits = self._spec.buffer_flits if self._spec.wait_for_tail_credit else 1
        in_turn = ((self._last_vc + step) % vcs for step in range(1, vcs + 1))
        return next((vc for vc in in_turn if self._credits[vc] >= least_credits), None)

    def _await_credit(self) -> ProcessGenerator:
        self._wants_credit = True
        yield self._alarm
        self._wants_credit = False
