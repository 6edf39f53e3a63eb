"""Stacked bars that show where a step's time and energy go."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nocsim.base.errors import InputError, suggest
from nocsim.report.bars import BarRows
from nocsim.report.measures import joules_by_part
from nocsim.report.scenarios import Scenario, TimeUnit, choose
from nocsim.report.style import FILLS, GREY_FILLS, PAGE_INCHES, drawing_on, new_figure
from nocsim.report.text import number_text, si_unit
from nocsim.study.traces import Results

_SPLITS = {"phase": "by_part", "activity": "by_activity"}
_MARGIN_INCHES = 0.8


def plot_step_time(
    comparison: Results,
    ax: Axes | None = None,
    *,
    by: str = "phase",
    graph: str | None = None,
    wafer: str | None = None,
    varied: Mapping[str, Any] | None = None,
) -> Axes:
    """Draw the first batch's critical path, split by "phase" or by "activity"."""
    if by not in _SPLITS:
        raise InputError(f"by '{by}' is unknown; {suggest(str(by), _SPLITS)}")
    rows = BarRows.of(choose(comparison, graph, wafer, varied))
    with drawing_on(ax, rows.width_inches, rows.height_inches + _MARGIN_INCHES) as ax:
        _draw_time(ax, rows, by, named=True)
        return ax


def plot_energy(
    comparison: Results,
    ax: Axes | None = None,
    *,
    graph: str | None = None,
    wafer: str | None = None,
    varied: Mapping[str, Any] | None = None,
) -> Axes:
    """Draw the mean energy of a step, split by where it is spent."""
    rows = BarRows.of(choose(comparison, graph, wafer, varied))
    with drawing_on(ax, rows.width_inches, rows.height_inches + _MARGIN_INCHES) as ax:
        _draw_energy(ax, rows)
        return ax


def step_time_figure(scenarios: Sequence[Scenario]) -> Figure:
    rows = BarRows.of(scenarios)
    figure = new_figure(PAGE_INCHES, rows.height_inches + _MARGIN_INCHES)
    for ax, by in zip(figure.subplots(1, 2), _SPLITS, strict=True):
        _draw_time(ax, rows, by, named=by == "phase")
    return figure


def step_time_numbers(scenarios: Sequence[Scenario]) -> pd.DataFrame:
    return pd.DataFrame(
        scenario.names(entry) | {"phase": phase, "activity": activity, "cycles": cycles}
        for scenario in scenarios
        for entry in scenario.entries
        for path in [entry.run.detail.critical_path]
        for phase, activity, cycles in zip(path.phase, path.activity, path.cycles, strict=True)
    )


def energy_figure(scenarios: Sequence[Scenario]) -> Figure:
    rows = BarRows.of(scenarios)
    figure = new_figure(rows.width_inches, rows.height_inches + _MARGIN_INCHES)
    _draw_energy(figure.add_subplot(), rows)
    return figure


def energy_numbers(scenarios: Sequence[Scenario]) -> pd.DataFrame:
    return pd.DataFrame(
        scenario.names(entry) | {"part": part, "joules": joules}
        for scenario in scenarios
        for entry in scenario.entries
        for part, joules in joules_by_part(entry).items()
    )


def _draw_time(ax: Axes, rows: BarRows, by: str, named: bool) -> None:
    rows.prepare(ax, named)
    fills = FILLS if by == "phase" else GREY_FILLS  # Side by side, the two must share no fill.
    unit, runs = TimeUnit.of(rows.scenarios), [entry.run for entry in rows.entries]
    splits = [getattr(run.critical_path, _SPLITS[by]) for run in runs]
    times = [
        {name: cycles * unit.per_cycle(run) for name, cycles in split.items()}
        for run, split in zip(runs, splits, strict=True)
    ]
    totals = rows.stack(ax, times, fills)
    rows.annotate(ax, totals, [unit.text(total) for total in totals])
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=not unit.seconds, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(unit.formatter())
    whose = "Critical path" if runs[0].is_trace else "First batch's critical path"
    ax.set_xlabel(f"{whose}, by {by} ({unit.name})")


def _draw_energy(ax: Axes, rows: BarRows) -> None:
    rows.prepare(ax)
    scale, unit = si_unit(rows.column("joules").max(), "J")
    totals = rows.stack(ax, [joules_by_part(entry) for entry in rows.entries], scale=scale)
    rows.annotate(ax, totals, [number_text(total) for total in totals])
    what = "the trace's traffic" if rows.entries[0].run.is_trace else "a step"
    ax.set_xlabel(f"Modelled energy of {what} ({unit})")
