"""Runs side by side. Tables, figures and reports draw on a comparison alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from nocsim.base.errors import InputError, suggest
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

    def to_dict(self) -> dict[str, Any]:
        """Return what `nocsim compare --json` prints."""
        speedups = self.table[["step_speedup", "exchange_speedup"]].to_dict("records")
        return {
            "baseline": self.baseline,
            "runs": [run.to_dict() | more for run, more in zip(self.runs, speedups, strict=True)],
            "skipped": [case.to_dict() for case in self.skipped],
        }

    def __repr__(self) -> str:
        return str(self._headline().to_string(index=False, float_format="{:,.2f}".format))

    def _repr_html_(self) -> str:
        return str(self._headline().to_html(index=False, float_format="{:,.2f}".format))

    def _headline(self) -> pd.DataFrame:
        times = ["step_cycles", "step_speedup", "exchange_cycles", "exchange_speedup"]
        return self.summary[["graph", "wafer", *self.varied, "mapper", *times]]
