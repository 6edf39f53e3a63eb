"""The search for the best choice. It changes one thing at a time, for as long as that helps.

Running a mapper takes much longer than simulating a step. So strategies are ranked with the homes
that the mapper gave last, and only those near the top are placed afresh.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from nocsim.base.cpu_time import compile_free_seconds
from nocsim.base.errors import InputError, NotApplicableError
from nocsim.base.progress import progress
from nocsim.gnn.memory import MIB
from nocsim.mapping import DEFAULT_MAPPERS, mapper_name
from nocsim.study.inputs import is_plan
from nocsim.study.planning.choices import Alternatives, Choice
from nocsim.study.planning.trials import Trial, Trials
from nocsim.study.results import USUAL_BASELINE
from nocsim.study.training import TimedPlacement, Training
from nocsim.wafer import Wafer

_STRONGEST_MAPPER = "congestion"
_MAX_FINALISTS = 3
_CLOSE = 1.05  # A strategy this near to the best may overtake it once it has homes of its own.


class Found(NamedTuple):
    best: Choice
    best_for_baseline: Choice | None
    """The best choice that keeps the baseline mapper, if any fits."""
    placed: TimedPlacement
    """The best choice's placement, which is the one that `run` would make."""


def search(
    training: Training, wafer: Wafer, mapper: Any = None, engine: str | None = None
) -> Found:
    """Return the fastest choice that fits. With `mapper`, only that mapper is tried."""
    mappers = {name: name for name in DEFAULT_MAPPERS}
    own_mapper = None if mapper is None or is_plan(mapper) else mapper_name(mapper)
    if own_mapper is not None:
        mappers[own_mapper] = mapper
    trials = Trials(training, wafer, mappers, engine)
    alternatives = Alternatives(training.graph, wafer, training.workload)
    start = Choice.of(USUAL_BASELINE, training.workload)
    start = start._replace(dataflow=start.dataflow or "pull")

    with progress("planning", None) as advance:
        searcher = _Search(trials, alternatives, lambda: advance(1))
        guess = alternatives.first_guess(start)
        for_baseline = searcher.tune(guess, tries_tiles=True)
        lead = start if for_baseline is None else for_baseline.choice
        guess = guess._replace(mapper=own_mapper or _STRONGEST_MAPPER)
        # The baseline's strategy may be impossible, as when a placement file uses more tiles.
        best = searcher.tune(lead._replace(mapper=guess.mapper)) or searcher.tune(guess)
        if own_mapper is None:
            best = searcher.try_other_mappers(searcher.best_of([for_baseline], best))
        best = best and searcher.simplify(best, start)
    if best is None:
        raise trials.refusals[guess]
    if best.memory.share > 1:
        raise _nothing_fits(training, wafer, best)
    fits = for_baseline is not None and for_baseline.memory.share <= 1
    return Found(best.choice, lead if fits else None, best.placed)


def place_or_plan(training: Training, mapper: Any, wafer: Wafer) -> TimedPlacement:
    """Run a mapper or, for `plan`, the mapper that the search finds, under its strategy."""
    if not is_plan(mapper):
        return training.place(mapper, wafer)
    started = compile_free_seconds()
    best, _, placed = search(training, wafer, training.workload.training.mapper)
    return replace(placed, seconds=compile_free_seconds() - started, planned=best.settings)


class _Search:
    def __init__(
        self, trials: Trials, alternatives: Alternatives, tick: Callable[[], None]
    ) -> None:
        self._trials = trials
        self._alternatives = alternatives
        self._tick = tick

    def best_of(self, challengers: Iterable[Trial | None], holder: Trial | None) -> Trial | None:
        for challenger in challengers:
            if self._trials.beats(challenger, holder):
                holder = challenger
            self._tick()
        return holder

    def tune(self, start: Choice, tries_tiles: bool = False) -> Trial | None:
        """Return the best trial that keeps the mapper of `start`."""
        best = self.best_of([self._trials.get(start)], None)
        if best is None:  # It may be the strategy that is refused, as when the weights overflow.
            best = self.best_of(map(self._trials.get, self._alternatives.of_any_split(start)), None)
        while best is not None:
            better = self.best_of(map(self._trials.get, self._rank_strategies(best)), best)
            assert better is not None
            if tries_tiles or better.choice.tiles:
                with_other_tiles = map(self._trials.get, self._alternatives.of_tiles(better.choice))
                better = self.best_of(with_other_tiles, better)
            if better is None or better.choice.tiles == best.choice.tiles:
                return better
            best = better
        return None

    def try_other_mappers(self, best: Trial | None) -> Trial | None:
        """Try the best strategy with each mapper, and tune it again if another mapper wins."""
        if best is None:
            return None
        choices = [best.choice._replace(mapper=name) for name in DEFAULT_MAPPERS]
        winner = self.best_of(map(self._trials.get, choices), best)
        return best if winner is None or winner is best else self.tune(winner.choice)

    def simplify(self, best: Trial, start: Choice) -> Trial:
        """Undo the choices that gain nothing, where that needs no long run of a mapper."""
        has_empty_cache = best.placement.cache is not None and best.placement.cache.nnz == 0
        for name in ["feature_cache_mib"] * has_empty_cache + ["all_reduce", "overlap"]:
            simpler = self._trials.get(best.choice._replace(**{name: getattr(start, name)}))
            if simpler is not None and not self._trials.beats(best, simpler):
                best = simpler
        return best

    def _rank_strategies(self, placed: Trial) -> list[Choice]:
        """Improve a trial's strategy while keeping its homes. Return the best few, best first."""
        alternatives, best, seen = self._alternatives, placed, [placed]
        respects = (
            alternatives.of_layer_1, alternatives.of_split, alternatives.of_dataflow,
            alternatives.of_all_reduce, alternatives.of_schedule,
        )  # fmt: skip
        settled: dict[Callable[..., Any], Trial] = {}
        while unsettled := [respect for respect in respects if settled.get(respect) is not best]:
            for respect in unsettled:
                tried = [self._trials.get(choice, placed) for choice in respect(best.choice)]
                seen += filter(None, tried)
                settled[respect] = best = self.best_of(tried, best) or best
        return _finalists(best, seen)


def _finalists(best: Trial, seen: list[Trial]) -> list[Choice]:
    """Return the best choice, and those close to it that a mapper would place differently."""
    finalists = {best.choice.as_placed: best.choice}
    timed = [trial for trial in seen if best.cycles and trial.cycles]
    for trial in sorted(timed, key=lambda trial: trial.cycles[0]):
        if trial.cycles[0] <= _CLOSE * best.cycles[0]:
            finalists.setdefault(trial.choice.as_placed, trial.choice)
    return list(finalists.values())[:_MAX_FINALISTS]


def _nothing_fits(training: Training, wafer: Wafer, lightest: Trial) -> InputError:
    needed_mib = lightest.memory.total_bytes.max() / MIB
    step = 10.0 ** (math.floor(math.log10(needed_mib)) - 2)
    return NotApplicableError(
        f"no plan fits {training.graph.name} on {wafer.name}: in the one that needs least, "
        f"{lightest.memory.describe_overflow()}; set tile.memory_mib to "
        f"{math.ceil(needed_mib / step) * step:.10g} or more"
    )
