"""The accumulators, in which routers add the packets of a sum."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from nocsim.engine.reference.clock import Clock
from nocsim.engine.reference.interface import NetworkInterface
from nocsim.engine.reference.link import Channel
from nocsim.engine.reference.packets import Flit, Message, Node
from nocsim.engine.shared.groups import Merges
from nocsim.trace import NO_TASK
from nocsim.wafer import Wafer


class Accumulators:
    """The accumulators of all routers. They take every flit as it arrives, and never fill.

    When packet number k has arrived from every stream of a merge, packet k of their sum is sent
    back into the router, as a tile would send a message. It takes up room from the arrival of its
    first flit until its last has been sent.
    """

    def __init__(
        self, clock: Clock, wafer: Wafer, inputs: list[Channel], outputs: dict[int, list[Channel]]
    ) -> None:
        """`outputs` lists the channels of each send queue."""
        self.most_flits = np.zeros(wafer.network.n_routers, np.int64)
        """The most flits that each router has held at once."""
        self._clock, self._first_states = clock, wafer.routes.first_states
        self._held_flits = np.zeros_like(self.most_flits)
        self._arrived_flits: Counter[int] = Counter()
        self._router_of: dict[Message, int] = {}
        for channel in inputs:
            channel.flits.receive = partial(self._receive_flit, channel)
        self._senders = {}
        for queue, channels in outputs.items():
            first, *others = (_Sender(clock, wafer, each, self._free) for each in channels)
            for port in others:
                first.add_port(port)
            self._senders[queue] = first

    def expect(self, merges: Merges, nodes: list[Node]) -> None:
        """Take the merges of a trace, and the nodes of its trees."""
        self._merges, self._nodes = merges, nodes

    def _receive_flit(self, channel: Channel, flit: Flit) -> None:
        channel.credits.send(flit.vc)
        packet, merges = flit.packet, self._merges
        assert packet.node is not None
        merge = packet.node.merge
        entry, router = int(merges.first_packet[merge]) + packet.number, merges.router[merge]
        self._arrived_flits[entry] += 1
        if self._arrived_flits[entry] == 1:
            self._held_flits[router] += packet.flits
            self.most_flits[router] = max(self.most_flits[router], self._held_flits[router])
        if self._arrived_flits[entry] == merges.n_inputs[merge] * packet.flits:
            del self._arrived_flits[entry]
            total = Message(
                id=int(merges.row[merge]),
                src=packet.message.src,
                dst=packet.message.dst,
                flits=packet.flits,
                released=self._clock.cycle,
                feeds=NO_TASK,
                roots=[self._nodes[merges.node[merge]]] * self._first_states,
                first_packet=packet.number,
            )
            self._router_of[total] = router
            self._senders[merges.queue[merge]].release(total, order=entry)

    def _free(self, total: Message) -> None:
        self._held_flits[self._router_of.pop(total)] -= total.flits


class _Sender(NetworkInterface):
    """A port that sends finished sums, and calls `on_sent` as the last flit of each leaves."""

    def __init__(
        self, clock: Clock, wafer: Wafer, channel: Channel, on_sent: Callable[[Message], None]
    ) -> None:
        super().__init__(clock, wafer, channel, None, on_sent)
        self._on_sent = on_sent

    def send_flit(self, flit: Flit) -> None:
        super().send_flit(flit)
        if flit.is_tail:
            self._on_sent(flit.packet.message)
