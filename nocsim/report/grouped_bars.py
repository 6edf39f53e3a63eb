"""Speed-ups as a paper shows them: a group of bars for each graph, and their geometric mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from nocsim.report.scenarios import Entry, Scenario, entries_by_mapper
from nocsim.report.style import GREY, INK, bar_style
from nocsim.report.text import figure_text, shorten

_GROUP_WIDTH = 0.82
_CHARACTER_INCHES = 0.055
_MEAN = "geomean"


def by_setup(scenarios: Sequence[Scenario]) -> list[list[Scenario]]:
    """Group the scenarios that differ only in their graph."""
    setups: dict[str, list[Scenario]] = {}
    for scenario in scenarios:
        setups.setdefault(repr((scenario.wafer, scenario.varied)), []).append(scenario)
    return list(setups.values())


def geometric_mean(entries: Sequence[Entry], column: str) -> float:
    """Return the geometric mean of the entries that have a value in this column."""
    values = np.array([entry.figures[column] for entry in entries], float)
    values = values[values > 0]
    return float(np.exp(np.log(values).mean())) if len(values) else np.nan


def means_over_graphs(setup: Sequence[Scenario], column: str) -> dict[str, float]:
    """Return each mapper's geometric mean. It is NaN for a mapper that lacks one of the graphs."""
    return {
        label: geometric_mean(entries, column)
        if sum(entry.figures[column] > 0 for entry in entries) == len(setup)
        else np.nan
        for label, entries in entries_by_mapper(setup).items()
    }


def draw_grouped_bars(ax: Axes, setup: Sequence[Scenario], column: str) -> None:
    """Draw one column of speed-ups for the graphs of one wafer."""
    mappers, means = entries_by_mapper(setup), means_over_graphs(setup, column)
    group_of = {entry: group for group, scenario in enumerate(setup) for entry in scenario.entries}
    width = _GROUP_WIDTH / len(mappers)
    for position, (label, entries) in enumerate(mappers.items()):
        groups = [*(group_of[entry] for entry in entries), len(setup)]
        x = np.array(groups) + (position + 0.5) * width - _GROUP_WIDTH / 2
        heights = np.array([*(entry.figures[column] for entry in entries), means[label]])
        spread = np.array([*(entry.figures[f"{column}_std"] for entry in entries), 0])
        ax.bar(x, heights, width, label=figure_text(label), **bar_style(entries[0].style))
        ax.vlines(x, heights - spread, heights + spread, colors=INK, linewidths=0.6)
        if np.isfinite(means[label]):
            ax.annotate(
                f"{means[label]:.2f}", (x[-1], means[label]), (0, 2), textcoords="offset points",
                ha="center", va="bottom", rotation=90, fontsize=5.5, in_layout=False,
                bbox={"facecolor": "white", "linewidth": 0, "pad": 0.2},
            )  # fmt: skip
    ax.axhline(1, color=INK, linewidth=0.6, linestyle=(0, (3, 2)), zorder=0.9)
    ax.axvline(len(setup) - 0.5, color=GREY, linewidth=0.5)
    names = [figure_text(shorten(scenario.graph_label, 20)) for scenario in setup]
    # The Axes has no final size before the figure is laid out, so go by its share of the figure.
    group_inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi / (len(setup) + 1)
    is_crowded = _CHARACTER_INCHES * max(map(len, [*names, _MEAN])) > group_inches
    slanted: dict[str, Any] = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(setup) + 1), [*names, _MEAN], **slanted if is_crowded else {})
    ax.set(xlim=(-0.55, len(setup) + 0.55), ylim=(0, 1.15 * ax.get_ylim()[1]))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
