"""`explain`: why a step takes as long as it does, and which change of hardware helps most."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.base.parallel import check_jobs
from nocsim.base.settings import Settings
from nocsim.engine.simulation import check_engine
from nocsim.study.compare_mappers import RunInputs, load_run_inputs, run_all
from nocsim.study.hardware_changes import hardware_changes
from nocsim.study.inputs import DEFAULT_MAPPER, DEFAULT_WAFER, dotted_settings
from nocsim.study.notes import notes_on
from nocsim.study.runs import Run
from nocsim.wafer import build_wafer


@dataclass(frozen=True, eq=False)
class WhatIf:
    """The same step, placed and simulated again with one resource improved."""

    change: str
    """The improvement, in words."""
    changed_settings: Mapping[str, Any]
    settings: Mapping[str, Any]
    """The user's own settings with the changed ones. Given these, `run` repeats this result."""
    run: Run
    speedup: float
    """The original step's cycles over this one's."""

    @property
    def step_cycles(self) -> float:
        return self.run.step_cycles

    def to_dict(self) -> dict[str, Any]:
        period = self.run.period_cycles
        return {
            "change": self.change,
            "step_cycles": self.step_cycles,
            **({} if period is None else {"period_cycles": period}),
            "speedup": self.speedup,
            "limited_by": self.run.limited_by,
            "changed_settings": dict(self.changed_settings),
            "settings": dict(self.settings),
            "hardware": dict(self.run.hardware),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A run, with what would happen to it on better hardware."""

    run: Run
    what_if: tuple[WhatIf, ...]
    """Shortest step first."""
    not_tried: Mapping[str, str]
    """The resources that could not be improved, each with the reason."""

    @property
    def step_cycles(self) -> float:
        return self.run.step_cycles

    @property
    def critical_path(self) -> pd.DataFrame:
        """The first batch's `phase`, `activity` and `cycles`, which add up to its step."""
        return self.run.detail.critical_path

    @property
    def table(self) -> pd.DataFrame:
        """One row for each of `what_if`, with its counts of hardware."""
        return pd.DataFrame(
            {key: value for key, value in each.to_dict().items() if not isinstance(value, dict)}
            | {"settings": " ".join(f"{k}={v}" for k, v in each.changed_settings.items())}
            | dict(each.run.hardware)
            for each in self.what_if
        )

    def in_words(self) -> str:
        """Say what limits the step, and what helps most."""
        limit = f"With {self.run.mapper}, {self.run.critical_path.in_words()}"
        if not self.what_if or self.what_if[0].speedup <= 1:
            return f"{limit} None of the changes that were tried shortens the step."
        best = self.what_if[0]
        return f"{limit} The best change is {best.change}, which saves {1 - 1 / best.speedup:.1%}."

    def to_dict(self) -> dict[str, Any]:
        """Return what `nocsim explain --json` prints."""
        return self.run.to_dict() | {
            "summary": self.in_words(),
            "critical_path": self.critical_path.to_dict("records"),
            "what_if": [each.to_dict() for each in self.what_if],
            "not_tried": dict(self.not_tried),
        }

    def __repr__(self) -> str:
        table = self.table.reindex(columns=["change", "step_cycles", "speedup", "settings"])
        rows = table.to_string(index=False, float_format="{:,.2f}".format)
        return "\n".join([self.in_words(), rows, *notes_on([self.run])])


def explain(
    graph: Any = None,
    wafer: Any = DEFAULT_WAFER,
    mapper: Any = DEFAULT_MAPPER,
    *,
    workload: Any = None,
    settings: Settings | None = None,
    seed: int = 0,
    batches: Iterable[Any] | None = None,
    profile_batches: Iterable[Any] | None = None,
    engine: str | None = None,
    jobs: int | None = None,
) -> Explanation:
    """Do a run, and then do it again with each hardware resource doubled in turn.

    The resources are link width, tile ports, buffers, the dense and sparse rates of arithmetic,
    and memory bandwidth. One more run shortens the delay of a hop. The arguments are those of
    `run`. The mapper places the graph afresh each time, on the same batches.
    """
    check_engine(engine)
    check_jobs(jobs)
    given = load_run_inputs(
        graph, wafer, mapper, workload, settings, seed, batches, profile_batches
    )
    (original,), _ = run_all([given], engine, jobs, keep_results=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NocsimWarning)  # The first run has given them already.
        changes, not_tried = hardware_changes(given.wafer)
        todo: list[RunInputs] = []
        for change, changed in changes.items():
            try:
                better = build_wafer(given.wafer, changed)
            except InputError as error:
                not_tried[change] = str(error)
            else:
                todo.append(replace(given, wafer=better, case=replace(given.case, wafer=change)))
        runs, skipped = run_all(todo, engine, jobs, keep_results=False) if todo else ((), ())
    not_tried |= {case.wafer: case.reason for case in skipped}
    what_if = [
        WhatIf(
            change=run.wafer,
            changed_settings=changes[run.wafer],
            settings=dotted_settings(settings) | changes[run.wafer],
            run=replace(run, wafer=original.wafer),
            speedup=original.step_cycles / run.step_cycles if run.step_cycles else 1.0,
        )
        for run in runs
    ]
    what_if.sort(key=lambda each: each.step_cycles)
    return Explanation(original, tuple(what_if), not_tried)
