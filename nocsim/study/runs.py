"""One case, and what came of it: a run, or the reason that there is none."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pandas as pd

from nocsim.base.version import MODEL_VERSION, __version__
from nocsim.study.detail import Detail

if TYPE_CHECKING:
    from nocsim.engine import Result
    from nocsim.gnn import Placement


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
