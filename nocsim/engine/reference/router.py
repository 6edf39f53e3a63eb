"""The input-queued, credit-based virtual-channel router."""

from functools import partial

from simpy.events import ProcessGenerator

from nocsim.engine.reference.clock import ROUTERS, Alarm, Clock
from nocsim.engine.reference.link import Channel
from nocsim.engine.reference.packets import Flit
from nocsim.engine.reference.ports import (
    Choice,
    InputPort,
    InputVC,
    OutputPort,
    OutputVC,
    RoundRobin,
)
from nocsim.wafer import Wafer

Grant = tuple[InputVC, OutputVC]


class Router:
    """A head is routed, wins an output VC, and then each flit of its packet wins the switch.

    Every stage decides from the state at the start of the cycle. The router sleeps until a flit or
    a credit arrives, or a delay ends, whenever a cycle has changed nothing.
    """

    def __init__(self, clock: Clock, wafer: Wafer, number: int, n_ports: int) -> None:
        self.clock = clock
        self.number = number
        self.occupied: dict[InputVC, None] = {}
        """The input VCs that hold a flit, as an ordered set."""
        self.stall_cycles = 0
        self._spec = wafer.router
        self._routes = wafer.routes
        self._n_ports = n_ports
        self._output_vcs: dict[int, list[OutputVC]] = {}
        self._choices_by_rule: dict[int, list[Choice]] = {}
        self._stalled_vcs = self._stalled_since = 0
        self._alarm = Alarm(clock, ROUTERS)
        clock.process(self._run())

    def connect_input(self, number: int, channel: Channel) -> None:
        vcs = self._spec.vcs
        port = InputPort(number, channel, RoundRobin(vcs), RoundRobin(self._n_ports))
        input_vcs = [
            InputVC(port, vc, number * vcs + vc, RoundRobin(self._n_ports * vcs))
            for vc in range(vcs)
        ]
        channel.flits.receive = partial(self.receive_flit, input_vcs)

    def connect_output(self, number: int, channel: Channel, atomic_vcs: int) -> None:
        vcs = self._spec.vcs
        port = OutputPort(number, channel, RoundRobin(self._n_ports))
        self._output_vcs[number] = [
            OutputVC(
                port,
                vc,
                number * vcs + vc,
                credits=self._spec.buffer_flits,
                atomic=bool(atomic_vcs >> vc & 1),
                arbiter=RoundRobin(self._n_ports * vcs),
            )
            for vc in range(vcs)
        ]
        channel.credits.receive = partial(self.receive_credit, self._output_vcs[number])

    def receive_flit(self, input_vcs: list[InputVC], flit: Flit) -> None:
        input_vc = input_vcs[flit.vc]
        input_vc.flits.append(flit)
        if input_vc not in self.occupied:
            self.occupied[input_vc] = None
            self._alarm.set(self.clock.cycle)

    def receive_credit(self, output_vcs: list[OutputVC], vc: int) -> None:
        output_vc = output_vcs[vc]
        output_vc.credits += 1
        if self.occupied and (output_vc.credits == 1 or output_vc.atomic):
            self._alarm.set(self.clock.cycle)

    def _run(self) -> ProcessGenerator:
        while True:
            yield self._alarm
            heads = [input_vc for input_vc in self.occupied if input_vc.output is None]
            ready = self.ready_flits()
            vc_grants = self.request_vcs(self.compute_routes(heads)) if heads else {}
            switch_grants = self.arbitrate_outputs(self.arbitrate_inputs(ready))
            for input_vc, choice in vc_grants.values():
                self.grant_vc(input_vc, choice)
            for input_vc, output_vc in switch_grants:
                self.traverse_switch(input_vc, output_vc)
            if self.occupied and (vc_grants or switch_grants):
                self._alarm.set(self.clock.cycle + 1)

    def compute_routes(self, heads: list[InputVC]) -> list[InputVC]:
        """Route new heads, and return those whose routing delay is over."""
        now = self.clock.cycle
        for input_vc in heads:
            if input_vc.choices is None:
                packet = input_vc.flits[0].packet
                rule = self._routes.rule_of[packet.message.dst, packet.state, self.number]
                input_vc.choices = self._choices_of(int(rule))
                input_vc.routed_from = now + self._spec.routing_cycles
                if input_vc.routed_from > now:
                    self._alarm.set(input_vc.routed_from)
        return [input_vc for input_vc in heads if input_vc.routed_from <= now]

    def request_vcs(self, heads: list[InputVC]) -> dict[OutputVC, tuple[InputVC, Choice]]:
        """Each head picks one free output VC, and each of those picks one head."""
        grants: dict[OutputVC, tuple[InputVC, Choice]] = {}
        for input_vc in heads:
            free = [choice for choice in input_vc.choices or () if self._is_free(choice.output)]
            if not free:
                continue
            choice = min(free, key=lambda c: input_vc.arbiter.distance(c.output.number))
            distance, rival = choice.output.arbiter.distance, grants.get(choice.output)
            if rival is None or distance(input_vc.number) < distance(rival[0].number):
                grants[choice.output] = input_vc, choice
        return grants

    def grant_vc(self, input_vc: InputVC, choice: Choice) -> None:
        input_vc.arbiter.advance_past(choice.output.number)
        choice.output.arbiter.advance_past(input_vc.number)
        choice.output.busy = True
        input_vc.output = choice.output
        input_vc.flits[0].packet.state = choice.next_state

    def ready_flits(self) -> list[Grant]:
        """Return the VCs that may ask for the switch, and count those that lack a credit."""
        now = self.clock.cycle
        self.stall_cycles += self._stalled_vcs * (now - self._stalled_since)
        self._stalled_vcs, self._stalled_since = 0, now
        ready = []
        for input_vc in self.occupied:
            output_vc = input_vc.output
            if output_vc is None:
                continue
            if output_vc.credits == 0:
                self._stalled_vcs += 1
            elif output_vc.port.free_from > now:
                self._alarm.set(output_vc.port.free_from)
            else:
                ready.append((input_vc, output_vc))
        return ready

    def arbitrate_inputs(self, ready: list[Grant]) -> list[Grant]:
        """Each input port picks an output port first, and then one of its VCs that wants it."""
        picks: dict[InputPort, Grant] = {}
        for request in ready:
            rival = picks.setdefault(request[0].port, request)
            if rival is not request:
                picks[request[0].port] = min(rival, request, key=_rank_at_input)
        return list(picks.values())

    def arbitrate_outputs(self, picks: list[Grant]) -> list[Grant]:
        """Each output port picks one of the input ports that picked it."""
        grants: dict[OutputPort, Grant] = {}
        for request in picks:
            rival = grants.setdefault(request[1].port, request)
            if rival is not request:
                grants[request[1].port] = min(rival, request, key=_rank_at_output)
        return list(grants.values())

    def traverse_switch(self, input_vc: InputVC, output_vc: OutputVC) -> None:
        """Send the front flit on, and a credit back. A tail frees both VCs at once."""
        source, target = input_vc.port, output_vc.port
        source.vc_arbiter.advance_past(input_vc.vc)
        source.output_arbiter.advance_past(target.number)
        target.input_arbiter.advance_past(source.number)
        target.free_from = self.clock.cycle + target.channel.cycles_per_flit
        flit = input_vc.flits.popleft()
        flit.vc = output_vc.vc
        output_vc.credits -= 1
        target.channel.flits.send(flit)
        source.channel.credits.send(input_vc.vc)
        if flit.is_tail:
            output_vc.busy = False
            input_vc.output = input_vc.choices = None
        if not input_vc.flits:
            del self.occupied[input_vc]

    def _is_free(self, output_vc: OutputVC) -> bool:
        if output_vc.busy:
            return False
        return not output_vc.atomic or output_vc.credits == self._spec.buffer_flits

    def _choices_of(self, rule: int) -> list[Choice]:
        if rule not in self._choices_by_rule:
            table = self._routes
            self._choices_by_rule[rule] = [
                Choice(output_vc, int(table.option_state[option]))
                for option in range(table.rule_start[rule], table.rule_start[rule + 1])
                for output_vc in self._output_vcs[table.option_port[option]]
                if table.option_vcs[option] >> output_vc.vc & 1
            ]
        return self._choices_by_rule[rule]


def _rank_at_input(request: Grant) -> tuple[int, int]:
    input_vc, output_vc = request
    port = input_vc.port
    return port.output_arbiter.distance(output_vc.port.number), port.vc_arbiter.distance(
        input_vc.vc
    )


def _rank_at_output(request: Grant) -> int:
    input_vc, output_vc = request
    return output_vc.port.input_arbiter.distance(input_vc.port.number)
