"""A comparison: several runs side by side. All tables, figures and reports are made from one."""

import html
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from nocsim.base.errors import InputError, suggest
from nocsim.study.designs import rank_designs
from nocsim.study.notes import notes_on
from nocsim.study.runs import Run, Skipped
from nocsim.study.tables import summarise, tabulate

USUAL_BASELINE = "mini-cut"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Runs side by side, from `compare` or from a sweep."""

    runs: tuple[Run, ...]
    skipped: tuple[Skipped, ...] = ()
    baseline: str = ""
    """The mapper that speed-ups are over. By default mini-cut, or else the one run most often."""
    command: str = ""
    """A shell command that reproduces it. Empty if it was made from Python."""

    def __post_init__(self) -> None:
        ran = Counter(run.mapper for run in self.runs)
        asked = {**ran, **{case.mapper: 0 for case in self.skipped}}
        if self.baseline and self.baseline not in asked:
            advice = suggest(self.baseline, asked)
            raise InputError(f"baseline '{self.baseline}' is not one of the mappers; {advice}")
        if ran and not self.baseline:
            usual = USUAL_BASELINE if USUAL_BASELINE in ran else ran.most_common(1)[0][0]
            object.__setattr__(self, "baseline", usual)

    @property
    def varied(self) -> list[str]:
        """The settings that a sweep varies. Each is a column of both tables."""
        return list(dict.fromkeys(key for run in self.runs for key in run.varied))

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each of `runs`, in order. Figures are means over the batches.

        Columns: graph, wafer, mapper, seed, the varied settings, dataflow, then
        `nocsim.study.tables.MEASURES`, limit, limit_where, `NAME_std` over the batches for
        `nocsim.study.tables.SPREAD`, `joules_PART` and the event counts. A speed-up is NaN where
        the baseline has no run.
        """
        return tabulate(self.runs, self.varied, self.baseline)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """`table` averaged over seeds: one row for each graph, wafer, varied value and mapper.

        `seeds` counts them, `run` is the index in `runs` of the first, and each `NAME_std` is the
        standard deviation over `spread_over`.
        """
        return summarise(self.table, self.varied, self.spread_over == "seeds")

    @property
    def spread_over(self) -> str:
        """What the error bars of `summary` are over: "seeds" if there are several, or "batches"."""
        return "seeds" if len({run.seed for run in self.runs}) > 1 else "batches"

    @cached_property
    def designs(self) -> pd.DataFrame:
        """One row for each hardware design and graph, with the design's fastest run.

        `seconds` is its step, or its period if it has one, and `slowdown` is that over the fastest
        design's. `is_pareto` marks the designs that no other beats in time or in a count of
        hardware without losing in another. `is_smallest` marks the smallest design within 5% of
        the fastest. Runs that are idealised or that overflow a tile's memory are left out.
        """
        return rank_designs(self.summary, self.runs, self.varied)

    @property
    def notes(self) -> list[str]:
        """What a reader must know about these results, such as widths that were assumed."""
        return notes_on(self.runs)

    @property
    def clocks_differ(self) -> bool:
        """Whether the wafers have different clocks, so that their cycles cannot be compared."""
        return len({run.clock_ghz for run in self.runs}) > 1

    def to_dict(self) -> dict[str, Any]:
        """Return what `nocsim compare --json` prints."""
        speedups = self.table.filter(regex="_speedup$").to_dict("records")
        return {
            "baseline": self.baseline,
            "runs": [run.to_dict() | more for run, more in zip(self.runs, speedups, strict=True)],
            "skipped": [case.to_dict() for case in self.skipped],
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        table = self._headline().to_string(index=False, float_format="{:,.2f}".format)
        return "\n".join([table, *self.notes])

    def _repr_html_(self) -> str:
        table = self._headline().to_html(index=False, float_format="{:,.2f}".format)
        return "".join([table, *(f"<p>{html.escape(note)}</p>" for note in self.notes)])

    def _headline(self) -> pd.DataFrame:
        times = ["step_cycles", "step_speedup", "exchange_cycles", "exchange_speedup"]
        times += ["period_cycles"] * ("period_cycles" in self.summary)
        times += ["idealised"] * any(run.idealised for run in self.runs)
        table = self.summary[["graph", "wafer", *self.varied, "mapper", *times]]
        if self.clocks_differ:
            return table.assign(step_us=1e6 * self.summary["step_seconds"])
        return table
