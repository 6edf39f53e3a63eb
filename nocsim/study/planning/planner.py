"""`plan`: search for the fastest way to train, and time it beside the baseline."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.base.plugins import split_reference
from nocsim.base.settings import Settings
from nocsim.gnn import Workload
from nocsim.io import check_file_target, writing_file
from nocsim.mapping import MAPPERS
from nocsim.study.compare_mappers import RunInputs, check_simulator, load_run_inputs, run_all
from nocsim.study.inputs import DEFAULT_WAFER, PLAN, dotted, dotted_settings
from nocsim.study.planning.choices import Choice, setting_key
from nocsim.study.planning.floor import compute_floor_cycles
from nocsim.study.planning.reasons import changes_between
from nocsim.study.planning.search import search
from nocsim.study.results import USUAL_BASELINE, Comparison
from nocsim.study.runs import Run

_FILE_HEADER = b"# A workload written by nocsim plan. It names its mapper.\n"
_TUNED_BASELINE = f"{USUAL_BASELINE}, tuned"


@dataclass(frozen=True, eq=False)
class PlanStage:
    """One point on the way from the baseline to a plan. `run` repeats it."""

    change: str
    reason: str
    mapper: str
    settings: dict[str, Any]
    run: Run = field(repr=False)

    @property
    def cycles(self) -> float:
        """What the planner shortens: the period if steps are in flight, and else the step."""
        return self.run.period_cycles or self.run.step_cycles

    def to_dict(self) -> dict[str, Any]:
        times = {"step_cycles": self.run.step_cycles, "period_cycles": self.run.period_cycles}
        return {
            "change": self.change,
            "mapper": self.mapper,
            "settings": self.settings,
            **{name: cycles for name, cycles in times.items() if cycles is not None},
            "memory_share": self.run.memory_share,
        }


@dataclass(frozen=True, eq=False)
class Plan:
    """The best mapper and settings that were found, simulated on the usual timed batches."""

    stages: tuple[PlanStage, ...]
    """From the baseline to the plan, one choice at a time."""
    tuned_baseline: PlanStage | None
    """The baseline mapper with its own best strategy, if any fits."""
    compute_floor_cycles: float
    workload: Workload = field(repr=False)

    @property
    def mapper(self) -> str:
        return self.stages[-1].mapper

    @property
    def settings(self) -> dict[str, Any]:
        """By dotted key, the user's settings and the plan's."""
        return self.stages[-1].settings

    @property
    def run(self) -> Run:
        return self.stages[-1].run

    @property
    def step_cycles(self) -> float:
        return self.run.step_cycles

    @property
    def period_cycles(self) -> float | None:
        return self.run.period_cycles

    @property
    def speedup(self) -> float:
        """Over the baseline."""
        return self.stages[0].cycles / self.stages[-1].cycles if self.stages[-1].cycles else 1.0

    @property
    def objective(self) -> str:
        """What the stages' cycles measure: "period" if steps are in flight, and else "step"."""
        return "period" if self.period_cycles else "step"

    @property
    def labels(self) -> list[str]:
        """A label for each of `stages`. A plus sign marks each change after the baseline."""
        return [self.stages[0].change, *(f"+ {stage.change}" for stage in self.stages[1:])]

    @property
    def compared(self) -> dict[str, PlanStage]:
        """By name: the baseline, the baseline with its own best strategy, and the plan."""
        tuned = {_TUNED_BASELINE: self.tuned_baseline} if self.tuned_baseline else {}
        return {USUAL_BASELINE: self.stages[0], **tuned, PLAN: self.stages[-1]}

    @property
    def comparison(self) -> Comparison:
        """The runs of `compared`."""
        return Comparison(tuple(replace(s.run, mapper=name) for name, s in self.compared.items()))

    @property
    def table(self) -> pd.DataFrame:
        """One row for each of `stages`."""
        return pd.DataFrame([stage.to_dict() for stage in self.stages]).drop(columns="settings")

    def in_words(self) -> list[str]:
        """Return a sentence for each choice: what it does, and what it gained at that point."""
        sentences = []
        for before, stage in zip(self.stages, self.stages[1:], strict=False):
            saved = 1 - stage.cycles / before.cycles if before.cycles else 0
            effect = f"It saves {saved:.1%}." if saved > 0 else "It pays only with later choices."
            if saved <= 0 and stage is self.stages[-1]:
                effect = f"On the timed batches it costs {-saved:.1%}."
            if (before.run.memory_share or 0) > 1 >= (stage.run.memory_share or 0):
                effect += " It makes the step fit the tiles."
            label = stage.change[0].upper() + stage.change[1:]
            sentences.append(f"{label}: this {stage.reason}. {effect}")
        return sentences or [f"Nothing that was free to change beats {USUAL_BASELINE} as it is."]

    def to_dict(self) -> dict[str, Any]:
        """Return what `nocsim plan --json` prints."""
        return {
            **self.run.to_dict(),
            "mapper": self.mapper,
            "settings": self.settings,
            "compute_floor_cycles": self.compute_floor_cycles,
            "speedup": self.speedup,
            "baseline": self.stages[0].to_dict(),
            "tuned_baseline": self.tuned_baseline and self.tuned_baseline.to_dict(),
            "stages": [stage.to_dict() for stage in self.stages],
            "reasons": self.in_words(),
        }

    def save(self, path: str | Path) -> None:
        """Write a workload file with which `run` repeats the plan, on the same wafer and seed."""
        sections = _given_sections(self.workload)
        try:
            text = tomli_w.dumps(sections)
        except TypeError:
            raise InputError(
                f"{path}: a workload file cannot hold a function; give it as file.py:function"
            ) from None
        with writing_file(path, _FILE_HEADER) as scratch:
            scratch.write_bytes(_FILE_HEADER + text.encode())


