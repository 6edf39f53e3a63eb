"""Timing one collective on its own."""

import numbers
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from nocsim.base.errors import InputError, suggest
from nocsim.base.plugins import Plugin, plugin_name
from nocsim.collectives.job import KINDS, CollectiveJob
from nocsim.collectives.registry import AUTO, check_algorithm, make_schedule, resolve_auto
from nocsim.collectives.writer import trace_of
from nocsim.engine import Result, simulate
from nocsim.wafer import Wafer, build_wafer

MAX_COLLECTIVE_BYTES = 2**32


@dataclass(frozen=True, eq=False)
class CollectiveResult:
    """The simulated time of one collective."""

    job: CollectiveJob
    algorithm: str
    """The one that ran: never "auto"."""
    simulation: Result = field(repr=False)

    @property
    def cycles(self) -> int:
        return self.simulation.cycles

    @property
    def bound_cycles(self) -> int:
        """A time that this algorithm's messages and tasks cannot beat."""
        return self.simulation.bound.cycles

    @property
    def floor_cycles(self) -> int:
        """A time that no algorithm can beat, given the flits that must pass the tiles' ports."""
        job, router = self.job, self.job.wafer.router
        others = (job.n_tiles - 1) / job.n_tiles
        buffers = {"all-reduce": 2 * others, "broadcast": 1}.get(job.kind, others)
        if job.n_tiles == 1:
            buffers = 0
        elif job.kind == "all-reduce" and router.multicast and router.reduce:
            buffers = 1
        return int(buffers * job.size_bytes / router.flit_bytes / job.wafer.spec.tile.ports)

    def summary(self) -> dict[str, Any]:
        """Return what `nocsim collective --json` prints."""
        job = self.job
        return {
            "wafer": job.wafer.name,
            "kind": job.kind,
            "tiles": job.n_tiles,
            "bytes": job.size_bytes,
            "algorithm": self.algorithm,
            "cycles": self.cycles,
            "seconds": self.cycles / (job.wafer.clock_ghz * 1e9),
            "bound_cycles": self.bound_cycles,
            "bound": self.simulation.bound.where,
            "floor_cycles": self.floor_cycles,
        }


def time_collective(
    wafer: Wafer | str,
    size_bytes: int,
    kind: str = "all-reduce",
    algorithm: Plugin = AUTO,
    *,
    tiles: ArrayLike | None = None,
    value_bytes: int = 2,
    engine: str | None = None,
) -> CollectiveResult:
    """Simulate a collective in which each tile has a buffer of `size_bytes`.

    `algorithm` is a built-in's name, a function, `file.py:function` or an installed plug-in's name.
    `tiles` lists those that take part, by default all the live ones. A broadcast starts at the
    first of them.
    """
    if kind not in KINDS:
        raise InputError(f"no collective of kind '{kind}'; {suggest(str(kind), KINDS)}")
    for name, size in {"size_bytes": size_bytes, "value_bytes": value_bytes}.items():
        if not isinstance(size, numbers.Integral) or not 1 <= int(size) <= MAX_COLLECTIVE_BYTES:
            raise InputError(
                f"{name} is {size!r}; give a whole number from 1 to {MAX_COLLECTIVE_BYTES:,}"
            )
    check_algorithm(algorithm)
    wafer = build_wafer(wafer)
    members = wafer.live_tiles if tiles is None else wafer.checked_live_tiles(tiles)
    job = CollectiveJob(kind, wafer, members, int(size_bytes), int(value_bytes))
    algorithm = resolve_auto(algorithm, [job])
    trace = trace_of([job], [make_schedule(algorithm, job)])
    return CollectiveResult(job, plugin_name(algorithm), simulate(trace, wafer, engine))
