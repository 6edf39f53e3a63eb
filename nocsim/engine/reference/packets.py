"""What travels through the network: messages, their packets, and the packets' flits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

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
    roots: Sequence[Node] = ()
    """For a multicast or a sum: the tree that a packet follows, by its first state."""
    first_packet: int = 0
    """The number of its first packet. It is above 0 for the later packets of a sum."""
    riders: list[Message] = field(default_factory=list)
    """Other messages that are delivered by the same flits."""


@dataclass(slots=True, eq=False)
class Packet:
    message: Message
    flits: int
    state: int
    """What the routing table remembers of the packet's way so far."""
    number: int = 0
    """Its place in the message."""
    node: Node | None = None
    """Where it is on its tree, if it follows one."""


@dataclass(slots=True, eq=False)
class Flit:
    packet: Packet
    vc: int
    """On the channel that it is crossing, or crossed last."""
    is_tail: bool


@dataclass(slots=True, eq=False)
class Node:
    """A place on the tree of a multicast or a sum: in a router, a tile or an accumulator."""

    branches: list[TreeBranch] = field(default_factory=list)
    """In a router: the ways on."""
    message: Message | None = None
    """At a tile: the message that the packet delivers."""
    merge: int = -1
    """In an accumulator: the merge that the packet is added to."""


class TreeBranch(NamedTuple):
    channel: int
    """A channel's index, or TO_ACCUMULATOR."""
    vcs: int
    """A mask of the VCs that the packet may take."""
    node: Node
