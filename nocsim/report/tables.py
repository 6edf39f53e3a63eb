"""A comparison's summary as a table for people: Markdown or LaTeX."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nocsim.base.errors import InputError, suggest
from nocsim.report.scenarios import as_comparison, labels_of, scenarios_of
from nocsim.report.text import latex_text, markdown_text, number_text, si_unit
from nocsim.study import Comparison, Run

_MOST_ROWS_ON_A_PAGE = 45

Blocks = list[list[list[str]]]
"""The cells of each row of each scenario."""


def format_table(comparison: Comparison | Run, style: str = "markdown") -> str:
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
        " & ".join(headings).replace("µ", r"$\mu$") + r" \\",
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
    scale, unit = si_unit(max((run.joules for run in comparison.runs), default=0), "J")
    several_graphs = len({scenario.graph for scenario in scenarios}) > 1
    names = ["Graph"] * several_graphs + ["Wafer", *map(text, comparison.varied), "Mapper"]
    figures = ["Step cycles", "Step speed-up", "Step bound", "Exchange cycles"]
    figures += ["Exchange speed-up", f"Energy ({unit})"]
    blocks: Blocks = []
    for scenario in scenarios:
        where = [scenario.graph_label] * several_graphs
        where += [scenario.wafer_label, *scenario.varied.values()]
        rows = [entry.figures for entry in scenario.entries]
        blocks.append([])
        for entry, row in zip(scenario.entries, rows, strict=True):
            cells = [text(name) for name in [*where, entry.label]]
            for time in ("step", "exchange"):
                cycles = f"{row[f'{time}_cycles']:,.0f}"
                least = min(other[f"{time}_cycles"] for other in rows)
                wins = len(rows) > 1 and row[f"{time}_cycles"] == least
                cells += [bold.format(cycles) if wins else cycles, _ratio(row, time, plus_minus)]
                cells += [f"{row['bound_cycles']:,.0f}"] * (time == "step")
            blocks[-1].append([*cells, number_text(row["joules"] / scale)])
    return names, figures, blocks


def _ratio(row: Mapping[str, Any], time: str, plus_minus: str) -> str:
    speedup, spread = row[f"{time}_speedup"], row[f"{time}_speedup_std"]
    if not np.isfinite(speedup):
        return "-"
    return f"{speedup:.2f}" + (f"{plus_minus}{spread:.2f}" if spread > 0 else "")


def _caption(comparison: Comparison, text: Callable[[object], str], plus_minus: str) -> str:
    if not comparison.runs:
        return "No run gave a result."
    graphs = labels_of(comparison, "graph")
    on = f" of {text(graphs[comparison.runs[0].graph])}" if len(graphs) == 1 else ""
    baseline = text(labels_of(comparison, "mapper")[comparison.baseline])
    return (
        f"Simulated cycles and modelled energy of a training step{on}. Speed-ups are over "
        f"{baseline}, {plus_minus} one standard deviation over {comparison.spread_over}."
    )
