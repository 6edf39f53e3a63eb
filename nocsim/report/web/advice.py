"""The sections of the HTML report that say what to change: a plan, or better hardware."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nocsim.study import Explanation, Plan


@dataclass(frozen=True)
class Change:
    name: str
    cycles: float
    settings: str = ""


@dataclass(frozen=True)
class Advice:
    title: str
    sentences: Sequence[str]
    time: str
    """What the changes' cycles are of: the step or the period."""
    changes: Sequence[Change]
    """The first is what the others are compared with."""


def plan_advice(plan: Plan) -> Advice:
    labelled = zip(plan.labels, plan.stages, strict=True)
    changes = [Change(label, stage.cycles) for label, stage in labelled]
    sentences = [
        *plan.in_words(),
        f"The compute floor is {plan.compute_floor_cycles:,.0f} cycles.",
        f"The plan uses the mapper {plan.mapper}. Its settings: {_words(plan.settings) or 'none'}.",
    ]
    return Advice("The plan", sentences, plan.objective, changes)


def hardware_advice(explanation: Explanation) -> Advice:
    changes = [Change("as it is", explanation.step_cycles)]
    changes += [
        Change(each.change, each.step_cycles, _words(each.changed_settings))
        for each in explanation.what_if
    ]
    untried = [f"Not tried: {name}, as {reason}." for name, reason in explanation.not_tried.items()]
    return Advice("What to change", [explanation.in_words(), *untried], "step", changes)


def _words(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {json.dumps(value, default=str)}" for key, value in settings.items())
