"""Quantities that both the figures and the HTML report derive from a run."""

import numpy as np

from nocsim.report.scenarios import Entry
from nocsim.study import RecordedTraffic, Run
from nocsim.wafer.network import Network


def joules_by_part(entry: Entry) -> dict[str, float]:
    """Return a step's energy by where it is spent, as a mean over batches and seeds."""
    return {part: entry.figures[f"joules_{part}"] for part in entry.run.joules_by_part}


def busy_cycles(network: Network, traffic: RecordedTraffic) -> np.ndarray:
    """Return how long each link was in use, which is fair to both narrow and wide links."""
    return traffic.link_flits * network.link_cycles_per_flit


def tile_activity(run: Run, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut the step into equal spans of time, and say what each tile did in each.

    Returns the share of the span that it computed for, and the part of the step that took most
    of that, as an index in `run.critical_path.parts`. Both are by [tile, column].
    """
    detail, path = run.detail, run.critical_path
    tasks, shape = detail.tasks, (detail.network.n_tiles, columns)
    scale = columns / max(detail.step.cycles, 1)
    phases = tasks["phase"].astype("category").cat
    parts = np.array([path.parts.index(path.part_of(name)) for name in phases.categories], int)
    step_part = parts[phases.codes.to_numpy()]
    tile, started, finished = (tasks[name].to_numpy() for name in ("tile", "started", "finished"))
    total, longest, leader = np.zeros(shape), np.zeros(shape), np.zeros(shape, np.uint8)
    for index in np.unique(step_part):
        rows = step_part == index
        busy = _covered(tile[rows], started[rows] * scale, finished[rows] * scale, shape)
        leader[busy > longest] = index
        longest = np.maximum(longest, busy)
        total += busy
    return np.clip(total, 0, 1), leader


def _covered(
    row: np.ndarray, start: np.ndarray, end: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Return how much of each [row, column] cell the intervals from `start` to `end` cover."""
    steps = np.zeros((shape[0], shape[1] + 2))
    for edge, sign in ((start, 1), (end, -1)):
        part, cell = np.modf(np.clip(edge, 0, shape[1]))
        np.add.at(steps, (row, cell.astype(int)), sign * (1 - part))
        np.add.at(steps, (row, cell.astype(int) + 1), sign * part)
    return steps.cumsum(axis=1)[:, : shape[1]].round(9)