def check_plan_target(path: str | Path) -> None:
    check_file_target(path, _FILE_HEADER)


def plan(
    graph: Any = None,
    wafer: Any = DEFAULT_WAFER,
    mapper: Any = None,
    *,
    workload: Any = None,
    settings: Settings | None = None,
    seed: int = 0,
    batches: Iterable[Any] | None = None,
    profile_batches: Iterable[Any] | None = None,
    engine: str | None = None,
) -> Plan:
    """Search mappers, dataflows, layer orders and strategies for the shortest step that fits.

    With `training.steps` above 1 it looks for the shortest period. The arguments are those of
    `run`. Whatever they set stays fixed, and that includes `mapper`.
    """
    check_simulator(engine, None)
    given = load_run_inputs(
        graph,
        wafer,
        PLAN if mapper is None else mapper,
        workload,
        settings,
        seed,
        batches,
        profile_batches,
    )
    training = given.training
    own_mapper = training.workload.training.mapper if mapper is None else mapper
    found = search(training, given.wafer, own_mapper, engine)
    start = Choice.of(USUAL_BASELINE, training.workload)

    def stage(change: str, reason: str, choice: Choice) -> PlanStage:
        chosen = {k: v for k, v in choice.settings.items() if v != start.settings[k]}
        changed = training.with_settings(chosen | {setting_key("mapper"): None})
        source = choice.mapper if choice.mapper in MAPPERS else own_mapper
        is_placed = choice.as_placed == found.best.as_placed
        source = found.placed.placement if is_placed else source
        case = replace(given.case, mapper=choice.mapper)
        (run,), _ = run_all([RunInputs(case, changed, given.wafer, source)], engine, 1, True)
        run = replace(run, map_seconds=found.placed.seconds) if is_placed else run
        repeating = dict(dotted(_given_sections(changed.workload))) | dotted_settings(settings)
        return PlanStage(change, reason, choice.mapper, repeating, run)

    choice = start._replace(dataflow=start.dataflow or "pull")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NocsimWarning)  # A stage on the way need not fit.
        stages = [stage(USUAL_BASELINE, "", start)]
        for change in changes_between(choice, found.best):
            choice = choice._replace(**{name: getattr(found.best, name) for name in change.names})
            stages.append(stage(change.label, change.reason, choice))
        tuned = found.best_for_baseline and stage(_TUNED_BASELINE, "", found.best_for_baseline)
    planned = training.with_settings(found.best.settings).workload
    return Plan(tuple(stages), tuned or None, compute_floor_cycles(training, given.wafer), planned)


def _given_sections(workload: Workload) -> dict[str, Any]:
    """Return the settings that a workload was given, with the paths of its files made absolute."""
    sections = workload.model_dump(exclude_unset=True, exclude_none=True)
    graph, training = sections.get("graph", {}), sections.get("training", {})
    if graph.get("train_vertices", "all") != "all" and isinstance(graph["train_vertices"], str):
        graph["train_vertices"] = str(Path(graph["train_vertices"]).absolute())
    for key, value in training.items():
        if isinstance(value, str) and (split_reference(value) or Path(value).suffix):
            training[key] = str(Path(value).absolute())
    return sections
