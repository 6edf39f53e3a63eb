"""The router: input buffers split into virtual channels (VCs), credits, and a switch."""

from functools import partial

from simpy.events import ProcessGenerator

from nocsim.engine.reference.clock import ROUTERS, Alarm, Clock
from nocsim.engine.reference.fork import Branch, Fork, with_followers, without_leaders
from nocsim.engine.reference.link import Channel
from nocsim.engine.reference.packets import Flit
from nocsim.engine.reference.ports import (
    Choice,
    Grant,
    InputPort,
    InputVC,
    OutputPort,
    OutputVC,
    RoundRobin,
)
from nocsim.engine.shared.groups import TO_ACCUMULATOR
from nocsim.wafer import Wafer


class Router:
    """A packet's head is routed and wins an output VC, and then each flit wins the switch.

    Every stage decides from the state at the start of the cycle. After a cycle that changes
    nothing, the router sleeps until a flit or a credit arrives, or a delay ends.

    A packet that follows a tree goes through the same stages once for each of its branches.
    """

    def __init__(self, clock: Clock, wafer: Wafer, number: int, n_ports: int) -> None:
        self.clock = clock
        self.number = number
        self.occupied: dict[InputVC, None] = {}
        """The input VCs that hold a flit, as an ordered set."""
        self.stall_cycles = 0
        self._spec = wafer.router
        self._routes = wafer.routes
        self._routing_cycles = wafer.timing.routing_cycles
        self._n_ports = n_ports
        self._most_vcs = wafer.router.vcs * wafer.spec.tile.ports  # Those of an ejection.
        self._output_vcs: dict[int, list[OutputVC]] = {}
        self._port_of_channel: dict[int, int] = {}
        self._forks: dict[InputVC, Fork] = {}
        self._choices_by_rule: dict[int, list[Choice]] = {}
        self._stalled_vcs = self._stalled_since = 0
        self._alarm = Alarm(clock, ROUTERS)
        clock.process(self._run())

    def connect_input(self, number: int, channel: Channel) -> None:
        vcs = self._spec.vcs
        port = InputPort(number, channel, RoundRobin(vcs), RoundRobin(self._n_ports))
        input_vcs = [
            InputVC(port, vc, number * vcs + vc, RoundRobin(self._n_ports * self._most_vcs))
            for vc in range(vcs)
        ]
        channel.flits.receive = partial(self.receive_flit, input_vcs)

    def connect_output(self, number: int, channel: Channel, atomic_vcs: int) -> None:
        vcs = self._spec.vcs
        port = OutputPort(number, channel, RoundRobin(self._n_ports))
        self._port_of_channel[channel.index] = number
        self._output_vcs[number] = [
            OutputVC(
                port,
                vc,
                number * self._most_vcs + vc,
                credits=self._spec.buffer_flits,
                atomic=bool(atomic_vcs >> vc & 1),
                arbiter=RoundRobin(self._n_ports * vcs),
            )
            for vc in range(vcs * channel.flits_per_cycle)
        ]
        channel.credits.receive = partial(self.receive_credit, self._output_vcs[number])

    def receive_flit(self, input_vcs: list[InputVC], flit: Flit) -> None:
        input_vc = input_vcs[flit.vc]
        input_vc.flits.append(flit)
        if input_vc not in self.occupied or input_vc in self._forks:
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
            requesters = self.requesters()
            heads = [input_vc for input_vc in requesters if input_vc.output is None]
            ready = self.ready_flits(requesters)
            vc_grants = self.request_vcs(self.compute_routes(heads)) if heads else {}
            switch_grants = self.arbitrate_outputs(self.arbitrate_inputs(ready))
            for input_vc, choice in vc_grants.values():
                self.grant_vc(input_vc, choice)
            for input_vc, output_vc in switch_grants:
                self.traverse_switch(input_vc, output_vc)
            if self.occupied and (vc_grants or switch_grants):
                self._alarm.set(self.clock.cycle + 1)

    def requesters(self) -> list[InputVC]:
        """Return the input VCs that hold a flit. One with a tree's packet gives its branches."""
        found: list[InputVC] = []
        for input_vc in self.occupied:
            if input_vc.flits[0].packet.node is None:
                found.append(input_vc)
                continue
            if input_vc not in self._forks:
                self._forks[input_vc] = Fork(input_vc)
            found += self._forks[input_vc].branches_with_flits()
        return found

    def compute_routes(self, heads: list[InputVC]) -> list[InputVC]:
        """Route new heads, and return those whose routing delay is over."""
        now = self.clock.cycle
        for input_vc in heads:
            if input_vc.choices is None:
                input_vc.choices = self._route(input_vc)
                input_vc.routed_from = now + self._routing_cycles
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

    def ready_flits(self, requesters: list[InputVC]) -> list[Grant]:
        """Return the VCs that may ask for the switch, and count those that lack a credit."""
        now = self.clock.cycle
        self.stall_cycles += self._stalled_vcs * (now - self._stalled_since)
        self._stalled_vcs, self._stalled_since = 0, now
        ready = []
        for input_vc in requesters:
            output_vc = input_vc.output
            if output_vc is None:
                continue
            if output_vc.credits == 0:
                self._stalled_vcs += 1
            elif output_vc.port.free_from > now:
                self._alarm.set(output_vc.port.free_from)
            else:
                ready.append((input_vc, output_vc))
        return without_leaders(ready) if self._forks else ready

    def arbitrate_inputs(self, ready: list[Grant]) -> list[Grant]:
        """Each input port picks an output port first, and then one of its VCs that wants it."""
        picks: dict[InputPort, Grant] = {}
        for request in ready:
            rival = picks.setdefault(request[0].port, request)
            if rival is not request:
                picks[request[0].port] = min(rival, request, key=_rank_at_input)
        return with_followers(picks, ready) if self._forks else list(picks.values())

    def arbitrate_outputs(self, picks: list[Grant]) -> list[Grant]:
        """Each output port picks among the inputs that picked it: one for each flit a cycle."""
        rivals: dict[OutputPort, list[Grant]] = {}
        for request in picks:
            rivals.setdefault(request[1].port, []).append(request)
        grants = []
        for port, requests in rivals.items():
            if len(requests) > 1:
                requests.sort(key=_rank_at_output)
            grants += requests[: port.channel.flits_per_cycle]
        return grants

    def traverse_switch(self, input_vc: InputVC, output_vc: OutputVC) -> None:
        """Send the front flit on, and a credit back. A tail frees both VCs at once."""
        source, target = input_vc.port, output_vc.port
        if not input_vc.is_follower:
            source.vc_arbiter.advance_past(input_vc.vc)
            source.output_arbiter.advance_past(target.number)
        target.input_arbiter.advance_past(source.number)
        target.free_from = self.clock.cycle + target.channel.cycles_per_flit
        flit = input_vc.flits.popleft()
        flit.vc = output_vc.vc
        output_vc.credits -= 1
        target.channel.flits.send(flit)
        if flit.is_tail:
            output_vc.busy = False
            input_vc.output = input_vc.choices = None
        if not isinstance(input_vc, Branch):
            self._free_slot(input_vc)
        elif input_vc.fork.count_read(input_vc):
            self._free_slot(input_vc.fork.input_vc)

    def _free_slot(self, input_vc: InputVC) -> None:
        input_vc.port.channel.credits.send(input_vc.vc)
        if not input_vc.flits:
            del self.occupied[input_vc]

    def _is_free(self, output_vc: OutputVC) -> bool:
        if output_vc.busy:
            return False
        return not output_vc.atomic or output_vc.credits == self._spec.buffer_flits

    def _route(self, input_vc: InputVC) -> list[Choice]:
        """Return the output VCs that the front packet, or one branch of it, may take."""
        if isinstance(input_vc, Branch):
            channel, vcs, _ = input_vc.way
            if channel == TO_ACCUMULATOR:
                assert input_vc.port.channel.to_accumulator is not None
                channel = input_vc.port.channel.to_accumulator.index
            return self._choices_on(self._port_of_channel[channel], vcs, 0)
        packet = input_vc.flits[0].packet
        rule = int(self._routes.rule_of[packet.message.dst, packet.state, self.number])
        if rule not in self._choices_by_rule:
            table = self._routes
            own = slice(table.rule_start[rule], table.rule_start[rule + 1])
            options = zip(
                table.option_port[own], table.option_vcs[own], table.option_state[own], strict=True
            )
            self._choices_by_rule[rule] = [
                choice for option in options for choice in self._choices_on(*map(int, option))
            ]
        return self._choices_by_rule[rule]

    def _choices_on(self, port: int, vcs: int, next_state: int) -> list[Choice]:
        """Return a port's VCs that are in a mask. On a wide ejection the mask repeats."""
        return [
            Choice(output_vc, next_state)
            for output_vc in self._output_vcs[port]
            if vcs >> output_vc.vc % self._spec.vcs & 1
        ]


def _rank_at_input(request: Grant) -> tuple[int, int]:
    input_vc, output_vc = request
    port = input_vc.port
    by_output = port.output_arbiter.distance(output_vc.port.number)
    return by_output, port.vc_arbiter.distance(input_vc.vc)


def _rank_at_output(request: Grant) -> int:
    input_vc, output_vc = request
    return output_vc.port.input_arbiter.distance(input_vc.port.number)
