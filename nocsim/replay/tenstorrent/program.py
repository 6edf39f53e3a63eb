"""Turning the profiler's events into a closed-loop trace.

Each processor of a core runs a task for each of its events, as long as the time since the event
before. A transfer leaves when its task ends. A barrier is one more task, which waits for the
transfers before it and which all later tasks wait for. So the simulation decides when a barrier
ends, and the recorded end only tells how long the processor then took to reach its next event.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from nocsim.base.errors import InputError, warn
from nocsim.replay.loaded import LoadedTrace, Request
from nocsim.replay.tenstorrent.events import (
    BARRIER_END,
    BARRIER_START,
    TRANSFER,
    read_events,
    refuse,
)
from nocsim.trace import NO_TASK, Kind, Messages, Tasks, Trace
from nocsim.trace.checks import MAX_PROCESSOR

if TYPE_CHECKING:
    import pandas as pd

_PHASES = ("program", "write", "read")  # A transfer's phase is its `Kind`.
_PROGRAM = ["tile", "processor"]


def load_tenstorrent(request: Request) -> LoadedTrace:
    """Read a profiler's file. Cycle 0 is when its first transfer was issued."""
    events = _on_wafer(read_events(request.path), request)
    transfers = events[events.role == TRANSFER]
    events["timestamp"] -= transfers.timestamp.min()
    steps = _with_barrier_ends(events)
    counts = {
        "reads": int((transfers.kind == Kind.READ).sum()),
        "writes": int((transfers.kind == Kind.WRITE).sum()),
        "barriers": int((steps.role == BARRIER_START).sum()),
    }
    last_end = events.timestamp[events.role == BARRIER_END].max()
    measured_cycles = int(last_end) if last_end > 0 else None
    trace = _build_trace(steps, _task_cycles(steps, request))
    return LoadedTrace(trace, "Tenstorrent", counts=counts, measured_cycles=measured_cycles)


def _on_wafer(events: pd.DataFrame, request: Request) -> pd.DataFrame:
    """Add the columns `tile`, `processor` and `target`, and fit `network` to the wafer."""
    wafer, path = request.wafer, request.path
    if wafer.grid is None or len(wafer.grid.shape) != 2:
        raise InputError(f"{path} names tiles by x and y, which {wafer.name} lacks; use wormhole")
    width, height = wafer.grid.shape
    for column, x, y in ("tile", events.sx, events.sy), ("target", events.dx, events.dy):
        is_used = (events.role == TRANSFER) | (column == "tile")
        tile = (y * width + x).where(x.between(0, width - 1) & y.between(0, height - 1))
        is_absent = is_used & ~tile.isin(wafer.network.endpoints)
        fault = f"names a place that is no tile of {wafer.name} ({width} x {height})"
        refuse(path, is_absent, fault, "use the wafer on which it was recorded")
        events[column] = tile
    events["processor"] = events.groupby("tile").proc.rank(method="dense") - 1
    refuse(path, events.processor > MAX_PROCESSOR, "gives its core too many processors")
    if events.network.max() >= wafer.spec.networks.count:
        warn(
            f"{path} uses two networks and {wafer.name} has one, which carries the traffic of both"
        )
        events["network"] = 0
    return events


def _with_barrier_ends(events: pd.DataFrame) -> pd.DataFrame:
    """Return each processor's transfers and barriers in order, with each barrier's `ended`."""
    events = events.sort_values([*_PROGRAM, "timestamp"], kind="stable")
    events["turn"] = events.groupby([*_PROGRAM, "kind", "role"]).cumcount()
    barrier = [*_PROGRAM, "kind", "turn"]
    is_end = events.role == BARRIER_END
    ends = events.loc[is_end, barrier].assign(role=BARRIER_START, ended=events.timestamp[is_end])
    return events[~is_end].merge(ends, "left", on=[*barrier, "role"])


def _task_cycles(steps: pd.DataFrame, request: Request) -> pd.Series:
    """Return the time from each step's predecessor, or from that barrier's end, to the step."""
    time = steps.timestamp.clip(lower=0)
    before = steps.assign(time=time).groupby(_PROGRAM)[["time", "role", "ended"]].shift()
    follows_barrier = before.role == BARRIER_START
    is_known = before.ended.clip(lower=0).between(before.time, time)
    if n_unknown := (follows_barrier & ~is_known).sum():
        warn(
            f"{request.path}: {n_unknown:,} barriers have no end between their start and the next "
            "event, which is taken to follow at once"
        )
    # The dependency on the barrier takes the first cycle.
    after_barrier = (time - before.ended.clip(lower=0) - 1).where(is_known, 0).clip(lower=0)
    return after_barrier.where(follows_barrier, time - before.time.fillna(0))


def _build_trace(steps: pd.DataFrame, task_cycles: pd.Series) -> Trace:
    is_barrier = steps.role == BARRIER_START
    steps = steps.assign(barrier_task=(len(steps) + is_barrier.cumsum() - 1).where(is_barrier))
    steps["next_barrier"] = steps.groupby([*_PROGRAM, "kind", "network"]).barrier_task.bfill()
    steps["last_barrier"] = steps.groupby(_PROGRAM).barrier_task.shift()
    steps["last_barrier"] = steps.groupby(_PROGRAM).last_barrier.ffill()
    transfers, barriers = steps[~is_barrier], steps[is_barrier]
    later = steps.dropna(subset="last_barrier")
    messages = [
        Messages.of(
            transfers.tile,
            transfers.target,
            transfers.num_bytes,
            after=transfers.index,
            feeds=transfers.next_barrier.fillna(NO_TASK),
            phase=transfers.kind,
            kind=transfers.kind,
            network=transfers.network,
        ),
        Messages.of(
            barriers.tile, barriers.tile, after=barriers.index, feeds=barriers.barrier_task
        ),
        Messages.of(later.tile, later.tile, after=later.last_barrier, feeds=later.index),
    ]
    tasks = [
        Tasks.of(steps.tile, task_cycles, processor=steps.processor),
        Tasks.of(barriers.tile, processor=barriers.processor),
    ]
    return Trace(Messages.join(messages), Tasks.join(tasks), _PHASES)
