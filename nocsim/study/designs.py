"""Sizing a wafer: which of a sweep's hardware designs are worth building.

A design is a wafer with one value of each varied hardware setting. Designs are compared only on
the same job, which is a graph with one value of each varied setting that changes the work to do.
Each design is judged by its fastest mapper and strategy.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nocsim.study.runs import Run
from nocsim.study.tables import group_numbers

CLOSE_ENOUGH = 0.05
"""The smallest design may be slower than the fastest by this share."""

COUNTS = (
    "tiles", "peak_flops_per_cycle", "tile_memory_bytes", "link_wires", "crossbar_points",
    "buffer_bits",
)  # fmt: skip
"""The counts of hardware. The first in which two designs differ says which is smaller."""

_HARDWARE_SETTINGS = ("topology.", "router.", "link.", "tile.", "energy.")
# Defects belong here since nobody chooses them: a wafer with more is not a smaller design.
_JOB_SETTINGS = (
    "graph.", "sampler.", "model.", "faults.", "training.inference", "training.accumulate",
    "training.update_flops", "training.batches", "training.steps",
)  # fmt: skip


def job_columns(varied: Sequence[str]) -> list[str]:
    """Return the columns of a table whose values make up a job."""
    return ["graph", *(key for key in varied if _is_of_job(key))]


def design_columns(varied: Sequence[str]) -> list[str]:
    """Return the columns of a table whose values make up a design."""
    return ["wafer", *(key for key in varied if key.startswith(_HARDWARE_SETTINGS))]


def rank_designs(summary: pd.DataFrame, runs: Sequence[Run], varied: Sequence[str]) -> pd.DataFrame:
    """Return the table that `Comparison.designs` describes."""
    counts = [name for name in COUNTS if name in summary and summary[name].notna().all()]
    names = ["graph", "wafer", *varied, "mapper"]
    figures = ["seconds", "slowdown", *counts, "is_pareto", "is_smallest", "run"]
    rows = summary[~(summary["idealised"].astype(bool) | (summary["memory_share"] > 1))]
    if rows.empty or not counts:
        return pd.DataFrame(columns=[*names, *figures])
    cycles = rows.get("period_cycles", rows["step_cycles"]).fillna(rows["step_cycles"])
    rows = rows.assign(seconds=[runs[i].seconds(c) for i, c in zip(rows.run, cycles, strict=True)])
    design = group_numbers(rows, job_columns(varied) + design_columns(varied))
    best = rows.loc[rows["seconds"].groupby(design).idxmin()]
    jobs = best.groupby(group_numbers(best, job_columns(varied)))
    ranked = pd.concat(_rank_for_one_job(designs, counts) for _, designs in jobs)
    return ranked[[*names, *figures]].reset_index(drop=True)


def on_pareto_front(costs: np.ndarray) -> np.ndarray:
    """Return bool[row]: whether no other row is as low in every column and lower in one."""
    return np.array([not ((costs <= row).all(1) & (costs < row).any(1)).any() for row in costs])


def _rank_for_one_job(designs: pd.DataFrame, counts: list[str]) -> pd.DataFrame:
    seconds = designs["seconds"]
    slowdown = (seconds / seconds.min()).fillna(1)
    close = designs[slowdown <= 1 + CLOSE_ENOUGH]
    return designs.assign(
        slowdown=slowdown,
        is_pareto=on_pareto_front(designs[["seconds", *counts]].to_numpy(float)),
        is_smallest=designs.index == close.sort_values([*counts, "seconds"]).index[0],
    )


def _is_of_job(key: str) -> bool:
    # The order of a layer's two halves changes its time, and not what it learns.
    return key.startswith(_JOB_SETTINGS) and key != "model.order"
