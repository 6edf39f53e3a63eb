"""Filling in the HTML report's template. Its findings and table can be read without JavaScript."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from nocsim.base.version import MODEL_VERSION, __version__
from nocsim.report.findings import bound_words, findings, headline, limit_words, memory_words
from nocsim.report.grouped_bars import geometric_mean
from nocsim.report.pareto import sizings_of
from nocsim.report.scenarios import (
    TIMES,
    Entry,
    Scenario,
    baseline_label,
    entries_by_mapper,
    labels_of,
    noun_for,
    times_of,
)
from nocsim.report.style import series_style
from nocsim.report.text import TIMES_SIGN, number_text, percent_text, si_text
from nocsim.report.web.advice import Advice
from nocsim.report.web.payload import payload
from nocsim.study import Comparison
from nocsim.study.notes import notes_on

_SCRIPTS = (
    "common.js", "tips.js", "table.js", "charts.js", "heat.js", "timeline.js", "load.js",
    "export.js", "explorer.js",
)  # fmt: skip
_MOST_SKIPPED = 500
_MOST_SIZINGS = 12


@dataclass(frozen=True)
class _Cell:
    text: str
    value: float | None = None
    """What it sorts by, if it is a number."""
    unit: str = ""
    """The unit of `value`, where the text has a prefixed unit or a percentage in its place."""
    spread: str = ""
    bar: float = 0
    """The share of the cell that a bar fills."""
    best: bool = False
    hint: str = ""


def render_page(
    comparison: Comparison, scenarios: Sequence[Scenario], advice: Sequence[Advice] = ()
) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_asset("report.html")).render(
        headline=headline(scenarios),
        findings=findings(scenarios),
        advice=advice,
        means=_means(scenarios),
        comparison=comparison,
        baseline=baseline_label(comparison),
        noun=noun_for("step", scenarios),
        notes=notes_on(comparison.runs, labels_of(comparison, "graph").__getitem__),
        sizings=[sizing.in_words() for sizing in sizings_of(comparison)[:_MOST_SIZINGS]],
        seeds=sorted({run.seed for run in comparison.runs}),
        synthetic=any(run.synthetic for run in comparison.runs),
        failed=sum(case.failed for case in comparison.skipped),
        skipped=sorted(comparison.skipped, key=lambda case: not case.failed)[:_MOST_SKIPPED],
        n_scenarios=len(scenarios),
        table=_table(comparison, scenarios) if scenarios else None,
        data=payload(scenarios) if scenarios else None,
        version=_versions(comparison),
        style=Markup(_asset("report.css")),
        script=Markup("\n".join(map(_asset, _SCRIPTS))),
    )


def _asset(name: str) -> str:
    return files("nocsim.report.web").joinpath(name).read_text("utf-8")


def _versions(comparison: Comparison) -> str:
    """Name the versions of nocsim that gave the results, which may be older than this one."""
    used = {(run.nocsim_version, run.model_version) for run in comparison.runs}
    pairs = sorted(used or {(__version__, MODEL_VERSION)})
    return "; ".join(f"nocsim {release}, model version {model}" for release, model in pairs)


def _means(scenarios: Sequence[Scenario]) -> list[dict[str, Any]]:
    """Return each mapper's geometric mean speed-ups, if there are several mappers and scenarios."""
    mappers = entries_by_mapper(scenarios)
    if len(scenarios) < 2 or len(mappers) < 2:
        return []
    return [
        {
            "label": label,
            "colour": series_style(entries[0].style)["color"],
            "cases": sum(math.isfinite(entry.figures["step_speedup"]) for entry in entries),
            **{time: _times(geometric_mean(entries, f"{time}_speedup")) for time in TIMES},
        }
        for label, entries in mappers.items()
    ]


def _table(comparison: Comparison, scenarios: Sequence[Scenario]) -> dict[str, Any]:
    entries = [entry for scenario in scenarios for entry in scenario.entries]
    speedups = [entry.figures[f"{time}_speedup"] for entry in entries for time in TIMES]
    longest = max((value for value in speedups if 0 < value < math.inf), default=1)
    several_graphs = len({scenario.graph for scenario in scenarios}) > 1
    rows: list[dict[str, Any]] = [
        {
            "scenario": s,
            "entry": e,
            "colour": series_style(entry.style)["color"],
            "cells": _name_cells(scenario, entry, several_graphs)
            | _figure_cells(scenario, entry, longest, comparison.clocks_differ),
        }
        for s, scenario in enumerate(scenarios)
        for e, entry in enumerate(scenario.entries)
    ]
    if comparison.table["memory_share"].isna().all():
        for row in rows:
            del row["cells"]["Memory"]
    return {"rows": rows}


def _name_cells(scenario: Scenario, entry: Entry, with_graph: bool) -> dict[str, _Cell]:
    cells = {"Graph": _Cell(scenario.graph_label, hint=scenario.graph)} if with_graph else {}
    cells["Wafer"] = _Cell(scenario.wafer_label, hint=scenario.wafer)
    for key, value in scenario.varied.items():
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        cells[key] = _Cell(str(value), value if is_number else None)
    if entry.run.is_trace:
        return cells | {"Simulation": _Cell(entry.label)}
    return cells | {"Mapper": _Cell(entry.label, hint=f"{entry.run.mapper}, {entry.run.dataflow}")}


def _figure_cells(
    scenario: Scenario, entry: Entry, longest: float, in_seconds: bool
) -> dict[str, _Cell]:
    figures, cells = entry.figures, {}
    for time in times_of([scenario]):
        name = noun_for(time, [scenario]).capitalize()
        cycles, speedup = figures[f"{time}_cycles"], figures[f"{time}_speedup"]
        spread = figures[f"{time}_speedup_std"]
        rivals = [other.figures[f"{time}_cycles"] for other in scenario.entries]
        best = len(rivals) > 1 and cycles == min(rivals)
        cells[f"{name} cycles"] = _Cell(f"{cycles:,.0f}", cycles, best=best)
        if in_seconds:
            seconds = entry.run.seconds(cycles)
            cells[f"{name} time"] = _Cell(si_text(seconds, "s"), seconds, "s", best=best)
        cells[f"{name} speed-up"] = _Cell(
            _times(speedup),
            speedup,
            spread=f"±{spread:.2f}" if spread > 0 else "",
            bar=speedup / longest if math.isfinite(speedup) else 0,
            best=best,
        )
    if "period_cycles" in figures:
        period = figures["period_cycles"]
        cells["Period cycles"] = _Cell(number_text(period), period)
    memory = figures["memory_share"]
    slack = figures["step_cycles"] / (figures["bound_cycles"] or math.nan)
    cells |= {
        "Limited by": _Cell(entry.run.limited_by, hint=limit_words(entry)),
        "Over bound": _Cell(_times(slack), slack, hint=bound_words(entry.run, "step")),
        "Memory": _Cell(percent_text(memory), memory, "share", hint=memory_words(entry.run)),
        "Energy": _Cell(si_text(figures["joules"], "J"), figures["joules"], "J"),
    }
    if not entry.run.is_trace:
        cells["Mapping (s)"] = _Cell(f"{figures['map_seconds']:,.2f}", figures["map_seconds"])
    return cells


def _times(ratio: float) -> str:
    return f"{ratio:.2f}{TIMES_SIGN}" if math.isfinite(ratio) else "-"
