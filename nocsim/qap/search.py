"""The search: annealing makes a population, which then breeds, improved by tabu search."""

import numpy as np

from nocsim.qap.anneal import Costs, Trials, try_swaps
from nocsim.qap.budget import Budget
from nocsim.qap.instance import total_cost
from nocsim.qap.tabu import TabuState, search_tabu

_TABU_UP_TO_ITEMS = 200  # A tabu step looks at every pair, which is too slow beyond this.
_POPULATION = 12
_SEEDING_SHARE = 0.35
_TRIALS_PER_PAIR = 60  # Annealing shorter than this is not worth repeating.
_TABU_SWAPS_PER_ITEM = 15
_TEMPERATURES = 100
_SLICE_SECONDS = 0.02
# The shares of trials that are made, at which annealing starts from scratch and from a guess.
_MOLTEN, _SOFT = 0.15, 0.03


def compile_kernels(costs: Costs) -> None:
    """Run each kernel on nothing, so that a budget of seconds is not spent on compiling."""
    place_of = np.arange(costs.flow.shape[1], dtype=np.uint32)
    nothing = np.zeros(0, np.int64)
    try_swaps(costs, Trials(nothing, nothing, np.zeros(0)), 0, place_of, place_of.copy())
    if len(place_of) <= _TABU_UP_TO_ITEMS:
        search_tabu(_tabu_state(costs, place_of), np.zeros((0, 2), np.int64))


