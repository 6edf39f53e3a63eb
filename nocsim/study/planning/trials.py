"""Trying choices out on batches of the planner's own, which are never the timed ones."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nocsim.base.errors import InputError
from nocsim.engine import bound, simulate
from nocsim.gnn import Placement
from nocsim.gnn.memory import TileMemory
from nocsim.gnn.strategy.groups import working_wafer
from nocsim.study.measurement import period_cycles
from nocsim.study.planning.choices import Choice
from nocsim.study.training import TimedPlacement, Training
from nocsim.wafer import Wafer

# A choice that takes this much longer on the batches so far is not simulated on the others.
_HOPELESS = 1.02
# A smaller gain than this share is within the noise, and would only make the plan more complex.
_LEAST_GAIN = 0.003
# Large batches vary little, so no more are simulated once they hold this many edges together.
_ENOUGH_EDGES = 100_000


@dataclass(eq=False)
class Trial:
    """A choice with its placement, and its time on as many batches as were worth simulating."""

    choice: Choice
    training: Training
    placed: TimedPlacement
    cycles: list[float] = field(default_factory=list)
    homes_by_tile_count: dict[int, Placement] = field(default_factory=dict)
    """What the trials that borrow its homes use. A split may leave some tiles out."""

    @property
    def placement(self) -> Placement:
        return self.placed.placement

    @property
    def memory(self) -> TileMemory:
        return self.placed.memory


class Trials:
    """Places and simulates choices on demand, and remembers the results."""

    def __init__(
        self, training: Training, wafer: Wafer, mappers: Mapping[str, Any], engine: str | None
    ) -> None:
        self.refusals: dict[Choice, InputError] = {}
        self._training = training.on_profiling_batches(wafer)
        edges = max(self._training.batches[0].n_sampled_edges, 1)
        self._n_batches = min(math.ceil(_ENOUGH_EDGES / edges), len(self._training.batches))
        self._wafer = wafer
        self._mappers = mappers
        self._engine = engine
        self._trials: dict[tuple[Choice, Trial | None], Trial | None] = {}
        self._placed: dict[tuple[Any, Trial | None], TimedPlacement] = {}

    def get(self, choice: Choice, homes_of: Trial | None = None) -> Trial | None:
        """Return a choice's trial, or None if the choice is not possible here.

        With `homes_of`, the vertices keep their homes from that trial if the same tiles work. This
        is much quicker than running the mapper, and good enough to rank strategies.
        """
        if homes_of is not None and homes_of.choice.as_placed == choice.as_placed:
            homes_of = None
        if (choice, homes_of) not in self._trials:
            try:
                self._trials[choice, homes_of] = self._prepare(choice, homes_of)
            except InputError as error:
                self._trials[choice, homes_of] = None
                self.refusals[choice] = error
        return self._trials[choice, homes_of]

    def beats(self, challenger: Trial | None, holder: Trial | None) -> bool:
        """Say whether a trial overflows the tiles less than another or, if both fit, is faster."""
        if challenger is None or challenger is holder:
            return False
        if holder is not None and max(challenger.memory.share, holder.memory.share) > 1:
            return challenger.memory.share < holder.memory.share
        total = to_beat = 0.0
        for batch in range(self._n_batches):
            to_beat += math.inf if holder is None else self._cycles(holder, batch)
            total += self._cycles(challenger, batch, give_up_above=_HOPELESS * to_beat - total)
            if total > _HOPELESS * to_beat or total in (to_beat, math.inf):
                return False
        return total < (1 - _LEAST_GAIN) * to_beat

    def _prepare(self, choice: Choice, homes_of: Trial | None) -> Trial:
        training = self._training.with_settings(choice.settings)
        key = choice.as_placed, homes_of
        if key not in self._placed:
            mapper, n_tiles = self._mappers[choice.mapper], self._count_tiles(training)
            if homes_of is None:
                self._placed[key] = training.place(mapper, self._wafer)
            else:
                homes = homes_of.homes_by_tile_count
                homes.setdefault(self._count_tiles(homes_of.training), homes_of.placement)
                self._placed[key] = training.place(homes.get(n_tiles, mapper), self._wafer)
                homes.setdefault(n_tiles, self._placed[key].placement)
        return Trial(choice, training, self._placed[key])

    def _count_tiles(self, training: Training) -> int:
        return len(working_wafer(self._wafer, training.workload).live_tiles)

    def _cycles(self, trial: Trial, batch: int, give_up_above: float = math.inf) -> float:
        """Return the step's time on one batch, or its period if several steps are in flight.

        It is infinite if the step cannot be built, or if its bound is above `give_up_above`.
        """
        if batch < len(trial.cycles):
            return trial.cycles[batch]
        training, wafer = trial.training, self._wafer
        n_steps = training.workload.training.steps
        try:
            trace = training.step(batch, trial.placement, wafer).trace
            if n_steps == 1 and bound(trace, wafer).cycles > give_up_above:
                return math.inf
            step = simulate(trace, wafer, self._engine)
            cycles: float = step.cycles
            if n_steps > 1:
                cycles = period_cycles(training, batch, trial.placement, step, self._engine)
        except InputError as error:
            self.refusals[trial.choice] = error
            cycles = math.inf
        trial.cycles.append(cycles)
        return cycles
