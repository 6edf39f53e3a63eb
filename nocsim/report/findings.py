"""The conclusions of a comparison, in words: which mapper is fastest, and what limits it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nocsim.base.words import listed
from nocsim.report.scenarios import Entry, Scenario, noun_for, times_of
from nocsim.report.text import TIMES_SIGN, percent_text, si_text
from nocsim.study import Run

_MOST_FINDINGS = 6


@dataclass(frozen=True)
class Finding:
    """What there is to say of one scenario."""

    title: str
    sentences: dict[str, str]
    """By topic, such as "Step" or "Limit"."""


def headline(scenarios: Sequence[Scenario]) -> str:
    if not scenarios:
        return "No run gave a result"
    is_trace = noun_for("step", scenarios) == "trace"
    contests = [scenario for scenario in scenarios if len(scenario.entries) > 1]
    if not contests:
        seconds = [scenario.entries[0].figures["step_seconds"] for scenario in scenarios]
        times = dict.fromkeys(si_text(value, "s") for value in (min(seconds), max(seconds)))
        return f"{'The trace' if is_trace else 'A training step'} takes {' to '.join(times)}"
    wins = Counter(entry.label for scenario in contests for entry in fastest(scenario, "step"))
    most = max(wins.values())
    leaders = [label for label, count in wins.items() if count == most]
    kind, verb = "simulation" if is_trace else "mapper", "gives"
    if len(leaders) > 1:
        kind, verb = f"{kind}s", "tie for"
    claim = f"The {kind} {listed(leaders)} {verb} the shortest {'time' if is_trace else 'step'}"
    if len(contests) == 1:
        return claim
    if most < len(contests):
        return f"{claim} in {most} of {len(contests)} cases"
    return f"{claim} in {'both' if most == 2 else f'all {most}'} cases"


def featured(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Return every scenario if there are few, or else the fastest one of each graph."""
    if len(scenarios) <= _MOST_FINDINGS:
        return list(scenarios)
    by_speed = sorted(scenarios, key=lambda s: fastest(s, "step")[0].figures["step_seconds"])
    best = {scenario.graph: scenario for scenario in reversed(by_speed)}
    graphs = dict.fromkeys(scenario.graph for scenario in scenarios)
    return [best[graph] for graph in graphs][:_MOST_FINDINGS]


def findings(scenarios: Sequence[Scenario]) -> list[Finding]:
    note = "Fastest case: " if len(scenarios) > _MOST_FINDINGS else ""
    return [Finding(note + each.title, _sentences(each)) for each in featured(scenarios)]


def fastest(scenario: Scenario, time: str) -> list[Entry]:
    """Return the entries with the shortest "step" or "exchange". There are several in a tie."""
    least = min(entry.figures[f"{time}_cycles"] for entry in scenario.entries)
    return [entry for entry in scenario.entries if entry.figures[f"{time}_cycles"] == least]


def limit_words(entry: Entry) -> str:
    """Say what limits a run's step, from its simulation."""
    words = entry.run.critical_path.in_words()
    if entry.run.is_trace and entry.run.mapper == "trace":
        return words[0].upper() + words[1:]
    return f"With {entry.label}, {words}"


def memory_words(run: Run) -> str:
    """Say how full the fullest tile is, and what it holds. It is empty if that is not known."""
    if run.memory_share is None or not run.memory_by_part:
        return ""
    held = [
        f"{si_text(size, 'B')} of {part.replace('_', ' ')}"
        for part, size in Counter(run.memory_by_part).most_common()
        if size
    ]
    return f"The fullest tile needs {percent_text(run.memory_share)} of its memory: {listed(held)}."


def bound_words(run: Run, time: str) -> str:
    """Say how far the first batch is from its bound, and what sets that bound."""
    prefix = "" if time == "step" else "exchange_"
    cycles, bound = run.by_batch[f"{time}_cycles"][0], run.by_batch[f"{prefix}bound_cycles"][0]
    subject = "The trace" if run.is_trace else f"The first batch's {time}"
    if not bound:
        return f"{subject} has nothing to wait for."
    where = getattr(run, f"{prefix}limit_where")
    gap = "which meets" if cycles == bound else f"{cycles / bound:.2f}{TIMES_SIGN}"
    return (
        f"{subject} takes {cycles:,.0f} cycles, {gap} its bound of {bound:,.0f}. "
        f"The bound is set by the {where.removeprefix('the ')}."
    )


def _sentences(scenario: Scenario) -> dict[str, str]:
    best = fastest(scenario, "step")[0]
    verdicts = {
        noun_for(time, [scenario]).capitalize(): _verdict(scenario, time)
        for time in times_of([scenario])
    }
    if (period := best.figures.get("period_cycles", 0)) > 0:
        verdicts["Period"] = f"Back to back, each further step adds {period:,.0f} cycles."
    sentences = verdicts | {
        "Limit": limit_words(best),
        "Bound": bound_words(best.run, "step"),
        "Memory": memory_words(best.run),
    }
    return {topic: sentence for topic, sentence in sentences.items() if sentence}


def _verdict(scenario: Scenario, time: str) -> str:
    winners = fastest(scenario, time)
    figures = winners[0].figures
    cycles, speedup = figures[f"{time}_cycles"], figures[f"{time}_speedup"]
    words = f"{cycles:,.0f} cycles ({si_text(winners[0].run.seconds(cycles), 's')})"
    if len(winners[0].run.batches) > 1 or figures["seeds"] > 1:
        words += " on average"
    if len(scenario.entries) > 1 or not winners[0].run.is_trace:
        words += f" with {listed([entry.label for entry in winners])}"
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
