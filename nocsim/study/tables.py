"""Runs as tidy tables, with speed-ups over a baseline."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nocsim.study.runs import Run

MEASURES = (
    "step_cycles", "step_speedup", "exchange_cycles", "exchange_speedup", "bound_cycles",
    "exchange_bound_cycles", "byte_hops", "step_seconds", "joules", "map_seconds",
)  # fmt: skip
SPREAD = ("step_cycles", "step_speedup", "exchange_cycles", "exchange_speedup")
"""The measures that have a standard deviation beside them."""


def tabulate(runs: Sequence[Run], varied: Sequence[str], baseline: str) -> pd.DataFrame:
    baselines = {_conditions(run, varied): run for run in runs if run.mapper == baseline}
    rows = [_row(run, varied, baselines.get(_conditions(run, varied))) for run in runs]
    leading = ["graph", "wafer", "mapper", "seed", *varied, "dataflow", *MEASURES]
    leading += ["limit", "limit_where", *(f"{name}_std" for name in SPREAD)]
    columns = dict.fromkeys([*leading, *(name for row in rows for name in row)])
    return pd.DataFrame(rows, columns=list(columns))


def summarise(table: pd.DataFrame, varied: Sequence[str], over_seeds: bool) -> pd.DataFrame:
    keys = ["graph", "wafer", "mapper", *varied]
    figures = table.drop(columns=[*keys, "seed"])
    # Numbering the groups keeps a varied value's type, and copes with columns of mixed types.
    group = pd.factorize(pd.Series([repr(row) for row in table[keys].to_numpy().tolist()]))[0]
    _, first, seeds = np.unique(group, return_index=True, return_counts=True)
    summary = table.iloc[first].reset_index(drop=True).rename(columns={"seed": "seeds"})
    summary["seeds"] = seeds
    means = figures.select_dtypes("number").groupby(group).mean()
    summary[means.columns] = means
    if over_seeds:
        for name in SPREAD:
            summary[f"{name}_std"] = figures[name].groupby(group).std()
    return summary.assign(run=first)


def _conditions(run: Run, varied: Sequence[str]) -> tuple[Any, ...]:
    return (run.graph, run.wafer, run.seed, *(_cell(run.varied.get(key)) for key in varied))


def _cell(value: Any) -> Any:
    """Lists and tables become text, so that a column of them can be grouped and sorted."""
    return json.dumps(value) if isinstance(value, list | tuple | dict) else value


def _row(run: Run, varied: Sequence[str], baseline: Run | None) -> dict[str, Any]:
    row = {name: value for name, value in run.to_dict().items() if not isinstance(value, dict)}
    row |= {key: _cell(run.varied.get(key)) for key in varied}
    for time in ("step", "exchange"):
        cycles = np.array(run.by_batch[f"{time}_cycles"], float)
        before = np.array(baseline.by_batch[f"{time}_cycles"] if baseline else np.nan, float)
        row[f"{time}_cycles_std"] = _spread(cycles)
        row[f"{time}_speedup"] = float(_speedup(before.mean(), cycles.mean()))
        row[f"{time}_speedup_std"] = _spread(_speedup(before, cycles))
    return row | {f"joules_{part}": j for part, j in run.joules_by_part.items()} | dict(run.events)


def _speedup(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """On one tile an exchange can take no time. Then it ties, or there is no ratio to give."""
    return np.where(before == after, 1.0, before / np.where(after > 0, after, np.nan))


def _spread(values: np.ndarray) -> float:
    if len(values) < 2:
        return np.nan
    # The mean of equal ratios can round away from them, and any spread at all gets an error bar.
    return 0.0 if (values == values[0]).all() else float(values.std(ddof=1))
