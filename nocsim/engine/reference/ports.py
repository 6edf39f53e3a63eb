"""The state that a router keeps for its ports and VCs."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from nocsim.engine.reference.link import Channel
from nocsim.engine.reference.packets import Flit


@dataclass(slots=True)
class RoundRobin:
    """An arbiter that favours the first requester at or after its pointer.

    The pointer moves only when the arbiter's choice also wins the rest of the allocation.
    """

    size: int
    pointer: int = 0

    def distance(self, number: int) -> int:
        """Return how far a requester is past the pointer. The nearest wins."""
        return (number - self.pointer) % self.size

    def advance_past(self, winner: int) -> None:
        self.pointer = winner + 1


@dataclass(slots=True, eq=False)
class InputPort:
    """An input of the switch. With input speed-up, a channel's VCs are dealt out among several."""

    number: int
    channel: Channel
    vc_arbiter: RoundRobin
    output_arbiter: RoundRobin


@dataclass(slots=True, eq=False)
class OutputPort:
    number: int
    channel: Channel
    input_arbiter: RoundRobin
    free_from: int = 0
    """The next cycle in which it may send. A narrow link is busy for several after a flit."""


@dataclass(slots=True, eq=False)
class OutputVC:
    port: OutputPort
    vc: int
    number: int
    """Its place among all the router's output VCs."""
    credits: int
    atomic: bool
    """Whether it may be granted only when the buffer at the far end is empty."""
    arbiter: RoundRobin
    busy: bool = False


class Choice(NamedTuple):
    """An output VC that a route allows, and the packet's state if it goes that way."""

    output: OutputVC
    next_state: int


@dataclass(slots=True, eq=False)
class InputVC:
    """A buffer of flits, first in, first out. The router works only on its front packet."""

    port: InputPort
    vc: int
    number: int
    arbiter: RoundRobin
    flits: deque[Flit] = field(default_factory=deque)
    choices: list[Choice] | None = None
    """Known once the front packet is routed."""
    routed_from: int = 0
    """The cycle in which the routing delay is over."""
    output: OutputVC | None = None
    """Known once the front packet has won VC allocation."""
    is_follower: bool = False
    """Whether it asks for the switch only because another branch of its packet was picked."""


Grant = tuple[InputVC, OutputVC]
"""A request for the switch, or the grant of one: from an input VC to the output VC it holds.

A head that speculates holds none yet, and names one that is free.
"""
