"""Figures of each mapper's speed-up, for the whole step and for its exchange of rows alone."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from nocsim.report.bars import BarRows
from nocsim.report.grouped_bars import (
    by_setup,
    draw_grouped_bars,
    geometric_mean,
    means_over_graphs,
)
from nocsim.report.scenarios import (
    TIMES,
    Scenario,
    assignments,
    baseline_label,
    checked_time,
    choose,
    entries_by_mapper,
    noun_for,
    rows_of,
    times_of,
)
from nocsim.report.style import (
    COLUMN_INCHES,
    GREY,
    INK,
    PAGE_INCHES,
    drawing_on,
    legend_above,
    new_figure,
    series_style,
)
from nocsim.report.text import TIMES_SIGN, figure_lines, figure_text, line_count
from nocsim.study import Comparison
from nocsim.study.traces import Results, as_comparison

_MOST_BARS = 30
_MOST_DOT_ROWS = 30
_MOST_SETUPS = 4
_COLUMN_BARS = 42
_PAGE_BARS = 160
_TITLES = {"step": "Whole step", "exchange": "Exchange alone", "trace": "Whole trace"}
_COLUMNS = (
    "step_speedup", "step_speedup_std", "exchange_speedup", "exchange_speedup_std",
    "step_cycles", "exchange_cycles", "step_seconds",
)  # fmt: skip


def plot_speedup(
    comparison: Results,
    ax: Axes | None = None,
    *,
    time: str = "step",
    graph: str | None = None,
    wafer: str | None = None,
    varied: Mapping[str, Any] | None = None,
) -> Axes:
    """Draw each mapper's speed-up over the baseline, for the "step" or the "exchange".

    Several graphs on one wafer get grouped bars and a geometric mean. Error bars are one standard
    deviation over seeds or, with a single seed, over batches.
    """
    comparison = as_comparison(comparison)
    scenarios = choose(comparison, graph, wafer, varied)
    time = checked_time(time, scenarios)
    label = f"{noun_for(time, scenarios).capitalize()} speed-up over {_baseline(comparison)}"
    if _is_grouped(scenarios) and len(by_setup(scenarios)) == 1:
        with drawing_on(ax, _grouped_width(scenarios), 2.4) as ax:
            draw_grouped_bars(ax, scenarios, f"{time}_speedup")
            ax.set_ylabel(label.replace(" over ", "\nover "))
            ax.legend(
                loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0,
                handlelength=1.2, columnspacing=0.8, handletextpad=0.4,
            )  # fmt: skip
            return ax
    width, height = _inches(scenarios)
    with drawing_on(ax, width, height + 0.55) as ax:
        _draw(ax, scenarios, time, named=True)
        ax.set_xlabel(label)
        if _form(scenarios) == "dots":
            ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
        return ax


def speedup_figure(comparison: Comparison, scenarios: Sequence[Scenario]) -> Figure:
    """Draw the speed-ups of both the step and the exchange."""
    label = f"Speed-up over {_baseline(comparison)}"
    if _form(scenarios) == "spread" and not _is_grouped(scenarios):
        label += f"\n(dots: {len(scenarios)} cases; bars: their geometric mean)"
    elif any(e.figures["step_speedup_std"] > 0 for s in scenarios for e in s.entries):
        label += f" (± 1 s.d. over {comparison.spread_over})"
    if _is_grouped(scenarios):
        return _grouped_figure(scenarios, label)
    width, height = _inches(scenarios)
    figure, times = new_figure(width, height + 0.7), times_of(scenarios)
    for ax, time in zip(figure.subplots(1, len(times), squeeze=False)[0], times, strict=True):
        _draw(ax, scenarios, time, named=time == times[0])
        ax.set_title(_TITLES[noun_for(time, scenarios)], loc="left", pad=3)
    # One scale for both, so that equal lengths are equal speed-ups.
    ends = [end for ax in figure.axes for end in ax.get_xlim()]
    for ax in figure.axes:
        ax.set_xlim(min(ends), max(ends))
    figure.supxlabel(label)
    if _form(scenarios) == "dots":
        legend_above(figure)
    return figure


def speedup_numbers(scenarios: Sequence[Scenario]) -> pd.DataFrame:
    """Return each run's speed-ups, and their geometric means if there are several graphs."""
    frames = []
    for setup in by_setup(scenarios):
        rows = rows_of(setup, _COLUMNS)
        if len({scenario.graph for scenario in scenarios}) > 1:
            for column in (f"{time}_speedup" for time in TIMES):
                means = means_over_graphs(setup, column)
                rows[f"{column}_geomean"] = [means[e.label] for s in setup for e in s.entries]
        frames.append(rows)
    return pd.concat(frames)


def _is_grouped(scenarios: Sequence[Scenario]) -> bool:
    """Whether there are several graphs, and few enough bars and panels to group them by graph."""
    setups = by_setup(scenarios)
    has_graphs = any(len(setup) > 1 for setup in setups)
    return has_graphs and len(setups) <= _MOST_SETUPS and _grouped_bars(scenarios) <= _PAGE_BARS


def _grouped_bars(scenarios: Sequence[Scenario]) -> int:
    """Return the most bars in one panel, counting each gap between groups as one."""
    return max((len(s) + 1) * (len(entries_by_mapper(s)) + 1) for s in by_setup(scenarios))


def _grouped_width(scenarios: Sequence[Scenario]) -> float:
    return COLUMN_INCHES if _grouped_bars(scenarios) <= _COLUMN_BARS else PAGE_INCHES


