"""The router: input buffers split into virtual channels (VCs), credits, and a switch."""

from collections import Counter
from functools import partial

from simpy.events import ProcessGenerator

from nocsim.engine.reference.arbitration import (
    VCRequest,
    first_of_each_input,
    heads_pick,
    move_arbiters,
    vcs_pick,
)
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
        self._is_speculative = wafer.timing.speculative
        self._is_islip = wafer.router.allocator == "islip"
        self._iterations = wafer.router.allocator_iterations if self._is_islip else 1
        self._n_ports = n_ports
        self._most_vcs = wafer.router.vcs * wafer.spec.tile.ports  # Those of an ejection.
        self._output_vcs: dict[int, list[OutputVC]] = {}
        self._port_of_channel: dict[int, int] = {}
        self._matched_outputs: Counter[OutputPort] = Counter()
        self._forks: dict[InputVC, Fork] = {}
        self._choices_by_rule: dict[int, list[Choice]] = {}
        self._stalled_vcs = self._stalled_since = 0
        self._alarm = Alarm(clock, ROUTERS)
        clock.process(self._run())

    def connect_input(self, number: int, channel: Channel) -> None:
        vcs, speedup = self._spec.vcs, self._spec.input_speedup
        ports = [
            InputPort(number * speedup + each, channel, RoundRobin(vcs), RoundRobin(self._n_ports))
            for each in range(speedup)
        ]
        n_output_vcs = self._n_ports * self._most_vcs
        input_vcs = [
            InputVC(ports[vc % speedup], vc, number * vcs + vc, RoundRobin(n_output_vcs))
            for vc in range(vcs)
        ]
        channel.flits.receive = partial(self.receive_flit, input_vcs)

    def connect_output(self, number: int, channel: Channel, atomic_vcs: int) -> None:
        vcs = self._spec.vcs
        port = OutputPort(number, channel, RoundRobin(self._n_ports * self._spec.input_speedup))
        self._port_of_channel[channel.index] = number
        self._output_vcs[number] = [
            OutputVC(
                port,
                vc,
                number * self._most_vcs + vc,
                credits=self._spec.buffer_flits,
                atomic=self._spec.wait_for_tail_credit or bool(atomic_vcs >> vc & 1),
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
            heads = self.compute_routes(heads) if heads else []
            ready = self.ready_flits(requesters)
            if self._is_speculative:
                ready += self.speculate(heads)
            switch_grants = self.allocate_switch(without_leaders(ready) if self._forks else ready)
            n_vc_grants = self.allocate_vcs(heads) if heads else 0
            for input_vc, asked_for in switch_grants:
                # A head that speculated must also have won a VC there, with a credit.
                output_vc = input_vc.output
                if output_vc and output_vc.port is asked_for.port and output_vc.credits:
                    self.traverse_switch(input_vc, output_vc)
            if self.occupied and (n_vc_grants or switch_grants):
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

    def allocate_vcs(self, heads: list[InputVC]) -> int:
        """Give output VCs to heads, and return how many. Only a first iteration moves arbiters."""
        n_grants = 0
        for iteration in range(self._iterations):
            waiting = [input_vc for input_vc in heads if input_vc.output is None]
            for input_vc, choice in self.request_vcs(waiting).values():
                if iteration == 0:
                    input_vc.arbiter.advance_past(choice.output.number)
                    choice.output.arbiter.advance_past(input_vc.number)
                self.grant_vc(input_vc, choice)
                n_grants += 1
        return n_grants

    def request_vcs(self, heads: list[InputVC]) -> dict[OutputVC, VCRequest]:
        """Each head picks one free output VC, and each VC one head. In iSLIP the VCs go first."""
        requests = [(head, choice) for head in heads for choice in self._free_choices(head)]
        if self._is_islip:
            grants = heads_pick(vcs_pick(requests))
        else:
            grants = vcs_pick(heads_pick(requests))
        return {choice.output: (head, choice) for head, choice in grants}

    def grant_vc(self, input_vc: InputVC, choice: Choice) -> None:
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
        return ready

    def speculate(self, heads: list[InputVC]) -> list[Grant]:
        """Have each head ask for the output port of its first free VC that has a credit."""
        usable = [
            (head, choice)
            for head in heads
            for choice in self._free_choices(head)
            if choice.output.credits
        ]
        return [
            (head, choice.output)
            for head, choice in heads_pick(usable)
            if choice.output.port.free_from <= self.clock.cycle
        ]

    def allocate_switch(self, ready: list[Grant]) -> list[Grant]:
        """Match inputs to outputs. In iSLIP the outputs pick first, and the rest may try again."""
        if self._is_islip:
            grants = self.arbitrate_inputs(self.arbitrate_outputs(ready))
        else:
            grants = self.arbitrate_outputs(self.arbitrate_inputs(ready))
        n_first = len(grants)
        for _ in range(1, self._iterations):
            matched_inputs = {input_vc.port for input_vc, _ in grants}
            self._matched_outputs = Counter(output_vc.port for _, output_vc in grants)
            ready = [request for request in ready if request[0].port not in matched_inputs]
            grants += self.arbitrate_inputs(self.arbitrate_outputs(ready))
        self._matched_outputs.clear()
        for position, grant in enumerate(grants):
            move_arbiters(grant, self._spec.input_speedup, is_first_iteration=position < n_first)
        return grants

    def arbitrate_inputs(self, ready: list[Grant]) -> list[Grant]:
        """Each input port picks an output port first, and then one of its VCs that wants it."""
        picks: dict[InputPort, Grant] = {}
        for request in ready:
            rival = picks.setdefault(request[0].port, request)
            if rival is not request:
                picks[request[0].port] = min(rival, request, key=self._rank_at_input)
        return with_followers(picks, ready)

    def arbitrate_outputs(self, picks: list[Grant]) -> list[Grant]:
        """Each output port picks among the inputs that want it: one for each flit a cycle."""
        rivals: dict[OutputPort, list[Grant]] = {}
        for request in picks:
            rivals.setdefault(request[1].port, []).append(request)
        grants = []
        for port, requests in rivals.items():
            if len(requests) > 1:
                requests = first_of_each_input(sorted(requests, key=self._rank_at_output))
            grants += requests[: port.channel.flits_per_cycle - self._matched_outputs.get(port, 0)]
        return grants

    def traverse_switch(self, input_vc: InputVC, output_vc: OutputVC) -> None:
        """Send the front flit on, and a credit back. A tail frees both VCs at once."""
        target = output_vc.port
        if target.free_from <= self.clock.cycle:  # A wide ejection counts only its first flit.
            target.free_from = self.clock.cycle + target.channel.occupy()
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

    def _free_choices(self, head: InputVC) -> list[Choice]:
        return [
            choice
            for choice in head.choices or ()
            if not choice.output.busy
            and (not choice.output.atomic or choice.output.credits == self._spec.buffer_flits)
        ]

    def _rank_at_input(self, request: Grant) -> tuple[int, ...]:
        input_vc, output_vc = request
        return self._rank(input_vc, input_vc.port.output_arbiter.distance(output_vc.port.number))

    def _rank_at_output(self, request: Grant) -> tuple[int, ...]:
        input_vc, output_vc = request
        return self._rank(input_vc, output_vc.port.input_arbiter.distance(input_vc.port.number))

    def _rank(self, input_vc: InputVC, by_port: int) -> tuple[int, ...]:
        """Return a request's place in line: by the port at its other end, and then by VC.

        Speculative requests go last. iSLIP has no priorities, so there that holds only among VCs.
        """
        speculates = input_vc.output is None
        by_vc = input_vc.port.vc_arbiter.distance(input_vc.vc)
        return speculates and not self._is_islip, by_port, speculates, by_vc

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
