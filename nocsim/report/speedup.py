"""Speed-up by mapper, for the whole step or for the exchange."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from nocsim.report.bars import BarRows
from nocsim.report.scenarios import (
    TIMES,
    Entry,
    Scenario,
    as_comparison,
    check_time,
    choose,
    entries_by_mapper,
    labels_of,
    scenarios_of,
)
from nocsim.report.style import (
    GREY,
    INK,
    PAGE_INCHES,
    drawing_on,
    legend_above,
    new_figure,
    series_style,
)
from nocsim.report.text import TIMES_SIGN, figure_lines, figure_text, line_count
from nocsim.study import Comparison, Run

_MOST_BARS = 30
_MOST_DOT_ROWS = 30


def plot_speedup(
    comparison: Comparison | Run,
    ax: Axes | None = None,
    *,
    time: str = "step",
    graph: str | None = None,
    wafer: str | None = None,
    varied: Mapping[str, Any] | None = None,
) -> Axes:
    """Draw each mapper's speed-up over the baseline, for the "step" or the "exchange".

    Error bars are one standard deviation over seeds or, with a single seed, over batches.
    """
    check_time(time)
    comparison = as_comparison(comparison)
    scenarios = choose(scenarios_of(comparison), graph, wafer, varied)
    width, height = _inches(scenarios)
    with drawing_on(ax, width, height + 0.55) as ax:
        _draw(ax, scenarios, time, named=True)
        ax.set_xlabel(f"{time.capitalize()} speed-up over {_baseline(comparison)}")
        if _form(scenarios) == "dots":
            ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
        return ax


def speedup_figure(comparison: Comparison, scenarios: Sequence[Scenario]) -> Figure:
    """Both speed-ups side by side."""
    form = _form(scenarios)
    width, height = _inches(scenarios)
    figure = new_figure(width, height + 0.7)
    for ax, time in zip(figure.subplots(1, 2), TIMES, strict=True):
        _draw(ax, scenarios, time, named=time == TIMES[0])
        ax.set_title("Whole step" if time == "step" else "Exchange alone", loc="left", pad=3)
    # One scale for both, so that equal lengths are equal speed-ups.
    ends = [end for ax in figure.axes for end in ax.get_xlim()]
    for ax in figure.axes:
        ax.set_xlim(min(ends), max(ends))
    label = f"Speed-up over {_baseline(comparison)}"
    if form == "spread":
        label += f"\n(dots: {len(scenarios)} cases; bars: their geometric mean)"
    elif any(e.figures["step_speedup_std"] > 0 for s in scenarios for e in s.entries):
        label += f" (± 1 s.d. over {comparison.spread_over})"
    figure.supxlabel(label)
    if form == "dots":
        legend_above(figure)
    return figure


def geometric_mean(entries: Sequence[Entry], column: str) -> float:
    values = np.array([entry.figures[column] for entry in entries], float)
    values = values[values > 0]
    return float(np.exp(np.log(values).mean())) if len(values) else np.nan


def _baseline(comparison: Comparison) -> str:
    return figure_text(labels_of(comparison, "mapper")[comparison.baseline])


def _form(scenarios: Sequence[Scenario]) -> str:
    """A bar for each run while they fit; then a row for each scenario; then for each mapper."""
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
    colours = [series_style(entry.index)["color"] for entry in rows.entries]
    rows.draw(ax, np.zeros(len(speedup)), speedup, facecolors=colours, linewidths=0)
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
        style: dict[str, Any] = series_style(entries[0].index) | {"linestyle": "none"}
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
            color=series_style(entries[0].index)["color"],
            markersize=2,
        )
        ax.plot([geometric_mean(entries, column)] * 2, [row - 0.4, row + 0.4], color=INK)
    _ratio_axes(ax, [figure_text(label) for label in mappers], named)


def _ratio_axes(ax: Axes, labels: list[str], named: bool) -> None:
    """A logarithmic axis shows half as fast and twice as fast at the same distance from 1."""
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
