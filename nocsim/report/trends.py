"""Figures of a sweep's results against one of the settings that it varies."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from nocsim.base.errors import InputError, suggest
from nocsim.report.scenarios import (
    Entry,
    Scenario,
    TimeUnit,
    assignments,
    check_varied,
    choose,
    entries_by_mapper,
)
from nocsim.report.style import (
    COLUMN_INCHES,
    PAGE_INCHES,
    drawing_on,
    legend_above,
    new_figure,
    series_style,
)
from nocsim.report.text import figure_lines, figure_text, shorten
from nocsim.study import Comparison

_MEASURES = {
    "step_cycles": "Step (cycles)",
    "exchange_cycles": "Exchange (cycles)",
    "period_cycles": "Period (cycles)",
    "memory_share": "Fullest tile's share of memory",
    "step_speedup": "Step speed-up",
    "exchange_speedup": "Exchange speed-up",
    "bound_cycles": "Step's bound (cycles)",
    "exchange_bound_cycles": "Exchange's bound (cycles)",
    "byte_hops": "Exchange (byte-hops)",
    "step_seconds": "Step (s)",
    "joules": "Modelled energy (J)",
    "map_seconds": "Mapping time (s)",
}
_MOST_TICKS = 8

Series = list[Scenario]
"""Scenarios that differ in only one setting, and so make one line for each mapper."""


def plot_sweep(
    comparison: Comparison,
    ax: Axes | None = None,
    *,
    setting: str | None = None,
    measure: str = "step_cycles",
    graph: str | None = None,
    wafer: str | None = None,
    varied: Mapping[str, Any] | None = None,
) -> Axes:
    """Draw a column of the summary against a varied setting, by default the first.

    There is a line for each mapper at each value of the other varied settings, unless `varied`
    chooses among those. It draws the first graph and wafer that match.
    """
    if measure not in _MEASURES:
        raise InputError(f"measure '{measure}' is unknown; {suggest(str(measure), _MEASURES)}")
    scenarios = choose(comparison, graph, wafer, varied)
    first = scenarios[0]
    setting = setting or next(iter(first.varied), "")
    if not setting:
        raise InputError("no setting is varied; draw a sweep that has a [vary] table")
    check_varied(first, setting)
    if measure not in first.entries[0].figures:
        raise InputError(f"these runs have no {measure}; set training.steps above 1")
    scenarios = [s for s in scenarios if (s.graph, s.wafer) == (first.graph, first.wafer)]
    with drawing_on(ax, COLUMN_INCHES, 2.5) as ax:
        _draw(ax, series_along(scenarios, setting), setting, measure, TimeUnit.of(scenarios))
        others = {repr(_others(scenario, setting)) for scenario in scenarios}
        held = assignments(_others(first, setting)) if len(others) == 1 else []
        title = ", ".join([f"{first.graph_label} on {first.wafer_label}", *held])
        ax.set_title(figure_lines(title, 50), loc="left", pad=3, fontsize="small")
        ax.legend(frameon=False, ncols=2 if len(others) == 1 else 1)
        return ax


def series_along(scenarios: Sequence[Scenario], setting: str) -> list[Series]:
    """Group the scenarios that differ only in one setting."""
    series: dict[str, Series] = {}
    for each in scenarios:
        series.setdefault(repr((each.graph, each.wafer, _others(each, setting))), []).append(each)
    return list(series.values())


def sweep_figure(series: Sequence[Series], setting: str) -> Figure:
    """Draw a panel of the step for each series, and then one of the exchange for each."""
    columns = 2 if len(series) <= 2 else 3 if len(series) != 4 else 4
    per_measure = 1 if len(series) == 1 else -(-len(series) // columns) * columns
    measures = figure_measures(series[0])
    rows = -(-len(measures) * per_measure // columns)
    figure = new_figure(PAGE_INCHES, (1.7 + 0.1 * len(series[0][0].varied)) * rows + 0.3)
    unit = TimeUnit.of(scenario for each in series for scenario in each)
    for block, measure in enumerate(measures):
        for index, each in enumerate(series):
            ax = figure.add_subplot(rows, columns, block * per_measure + index + 1)
            _draw(ax, [each], setting, measure, unit)
            held = ", ".join([each[0].wafer_label, *assignments(_others(each[0], setting))])
            ax.set_title(figure_lines(held, 104 // columns), loc="left", pad=3, fontsize="small")
            if index % columns:
                ax.set_ylabel("")
        panels = figure.axes[-len(series) :]
        top = max(ax.get_ylim()[1] for ax in panels)
        for ax in panels:
            ax.set_ylim(0, top)
    figure.supxlabel(figure_text(series[0][0].graph_label))
    legend_above(figure)
    return figure


def figure_measures(scenarios: Sequence[Scenario]) -> list[str]:
    """Return the columns that a sweep's figures show."""
    figures = scenarios[0].entries[0].figures
    return [name for name in ("step_cycles", "period_cycles", "exchange_cycles") if name in figures]


