"""Simulating one batch at a time, and gathering the batches' results into a `Run`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from nocsim.engine import Bound, Result, simulate
from nocsim.gnn import Placement
from nocsim.study.detail import LATENCY_LEVELS, Detail, RecordedTraffic
from nocsim.study.inputs import settings_of
from nocsim.study.runs import Case, Run
from nocsim.study.training import TimedPlacement, Training
from nocsim.wafer import EventCounts, Wafer, price_energy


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
) -> BatchResult:
    """Simulate one batch's whole step, and then its exchange: the same traffic with no compute."""
    work = training.step(batch, placement, wafer)
    step = simulate(work.trace, wafer, engine)
    exchange = simulate(work.exchange_trace, wafer, engine)
    counts = EventCounts(
        router_flits=step.flit_traversals,
        link_flits=step.link_flits_by_bin.sum(axis=0),
        memory_bytes=work.memory_bytes,
        dense_flops=work.dense_flops,
        sparse_flops=work.sparse_flops,
        cycles=step.cycles,
    )
    is_kept = keep_results and batch == 0
    return BatchResult(
        figures={
            "step_cycles": int(step.cycles),
            "bound_cycles": int(step.bound.cycles),
            "exchange_cycles": int(exchange.cycles),
            "exchange_bound_cycles": int(exchange.bound.cycles),
            "byte_hops": float(work.byte_hops),
        },
        events={name: count for name, count in counts.totals().items() if name != "cycles"},
        joules_by_part=price_energy(counts, wafer),
        step_bound=step.bound,
        exchange_bound=exchange.bound,
        detail=_detail_of(step, exchange, wafer) if batch == 0 else None,
        step=step if is_kept else None,
        exchange=exchange if is_kept else None,
    )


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
    graph = training.graph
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
        settings=settings_of(wafer.spec) | widths | settings_of(training.workload),
        synthetic=graph.synthetic,
        detail=first.detail,
        placement=mapped.placement,
        step=first.step,
        exchange=first.exchange,
    )


def _means(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: fmean(row[name] for row in rows) for name in rows[0]}


def _detail_of(step: Result, exchange: Result, wafer: Wafer) -> Detail:
    tasks = step.tasks[["tile", "phase", "started", "finished"]]
    return Detail(
        network=wafer.network,
        step=_traffic_of(step),
        exchange=_traffic_of(exchange),
        tasks=tasks[tasks["finished"] > tasks["started"]].reset_index(drop=True),
        critical_path=step.critical_path(),
    )


def _traffic_of(result: Result) -> RecordedTraffic:
    messages = result.messages
    has_data = messages["bytes"].to_numpy() > 0
    flits = result.link_flits_by_bin

    def quantiles_from(start: str) -> np.ndarray:
        cycles = (messages["delivered"].to_numpy() - messages[start].to_numpy())[has_data]
        return np.quantile(cycles, LATENCY_LEVELS, method="inverted_cdf") if cycles.size else cycles

    return RecordedTraffic(
        cycles=result.cycles,
        bin_cycles=result.bin_cycles,
        link_flits_by_bin=flits.astype(np.int32) if flits.max(initial=0) < 2**31 else flits,
        tile_injected_flits=result.tiles["injected_flits"].to_numpy(),
        tile_ejected_flits=result.tiles["ejected_flits"].to_numpy(),
        router_stall_cycles=result.routers["stall_cycles"].to_numpy(),
        latency_cycles=quantiles_from("released"),
        network_latency_cycles=quantiles_from("injected"),
    )
