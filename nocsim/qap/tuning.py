"""The constants that steer the QAP solver.

Unless a line says otherwise, a value was found by trial on QAPLIB instances and shuffled grids
(`analysis/benchmark_qap.py`). None of them affects the cost that is reported for an answer.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """A "share of the budget" is a share of the steps or seconds that the caller allows."""

    # The first guess.
    geometric_starts: int = 6
    """How many guesses are made from the coordinates of the places."""
    most_dimensions: int = 6
    spare_eigenvectors: int = 6
    """Computed beyond those that are used, so that the used ones converge sooner."""
    most_rotations: int = 30
    """Rounds of rotating the items' coordinates to fit the places' better."""

    # Annealing. Its temperature is given as the share of trial swaps that it accepts.
    acceptance_from_scratch: float = 0.15
    acceptance_from_guess: float = 0.03
    temperatures: int = 100
    """How many times a run lowers its temperature."""
    nearest_places: int = 12
    """A local swap moves an item to one of this many places."""
    local_in_16: tuple[int, int, int] = (0, 8, 14)
    """Of 16 swaps, how many are local on a small, a middling and a large instance."""
    small_items: int = 64
    trial_run_share: float = 0.08
    """Of the budget, for each of the short runs that choose a large instance's temperature."""
    main_run_share: float = 0.7

    # The population, which only instances that are not large have.
    large_above_items: int = 200
    """A tabu step looks at every pair of items, which is too slow beyond this."""
    population: int = 12
    seeding_share: float = 0.35
    """Of the budget, for the annealing that makes the first population."""
    trials_per_pair: int = 60
    """An annealing run with fewer trials for each pair of items is too short to be of use."""
    twin_share: float = 0.25
    """At the start, two members count as twins if no more than this share of items differ."""
    tabu_swaps_per_item: int = 15
    least_tabu_swaps: int = 300

    # Speed. These were measured on one x86-64 core.
    sparse_below: float = 0.15
    """The share of non-zero flows below which lists are faster than whole rows of the matrix."""
    step_seconds: float = 3e-8
    term_seconds: float = 4e-10
    """What each product of a flow and a distance adds to the time of a trial swap."""
    call_seconds: float = 0.02
    """The longest that a kernel runs before the clock is read again."""


TUNING = Tuning()
