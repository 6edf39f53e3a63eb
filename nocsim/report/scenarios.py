"""Grouping a comparison's runs for drawing.

A scenario is a group of runs that differ only in their mapper. Each mapper in it has one entry.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.ticker import EngFormatter, Formatter, StrMethodFormatter

from nocsim.base.errors import InputError, suggest
from nocsim.graphs import split_widths
from nocsim.mapping import MAPPERS
from nocsim.report.text import number_text, one_line, shorten, si_unit
from nocsim.study import Comparison, RecordedTraffic, Run
from nocsim.study.inputs import PLAN
from nocsim.study.traces import Results, as_comparison

TIMES = ("step", "exchange")
IDEALISED_MARK = " (idealised)"

_FILE = re.compile(r"(?:.*[\\/])?(?P<stem>[^\\/:=]+?)(?:\.[A-Za-z]\w{0,7}){1,2}(?P<function>:\w+)?")
_MOST_CHARACTERS = {"graph": 40, "wafer": 28, "mapper": 22}


@dataclass(frozen=True, eq=False)
class Entry:
    """One mapper in one scenario."""

    name: str
    """The mapper's name, shortened."""
    index: int
    """The mapper's place in the whole comparison."""
    style: int
    """The number of its colour, dashes and marker. It depends on the name, and not on the place."""
    is_baseline: bool
    figures: Mapping[str, Any]
    """Its row of the comparison's summary: means over batches and seeds."""
    run: Run
    """The first seed's run."""

    @property
    def label(self) -> str:
        return self.name + IDEALISED_MARK * self.run.idealised

    def traffic(self, time: str) -> RecordedTraffic:
        traffic: RecordedTraffic = getattr(self.run.detail, time)
        return traffic


@dataclass(frozen=True, eq=False)
class Scenario:
    """A graph, a wafer and, in a sweep, one value of each varied setting."""

    graph: str
    wafer: str
    varied: Mapping[str, Any]
    graph_label: str
    wafer_label: str
    label: str
    """A short name, which leaves out whatever all the comparison's scenarios share."""
    entries: list[Entry]

    def names(self, entry: Entry) -> dict[str, Any]:
        """Return the leading columns of an entry's row in a CSV file."""
        names = {"graph": self.graph, "wafer": self.wafer, **self.varied}
        return names | {"mapper": entry.run.mapper, "idealised": entry.run.idealised}

    @property
    def title(self) -> str:
        return ", ".join([f"{self.graph_label} on {self.wafer_label}", *assignments(self.varied)])


@dataclass(frozen=True)
class TimeUnit:
    """The unit of a figure's times: cycles, or a part of a second where wafers' clocks differ."""

    name: str = "cycles"
    seconds: float | None = None

    @classmethod
    def of(cls, scenarios: Iterable[Scenario]) -> "TimeUnit":
        runs = [entry.run for scenario in scenarios for entry in scenario.entries]
        if len({run.clock_ghz for run in runs}) < 2:
            return cls()
        seconds, name = si_unit(max(run.step_seconds for run in runs), "s")
        return cls(name, seconds)

    def per_cycle(self, run: Run) -> float:
        return 1 if self.seconds is None else run.seconds(1) / self.seconds

    def formatter(self) -> Formatter:
        return EngFormatter(sep="") if self.seconds is None else StrMethodFormatter("{x:g}")

    def text(self, time: float) -> str:
        return f"{time:,.0f}" if self.seconds is None else number_text(time)


def scenarios_of(comparison: Comparison) -> list[Scenario]:
    if not comparison.runs:
        return []
    graphs, wafers, mappers = (labels_of(comparison, kind) for kind in _MOST_CHARACTERS)
    order = {mapper: index for index, mapper in enumerate(mappers)}
    styles = _style_numbers(mappers)
    keys = comparison.varied
    telling = [k for k in keys if len({repr(run.varied.get(k)) for run in comparison.runs}) > 1]
    found: dict[str, Scenario] = {}
    for row in comparison.summary.to_dict("records"):
        run = comparison.runs[int(row["run"])]
        varied = {key: run.varied.get(key) for key in keys}
        graph, wafer = graphs[run.graph], wafers[run.wafer]
        parts = [graph] * (len(graphs) > 1) + [wafer] * (len(wafers) > 1)
        parts += assignments({key: varied[key] for key in telling})
        blank = Scenario(run.graph, run.wafer, varied, graph, wafer, ", ".join(parts) or wafer, [])
        scenario = found.setdefault(repr((run.graph, run.wafer, varied)), blank)
        is_baseline = run.mapper == comparison.baseline
        entry = Entry(
            mappers[run.mapper], order[run.mapper], styles[run.mapper], is_baseline, row, run
        )
        scenario.entries.append(entry)
    return list(found.values())


