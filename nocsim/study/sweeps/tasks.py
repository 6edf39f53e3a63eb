"""The functions that Dask workers run. They return results, which the main process stores."""

import dataclasses
from typing import TypeVar

from nocsim.base.errors import InputError, NocsimError
from nocsim.base.version import MAPPER_VERSIONS, MODEL_VERSION
from nocsim.gnn import Placement
from nocsim.study.measurement import gather_run, measure
from nocsim.study.planning.search import place_or_plan
from nocsim.study.runs import Case, Run
from nocsim.study.sweeps.points import SweepInput
from nocsim.study.training import TimedPlacement, Training
from nocsim.wafer import Wafer

Shared = TypeVar("Shared")


def share(value: Shared, versions: tuple[int, dict[str, int]]) -> Shared:
    """Return `value`, which keeps it on the cluster, after checking the worker's versions."""
    if versions != (MODEL_VERSION, MAPPER_VERSIONS):
        raise NocsimError(
            "a worker has another version of nocsim's model or mappers; "
            "install the same nocsim on every machine"
        )
    return value


def place(mapper: SweepInput, training: Training, wafer: Wafer) -> TimedPlacement:
    try:
        mapped = place_or_plan(training, mapper.located, wafer)
    except SystemExit as error:  # It would take the worker with it.
        raise InputError(f"mapper {mapper.located} called exit({error.code!r})") from None
    mapper.check_unchanged()
    return mapped


def restore(stored: Placement, seconds: float, training: Training, wafer: Wafer) -> TimedPlacement:
    return training.restore(stored, seconds, wafer)


def simulate(
    case: Case, training: Training, wafer: Wafer, mapped: TimedPlacement, engine: str | None
) -> Run:
    batches = [
        measure(training.with_settings(mapped.planned), batch, mapped.placement, wafer, engine)
        for batch in range(len(training.batches))
    ]
    return dataclasses.replace(gather_run(case, training, wafer, mapped, batches), placement=None)
