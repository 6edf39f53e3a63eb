"""The QAP solver's entry point and the checks of its arguments."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nocsim.base.errors import InputError, is_whole
from nocsim.base.progress import progress
from nocsim.base.seeds import rng_for
from nocsim.qap.budget import Budget
from nocsim.qap.geometric import embed_distances, geometric_starts
from nocsim.qap.instance import looks_like_flow, prepare_costs
from nocsim.qap.search import Search, compile_kernels
from nocsim.qap.tuning import TUNING

MAX_ITEMS = 16_384
DEFAULT_STEPS = 5_000_000
_LARGEST_VALUE = 1e140  # Squares and products, summed over the largest matrix, stay finite.
_FLOAT_NOISE = 1e-9  # The share by which a cost may change with the order of its sum.


@dataclass(frozen=True, eq=False)
class QapSolution:
    """The best assignment that `solve_qap` found, and what finding it took."""

    permutation: np.ndarray
    """Item i is at place `permutation[i]`."""
    cost: int | float
    """The sum of flow[i, j] * distance[permutation[i], permutation[j]]; exact for integers."""
    steps: int
    seconds: float
    """CPU time of the search, without compiling."""


def solve_qap(
    flow: ArrayLike,
    distance: ArrayLike,
    *,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    pinned: Mapping[int, int] | None = None,
    start: ArrayLike | None = None,
    coordinates: ArrayLike | None = None,
) -> QapSolution:
    """Give each item its own place, so that the sum of flow times distance is small.

    The matrices are square and may be asymmetric; there may be more places than items. The search
    ends after `steps` trial swaps, and then repeats exactly for a seed, or after `seconds` of CPU
    time. `pinned` maps items to the places that they must have. The answer is no worse than
    `start`. `coordinates[place]` guide the first guess, and otherwise come from the distances.
    """
    flow, distance = _check_matrix(flow, "flow"), _check_matrix(distance, "distance")
    n_items, n = len(flow), len(distance)
    if n_items > n:
        raise InputError(f"{n_items} items do not fit {n} places; give a larger distance matrix")
    _check_budget(steps, seconds)
    steps = DEFAULT_STEPS if steps is None and seconds is None else steps
    fixed = _check_pins({} if pinned is None else pinned, n_items, n)
    first = _first_assignment(start, fixed, n_items, n)
    points = _check_coordinates(coordinates, n)
    rng = rng_for(seed, "qap")
    padded = np.pad(flow, (0, n - n_items))
    with progress("solving the QAP", 1.0) as advance:
        budget = Budget(steps, seconds, advance)
        if n - len(fixed) < 2:
            place_of = first
        elif points is not None or looks_like_flow(padded, distance):
            place_of = _search(padded, distance, fixed, first, points, budget, rng)
        else:
            item_at = _search(
                distance, padded, fixed[:, ::-1], np.argsort(first), None, budget, rng
            )
            place_of = np.argsort(item_at)
    seconds_taken = budget.seconds_taken
    permutation = place_of[:n_items].astype(np.int64)
    cost = _exact_cost(flow, distance, permutation)
    if start is not None:
        # The search rounds the matrices, so it cannot see small entries beside huge ones.
        at_start = _exact_cost(flow, distance, first[:n_items])
        if cost - at_start > (_FLOAT_NOISE * abs(cost) if isinstance(cost, float) else 0):
            permutation, cost = first[:n_items].astype(np.int64), at_start
    return QapSolution(permutation, cost, budget.steps_taken, seconds_taken)


def _search(
    flow: np.ndarray,
    distance: np.ndarray,
    fixed: np.ndarray,
    first: np.ndarray,
    coordinates: np.ndarray | None,
    budget: Budget,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return each item's place. Rows of `fixed` are (item, place), and `first` is a guess."""
    items, places = (np.setdiff1d(np.arange(len(flow)), taken) for taken in fixed.T)
    costs = prepare_costs(flow, distance, items, places, fixed)
    compile_kernels(costs)
    budget.start_clock()
    if coordinates is None:
        points = embed_distances(costs.distance.sum(axis=0, dtype=np.float32), rng)
    else:
        points = coordinates[places]
    both_ways = costs.flow.sum(axis=0, dtype=np.float32)
    guesses = [np.searchsorted(places, first[items]).astype(np.uint32)]
    guesses += geometric_starts(both_ways + both_ways.T, points, TUNING.geometric_starts, rng)
    place_of = first.copy()
    place_of[items] = places[Search(costs, budget, rng).run(guesses)]
    return place_of


