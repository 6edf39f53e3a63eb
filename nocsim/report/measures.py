"""Quantities that both the figures and the HTML report derive from a run."""

from collections import Counter

import numpy as np

from nocsim.report.scenarios import Entry
from nocsim.study import Detail, RecordedTraffic, Run
from nocsim.wafer.network import Network

STAGES = ("forward", "loss", "backward", "all-reduce", "update", "other")
ACTIVITIES = ("compute", "tile wait", "source queue", "network")


def stage_of(phase: str) -> str:
    """Phases are per layer. A stage gathers those of one pass."""
    return next((stage for stage in STAGES if stage in phase), "other")


def cycles_by_stage(run: Run) -> dict[str, float]:
    """Split the first batch's critical path by what part of the step it was in."""
    path = run.detail.critical_path
    return _totals([stage_of(phase) for phase in path["phase"]], path["cycles"].tolist(), STAGES)


def cycles_by_activity(run: Run) -> dict[str, float]:
    """Split the first batch's critical path by what it was waiting for."""
    path = run.detail.critical_path
    return _totals(path["activity"].tolist(), path["cycles"].tolist(), ACTIVITIES)


def joules_by_part(entry: Entry) -> dict[str, float]:
    """The mean over batches and seeds."""
    return {part: entry.figures[f"joules_{part}"] for part in entry.run.joules_by_part}


def busy_cycles(network: Network, traffic: RecordedTraffic) -> np.ndarray:
    """How long each link was in use. Unlike flits, this compares narrow links with wide ones."""
    return traffic.link_flits * network.link_cycles_per_flit


def tile_activity(detail: Detail, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut the step into equal spans of time, and say what each tile did in each.

    Returns the share of the span that it computed for, and the index in `STAGES` of the stage
    that took most of that, both as [tile, column].
    """
    tasks, shape = detail.tasks, (detail.network.n_tiles, columns)
    scale = columns / max(detail.step.cycles, 1)
    phases = tasks["phase"].astype("category").cat
    stages = np.array([STAGES.index(stage_of(name)) for name in phases.categories], int)
    stage = stages[phases.codes.to_numpy()]
    tile, started, finished = (tasks[name].to_numpy() for name in ("tile", "started", "finished"))
    total, longest, leader = np.zeros(shape), np.zeros(shape), np.zeros(shape, np.uint8)
    for index in np.unique(stage):
        rows = stage == index
        busy = _covered(tile[rows], started[rows] * scale, finished[rows] * scale, shape)
        leader[busy > longest] = index
        longest = np.maximum(longest, busy)
        total += busy
    return np.clip(total, 0, 1), leader


def _covered(
    row: np.ndarray, start: np.ndarray, end: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """How much of each cell the intervals cover: a running sum of steps up and down."""
    steps = np.zeros((shape[0], shape[1] + 2))
    for edge, sign in ((start, 1), (end, -1)):
        part, cell = np.modf(np.clip(edge, 0, shape[1]))
        np.add.at(steps, (row, cell.astype(int)), sign * (1 - part))
        np.add.at(steps, (row, cell.astype(int) + 1), sign * part)
    return steps.cumsum(axis=1)[:, : shape[1]].round(9)


def _totals(names: list[str], cycles: list[int], order: tuple[str, ...]) -> dict[str, float]:
    totals = Counter(dict.fromkeys(order, 0))
    for name, amount in zip(names, cycles, strict=True):
        totals[name] += amount
    return dict(totals)
