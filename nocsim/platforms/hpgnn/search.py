"""Searching the designs of HP-GNN, an FPGA accelerator, for the fastest that fits a board.

A design has m multiply-accumulate units and n pairs of scatter and gather units. Every power of two
is tried for each.
"""

import itertools
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from nocsim.base.errors import InputError
from nocsim.platforms.devices import Design, Fpga
from nocsim.platforms.hpgnn.timing import resources, shortfall

if TYPE_CHECKING:
    import pandas as pd

_SIZES = [2**power for power in range(31)]


@dataclass(frozen=True)
class DesignPoint:
    """One design, the DSP blocks and look-up tables (LUTs) that it needs, and its throughput."""

    m: int
    n: int
    dsps: float
    luts: float
    feasible: bool
    vertices_per_second: float | None
    """None where the design does not fit."""

    @property
    def design(self) -> Design:
        return Design(m=self.m, n=self.n)


@dataclass(frozen=True)
class DesignSpace:
    fpga: Fpga
    points: tuple[DesignPoint, ...]
    """In order of n and then of m. Each goes up to its first value that does not fit."""

    @property
    def best(self) -> DesignPoint:
        """The fastest design; of equals, the one with the least n, and then the least m."""
        return max(self.points, key=lambda point: point.vertices_per_second or 0.0)

    @property
    def n_feasible(self) -> int:
        return sum(point.feasible for point in self.points)

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.points))


def search_designs(fpga: Fpga, throughput: Callable[[Design], float]) -> DesignSpace:
    check_room(fpga, Design(m=1, n=1))
    ms = _sizes_to_try(lambda m: shortfall(fpga, Design(m=m, n=1)))
    ns = _sizes_to_try(lambda n: shortfall(fpga, Design(m=1, n=n)))
    points = []
    for n, m in itertools.product(ns, ms):
        design = Design(m=m, n=n)
        fits = not shortfall(fpga, design)
        rate = throughput(design) if fits else None
        points.append(DesignPoint(m, n, *resources(fpga, design), fits, rate))
    return DesignSpace(fpga, tuple(points))


def check_room(fpga: Fpga, design: Design) -> None:
    """Refuse a design that needs more DSP blocks or look-up tables than the board has."""
    if lacks := shortfall(fpga, Design(m=1, n=1)):
        raise InputError(
            f"board {fpga.name} is too small for any design: the least, m = 1 and n = 1, "
            f"needs {lacks}; give a larger board"
        )
    if lacks := shortfall(fpga, design):
        raise InputError(
            f"board {fpga.name} is too small for design.m = {design.m} and design.n = {design.n}, "
            f"which need {lacks}; lower them, or let `nocsim explore` choose"
        )


def _sizes_to_try(lacks: Callable[[int], str]) -> list[int]:
    """Return the sizes that fit, and the first that does not."""
    n_fitting = sum(not lacks(size) for size in _SIZES)
    return _SIZES[: n_fitting + 1]
