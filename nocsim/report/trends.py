"""A sweep's results against one of the settings that it varies."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from nocsim.base.errors import InputError, suggest
from nocsim.report.scenarios import (
    Scenario,
    as_comparison,
    check_varied,
    choose,
    entries_by_mapper,
    scenarios_of,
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
    "step_speedup": "Step speed-up",
    "exchange_speedup": "Exchange speed-up",
    "bound_cycles": "Step's bound (cycles)",
    "exchange_bound_cycles": "Exchange's bound (cycles)",
    "byte_hops": "Exchange (byte-hops)",
    "step_seconds": "Step (s)",
    "joules": "Modelled energy (J)",
    "map_seconds": "Mapping time (s)",
}
FIGURE_MEASURES = ("step_cycles", "exchange_cycles")
_MOST_TICKS = 8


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

    There is one line for each mapper. The graph, the wafer and the other settings are held at
    their first values that match.
    """
    if measure not in _MEASURES:
        raise InputError(f"measure '{measure}' is unknown; {suggest(str(measure), _MEASURES)}")
    scenarios = choose(scenarios_of(as_comparison(comparison)), graph, wafer, varied)
    setting = setting or next(iter(scenarios[0].varied), "")
    if not setting:
        raise InputError("no setting is varied; draw a sweep that has a [vary] table")
    check_varied(scenarios[0], setting)
    with drawing_on(ax, COLUMN_INCHES, 2.5) as ax:
        _draw(ax, line_through(scenarios[0], scenarios, setting), setting, measure)
        ax.legend(frameon=False, ncols=2)
        return ax


def line_through(anchor: Scenario, scenarios: Sequence[Scenario], setting: str) -> list[Scenario]:
    """Return the scenarios that differ from `anchor` in one setting at most."""
    held = {key: value for key, value in anchor.varied.items() if key != setting}
    return choose(scenarios, anchor.graph, anchor.wafer, held)


def sweep_figure(lines: Sequence[Sequence[Scenario]], setting: str) -> Figure:
    figure = new_figure(PAGE_INCHES, 1.9 * len(lines) + 0.3)
    for row, line in zip(figure.subplots(len(lines), 2, squeeze=False), lines, strict=True):
        for ax, measure in zip(row, FIGURE_MEASURES, strict=True):
            _draw(ax, line, setting, measure)
    legend_above(figure)
    return figure


def _draw(ax: Axes, line: Sequence[Scenario], setting: str, measure: str) -> None:
    x = _set_x_axis(ax, [scenario.varied[setting] for scenario in line])
    order = np.argsort(x, kind="stable")
    column_of = {id(entry): i for i, scenario in enumerate(line) for entry in scenario.entries}
    for label, entries in entries_by_mapper(line).items():
        # A point that failed stays NaN, and so leaves a gap in the line.
        y, spread = np.full((2, len(line)), np.nan)
        for entry in entries:
            y[column_of[id(entry)]] = entry.figures[measure]
            spread[column_of[id(entry)]] = entry.figures.get(f"{measure}_std", np.nan)
        style = series_style(entries[0].index)
        ax.plot(x[order], y[order], label=figure_text(label), **style)
        ax.vlines(x, y - spread, y + spread, colors=style["color"], linewidths=0.7)
    ax.set_ylim(0, 1.02 * ax.get_ylim()[1])
    if not measure.endswith("speedup"):
        ax.yaxis.set_major_formatter(EngFormatter(sep=""))
    ax.grid(True, axis="y")
    ax.set(xlabel=figure_text(setting), ylabel=_MEASURES[measure])
    first = line[0]
    held = ", ".join(f"{key} = {value}" for key, value in first.varied.items() if key != setting)
    titles = [f"{first.graph_label} on {first.wafer_label}", held]
    title = "\n".join(figure_lines(text, 50) for text in titles if text)
    ax.set_title(title, loc="left", pad=3, fontsize="small")


def _set_x_axis(ax: Axes, values: list[Any]) -> np.ndarray:
    """Return where each value goes: numbers to scale, and anything else evenly spaced."""
    if not all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        labels = [figure_text(shorten(str(value), 18)) for value in values]
        crowded = len(labels) * max(map(len, labels)) > 42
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
