"""The state that a router keeps for its ports and VCs."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from nocsim.engine.reference.link import Channel
from nocsim.engine.reference.packets import Flit


@dataclass(slots=True)
class RoundRobin:
    """An arbiter. Its pointer moves only when its choice wins the whole allocation."""

    size: int
    pointer: int = 0

    def distance(self, number: int) -> int:
        """The requester at the least distance wins."""
        return (number - self.pointer) % self.size

    def advance_past(self, winner: int) -> None:
        self.pointer = winner + 1


@dataclass(slots=True, eq=False)
class InputPort:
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
    """A narrow link rests after each flit."""


@dataclass(slots=True, eq=False)
class OutputVC:
    port: OutputPort
    vc: int
    number: int
    """port * VCs + vc"""
    credits: int
    atomic: bool
    arbiter: RoundRobin
    busy: bool = False


class Choice(NamedTuple):
    """An output VC that a route allows, and the packet's state if it goes that way."""

    output: OutputVC
    next_state: int


@dataclass(slots=True, eq=False)
class InputVC:
    """A FIFO of flits. Only its front packet is worked on."""

    port: InputPort
    vc: int
    number: int
    arbiter: RoundRobin
    flits: deque[Flit] = field(default_factory=deque)
    choices: list[Choice] | None = None
    """Known once the front packet is routed."""
    routed_from: int = 0
    output: OutputVC | None = None
    """Known once the front packet has won VC allocation."""