def _grouped_figure(scenarios: Sequence[Scenario], label: str) -> Figure:
    """Draw a panel for each wafer and time. Narrow panels of several wafers go two to a row."""
    setups, width = by_setup(scenarios), _grouped_width(scenarios)
    columns = 2 if len(setups) > 1 and width == COLUMN_INCHES else 1
    rows = len(setups) * len(TIMES) // columns
    figure = new_figure(PAGE_INCHES if columns == 2 else width, 1.75 * rows + 0.3)
    for index, (setup, time) in enumerate(product(setups, TIMES), 1):
        ax = figure.add_subplot(rows, columns, index)
        draw_grouped_bars(ax, setup, f"{time}_speedup")
        where = [f"{_TITLES[time]} on {setup[0].wafer_label}", *assignments(setup[0].varied)]
        ax.set_title(figure_lines(", ".join(where), 48), loc="left", pad=3)
    figure.supylabel(label if rows > 1 else label.replace(" (", "\n("))
    legend_above(figure)
    return figure


def _baseline(comparison: Comparison) -> str:
    return figure_text(baseline_label(comparison))


def _form(scenarios: Sequence[Scenario]) -> str:
    """Choose a horizontal chart by the amount to show.

    "bars" has a row for each run, "dots" one for each scenario, and "spread" one for each mapper.
    """
    if len(scenarios) == 1 or sum(len(s.entries) for s in scenarios) <= _MOST_BARS:
        return "bars"
    return "dots" if len(scenarios) <= _MOST_DOT_ROWS else "spread"


def _inches(scenarios: Sequence[Scenario]) -> tuple[float, float]:
    """Return the figure's width, and the height of its rows."""
    form, rows = _form(scenarios), BarRows.of(scenarios)
    if form == "dots":
        row_inches = max(0.26, 0.03 + 0.12 * line_count(_row_labels(scenarios)))
        return PAGE_INCHES, row_inches * len(scenarios) + 0.2
    if form == "spread":
        return rows.width_inches, 0.26 * len(entries_by_mapper(scenarios)) + 0.2
    return rows.width_inches, rows.height_inches


def _row_labels(scenarios: Sequence[Scenario]) -> list[str]:
    return [figure_lines(scenario.label, 44) for scenario in scenarios]


def _draw(ax: Axes, scenarios: Sequence[Scenario], time: str, named: bool) -> None:
    draw = {"bars": _draw_bars, "dots": _draw_dots, "spread": _draw_spread}[_form(scenarios)]
    draw(ax, scenarios, f"{time}_speedup", named)


def _draw_bars(ax: Axes, scenarios: Sequence[Scenario], column: str, named: bool) -> None:
    rows = BarRows.of(scenarios)
    rows.prepare(ax, named)
    speedup, spread = rows.column(column), np.nan_to_num(rows.column(f"{column}_std"))
    colours = [series_style(entry.style)["color"] for entry in rows.entries]
    rows.draw(ax, np.zeros(len(speedup)), speedup, facecolors=colours, linewidths=0)
    ax.axvline(1, color=GREY, linewidth=0.6, zorder=0)
    varies = spread > 0
    if varies.any():
        bars: dict[str, Any] = {"elinewidth": 0.6, "capsize": 1.3, "capthick": 0.6}
        ax.errorbar(
            speedup[varies], rows.y[varies], xerr=spread[varies], fmt="none", color=INK, **bars
        )
    labels = [f"{x:.2f}{TIMES_SIGN}" if np.isfinite(x) else "no ratio" for x in speedup]
    rows.annotate(ax, np.nan_to_num(speedup) + spread, labels)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))


def _draw_dots(ax: Axes, scenarios: Sequence[Scenario], column: str, named: bool) -> None:
    row_of = {id(entry): row for row, s in enumerate(scenarios) for entry in s.entries}
    mappers = entries_by_mapper(scenarios)
    for position, (label, entries) in enumerate(mappers.items()):
        shift = 0.6 * ((position + 0.5) / len(mappers) - 0.5)
        style: dict[str, Any] = series_style(entries[0].style) | {"linestyle": "none"}
        ax.errorbar(
            [entry.figures[column] for entry in entries],
            [row_of[id(entry)] + shift for entry in entries],
            xerr=np.nan_to_num([entry.figures[f"{column}_std"] for entry in entries]),
            elinewidth=0.6,
            label=figure_text(label),
            **style,
        )
    for row in range(0, len(scenarios), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#f1f2f4", linewidth=0, zorder=0)
    _ratio_axes(ax, _row_labels(scenarios), named)


def _draw_spread(ax: Axes, scenarios: Sequence[Scenario], column: str, named: bool) -> None:
    mappers = entries_by_mapper(scenarios)
    for row, entries in enumerate(mappers.values()):
        ax.plot(
            [entry.figures[column] for entry in entries],
            row + np.linspace(-0.28, 0.28, len(entries)),
            ".",
            color=series_style(entries[0].style)["color"],
            markersize=2,
        )
        ax.plot([geometric_mean(entries, column)] * 2, [row - 0.4, row + 0.4], color=INK)
    _ratio_axes(ax, [figure_text(label) for label in mappers], named)


def _ratio_axes(ax: Axes, labels: list[str], named: bool) -> None:
    """Set up a logarithmic axis, on which half and twice as fast are equally far from 1."""
    ax.axvline(1, color=GREY, linewidth=0.6, zorder=1)
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.set_xlim(min(low, 0.48), max(high, 2.1))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 100 else (1,)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_ylim(len(labels) - 0.5, -0.5)
    shown = labels if named else []
    ax.set_yticks(range(len(shown)), shown)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
