"""The kernel of the QAP solver's annealing, which tries swapping the places of two items."""

from typing import Any, NamedTuple

import numpy as np

from nocsim.jit.kernels import lean_kernel, stage

# A swap goes down two columns. Rows of 2**n bytes would put those all in one set of the cache.
_SPARE_COLUMNS = 16


class Costs(NamedTuple):
    """A QAP instance as the searches use it: in whole numbers, with zero diagonals.

    The cost of an assignment is the sum over sides, and over pairs i < j, of flow[side, i, j] times
    distance[side, place of i, place of j], plus each item's `linear` cost. A symmetric instance
    has one side. Any other has a second side, which holds the transposed matrices.
    """

    flow: np.ndarray  # int32[side, item, item]
    distance: np.ndarray  # int32[side, place, place]
    linear: np.ndarray  # float64[item, place], what depends on no other item; may be empty
    partner_start: np.ndarray  # int64[item + 1], where each item's partners start
    partners: np.ndarray  # int32[entry], the items that each has a flow with; empty if most do
    partner_flow: np.ndarray  # int32[side, entry]
    nearest: np.ndarray  # int32[place, rank], the other places, nearest first


class Trials(NamedTuple):
    """The random numbers for a series of trial swaps."""

    item: np.ndarray  # int64[trial]
    pick: np.ndarray  # int64[trial], 62 random bits that choose the other item
    slack: np.ndarray  # float64[trial], the most that the cost may rise; then the rise found


class Assignment(NamedTuple):
    """The assignment that is being annealed, in the three forms that a trial reads."""

    place_of: np.ndarray  # uint32[item]
    item_at: np.ndarray  # uint32[place]
    distance_to: np.ndarray  # int32[side, place, item]; empty if `Costs` lists the partners


def assignment_of(costs: Costs, place_of: np.ndarray) -> Assignment:
    """Return a copy of an assignment that `try_swaps` may change."""
    columns = place_of[:0] if len(costs.partners) else np.pad(place_of, (0, _SPARE_COLUMNS))
    item_at = np.argsort(place_of).astype(np.uint32)
    return Assignment(place_of.copy(), item_at, costs.distance.take(columns, axis=2))


@lean_kernel
def try_swaps(costs: Costs, trials: Trials, local_in_16: int, now: Assignment) -> int:
    """Make each trial swap that raises the cost by no more than its slack, and count those made.

    `now` changes in place. `local_in_16` of 16 trials stay close to the item.
    """
    made, place_of, item_at = 0, now.place_of, now.item_at
    for trial in range(len(trials.item)):
        r = trials.item[trial]
        s: Any = np.int64(item_at[_propose(costs, r, trials.pick[trial], local_in_16, place_of)])
        rise = _swap_rise(costs, r, s, now) if r != s else 0.0
        if r != s and rise <= trials.slack[trial]:
            _swap(now, r, s)
            made += rise != 0
        trials.slack[trial] = rise
    return made


@stage
def _swap(now: Assignment, r: int, s: int) -> None:
    now.place_of[r], now.place_of[s] = now.place_of[s], now.place_of[r]
    now.item_at[now.place_of[r]] = r
    now.item_at[now.place_of[s]] = s
    if now.distance_to.size:
        for side in range(len(now.distance_to)):
            for place in range(len(now.item_at)):
                to = now.distance_to[side, place]
                to[r], to[s] = to[s], to[r]


@stage
def _propose(costs: Costs, item: int, pick: int, local_in_16: int, place_of: np.ndarray) -> int:
    """Return any place, or one near the item or near an item that it has a flow with."""
    first, second = (pick >> 8) & 0xFFFFFF, (pick >> 32) & 0xFFFFFF
    if (pick & 15) >= local_in_16:
        return (first * len(place_of)) >> 24
    start = costs.partner_start[item]
    count = costs.partner_start[item + 1] - start
    if count > 0 and pick & 16:
        item = costs.partners[start + ((second * count) >> 24)]
    return costs.nearest[place_of[item], (first * costs.nearest.shape[1]) >> 24]


@stage
def _swap_rise(costs: Costs, r: int, s: int, now: Assignment) -> float:
    """Return how much the cost would rise if items r and s swapped places."""
    place_of = now.place_of
    at_r, at_s = place_of[r], place_of[s]
    rise: Any = 0
    for side in range(len(costs.flow)):
        from_r, from_s = costs.distance[side, at_r], costs.distance[side, at_s]
        flow_r, flow_s = costs.flow[side, r], costs.flow[side, s]
        if len(costs.partners):
            for entry in range(costs.partner_start[r], costs.partner_start[r + 1]):
                place = place_of[costs.partners[entry]]
                rise += costs.partner_flow[side, entry] * (from_s[place] - from_r[place])
            for entry in range(costs.partner_start[s], costs.partner_start[s + 1]):
                place = place_of[costs.partners[entry]]
                rise += costs.partner_flow[side, entry] * (from_r[place] - from_s[place])
        else:
            # All four rows are in the items' order, so this loop becomes vector instructions.
            r_to, s_to = now.distance_to[side, at_r], now.distance_to[side, at_s]
            for k in range(len(place_of)):
                rise += np.int32(flow_r[k] - flow_s[k]) * np.int32(s_to[k] - r_to[k])
        # The sums above treated the flow between r and s as if its distance became zero.
        rise += flow_r[s] * (from_r[at_s] + from_s[at_r])
    if len(costs.linear):
        linear = costs.linear
        return rise + linear[r, at_s] + linear[s, at_r] - linear[r, at_r] - linear[s, at_s]
    return float(rise)