def _others(scenario: Scenario, setting: str) -> dict[str, Any]:
    return {key: value for key, value in scenario.varied.items() if key != setting}


def _draw(
    ax: Axes,
    series: Sequence[Series],
    setting: str,
    measure: str,
    unit: TimeUnit,
) -> None:
    """Draw a line for each mapper in each series. Several series differ in dashes and markers."""
    values = {repr(s.varied[setting]): s.varied[setting] for each in series for s in each}
    x_of = dict(zip(values, _set_x_axis(ax, list(values.values())), strict=True))
    for number, each in enumerate(series):
        x = np.array([x_of[repr(scenario.varied[setting])] for scenario in each])
        order, mappers = np.argsort(x, kind="stable"), entries_by_mapper(each)
        for label, entries in mappers.items():
            y, spread = _points(each, entries, measure, unit)
            style = series_style(entries[0].style)
            if len(series) > 1:
                colour = {"color": style["color"]} if len(mappers) > 1 else {}
                style = series_style(number) | colour
                label = ", ".join([label, *assignments(_others(each[0], setting))])
            ax.plot(x[order], y[order], label=figure_text(label), **style)
            ax.vlines(x, y - spread, y + spread, colors=style["color"], linewidths=0.7)
    ax.set_ylim(0, 1.02 * ax.get_ylim()[1])
    if not measure.endswith(("speedup", "share")):
        is_time = measure.endswith("_cycles")
        ax.yaxis.set_major_formatter(unit.formatter() if is_time else EngFormatter(sep=""))
    ax.grid(True, axis="y")
    ax.set(xlabel=figure_text(setting), ylabel=_MEASURES[measure].replace("cycles", unit.name))


def _points(series: Series, entries: Sequence[Entry], measure: str, unit: TimeUnit) -> np.ndarray:
    """Return one mapper's values and their spreads. A point that failed is NaN: a gap in a line."""
    points = np.full((2, len(series)), np.nan)
    for column, scenario in enumerate(series):
        for entry in set(scenario.entries).intersection(entries):
            scale = unit.per_cycle(entry.run) if measure.endswith("_cycles") else 1
            points[:, column] = entry.figures[measure], entry.figures.get(f"{measure}_std", np.nan)
            points[:, column] *= scale
    return points


def _set_x_axis(ax: Axes, values: list[Any]) -> np.ndarray:
    """Return where each value goes: numbers to scale, and anything else evenly spaced."""
    if not all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        labels = [figure_text(shorten(str(value), 18)) for value in values]
        crowded = len(labels) * max(map(len, labels)) > 24
        slanted: dict[str, Any] = {"rotation": 35, "ha": "right"} if crowded else {}
        ax.set_xticks(range(len(values)), labels, **slanted)
        return np.arange(len(values))
    x = np.array(values, float)
    steps = np.diff(np.sort(x))
    if len(x) > 2 and x.min() > 0 and steps[-1] > 1.9 * steps[0]:
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
    elif len(x) > _MOST_TICKS or steps.min(initial=np.inf) < np.ptp(x) / 12:
        return x
    ticks = np.sort(x)[:: -(-len(x) // _MOST_TICKS)]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    return x