def choose(
    results: Results, graph: str | None, wafer: str | None, varied: Mapping[str, Any] | None
) -> list[Scenario]:
    """Return the scenarios that match. Graphs and wafers go by their given names or labels."""
    scenarios = scenarios_of(as_comparison(results))
    if not scenarios:
        raise InputError("nothing to draw: no run gave a result")
    for kind, wanted in (("graph", graph), ("wafer", wafer)):
        if wanted is not None:
            names = [(getattr(s, kind), getattr(s, f"{kind}_label")) for s in scenarios]
            scenarios = [s for s, pair in zip(scenarios, names, strict=True) if str(wanted) in pair]
            if not scenarios:
                advice = suggest(str(wanted), dict.fromkeys(name for name, _ in names))
                raise InputError(f"no run has {kind} '{wanted}'; {advice}")
    for key, value in (varied or {}).items():
        check_varied(scenarios[0], key)
        values = dict.fromkeys(str(s.varied[key]) for s in scenarios)
        scenarios = [s for s in scenarios if s.varied[key] == value]
        if not scenarios:
            raise InputError(f"no run has {key} = {value!r}; choose from {', '.join(values)}")
    return scenarios


def check_varied(scenario: Scenario, key: str) -> None:
    if key not in scenario.varied:
        advice = (
            suggest(key, scenario.varied) if scenario.varied else "only a sweep varies settings"
        )
        raise InputError(f"'{key}' is not a varied setting; {advice}")


def times_of(scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    """Return the times that were simulated. A user's own trace has only the "step"."""
    return TIMES[:1] if scenarios and scenarios[0].entries[0].run.is_trace else TIMES


def checked_time(time: str, scenarios: Sequence[Scenario]) -> str:
    """Return the time to draw when the user asks for "step" or "exchange"."""
    if time not in TIMES:
        raise InputError(f"time '{time}' is unknown; {suggest(str(time), TIMES)}")
    return time if time in times_of(scenarios) else "step"


def noun_for(time: str, scenarios: Sequence[Scenario]) -> str:
    """Return what labels call a time: "step", "exchange" or "trace"."""
    return time if times_of(scenarios) == TIMES else "trace"


def baseline_label(comparison: Comparison) -> str:
    is_idealised = any(r.idealised for r in comparison.runs if r.mapper == comparison.baseline)
    name = labels_of(comparison, "mapper").get(comparison.baseline, "")
    return name + IDEALISED_MARK * is_idealised


def labels_of(comparison: Comparison, kind: str) -> dict[str, str]:
    """Return a short, distinct label for each graph, wafer or mapper, by its given name."""
    cases = [*comparison.runs, *comparison.skipped]
    names = list(dict.fromkeys(getattr(case, kind) for case in cases))
    most = _MOST_CHARACTERS[kind]
    labels = [shorten(one_line(_without_path(name)), most) for name in names]
    labels = _where_repeated(labels, (shorten(one_line(name), most) for name in names))
    labels = _where_repeated(labels, (f"{label} ({i})" for i, label in enumerate(labels, 1)))
    return dict(zip(names, labels, strict=True))


def entries_by_mapper(scenarios: Iterable[Scenario]) -> dict[str, list[Entry]]:
    """Return each mapper's entries by its label, in the comparison's order of mappers."""
    mappers: dict[str, list[Entry]] = {}
    for entry in sorted((e for s in scenarios for e in s.entries), key=lambda e: e.index):
        mappers.setdefault(entry.label, []).append(entry)
    return mappers


def rows_of(scenarios: Iterable[Scenario], columns: Sequence[str]) -> pd.DataFrame:
    """Return some columns of the summary, for these scenarios."""
    return pd.DataFrame(
        scenario.names(entry) | {column: entry.figures[column] for column in columns}
        for scenario in scenarios
        for entry in scenario.entries
    )


def _style_numbers(mappers: Iterable[str]) -> dict[str, int]:
    """Number the mappers' styles. Built-in ones have fixed numbers, and others follow by name."""
    known = [*MAPPERS, PLAN]
    return {name: n for n, name in enumerate([*known, *sorted(set(mappers) - set(known))])}


def _without_path(name: str) -> str:
    """Drop the folder and suffixes of a file's name, and the widths that follow a graph's."""
    name = split_widths(name)[0]
    match = _FILE.fullmatch(name)
    return match["stem"] + (match["function"] or "") if match else name


def _where_repeated(labels: list[str], fallbacks: Iterable[str]) -> list[str]:
    """Replace each label that is not unique by its fallback."""
    pairs = zip(labels, fallbacks, strict=True)
    return [fallback if labels.count(label) > 1 else label for label, fallback in pairs]


def assignments(varied: Mapping[str, Any]) -> list[str]:
    return [f"{one_line(key)} = {shorten(one_line(value), 40)}" for key, value in varied.items()]
