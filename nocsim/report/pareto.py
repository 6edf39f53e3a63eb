"""Sizing a wafer: the time of each hardware design against how much hardware it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from nocsim.base.errors import InputError, suggest
from nocsim.base.words import listed
from nocsim.report.scenarios import assignments, choose, labels_of
from nocsim.report.style import (
    COLOURS,
    COLUMN_INCHES,
    FAINT,
    GREY,
    INK,
    PAGE_INCHES,
    drawing_on,
    legend_above,
    new_figure,
)
from nocsim.report.text import figure_lines, si_text, si_unit
from nocsim.study import Comparison
from nocsim.study.designs import CLOSE_ENOUGH, COUNTS, design_columns, job_columns, on_pareto_front
from nocsim.study.tables import group_numbers
from nocsim.study.traces import as_comparison

_COUNT_NAMES = {
    "tiles": "tiles",
    "peak_flops_per_cycle": "peak FLOPs per cycle",
    "tile_memory_bytes": "bytes of tile memory",
    "link_wires": "link wires",
    "crossbar_points": "crossbar points",
    "buffer_bits": "buffer bits",
}
_PER_TILE = ("peak_flops_per_cycle", "tile_memory_bytes")
_MOST_NUMBERED = 16


@dataclass(frozen=True, eq=False)
class Sizing:
    """The designs that were tried for one job: one graph under one workload."""

    title: str
    graph_label: str
    designs: pd.DataFrame
    """Its rows of `Comparison.designs`, with a `label` for each."""

    @property
    def counts(self) -> list[str]:
        """The counts of hardware in which the designs differ, other than by their tiles alone."""
        counts = self.designs.filter(COUNTS).astype(float)
        for name in counts.filter(_PER_TILE):
            if np.allclose(counts[name] / counts["tiles"], (counts[name] / counts["tiles"]).mean()):
                del counts[name]
        return [name for name in counts if counts[name].nunique() > 1]

    def numbers(self) -> pd.DataFrame:
        return self.designs.drop(columns=["label", "run"])

    def in_words(self) -> str:
        """Name the smallest design that is nearly as fast as the fastest."""
        designs = self.designs
        smallest = designs[designs["is_smallest"]].iloc[0]
        fastest = designs.sort_values(["seconds", *self.counts]).iloc[0]
        time = si_text(smallest["seconds"], "s")
        words = (
            f"For {self.title}, the smallest design within {CLOSE_ENOUGH:.0%} of the fastest is "
            f"{smallest['label']}, at {time} with {smallest['mapper']}."
        )
        ratios = [
            f"{smallest[name] / fastest[name]:.0%} of the {_COUNT_NAMES[name]}"
            for name in self.counts
            if smallest[name] != fastest[name] > 0
        ]
        if not ratios:
            return f"{words} It is also the fastest."
        return (
            f"{words} It is {smallest['slowdown'] - 1:.1%} slower than the fastest, "
            f"{fastest['label']}, and has {listed(ratios)}."
        )


def sizings_of(comparison: Comparison) -> list[Sizing]:
    """Return a sizing for each job that was run on designs of different sizes."""
    designs, varied = comparison.designs, comparison.varied
    graphs, wafers = labels_of(comparison, "graph"), labels_of(comparison, "wafer")

    def label(row: Any, name: str, columns: list[str]) -> str:
        return ", ".join([name, *assignments({key: row[key] for key in columns[1:]})])

    sizings = []
    for _, rows in designs.groupby(group_numbers(designs, job_columns(varied))):
        records = rows.to_dict("records")
        labels = [label(row, wafers[row["wafer"]], design_columns(varied)) for row in records]
        graph = graphs[records[0]["graph"]]
        title = label(records[0], graph, job_columns(varied))
        sizings.append(Sizing(title, graph, rows.assign(label=labels)))
    return [sizing for sizing in sizings if sizing.counts]


def plot_pareto(
    comparison: Comparison,
    ax: Axes | None = None,
    *,
    count: str | None = None,
    graph: str | None = None,
    varied: Mapping[str, Any] | None = None,
) -> Axes:
    """Draw each hardware design's time against one count of its hardware, such as "buffer_bits".

    A line joins the Pareto front: the designs that no other beats in both. A star marks the
    smallest design within 5% of the fastest. It draws the first graph and workload that match, and
    by default the first count in which the designs differ.
    """
    comparison = as_comparison(comparison)
    matching = choose(comparison, graph, None, varied)
    runs = {entry.figures["run"] for scenario in matching for entry in scenario.entries}
    sizing = next((s for s in sizings_of(comparison) if s.designs["run"].isin(runs).any()), None)
    if sizing is None:
        raise InputError(
            "there are no two designs of different sizes; sweep several wafers, or vary a setting "
            "such as router.buffer_flits"
        )
    if count is not None and count not in sizing.designs.filter(COUNTS):
        raise InputError(f"count '{count}' is unknown; {suggest(str(count), sizing.counts)}")
    with drawing_on(ax, COLUMN_INCHES, 2.6) as ax:
        _draw(ax, sizing, count or sizing.counts[0])
        ax.set_title(figure_lines(sizing.title, 50), loc="left", pad=3)
        ax.legend(frameon=False)
        return ax


def pareto_figure(sizing: Sizing) -> Figure:
    """Draw a panel for each count that differs, with a key to the designs' numbers below."""
    columns = min(len(sizing.counts), 3 if len(sizing.counts) != 4 else 2)
    rows = -(-len(sizing.counts) // columns)
    width = COLUMN_INCHES if columns == 1 else PAGE_INCHES
    numbered = sizing.designs[sizing.designs["is_pareto"]].sort_values("seconds")
    if len(numbered) > _MOST_NUMBERED:
        numbered = numbered[numbered["is_smallest"] | (numbered["slowdown"] == 1)].head(2)
    lines = [f"{number}: {label}" for number, label in enumerate(numbered["label"], 1)]
    key = "\n".join(figure_lines(line, int(width / 0.058)) for line in [sizing.title, *lines])
    figure = new_figure(width, 1.9 * rows + 0.45 + 0.11 * key.count("\n"))
    for index, count in enumerate(sizing.counts, 1):
        ax = figure.add_subplot(rows, columns, index)
        _draw(ax, sizing, count)
        _number_points(ax, numbered, count, si_unit(sizing.designs["seconds"].max(), "s")[0])
    figure.supxlabel(key, x=0.01, ha="left", fontsize=6.5)
    legend_above(figure)
    return figure


def _draw(ax: Axes, sizing: Sizing, count: str) -> None:
    designs = sizing.designs
    scale, unit = si_unit(designs["seconds"].max(), "s")
    x, y = designs[count].to_numpy(float), designs["seconds"].to_numpy() / scale
    front = np.flatnonzero(on_pareto_front(np.column_stack([x, y])))
    front = front[np.argsort(x[front])]
    smallest = designs["is_smallest"].to_numpy(bool)
    ax.axhspan(y.min(), (1 + CLOSE_ENOUGH) * y.min(), color=FAINT, linewidth=0)
    ax.plot(x, y, "o", color=GREY, markerfacecolor="white", label="design")
    ax.plot(
        x[front], y[front], "o-", drawstyle="steps-post", color=COLOURS[0], label="Pareto front"
    )
    ax.plot(
        x[smallest], y[smallest], "*", color=COLOURS[1], markeredgecolor=INK, markeredgewidth=0.4,
        markersize=9, label=f"smallest within {CLOSE_ENOUGH:.0%}",
    )  # fmt: skip
    if x.max() > 8 * x.min() > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if x.max() < 300 * x.min() else (1,)))
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.margins(0.1)
    name = _COUNT_NAMES[count]
    ax.set(xlabel=name[0].upper() + name[1:], ylabel=f"Time per step ({unit})")


def _number_points(ax: Axes, designs: pd.DataFrame, count: str, scale: float) -> None:
    """Write each design's number beside its point. Points that nearly coincide share a label."""
    ax.autoscale_view()
    labels: list[tuple[np.ndarray, tuple[float, float], list[str]]] = []
    for number, point in enumerate(zip(designs[count], designs["seconds"] / scale, strict=True), 1):
        at = (ax.transScale + ax.transLimits).transform(point)
        near = next((each for each in labels if (abs(each[0] - at) < (0.06, 0.045)).all()), None)
        if near is None:
            labels.append((at, point, [str(number)]))
        else:
            near[2].append(str(number))
    for _, point, numbers in labels:
        ax.annotate(",".join(numbers), point, (3, 3), textcoords="offset points", fontsize=6)
