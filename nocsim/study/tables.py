"""Runs as pandas tables, with speed-ups over a baseline mapper."""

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
    """Return one row for each run, with its speed-ups over the baseline's matching run."""
    baselines = {_conditions(run, varied): run for run in runs if run.mapper == baseline}
    rows = [_row(run, varied, baselines.get(_conditions(run, varied))) for run in runs]
    leading = ["graph", "wafer", "mapper", "seed", *varied, "dataflow", *MEASURES]
    leading += ["limit", "limit_where", *(f"{name}_std" for name in SPREAD)]
    columns = [*leading, *(name for row in rows for name in row), "idealised", "memory_share"]
    return pd.DataFrame(rows, columns=list(dict.fromkeys(columns))).astype({"memory_share": float})


def summarise(table: pd.DataFrame, varied: Sequence[str], over_seeds: bool) -> pd.DataFrame:
    """Average the rows that differ only in their seed."""
    keys = ["graph", "wafer", "mapper", *varied]
    figures = table.drop(columns=[*keys, "seed"])
    group = group_numbers(table, keys)
    _, first, seeds = np.unique(group, return_index=True, return_counts=True)
    summary = table.iloc[first].reset_index(drop=True).rename(columns={"seed": "seeds"})
    summary["seeds"] = seeds
    means = figures.select_dtypes("number").groupby(group).mean()
    summary[means.columns] = means
    summary["memory_share"] = figures["memory_share"].groupby(group).max()  # Every seed must fit.
    if over_seeds:
        for name in [column.removesuffix("_std") for column in figures.filter(regex="_std$")]:
            summary[f"{name}_std"] = figures[name].groupby(group).std()
    return summary.assign(run=first)


def group_numbers(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Number the rows from 0, giving one number to those that agree in `columns`.

    Unlike `groupby`, this takes columns of mixed types and missing values.
    """
    rows = table[list(columns)].to_numpy().tolist()
    return np.asarray(pd.factorize(pd.Series([repr(row) for row in rows]))[0])


def _conditions(run: Run, varied: Sequence[str]) -> tuple[Any, ...]:
    """Return what a run must share with the baseline's run for the two to be compared."""
    return (run.graph, run.wafer, run.seed, *(_cell(run.varied.get(key)) for key in varied))


def _cell(value: Any) -> Any:
    """Return a setting for a table: a list or dict becomes text, which can be sorted."""
    return json.dumps(value) if isinstance(value, list | tuple | dict) else value


def _row(run: Run, varied: Sequence[str], baseline: Run | None) -> dict[str, Any]:
    row = {name: value for name, value in run.to_dict().items() if not isinstance(value, dict)}
    row |= {key: _cell(run.varied.get(key)) for key in varied}
    row["assumed_widths"] = " and ".join(run.assumed_widths)
    for time in ("step", "exchange", "period"):
        if f"{time}_cycles" not in run.by_batch:
            continue
        cycles = np.array(run.by_batch[f"{time}_cycles"], float)
        before = np.array(
            (baseline.by_batch if baseline else {}).get(f"{time}_cycles", np.nan), float
        )
        row[f"{time}_cycles_std"] = _spread(cycles)
        row[f"{time}_speedup"] = float(_speedup(before.mean(), cycles.mean()))
        row[f"{time}_speedup_std"] = _spread(_speedup(before, cycles))
    joules = {f"joules_{part}": amount for part, amount in run.joules_by_part.items()}
    memory = {f"held_{part}_bytes": held for part, held in run.memory_by_part.items()}
    return {**row, **joules, **memory, **run.events, **run.hardware}


def _speedup(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return before / after. For an `after` of 0, as on one tile, it is 1 in a tie and else NaN."""
    return np.where(before == after, 1.0, before / np.where(after > 0, after, np.nan))


def _spread(values: np.ndarray) -> float:
    if len(values) < 2:
        return np.nan
    # The mean of equal ratios can round away from them, and any spread at all gets an error bar.
    return 0.0 if (values == values[0]).all() else float(values.std(ddof=1))
