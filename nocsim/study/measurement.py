"""Simulating one batch at a time, and gathering the batches' results into a `Run`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from nocsim.engine import Bound, Model, Result, simulate
from nocsim.gnn import Placement
from nocsim.study.detail import Detail, detail_of
from nocsim.study.inputs import settings_of
from nocsim.study.runs import Case, Run
from nocsim.study.training import TimedPlacement, Training
from nocsim.wafer import EventCounts, Wafer, count_hardware, price_energy


@dataclass(frozen=True, eq=False)
class BatchResult:
    """The results of one batch. Only a run's first batch has `detail`, `step` and `exchange`."""

    figures: Mapping[str, float]
    events: Mapping[str, float]
    joules_by_part: Mapping[str, float]
    step_bound: Bound
    exchange_bound: Bound
    detail: Detail | None
    step: Result | None
    exchange: Result | None


def measure(
    training: Training,
    batch: int,
    placement: Placement,
    wafer: Wafer,
    engine: str | None,
    keep_results: bool = False,
    model: type[Model] | None = None,
) -> BatchResult:
    """Simulate one batch's whole step, and then its exchange: the same traffic with no compute.

    With `training.steps` above 1, also find the period.
    """
    work = training.step(batch, placement, wafer)
    step = simulate(work.trace, wafer, engine, model=model)
    exchange = simulate(work.exchange_trace, wafer, engine, model=model)
    counts = EventCounts(
        router_flits=step.flit_traversals,
        link_flits=step.link_flits_by_bin.sum(axis=0),
        memory_bytes=work.memory_bytes,
        dense_flops=work.dense_flops,
        sparse_flops=work.sparse_flops,
        cycles=step.cycles,
        summed_flits=step.summed_flits,
    )
    is_kept = keep_results and batch == 0
    figures = {
        "step_cycles": int(step.cycles),
        "bound_cycles": int(step.bound.cycles),
        "exchange_cycles": int(exchange.cycles),
        "exchange_bound_cycles": int(exchange.bound.cycles),
        "byte_hops": float(work.byte_hops),
    }
    if wafer.router.reduce:
        figures["accumulator_bytes"] = step.accumulator_bytes
    if training.workload.training.steps > 1:
        figures["period_cycles"] = period_cycles(training, batch, placement, step, engine, model)
    return BatchResult(
        figures=figures,
        events={name: count for name, count in counts.totals().items() if name != "cycles"},
        joules_by_part=price_energy(counts, wafer),
        step_bound=step.bound,
        exchange_bound=exchange.bound,
        detail=detail_of(step, exchange) if batch == 0 else None,
        step=step if is_kept else None,
        exchange=exchange if is_kept else None,
    )


def period_cycles(
    training: Training,
    batch: int,
    placement: Placement,
    one_step: Result,
    engine: str | None,
    model: type[Model] | None = None,
) -> float:
    """Simulate `training.steps` steps back to back. Return what each one after the first adds."""
    n_steps, wafer = training.workload.training.steps, one_step.wafer
    several = training.step(batch, placement, wafer, n_steps).trace
    return (simulate(several, wafer, engine, model=model).cycles - one_step.cycles) / (n_steps - 1)


def gather_run(
    case: Case,
    training: Training,
    wafer: Wafer,
    mapped: TimedPlacement,
    batches: Sequence[BatchResult],
) -> Run:
    """Combine the results of a placement's batches into one run."""
    first = batches[0]
    assert first.detail is not None
    graph, memory = training.graph, mapped.memory
    widths = {"graph.features": graph.features, "graph.classes": graph.classes}
    return Run(
        **case.case(),
        dataflow=mapped.placement.dataflow_name,
        map_seconds=mapped.seconds,
        clock_ghz=wafer.clock_ghz,
        by_batch={name: [batch.figures[name] for batch in batches] for name in first.figures},
        limit=first.step_bound.limit,
        limit_where=first.step_bound.where,
        exchange_limit=first.exchange_bound.limit,
        exchange_limit_where=first.exchange_bound.where,
        events=_means([batch.events for batch in batches]),
        joules_by_part=_means([batch.joules_by_part for batch in batches]),
        settings=settings_of(wafer.spec, training.with_settings(mapped.planned).workload) | widths,
        hardware=count_hardware(wafer),
        memory_share=memory.share,
        memory_by_part={
            name: float(held[memory.fullest_tile]) for name, held in memory.parts.items()
        },
        assumed_widths=graph.assumed_widths,
        idealised=mapped.placement.is_idealised_on(wafer),
        synthetic=graph.synthetic,
        detail=first.detail,
        placement=mapped.placement,
        step=first.step,
        exchange=first.exchange,
    )


def _means(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: fmean(row.get(name, 0) for row in rows) for name in names}
