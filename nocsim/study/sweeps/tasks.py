"""What the workers run. They return results, and only the sweep's own process stores them."""

import dataclasses
from typing import TypeVar

from nocsim.base.errors import InputError, NocsimError
from nocsim.base.version import MODEL_VERSION
from nocsim.study.measurement import gather_run, measure
from nocsim.study.runs import Case, Run
from nocsim.study.sweeps.points import Source
from nocsim.study.training import Mapped, Training
from nocsim.wafer import Wafer

Shared = TypeVar("Shared")


def share(value: Shared, model_version: int) -> Shared:
    """Put an input on the cluster, where any number of tasks can use it."""
    if model_version != MODEL_VERSION:
        raise NocsimError(
            f"a worker's nocsim has model version {MODEL_VERSION}, not {model_version}; "
            "install the same nocsim on every machine"
        )
    return value


def place(mapper: Source, training: Training, wafer: Wafer) -> Mapped:
    try:
        mapped = training.place(mapper.located, wafer)
    except SystemExit as error:  # It would take the worker with it.
        raise InputError(f"mapper {mapper.located} called exit({error.code!r})") from None
    mapper.check_unchanged()
    return mapped


def simulate(
    case: Case, training: Training, wafer: Wafer, mapped: Mapped, engine: str | None
) -> Run:
    batches = [
        measure(training, batch, mapped.placement, wafer, engine)
        for batch in range(len(training.batches))
    ]
    return dataclasses.replace(gather_run(case, training, wafer, mapped, batches), placement=None)
