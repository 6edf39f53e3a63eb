"""Timing one collective on its own."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from nocsim.base.errors import InputError, suggest
from nocsim.base.plugins import Plugin, plugin_name
from nocsim.collectives.auto import applicable_algorithms
from nocsim.collectives.job import KINDS, CollectiveJob
from nocsim.collectives.registry import AUTO, check_algorithm, make_schedule, resolve_auto
from nocsim.collectives.writer import trace_of
from nocsim.engine import Result, simulate
from nocsim.wafer import Wafer, build_wafer

MAX_BUFFER_BYTES = 2**32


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
        return int(buffers * job.size_bytes / router.flit_bytes / job.wafer.ports_per_tile)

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
    check_algorithm(algorithm)
    job = _checked_job(wafer, size_bytes, kind, tiles, value_bytes)
    algorithm = resolve_auto(algorithm, [job])
    trace = trace_of([job], [make_schedule(algorithm, job)])
    return CollectiveResult(job, plugin_name(algorithm), simulate(trace, job.wafer, engine))


def sweep_collective(
    wafer: Wafer | str,
    sizes: Iterable[int],
    kind: str = "all-reduce",
    algorithms: Iterable[Plugin] | None = None,
    *,
    tiles: ArrayLike | None = None,
    value_bytes: int = 2,
    engine: str | None = None,
) -> pd.DataFrame:
    """Time each algorithm at each of `sizes`, in bytes, and return a row of `summary()` for each.

    By default the algorithms are those that "auto" chooses among.
    """
    job = _checked_job(wafer, 1, kind, tiles, value_bytes)
    if isinstance(algorithms, str) or callable(algorithms):
        algorithms = [algorithms]
    rows = []
    for size, algorithm in product(sizes, algorithms or applicable_algorithms(job)):
        timed = time_collective(
            job.wafer, size, kind, algorithm, tiles=tiles, value_bytes=value_bytes, engine=engine
        )
        rows.append(timed.summary() | {"algorithm": plugin_name(algorithm)})
    return pd.DataFrame(rows)


def _checked_job(
    wafer: Wafer | str, size_bytes: int, kind: str, tiles: ArrayLike | None, value_bytes: int
) -> CollectiveJob:
    if kind not in KINDS:
        raise InputError(f"no collective of kind '{kind}'; {suggest(str(kind), KINDS)}")
    for noun, size in {"buffer": size_bytes, "value": value_bytes}.items():
        if not isinstance(size, numbers.Integral) or not 1 <= int(size) <= MAX_BUFFER_BYTES:
            raise InputError(
                f"a {noun} cannot have {size!r} bytes; give a whole number from 1 to "
                f"{MAX_BUFFER_BYTES:,}"
            )
    wafer = build_wafer(wafer)
    members = wafer.live_tiles if tiles is None else wafer.checked_live_tiles(tiles)
    return CollectiveJob(kind, wafer, members, int(size_bytes), int(value_bytes))
