"""The result of one run, or the reason that a run has no result."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pandas as pd

from nocsim.base.version import MODEL_VERSION, __version__
from nocsim.study.critical_path import CriticalPath
from nocsim.study.detail import Detail

if TYPE_CHECKING:
    from nocsim.engine import Result
    from nocsim.gnn import Placement


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """What is run: a graph, a wafer and a mapper, named as they were given, and a seed."""

    graph: str
    wafer: str
    mapper: str
    seed: int = 0
    varied: Mapping[str, Any] = field(default_factory=dict)
    """In a sweep, this run's value of each setting that the sweep varies."""

    def case(self) -> dict[str, Any]:
        """Return the fields of `Case` alone, as keywords for making a `Run` or a `Skipped`."""
        return {field.name: getattr(self, field.name) for field in fields(Case)}

    def names(self) -> dict[str, Any]:
        """Return the columns that identify this case in a table."""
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
    """One placement of a graph on a wafer, simulated on each timed batch.

    The step is a whole training step. The exchange is its traffic alone, with no compute time and
    no all-reduce. A bound is a time that no simulation can beat. Times are means over the batches.
    """

    dataflow: str
    map_seconds: float
    clock_ghz: float
    by_batch: Mapping[str, list[float]] = field(repr=False)
    """Each batch's `step_cycles`, `bound_cycles`, `exchange_cycles`, `exchange_bound_cycles` and
    `byte_hops`, and its `period_cycles` if several steps are in flight."""
    limit: str
    """What sets the first batch's bound: link, injection, ejection, tile or chain. What really
    limits its step is `limited_by`."""
    limit_where: str
    """The link or tile that sets that bound, in words."""
    exchange_limit: str
    exchange_limit_where: str
    events: Mapping[str, float] = field(repr=False)
    """The mean count in a step of each kind of event that costs energy."""
    joules_by_part: Mapping[str, float] = field(repr=False)
    settings: Mapping[str, Any] = field(repr=False)
    """Every setting of the wafer and the workload, defaults included, by dotted key."""
    hardware: Mapping[str, int] = field(default_factory=dict, repr=False)
    """Counts of the wafer's parts, such as `tiles` and `buffer_bits`."""
    memory_share: float | None = None
    """The share of its memory that the fullest tile needs. Above 1 the placement does not fit."""
    memory_by_part: Mapping[str, float] = field(default_factory=dict, repr=False)
    """The bytes that the fullest tile holds: features, copies, edges, activations and so on."""
    assumed_widths: Mapping[str, int] = field(default_factory=dict)
    """The "features" and "classes" that nobody gave, with the defaults that were used."""
    idealised: bool = False
    """Whether its dataflow merges messages for free, which this wafer's routers cannot do."""
    synthetic: bool = False
    """Whether the graph is a generated one."""
    simpy_model: str = ""
    """The name of the user's own model of the hardware, if one was simulated."""
    is_trace: bool = False
    """Whether this is a user's own trace. Then the whole trace is the step, with no exchange."""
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
    def period_cycles(self) -> float | None:
        """The time that each step after the first adds, or None if `training.steps` is 1."""
        return fmean(self.by_batch["period_cycles"]) if "period_cycles" in self.by_batch else None

    @property
    def bound_cycles(self) -> float:
        return fmean(self.by_batch["bound_cycles"])

    @property
    def exchange_cycles(self) -> float:
        return fmean(self.by_batch["exchange_cycles"])

    @property
    def exchange_bound_cycles(self) -> float:
        return fmean(self.by_batch["exchange_bound_cycles"])

    @property
    def byte_hops(self) -> float:
        """The exchange's bytes, times the links between routers that they cross."""
        return fmean(self.by_batch["byte_hops"])

    @property
    def step_seconds(self) -> float:
        return self.seconds(self.step_cycles)

    @property
    def joules(self) -> float:
        return sum(self.joules_by_part.values())

    @property
    def batches(self) -> pd.DataFrame:
        """One row for each timed batch."""
        return pd.DataFrame(dict(self.by_batch)).rename_axis("batch")

    @cached_property
    def critical_path(self) -> CriticalPath:
        """Where the time of the first batch's step went."""
        return CriticalPath(self.detail, self.is_trace)

    @property
    def limited_by(self) -> str:
        """What takes most of the critical path: compute, bandwidth or hop delay."""
        return self.critical_path.limited_by

    def seconds(self, cycles: float) -> float:
        """Return how long some cycles last on this run's wafer."""
        return cycles / (self.clock_ghz * 1e9)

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
            "limited_by": self.limited_by,
            "memory_share": self.memory_share,
            "idealised": self.idealised,
            "features": self.settings.get("graph.features"),
            "classes": self.settings.get("graph.classes"),
            "assumed_widths": dict(self.assumed_widths),
            **({"simpy_model": self.simpy_model} if self.simpy_model else {}),
            "hardware": dict(self.hardware),
            "memory_by_part": dict(self.memory_by_part),
            "joules_by_part": dict(self.joules_by_part),
            "events": dict(self.events),
            "by_batch": dict(self.by_batch),
            "settings": dict(self.settings),
        }
