"""The results of one run and of a comparison. Tables, figures and reports draw on these alone."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pandas as pd

from nocsim.base.errors import InputError, suggest
from nocsim.base.version import MODEL_VERSION, __version__
from nocsim.study.detail import Detail
from nocsim.study.tables import summarise, tabulate

if TYPE_CHECKING:
    from nocsim.engine import Result
    from nocsim.gnn import Placement

USUAL_BASELINE = "mini-cut"


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """What is run. Graphs, wafers and mappers are named as they were given."""

    graph: str
    wafer: str
    mapper: str
    seed: int = 0
    varied: Mapping[str, Any] = field(default_factory=dict)
    """In a sweep, this point's value of each varied setting."""

    def case(self) -> dict[str, Any]:
        """Return the fields of this class alone, to build another kind of case from."""
        return {field.name: getattr(self, field.name) for field in fields(Case)}

    def names(self) -> dict[str, Any]:
        """Return what tells this case from the others, as columns of a table."""
        named = {"graph": self.graph, "wafer": self.wafer, "mapper": self.mapper}
        return {**named, "seed": self.seed, **self.varied}


@dataclass(frozen=True, kw_only=True, eq=False)
class Skipped(Case):
    """A case with no result: its mapper does not apply or, in a sweep, it `failed`."""

    reason: str
    failed: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {**self.names(), "reason": self.reason}


@dataclass(frozen=True, kw_only=True, eq=False)
class Run(Case):
    """One placement, simulated on each timed batch."""

    dataflow: str
    map_seconds: float
    clock_ghz: float
    by_batch: Mapping[str, list[float]] = field(repr=False)
    """Each batch's `step_cycles`, `bound_cycles`, `exchange_cycles`, `exchange_bound_cycles` and
    `byte_hops`."""
    limit: str
    """What sets the bound of the first batch's step: link, injection, ejection, tile or chain."""
    limit_where: str
    """Which one, in words."""
    exchange_limit: str
    exchange_limit_where: str
    events: Mapping[str, float] = field(repr=False)
    """The mean count in a step of each kind of event that costs energy."""
    joules_by_part: Mapping[str, float] = field(repr=False)
    settings: Mapping[str, Any] = field(repr=False)
    """Every setting of the wafer and the workload, defaults included, by dotted key."""
    synthetic: bool = False
    """Whether the graph is a generated one."""
    nocsim_version: str = __version__
    model_version: int = MODEL_VERSION
    detail: Detail = field(repr=False)

    # These three are too large to store, and are None in a run that was loaded.
    placement: "Placement | None" = field(default=None, repr=False)
    step: "Result | None" = field(default=None, repr=False)
    """The engine's whole result for the first batch's step."""
    exchange: "Result | None" = field(default=None, repr=False)

    @property
    def step_cycles(self) -> float:
        return fmean(self.by_batch["step_cycles"])

    @property
    def bound_cycles(self) -> float:
        return fmean(self.by_batch["bound_cycles"])

    @property
    def exchange_cycles(self) -> float:
        return fmean(self.by_batch["exchange_cycles"])

    @property
    def byte_hops(self) -> float:
        return fmean(self.by_batch["byte_hops"])

    @property
    def step_seconds(self) -> float:
        return self.step_cycles / (self.clock_ghz * 1e9)

    @property
    def joules(self) -> float:
        return sum(self.joules_by_part.values())

    @property
    def batches(self) -> pd.DataFrame:
        """One row for each timed batch."""
        return pd.DataFrame(dict(self.by_batch)).rename_axis("batch")

    def to_dict(self) -> dict[str, Any]:
        """Return what `nocsim run --json` prints."""
        return {
            **self.names(),
            "dataflow": self.dataflow,
            "map_seconds": self.map_seconds,
            **{name: fmean(values) for name, values in self.by_batch.items()},
            "step_seconds": self.step_seconds,
            "limit": self.limit,
            "limit_where": self.limit_where,
            "exchange_limit": self.exchange_limit,
            "exchange_limit_where": self.exchange_limit_where,
            "joules": self.joules,
            "joules_by_part": dict(self.joules_by_part),
            "events": dict(self.events),
            "by_batch": dict(self.by_batch),
            "settings": dict(self.settings),
        }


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
            mend = suggest(self.baseline, asked)
            raise InputError(f"baseline '{self.baseline}' is not one of the mappers; {mend}")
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
