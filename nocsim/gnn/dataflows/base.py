"""What a dataflow is given, and what it consists of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nocsim.wafer import Wafer

Stopover = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes the tiles that hold partial sums and the sums' homes, and returns the next tiles."""


@dataclass(frozen=True, eq=False)
class PlacedEdges:
    """One layer's edges in one batch. Each array has an entry for each edge."""

    src: np.ndarray
    """The vertex whose row the edge reads."""
    dst: np.ndarray
    """The vertex to whose sum the edge adds."""
    src_home: np.ndarray
    dst_home: np.ndarray
    wafer: Wafer


@dataclass(frozen=True)
class Dataflow:
    """A rule for where each edge is computed. What must cross the network follows from it."""

    edge_tiles: Callable[[PlacedEdges], np.ndarray]
    stopovers: Callable[[Wafer], Sequence[Stopover]] = lambda _wafer: ()
    """The places at which partial sums meet on their way home."""
    follows_lines: bool = False
    """It sends along the rows and columns of a grid, for routers that copy and add in passing."""
    is_data_parallel: bool = False
    """Each tile computes all that its own targets depend on, so only input rows travel."""

    def is_idealised_on(self, wafer: Wafer) -> bool:
        """Say whether it is credited with copying and adding that these routers cannot do."""
        return self.follows_lines and not (wafer.router.multicast or wafer.router.reduce)