class Search:
    def __init__(self, costs: Costs, budget: Budget, rng: np.random.Generator) -> None:
        self._costs, self._budget, self._rng = costs, budget, rng
        self._n = n = costs.flow.shape[1]
        terms = len(costs.flow) * (6 * len(costs.partners) / n or n)
        step_seconds = 3e-8 + 4e-10 * terms
        self._steps = budget.expected_steps(step_seconds)
        self._slice_steps = _SLICE_SECONDS / step_seconds
        self._local_in_16 = 0 if n <= 64 else 8 if n <= _TABU_UP_TO_ITEMS else 14
        self._population: list[tuple[float, np.ndarray]] = []

    def run(self, guesses: list[np.ndarray]) -> np.ndarray:
        """Return the best placement found, which is no worse than any of the guesses."""
        guess = min(guesses, key=lambda place_of: total_cost(self._costs, place_of))
        self._admit(guess)
        if self._n <= _TABU_UP_TO_ITEMS:
            self._seed(guess)
            while self._budget.used < 1:
                self._admit(self._tabu(self._breed()))
        else:
            self._anneal_large(guess)
        return self._population[0][1]

    def _seed(self, guess: np.ndarray) -> None:
        runs = self._steps * _SEEDING_SHARE / (_TRIALS_PER_PAIR * self._n**2 / 2)
        runs = int(np.clip(runs, 2, _POPULATION))
        for run in range(runs):
            start, heat = (self._shuffled(), _MOLTEN) if run else (guess, _SOFT)
            self._admit(self._tabu(self._anneal(start, heat, _SEEDING_SHARE / runs)))

    def _anneal_large(self, guess: np.ndarray) -> None:
        """Find out by short runs how much heat the best placement gains from, then go on so."""
        gains = {}
        for heat in (_SOFT / 10, _SOFT, _MOLTEN):
            annealed = self._anneal(guess, heat, 0.08)
            gains[heat] = total_cost(self._costs, annealed)
            self._admit(annealed)
        heat = min(gains, key=gains.__getitem__)
        self._admit(self._anneal(self._population[0][1], min(2 * heat, _MOLTEN), 0.7))
        self._admit(self._anneal(self._population[0][1], 0.0, 1.0))

    def _shuffled(self) -> np.ndarray:
        return self._rng.permutation(self._n).astype(np.uint32)

    def _admit(self, place_of: np.ndarray) -> None:
        """Add to the population. Of two near twins only the better stays, to keep it varied."""
        ranked = [*self._population, (total_cost(self._costs, place_of), place_of)]
        ranked.sort(key=lambda member: member[0])
        kept: list[tuple[float, np.ndarray]] = []
        twins_within = self._n * 0.25 * max(0.0, 1 - self._budget.used)
        for cost, member in ranked:
            if all(c != cost and np.count_nonzero(m != member) > twins_within for c, m in kept):
                kept.append((cost, member))
        self._population = kept[:_POPULATION]

    def _breed(self) -> np.ndarray:
        """Give each item its place in one of two parents where that is still free."""
        rng, n = self._rng, self._n
        first, second = (
            self._population[i][1] for i in rng.integers(len(self._population), size=2)
        )
        if first is second:
            second = self._shuffled()
        # The items around one place come from the first parent, so that a region survives whole.
        around = self._costs.distance[0, rng.integers(n)][first] + rng.random(n)
        from_first = around <= np.quantile(around, rng.uniform(0.3, 0.7))
        child = np.where(from_first, first, second)
        clashing = ~from_first & np.isin(second, first[from_first])
        child[clashing] = rng.permutation(np.setdiff1d(np.arange(n), child[~clashing]))
        return child

    def _tabu(self, place_of: np.ndarray) -> np.ndarray:
        left = (1 - self._budget.used) * self._steps / self._n
        swaps = int(np.clip(left, self._n / 4 + 1, max(_TABU_SWAPS_PER_ITEM * self._n, 300)))
        longest = self._n * self._rng.choice([0.5, 1.0, 3.0])
        tenures = (2 + longest * self._rng.random((swaps, 2)) ** 2).astype(np.int64)
        state = _tabu_state(self._costs, place_of)
        search_tabu(state, tenures)
        self._budget.spend(swaps * self._n)
        return state.best

    def _anneal(self, start: np.ndarray, heat: float, share: float) -> np.ndarray:
        """Cool over a share of the budget, from where about `heat` of the trials are made."""
        place_of, item_at = start.copy(), np.argsort(start).astype(np.uint32)
        begin = self._budget.used
        end = min(begin + share, 1.0)
        size = int(np.clip(self._steps * (end - begin) / _TEMPERATURES, 256, self._slice_steps))
        hottest = self._temperature_for(heat, place_of, item_at, min(4 * size, 4096))
        while (used := self._budget.used) < end:
            left = (end - used) / (end - begin)
            self._try(
                hottest * left * (0.3 + 0.7 * left) * self._rng.standard_exponential(size),
                place_of,
                item_at,
            )
        return place_of

    def _temperature_for(
        self, heat: float, place_of: np.ndarray, item_at: np.ndarray, size: int
    ) -> float:
        rises = np.abs(self._try(np.full(size, -np.inf), place_of, item_at))
        rises = rises[rises > 0]
        if heat == 0 or not len(rises):
            return 0.0
        candidates = np.geomspace(rises.min() / 8, rises.max(), 48)
        made = np.exp(-rises / candidates[:, None]).mean(axis=1)
        return float(candidates[min(int(np.searchsorted(made, heat)), len(made) - 1)])

    def _try(self, slack: np.ndarray, place_of: np.ndarray, item_at: np.ndarray) -> np.ndarray:
        """Make trial swaps in place, and return the rise in cost that each would bring."""
        items = self._rng.integers(self._n, size=len(slack))
        trials = Trials(items, self._rng.integers(2**62, size=len(slack)), slack)
        try_swaps(self._costs, trials, self._local_in_16, place_of, item_at)
        self._budget.spend(len(slack))
        return slack


def _tabu_state(costs: Costs, place_of: np.ndarray) -> TabuState:
    n = len(place_of)
    flow, distance = costs.flow.astype(float), costs.distance.astype(float)
    cost_at = np.einsum("sik,slk->il", flow, distance[:, :, place_of], order="C")
    if len(costs.linear):
        cost_at += costs.linear
    barred_until = np.zeros((n, n), np.int64)
    return TabuState(
        flow, distance, cost_at, np.zeros((n, n)), barred_until,
        place_of.copy(), place_of.copy(), np.zeros((3, n)),
    )  # fmt: skip
