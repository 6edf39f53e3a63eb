"""What travels through the network."""

from dataclasses import dataclass

import simpy


@dataclass(slots=True, eq=False)
class Message:
    id: int
    src: int
    dst: int
    flits: int
    released: int
    """Until the task before it has ended, the earliest that it may be released."""
    feeds: int
    injected: int = -1
    delivered: int = -1
    arrived_flits: int = 0
    on_delivery: simpy.Event | None = None


@dataclass(slots=True, eq=False)
class Packet:
    message: Message
    flits: int
    state: int
    """What the routing table remembers of the packet's way so far."""


@dataclass(slots=True, eq=False)
class Flit:
    packet: Packet
    vc: int
    """On the channel that it is crossing, or crossed last."""
    is_tail: bool
