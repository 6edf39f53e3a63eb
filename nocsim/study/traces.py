"""Treating the simulation of any trace as a run, so that it gets the same figures and tables."""

import math
from collections.abc import Mapping
from typing import Any

from nocsim.base.errors import InputError
from nocsim.engine import Result
from nocsim.study.detail import detail_of
from nocsim.study.inputs import settings_of
from nocsim.study.results import Comparison
from nocsim.study.runs import Run
from nocsim.wafer import EventCounts, count_hardware, price_energy

Results = Comparison | Run | Result | Mapping[str, Result]
"""What can be drawn: runs, what `simulate` returns, or several of those by name."""

_UNNAMED = "trace"


def as_comparison(results: Results) -> Comparison:
    """Return any results as a comparison. The names of simulations take the place of mappers."""
    if isinstance(results, Comparison):
        return results
    if isinstance(results, Run | Result):
        return Comparison((as_run(results),))
    named: Any = results if isinstance(results, Mapping) else {}
    if not named or not all(isinstance(result, Result) for result in named.values()):
        raise InputError(
            f"cannot draw a {type(results).__name__}; pass what nocsim.compare, run or simulate "
            "gives, or a dict from names to what simulate gives"
        )
    runs = [trace_run(result, name=str(name)) for name, result in named.items()]
    return Comparison(tuple(runs), baseline=runs[0].mapper)


def as_run(result: Run | Result) -> Run:
    return trace_run(result) if isinstance(result, Result) else result


def trace_run(result: Result, trace: str = _UNNAMED, name: str = _UNNAMED) -> Run:
    """Return a simulation as a run. A trace states no FLOPs, so arithmetic takes no energy."""
    wafer = result.wafer
    counts = EventCounts(
        router_flits=result.flit_traversals,
        summed_flits=result.summed_flits,
        link_flits=result.link_flits_by_bin.sum(axis=0),
        cycles=result.cycles,
    )
    no_exchange = dict.fromkeys(("exchange_cycles", "exchange_bound_cycles", "byte_hops"), math.nan)
    figures = {"step_cycles": result.cycles, "bound_cycles": int(result.bound.cycles)}
    if wafer.router.reduce:
        figures["accumulator_bytes"] = result.accumulator_bytes
    return Run(
        graph=trace,
        wafer=wafer.name,
        mapper=name,
        seed=wafer.seed,
        dataflow="",
        map_seconds=math.nan,
        clock_ghz=wafer.clock_ghz,
        by_batch={key: [value] for key, value in (figures | no_exchange).items()},
        limit=result.bound.limit,
        limit_where=result.bound.where,
        exchange_limit="",
        exchange_limit_where="",
        events={key: count for key, count in counts.totals().items() if key != "cycles"},
        joules_by_part=price_energy(counts, wafer),
        settings=settings_of(wafer.spec),
        hardware=count_hardware(wafer),
        is_trace=True,
        detail=detail_of(result, result),
        step=result,
    )
