"""A comparison's runs, grouped so that only the mapper differs within a group."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from nocsim.base.errors import InputError, suggest
from nocsim.report.text import one_line, shorten
from nocsim.study import Comparison, RecordedTraffic, Run

TIMES = ("step", "exchange")

_FILE = re.compile(r"(?:.*[\\/])?(?P<stem>[^\\/:=]+?)(?:\.[A-Za-z]\w{0,7}){1,2}(?P<function>:\w+)?")
_MOST_CHARACTERS = {"graph": 40, "wafer": 28, "mapper": 22}


@dataclass(frozen=True, eq=False)
class Entry:
    """One mapper in one scenario."""

    label: str
    index: int
    """The mapper's place in the whole comparison, which fixes its colour in every figure."""
    is_baseline: bool
    figures: Mapping[str, Any]
    """Its row of the comparison's summary: means over batches and seeds."""
    run: Run
    """The first seed's run."""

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
    """What tells it from the comparison's other scenarios."""
    entries: list[Entry]

    def names(self, entry: Entry) -> dict[str, Any]:
        """The leading columns of a CSV row."""
        return {"graph": self.graph, "wafer": self.wafer, **self.varied, "mapper": entry.run.mapper}

    @property
    def title(self) -> str:
        return ", ".join([f"{self.graph_label} on {self.wafer_label}", *_assignments(self.varied)])


def as_comparison(results: Comparison | Run) -> Comparison:
    if isinstance(results, Run):
        return Comparison((results,))
    if not isinstance(results, Comparison):
        raise InputError(
            f"cannot draw a {type(results).__name__}; pass what nocsim.compare or nocsim.run gives"
        )
    return results


def scenarios_of(comparison: Comparison) -> list[Scenario]:
    if not comparison.runs:
        return []
    graphs, wafers, mappers = (labels_of(comparison, kind) for kind in _MOST_CHARACTERS)
    order = {mapper: index for index, mapper in enumerate(mappers)}
    keys = comparison.varied
    telling = [k for k in keys if len({repr(run.varied.get(k)) for run in comparison.runs}) > 1]
    found: dict[str, Scenario] = {}
    for row in comparison.summary.to_dict("records"):
        run = comparison.runs[int(row["run"])]
        varied = {key: run.varied.get(key) for key in keys}
        graph, wafer = graphs[run.graph], wafers[run.wafer]
        parts = [graph] * (len(graphs) > 1) + [wafer] * (len(wafers) > 1)
        parts += _assignments({key: varied[key] for key in telling})
        blank = Scenario(run.graph, run.wafer, varied, graph, wafer, ", ".join(parts) or wafer, [])
        scenario = found.setdefault(repr((run.graph, run.wafer, varied)), blank)
        is_baseline = run.mapper == comparison.baseline
        entry = Entry(mappers[run.mapper], order[run.mapper], is_baseline, row, run)
        scenario.entries.append(entry)
    return list(found.values())


def choose(
    scenarios: Sequence[Scenario],
    graph: str | None = None,
    wafer: str | None = None,
    varied: Mapping[str, Any] | None = None,
) -> list[Scenario]:
    """Keep the scenarios that match. Graphs and wafers go by their given names or their labels."""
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
    return list(scenarios)


def check_varied(scenario: Scenario, key: str) -> None:
    if key not in scenario.varied:
        advice = (
            suggest(key, scenario.varied) if scenario.varied else "only a sweep varies settings"
        )
        raise InputError(f"'{key}' is not a varied setting; {advice}")


def check_time(time: str) -> None:
    if time not in TIMES:
        raise InputError(f"time '{time}' is unknown; {suggest(str(time), TIMES)}")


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


def _without_path(name: str) -> str:
    match = _FILE.fullmatch(name)
    return match["stem"] + (match["function"] or "") if match else name


def _where_repeated(labels: list[str], fallbacks: Iterable[str]) -> list[str]:
    pairs = zip(labels, fallbacks, strict=True)
    return [fallback if labels.count(label) > 1 else label for label, fallback in pairs]


def _assignments(varied: Mapping[str, Any]) -> list[str]:
    return [f"{one_line(key)} = {shorten(one_line(value), 40)}" for key, value in varied.items()]
