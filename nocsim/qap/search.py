"""The QAP solver's search.

Annealing makes a population of assignments. Two members at a time are then crossed, and tabu search
improves their child. A large instance is only annealed.
"""

import numpy as np

from nocsim.qap.anneal import Assignment, Costs, Trials, assignment_of, try_swaps
from nocsim.qap.budget import Budget
from nocsim.qap.instance import total_cost
from nocsim.qap.tabu import TabuState, search_tabu
from nocsim.qap.tuning import TUNING


def compile_kernels(costs: Costs) -> None:
    """Run each kernel on nothing, so that a budget of seconds is not spent on compiling."""
    place_of = np.arange(costs.flow.shape[1], dtype=np.uint32)
    nothing = np.zeros(0, np.int64)
    try_swaps(costs, Trials(nothing, nothing, np.zeros(0)), 0, assignment_of(costs, place_of))
    if len(place_of) <= TUNING.large_above_items:
        search_tabu(_tabu_state(costs, place_of), np.zeros((0, 2), np.int64))


class Search:
    """One search of one instance. An assignment is an array that gives each item's place."""

    def __init__(self, costs: Costs, budget: Budget, rng: np.random.Generator) -> None:
        self._costs, self._budget, self._rng = costs, budget, rng
        self._n = n = costs.flow.shape[1]
        terms = len(costs.flow) * (6 * len(costs.partners) / n or n)
        step_seconds = TUNING.step_seconds + TUNING.term_seconds * terms
        self._steps = budget.expected_steps(step_seconds)
        self._steps_per_call = TUNING.call_seconds / step_seconds
        self._local_in_16 = TUNING.local_in_16[
            (n > TUNING.small_items) + (n > TUNING.large_above_items)
        ]
        self._population: list[tuple[float, np.ndarray]] = []

    def run(self, guesses: list[np.ndarray]) -> np.ndarray:
        """Return the best assignment found, which is no worse than any of the guesses."""
        guess = min(guesses, key=lambda place_of: total_cost(self._costs, place_of))
        self._admit(guess)
        if self._n <= TUNING.large_above_items:
            self._seed(guess)
            while self._budget.used < 1:
                self._admit(self._tabu(self._breed()))
        else:
            self._anneal_large(guess)
        return self._population[0][1]

    def _seed(self, guess: np.ndarray) -> None:
        """Fill the population: anneal the guess, and then some random assignments."""
        runs = self._steps * TUNING.seeding_share / (TUNING.trials_per_pair * self._n**2 / 2)
        runs = int(np.clip(runs, 2, TUNING.population))
        for run in range(runs):
            start = self._shuffled() if run else guess
            acceptance = TUNING.acceptance_from_scratch if run else TUNING.acceptance_from_guess
            self._admit(self._tabu(self._anneal(start, acceptance, TUNING.seeding_share / runs)))

    def _anneal_large(self, guess: np.ndarray) -> None:
        """Try three temperatures in short runs, and then anneal at length from the best."""
        cost_after = {}
        mild, hot = TUNING.acceptance_from_guess, TUNING.acceptance_from_scratch
        for acceptance in (mild / 10, mild, hot):
            annealed = self._anneal(guess, acceptance, TUNING.trial_run_share)
            cost_after[acceptance] = total_cost(self._costs, annealed)
            self._admit(annealed)
        acceptance = min(cost_after, key=cost_after.__getitem__)
        acceptance = min(2 * acceptance, hot)
        self._admit(self._anneal(self._population[0][1], acceptance, TUNING.main_run_share))
        self._admit(self._anneal(self._population[0][1], 0.0, 1.0))

    def _shuffled(self) -> np.ndarray:
        return self._rng.permutation(self._n).astype(np.uint32)

    def _admit(self, place_of: np.ndarray) -> None:
        """Add an assignment to the population. Of two that are much alike, the better stays."""
        ranked = [*self._population, (total_cost(self._costs, place_of), place_of)]
        ranked.sort(key=lambda member: member[0])
        kept: list[tuple[float, np.ndarray]] = []
        twins_within = self._n * TUNING.twin_share * max(0.0, 1 - self._budget.used)
        for cost, member in ranked:
            if all(c != cost and np.count_nonzero(m != member) > twins_within for c, m in kept):
                kept.append((cost, member))
        self._population = kept[: TUNING.population]

    def _breed(self) -> np.ndarray:
        """Return a child of two members, in which most items have their place in one parent."""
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
        """Return the best assignment that a tabu search from this one finds."""
        left = (1 - self._budget.used) * self._steps / self._n
        most = max(TUNING.tabu_swaps_per_item * self._n, TUNING.least_tabu_swaps)
        swaps = int(np.clip(left, self._n / 4 + 1, most))
        longest = self._n * self._rng.choice([0.5, 1.0, 3.0])
        tenures = (2 + longest * self._rng.random((swaps, 2)) ** 2).astype(np.int64)
        state = _tabu_state(self._costs, place_of)
        search_tabu(state, tenures)
        self._budget.spend(swaps * self._n)
        return state.best

    def _anneal(self, start: np.ndarray, acceptance: float, share: float) -> np.ndarray:
        """Anneal for a `share` of the budget, accepting `acceptance` of the swaps at first."""
        now = assignment_of(self._costs, start)
        begin = self._budget.used
        end = min(begin + share, 1.0)
        size = int(
            np.clip(self._steps * (end - begin) / TUNING.temperatures, 256, self._steps_per_call)
        )
        hottest = self._temperature_for(acceptance, now, min(4 * size, 4096))
        while (used := self._budget.used) < end:
            left = (end - used) / (end - begin)
            temperature = hottest * left * (0.3 + 0.7 * left)
            self._try(temperature * self._rng.standard_exponential(size), now)
        return now.place_of

    def _temperature_for(self, acceptance: float, now: Assignment, size: int) -> float:
        """Return the temperature at which this share of the trial swaps would be accepted."""
        rises = np.abs(self._try(np.full(size, -np.inf), now))
        rises = rises[rises > 0]
        if acceptance == 0 or not len(rises):
            return 0.0
        candidates = np.geomspace(rises.min() / 8, rises.max(), 48)
        made = np.exp(-rises / candidates[:, None]).mean(axis=1)
        return float(candidates[min(int(np.searchsorted(made, acceptance)), len(made) - 1)])

    def _try(self, slack: np.ndarray, now: Assignment) -> np.ndarray:
        """Make trial swaps in place, and return the rise in cost that each would bring."""
        items = self._rng.integers(self._n, size=len(slack))
        trials = Trials(items, self._rng.integers(2**62, size=len(slack)), slack)
        try_swaps(self._costs, trials, self._local_in_16, now)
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