def _exact_cost(flow: np.ndarray, distance: np.ndarray, permutation: np.ndarray) -> int | float:
    rows, columns = np.nonzero(flow)
    flows, distances = flow[rows, columns], distance[permutation[rows], permutation[columns]]
    if flow.dtype.kind == "f" or distance.dtype.kind == "f":
        return float((flows.astype(float) * distances).sum())
    fits = np.abs(flows.astype(float) * distances).sum() < 2.0**62
    kind = np.int64 if fits else object
    return int((flows.astype(kind) * distances.astype(kind)).sum())


def _check_matrix(given: Any, name: str) -> np.ndarray:
    matrix: Any = given if sparse.issparse(given) else _as_array(given, name)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise InputError(f"{name} has shape {matrix.shape}; give a square matrix")
    if matrix.shape[0] > MAX_ITEMS:
        raise InputError(f"{name} has {matrix.shape[0]:,} rows; the limit is {MAX_ITEMS:,}")
    matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
    _check_values(matrix, name)
    return matrix.astype(np.uint8) if matrix.dtype == bool else matrix


def _as_array(given: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(given)
    except ValueError:
        raise InputError(f"{name}: its rows differ in length; make them equal") from None


def _check_values(values: np.ndarray, name: str) -> None:
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise InputError(f"{name} must hold finite numbers only: floats, or integers of 64 bits")
    if max(float(values.max()), -float(values.min())) > _LARGEST_VALUE:
        raise InputError(f"{name} has a value beyond {_LARGEST_VALUE:g}; scale it down")


def _check_budget(steps: Any, seconds: Any) -> None:
    if steps is not None and not (is_whole(steps) and steps >= 1):
        raise InputError(f"steps must be a whole number, 1 or more, not {steps!r}")
    if seconds is not None and not (
        isinstance(seconds, numbers.Real) and 0 < float(seconds) < math.inf
    ):
        raise InputError(f"seconds must be a finite number above 0, not {seconds!r}")


def _check_pins(pinned: Mapping[int, int], n_items: int, n_places: int) -> np.ndarray:
    if not hasattr(pinned, "items"):
        raise InputError("pinned must map items to places, as in {3: 0}")
    holders: dict[int, int] = {}
    for item, place in pinned.items():
        if not (is_whole(item) and 0 <= item < n_items):
            raise InputError(f"pinned item {item!r} is not one of 0 to {n_items - 1}")
        if not (is_whole(place) and 0 <= place < n_places):
            raise InputError(f"item {item} is pinned to {place!r}, not one of 0 to {n_places - 1}")
        if holders.setdefault(place, item) != item:
            raise InputError(
                f"items {holders[place]} and {item} are both pinned to place {place}; move one"
            )
    return np.array(list(pinned.items()), np.int64).reshape(-1, 2)


def _first_assignment(start: Any, fixed: np.ndarray, n_items: int, n_places: int) -> np.ndarray:
    """Return a permutation with the pinned items in place. Dummy items fill the spare places."""
    place_of = np.full(n_places, -1)
    if start is not None:
        given = _as_array(start, "start")
        valid = given.shape == (n_items,) and given.dtype.kind in "iu"
        if not valid or len(np.intersect1d(given, np.arange(n_places))) != n_items:
            raise InputError(f"start must list {n_items} different places from 0 to {n_places - 1}")
        if (given[fixed[:, 0]] != fixed[:, 1]).any():
            raise InputError("start must have each pinned item at its place")
        place_of[:n_items] = given
    place_of[fixed[:, 0]] = fixed[:, 1]
    place_of[place_of < 0] = np.setdiff1d(np.arange(n_places), place_of)
    return place_of


def _check_coordinates(coordinates: Any, n_places: int) -> np.ndarray | None:
    if coordinates is None:
        return None
    points = _as_array(coordinates, "coordinates")
    if points.ndim != 2 or points.shape[0] != n_places or points.shape[1] == 0:
        raise InputError(f"coordinates must be {n_places} rows of numbers, one per place")
    _check_values(points, "coordinates")
    return points
