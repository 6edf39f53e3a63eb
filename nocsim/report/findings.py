"""A comparison's answer, in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nocsim.report.measures import cycles_by_activity, cycles_by_stage
from nocsim.report.scenarios import Entry, Scenario
from nocsim.report.text import TIMES_SIGN, si_text
from nocsim.study import Run

_MOST_FINDINGS = 6
_DOING = {
    "compute": "computing",
    "tile wait": "waiting for a busy tile",
    "source queue": "queueing to enter the network",
    "network": "crossing the network",
}


@dataclass(frozen=True)
class Finding:
    title: str
    step: str
    exchange: str
    limit: str


def headline(scenarios: Sequence[Scenario]) -> str:
    if not scenarios:
        return "No run gave a result"
    contests = [scenario for scenario in scenarios if len(scenario.entries) > 1]
    if not contests:
        seconds = [scenario.entries[0].figures["step_seconds"] for scenario in scenarios]
        times = dict.fromkeys(si_text(value, "s") for value in (min(seconds), max(seconds)))
        return f"A training step takes {' to '.join(times)}"
    wins = Counter(entry.label for scenario in contests for entry in _fastest(scenario, "step"))
    most = max(wins.values())
    leaders = [label for label, count in wins.items() if count == most]
    claim = f"{_listed(leaders)} {'gives' if len(leaders) == 1 else 'tie for'} the shortest step"
    if len(contests) == 1:
        return claim
    if most < len(contests):
        return f"{claim} in {most} of {len(contests)} cases"
    return f"{claim} in {'both' if most == 2 else f'all {most}'} cases"


def featured(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Return every scenario if there are few, or else the fastest one of each graph."""
    if len(scenarios) <= _MOST_FINDINGS:
        return list(scenarios)
    by_speed = sorted(scenarios, key=lambda s: _fastest(s, "step")[0].figures["step_seconds"])
    fastest = {scenario.graph: scenario for scenario in reversed(by_speed)}
    graphs = dict.fromkeys(scenario.graph for scenario in scenarios)
    return [fastest[graph] for graph in graphs][:_MOST_FINDINGS]


def findings(scenarios: Sequence[Scenario]) -> list[Finding]:
    note = "Fastest case: " if len(scenarios) > _MOST_FINDINGS else ""
    return [
        Finding(
            note + scenario.title,
            _verdict(scenario, "step"),
            _verdict(scenario, "exchange"),
            f"With {best.label}, {limit_words(best.run, 'step')} {path_words(best.run)}",
        )
        for scenario in featured(scenarios)
        for best in _fastest(scenario, "step")[:1]
    ]


def limit_words(run: Run, time: str) -> str:
    """Say what sets the bound of the first batch, and how far the run is from it."""
    prefix = "" if time == "step" else "exchange_"
    cycles, bound = run.by_batch[f"{time}_cycles"][0], run.by_batch[f"{prefix}bound_cycles"][0]
    if not bound:
        return f"the {time} has nothing to wait for."
    where = getattr(run, f"{prefix}limit_where")
    gap = "which meets" if cycles == bound else f"{cycles / bound:.2f}{TIMES_SIGN}"
    return (
        f"the first batch's {time} takes {cycles:,.0f} cycles, {gap} its bound of {bound:,.0f}. "
        f"The bound is set by the {where.removeprefix('the ')}."
    )


def path_words(run: Run) -> str:
    """Say where the critical path spends its time."""
    total = run.detail.step.cycles
    if not total:
        return ""
    stages, activities = cycles_by_stage(run), cycles_by_activity(run)
    activity = max(activities, key=activities.__getitem__)
    share, doing = activities[activity] / total, _DOING.get(activity, activity)
    return (
        f"Its critical path spends {share:.0%} of its time {doing}, "
        f"and {stages['all-reduce'] / total:.0%} of the path is in the all-reduce."
    )


def _fastest(scenario: Scenario, time: str) -> list[Entry]:
    least = min(entry.figures[f"{time}_cycles"] for entry in scenario.entries)
    return [entry for entry in scenario.entries if entry.figures[f"{time}_cycles"] == least]


def _verdict(scenario: Scenario, time: str) -> str:
    winners = _fastest(scenario, time)
    figures = winners[0].figures
    cycles, speedup = figures[f"{time}_cycles"], figures[f"{time}_speedup"]
    seconds = si_text(cycles / (winners[0].run.clock_ghz * 1e9), "s")
    words = f"{cycles:,.0f} cycles ({seconds}) with {_listed([e.label for e in winners])}"
    others = [entry for entry in scenario.entries if entry not in winners]
    baseline = next((entry for entry in others if entry.is_baseline), None)
    if baseline and np.isfinite(speedup):
        words += f", {speedup:.2f}{TIMES_SIGN} as fast as {baseline.label}"
    if others:
        second = min(others, key=lambda entry: entry.figures[f"{time}_cycles"])
        # Speed-ups are paired by seed or batch, so a large batch does not count as spread.
        lead = speedup - second.figures[f"{time}_speedup"]
        if lead < np.hypot(figures[f"{time}_speedup_std"], second.figures[f"{time}_speedup_std"]):
            words += f". Its lead over {second.label} is within one standard deviation"
    return f"{words}."


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
