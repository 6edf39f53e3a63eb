"""Distributions of message latency."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from nocsim.report.scenarios import Scenario, TimeUnit, checked_time, choose, noun_for, times_of
from nocsim.report.style import (
    COLUMN_INCHES,
    PAGE_INCHES,
    drawing_on,
    legend_above,
    new_figure,
    series_style,
)
from nocsim.report.text import figure_lines, figure_text
from nocsim.study import LATENCY_LEVELS
from nocsim.study.traces import Results

_Y_LABEL = "Messages delivered (%)"


def plot_latency(
    comparison: Results,
    ax: Axes | None = None,
    *,
    time: str = "exchange",
    graph: str | None = None,
    wafer: str | None = None,
    varied: Mapping[str, Any] | None = None,
) -> Axes:
    """Draw the share of the first batch's messages that arrive within a time of their release.

    There is one curve for each mapper, on the first graph and wafer that match.
    """
    scenario = choose(comparison, graph, wafer, varied)[0]
    time = checked_time(time, [scenario])
    with drawing_on(ax, COLUMN_INCHES, 2.4) as ax:
        _draw(ax, scenario, time, [scenario])
        ax.set(xlabel=_x_label(time, [scenario]), ylabel=_Y_LABEL)
        if ax.lines:
            ax.legend(loc="upper left", frameon=False)
        return ax


def latency_figure(scenarios: Sequence[Scenario]) -> Figure:
    """Draw the latencies of the exchange's messages, with one panel for each scenario."""
    count = len(scenarios)
    columns = count if count <= 3 else 2
    rows = -(-count // columns)
    figure = new_figure(COLUMN_INCHES if count == 1 else PAGE_INCHES, 1.55 * rows + 0.65)
    time = times_of(scenarios)[-1]
    for index, scenario in enumerate(scenarios):
        ax = figure.add_subplot(rows, columns, index + 1)
        _draw(ax, scenario, time, scenarios, title_characters=min(44, 84 // columns))
        if index % columns == 0:
            ax.set_ylabel(_Y_LABEL)
    figure.supxlabel(_x_label(time, scenarios))
    legend_above(figure)
    return figure


def latency_numbers(scenarios: Sequence[Scenario]) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {
                **{name: [value] * len(LATENCY_LEVELS) for name, value in names.items()},
                "time": time,
                "quantile": LATENCY_LEVELS,
                "latency_cycles": traffic.latency_cycles,
                "network_latency_cycles": traffic.network_latency_cycles,
            }
        )
        for scenario in scenarios
        for entry in scenario.entries
        for names in [scenario.names(entry)]
        for time in times_of(scenarios)
        if len((traffic := entry.traffic(time)).latency_cycles)
    ]
    return pd.concat(frames) if frames else pd.DataFrame(columns=["quantile", "latency_cycles"])


def _x_label(time: str, scenarios: Sequence[Scenario]) -> str:
    unit = TimeUnit.of(scenarios).name
    return f"Latency in the {noun_for(time, scenarios)}, release to delivery ({unit})"


def _span(scenarios: Sequence[Scenario], time: str) -> tuple[float, float]:
    """Return the ends of an axis that holds every latency."""
    unit, entries = TimeUnit.of(scenarios), [e for s in scenarios for e in s.entries]
    every = np.concatenate(
        [e.traffic(time).latency_cycles.clip(1) * unit.per_cycle(e.run) for e in entries]
    )
    return (every.min() / 1.3, every.max() * 1.3) if len(every) else (1, 10)


def _draw(
    ax: Axes, scenario: Scenario, time: str, beside: Sequence[Scenario], title_characters: int = 44
) -> None:
    """Draw one scenario's curves, on an axis that also suits the scenarios `beside` it."""
    unit, span = TimeUnit.of(beside), _span(beside, time)
    for position, entry in enumerate(scenario.entries):
        latency = entry.traffic(time).latency_cycles
        if len(latency):
            ax.plot(
                latency * unit.per_cycle(entry.run),
                100 * LATENCY_LEVELS,
                label=figure_text(entry.label),
                markevery=(10 + 4 * position % 25, 25),  # Staggered, to tell close curves apart.
                **series_style(entry.style),
            )
    if not ax.lines:
        ax.text(0.5, 0.5, "no messages", transform=ax.transAxes, ha="center", va="center")
    ax.set_xscale("log")
    ax.set(xlim=span, ylim=(0, 102), yticks=[0, 25, 50, 75, 100])
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span[1] / span[0] < 200 else (1,)))
    ax.xaxis.set_major_formatter(unit.formatter())
    ax.xaxis.set_minor_locator(NullLocator())
    ax.grid(True)
    ax.set_title(figure_lines(scenario.label, title_characters), loc="left", pad=3)
