"""The `[training]` section of a workload: what is timed, and the strategy that spreads it."""

import numbers
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, field_validator, model_validator

from nocsim.base.errors import warn
from nocsim.base.plugins import Plugin
from nocsim.base.settings import Real, Spec, Whole
from nocsim.collectives import check_algorithm
from nocsim.gnn.dataflows import find_dataflow

MAX_BATCHES_IN_A_TRACE = 1024
MAX_CACHE_MIB = 2**32

_Count = Annotated[Whole, Field(ge=1, le=2**31 - 1)]
_ONLY_FOR_TRAINING = ("all_reduce", "overlap", "shard_update", "accumulate")


class TrainingSpec(Spec):
    batches: Annotated[Whole, Field(ge=1, le=10_000)] = 3
    mapper: str | None = None
    """The mapper of a run that names none."""
    dataflow: Plugin | None = None
    """Overrides the mapper's own."""
    inference: StrictBool = False
    """Only the forward pass."""
    update_flops: Annotated[Real, Field(ge=0, le=1e15)] = 2
    """Per weight."""
    feature_cache_mib: float | Literal["auto"] = 0.0
    """The most that a tile keeps of other tiles' input features. "auto" is all that fits."""
    feature_split: _Count = 1
    """The tiles in a group, which share the feature columns and the first layer's weights."""
    tiles: _Count | None = None
    """How many tiles work. The others only forward traffic."""
    all_reduce: Plugin = "ring"
    overlap: StrictBool = False
    """Gradients start their all-reduce while later ones are still being computed."""
    shard_update: StrictBool = False
    """A tile updates only the weights whose gradients it summed, and sends the new values."""
    steps: _Count = 1
    """Steps that run back to back, each starting what it can before the last one ends."""
    accumulate: _Count = 1
    """Batches whose gradients are added up before one all-reduce."""

    @field_validator("dataflow", mode="before")
    @classmethod
    def _check_dataflow(cls, dataflow: Any) -> Any:
        if dataflow is not None:
            find_dataflow(dataflow)
        return dataflow

    @field_validator("all_reduce", mode="before")
    @classmethod
    def _check_all_reduce(cls, algorithm: Any) -> Any:
        check_algorithm(algorithm)
        return algorithm

    @field_validator("feature_cache_mib", mode="before")
    @classmethod
    def _check_cache(cls, size: Any) -> Any:
        is_number = isinstance(size, numbers.Real) and not isinstance(size, bool)
        if size != "auto" and not (is_number and 0 <= size <= MAX_CACHE_MIB):
            raise ValueError('should be a number of MiB, 0 or more, or "auto"')
        return size

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.tiles and self.tiles % self.feature_split:
            raise ValueError(
                f"{self.tiles} tiles do not form whole groups of {self.feature_split}; make tiles "
                "a multiple of feature_split"
            )
        if self.steps * self.accumulate > MAX_BATCHES_IN_A_TRACE:
            raise ValueError(
                f"steps times accumulate is over the limit of {MAX_BATCHES_IN_A_TRACE}; lower one"
            )
        return self

    @property
    def batches_per_step(self) -> int:
        return 1 if self.inference else self.accumulate

    def warn_of_unused_settings(self) -> None:
        for name in _ONLY_FOR_TRAINING if self.inference else ():
            if getattr(self, name) != TrainingSpec.model_fields[name].default:
                warn(f"training.{name} has no effect on inference, which computes no gradients")
