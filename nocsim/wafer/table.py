"""Routing as data: the one form that every routing is compiled to."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class RouteTable:
    """A table from (destination tile, packet state, router) to a rule.

    A packet's state is a small number that a routing uses to remember where the packet has been.

    A rule is a set of options: a port, the VCs allowed on it, and the packet's next state. A head
    may take any free VC of any option. No two options of a rule share a (port, VC). The rule at
    the destination's router names the tile's own port. Rule 0 is empty, and stands where no packet
    can be.
    """

    rule_of: np.ndarray  # uint8 or uint16[tile, state, router], C-ordered
    rule_start: np.ndarray  # int32[rule + 1], where each rule's options start
    option_port: np.ndarray  # int32[option]
    option_vcs: np.ndarray  # int64[option], a bit mask
    option_state: np.ndarray  # int32[option]
    first_states: int = 1
    """A packet starts in one of the states below this, drawn evenly by a fixed hash."""
    atomic_vcs: int = 0
    """A mask of VCs that, on links between routers, are granted only when they are empty."""
