"""Every delay of a router, and the times that follow from them.

The engines, the bound and all estimates take their delays from here. A method that is given a
link's latency takes a number or an array of them, and returns the same.
"""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from nocsim.wafer.spec import RouterSpec

Cycles = TypeVar("Cycles", int, np.ndarray)

TILE_LATENCY_CYCLES = 1
"""The latency of the link between a tile and its router, unless the topology gives another."""


@dataclass(frozen=True)
class RouterTiming:
    """The cycles that each stage of a router takes. The defaults are those of BookSim 2."""

    routing_cycles: int = 1
    """From a head flit's reaching the front of its buffer until it may ask for an output VC."""
    credit_cycles: int = 0
    """From a credit's arrival at a router until the router may use it."""
    switch_cycles: int = 2
    """From a flit's winning the switch until it enters the link."""
    credit_send_cycles: int = 1
    """From a flit's leaving a buffer until its credit enters the link back."""
    source_cycles: int = 1
    """From a tile's sending a flit until it enters the link to the router."""
    add_cycles: int = 1
    """From a flit's leaving the switch until an accumulator has added it to a sum."""
    speculative: bool = False
    """Whether a head asks for the switch in the same cycle as for an output VC."""

    @classmethod
    def of(cls, router: RouterSpec) -> Self:
        return cls(router.routing_cycles, router.credit_cycles, speculative=router.speculative)

    @property
    def vc_allocation_cycles(self) -> int:
        """From a head flit's winning an output VC until it may win the switch."""
        return 0 if self.speculative else 1

    @property
    def head_cycles(self) -> int:
        """From a head flit's arrival in an empty buffer until it may win the switch."""
        return self.routing_cycles + self.vc_allocation_cycles

    def flit_cycles(self, latency_cycles: Cycles) -> Cycles:
        """Return the time from a flit's winning the switch until it reaches the link's far end."""
        return self.switch_cycles + latency_cycles

    def injection_cycles(self, latency_cycles: Cycles) -> Cycles:
        """Return the time from a tile's sending a flit until it is in the router's buffer."""
        return self.source_cycles + latency_cycles

    def credit_to_source_cycles(self, latency_cycles: Cycles) -> Cycles:
        """Return the time from a flit's leaving a buffer until a tile may use its credit."""
        return self.credit_send_cycles + latency_cycles

    def credit_to_router_cycles(self, latency_cycles: Cycles) -> Cycles:
        """Return the time from a flit's leaving a buffer until a router may use its credit."""
        return self.credit_send_cycles + latency_cycles + self.credit_cycles

    def round_trip_cycles(self, latency_cycles: Cycles) -> Cycles:
        """Return the least time from a router's spending a credit until it has it back."""
        return self.flit_cycles(latency_cycles) + self.credit_to_router_cycles(latency_cycles)

    def hop_cycles(self, latency_cycles: Cycles) -> Cycles:
        """Return the time that a head flit takes from one buffer to the next, with no waiting."""
        return self.head_cycles + self.flit_cycles(latency_cycles)

    @property
    def to_accumulator_cycles(self) -> int:
        """From a flit's winning the switch until an accumulator has added it."""
        return self.switch_cycles + self.add_cycles

    @property
    def merge_cycles(self) -> int:
        """The time that a router adds to a packet of one flit by passing it through a sum."""
        return self.head_cycles + self.to_accumulator_cycles + self.injection_cycles(0)

    @property
    def end_cycles(self) -> int:
        """The time that a flit takes besides its hops: into the first router, and out of the last.

        In an empty network, a message of F flits takes this, `hop_cycles` for each link between
        routers, and F - 1.
        """
        return self.injection_cycles(TILE_LATENCY_CYCLES) + self.hop_cycles(TILE_LATENCY_CYCLES)
