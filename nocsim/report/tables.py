"""A comparison's summary as a table for people: Markdown or LaTeX."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nocsim.base.errors import InputError, suggest
from nocsim.report.findings import fastest
from nocsim.report.scenarios import (
    Entry,
    Scenario,
    TimeUnit,
    baseline_label,
    labels_of,
    noun_for,
    scenarios_of,
    times_of,
)
from nocsim.report.text import latex_text, markdown_text, number_text, si_unit
from nocsim.study import Comparison
from nocsim.study.notes import notes_on
from nocsim.study.traces import Results, as_comparison

_MOST_ROWS_ON_A_PAGE = 45

Blocks = list[list[list[str]]]
"""The cells of each row of each scenario."""


def format_table(comparison: Results, style: str = "markdown") -> str:
    """Return the summary as "markdown", or as "latex" that needs the package booktabs.

    The shortest step and exchange of each graph and wafer are in bold.
    """
    formats = {"markdown": _markdown, "latex": _latex}
    if style not in formats:
        raise InputError(f"table style '{style}' is unknown; {suggest(str(style), formats)}")
    return formats[style](as_comparison(comparison))


def _markdown(comparison: Comparison) -> str:
    names, figures, blocks = _cells(comparison, markdown_text, "**{}**", " ± ")
    rule = [":--"] * len(names) + ["--:"] * len(figures)
    rows = [names + figures, rule, *(row for block in blocks for row in block)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", _caption(comparison, markdown_text, "±"), ""])


def _latex(comparison: Comparison) -> str:
    names, figures, blocks = _cells(comparison, latex_text, r"\textbf{{{}}}", r"\,$\pm$\,")
    long = sum(map(len, blocks)) > _MOST_ROWS_ON_A_PAGE
    table = "longtable" if long else "tabular"
    # Two lines to a heading keep the table within the page.
    headings = names + [
        r"\shortstack[r]{" + r"\strut\\".join(heading.split(" ", 1)) + r"\strut}"
        for heading in figures
    ]
    lines = [
        rf"% Needs \usepackage{{booktabs{',longtable' * long}}}.",
        f"% {_caption(comparison, latex_text, '+-')}",
        rf"\begin{{{table}}}{{{'l' * len(names)}{'r' * len(figures)}}}",
        r"\toprule",
        " & ".join(headings).replace("µ", r"$\mu$").replace("%", r"\%") + r" \\",
    ]
    for index, block in enumerate(blocks):
        lines += [r"\midrule"] + [r"\endhead"] * (long and index == 0)
        lines += [" & ".join(row) + r" \\" for row in block]
    return "\n".join([*lines, r"\bottomrule", rf"\end{{{table}}}", ""])


def _cells(
    comparison: Comparison, text: Callable[[object], str], bold: str, plus_minus: str
) -> tuple[list[str], list[str], Blocks]:
    """Return the headings of the columns of names, those of the figures, and the cells."""
    scenarios = scenarios_of(comparison)
    several_graphs = len({scenario.graph for scenario in scenarios}) > 1
    names = ["Graph"] * several_graphs + ["Wafer", *map(text, comparison.varied)]
    names.append("Mapper" if noun_for("step", scenarios) == "step" else "Simulation")
    joules = si_unit(max((run.joules for run in comparison.runs), default=0), "J")
    unit, headings = TimeUnit.of(scenarios), []
    blocks: Blocks = []
    for scenario in scenarios:
        where = [scenario.graph_label] * several_graphs
        where += [scenario.wafer_label, *scenario.varied.values()]
        blocks.append([])
        for entry in scenario.entries:
            cells = _time_cells(scenario, entry, unit, bold, plus_minus)
            cells[f"Energy ({joules[1]})"] = number_text(entry.figures["joules"] / joules[0])
            if comparison.table["memory_share"].notna().any():
                cells["Memory (%)"] = number_text(100 * entry.figures["memory_share"])
            blocks[-1].append([*map(text, [*where, entry.label]), *cells.values()])
            headings = list(cells)
    return names, headings, blocks


def _time_cells(
    scenario: Scenario, entry: Entry, unit: TimeUnit, bold: str, plus_minus: str
) -> dict[str, str]:
    row, cells = entry.figures, {}
    for time in times_of([scenario]):
        name, cycles = noun_for(time, [scenario]).capitalize(), row[f"{time}_cycles"]
        wins = len(scenario.entries) > 1 and entry in fastest(scenario, time)
        cells[f"{name} cycles"] = (bold if wins else "{}").format(f"{cycles:,.0f}")
        if unit.seconds:
            cells[f"{name} ({unit.name})"] = unit.text(cycles * unit.per_cycle(entry.run))
        cells[f"{name} speed-up"] = _ratio(row, time, plus_minus)
        if time == "step":
            cells[f"{name} bound"] = f"{row['bound_cycles']:,.0f}"
            if "period_cycles" in row:
                cells["Period cycles"] = number_text(row["period_cycles"])
    return cells


def _ratio(row: Mapping[str, Any], time: str, plus_minus: str) -> str:
    speedup, spread = row[f"{time}_speedup"], row[f"{time}_speedup_std"]
    if not np.isfinite(speedup):
        return "-"
    return f"{speedup:.2f}" + (f"{plus_minus}{spread:.2f}" if spread > 0 else "")


def _caption(comparison: Comparison, text: Callable[[object], str], plus_minus: str) -> str:
    if not comparison.runs:
        return "No run gave a result."
    graphs, first = labels_of(comparison, "graph"), comparison.runs[0]
    of_graph = f" of {text(graphs[first.graph])}" if len(graphs) == 1 else ""
    what = "a trace" if first.is_trace else f"a training step{of_graph}"
    sentences = [
        f"Simulated cycles and modelled energy of {what}. Speed-ups are over "
        f"{text(baseline_label(comparison))}, {plus_minus} one standard deviation over "
        f"{comparison.spread_over}."
    ]
    if comparison.table["memory_share"].notna().any():
        sentences.append("Memory is how full the fullest tile is.")
    return " ".join([*sentences, *map(text, notes_on(comparison.runs, graphs.__getitem__))])
