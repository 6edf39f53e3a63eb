"""Tabu search (Taillard, 1991): make the best swap that does not undo a recent one."""

from typing import NamedTuple

import numpy as np

from nocsim.jit.kernels import lean_kernel, stage


class TabuState(NamedTuple):
    """The tables that let each step find the best swap without summing any flows."""

    flow: np.ndarray  # float64[side, item, item], as in `Costs`
    distance: np.ndarray  # float64[side, place, place]
    cost_at: np.ndarray  # float64[item, place], the item's cost if it alone moved there
    rise: np.ndarray  # float64[item, item], of swapping the two; above the diagonal only
    barred_until: np.ndarray  # int64[item, place], the step from which the item may go back there
    place_of: np.ndarray  # uint32[item]
    best: np.ndarray  # uint32[item]
    scratch: np.ndarray  # float64[3, item]


@lean_kernel
def search_tabu(state: TabuState, tenures: np.ndarray) -> None:
    """Make one swap for each row of `tenures`, and leave the best assignment in `state.best`.

    A row says for how many steps each of the two items may not go back to its place.
    """
    place_of = state.place_of
    for item in range(len(place_of)):
        _price_swaps_of(state, item)
    above_best = 0.0
    for step in range(len(tenures)):
        r, s = _choose_swap(state, step, above_best)
        if r == s:
            continue
        above_best += state.rise[r, s]
        state.barred_until[r, place_of[r]] = step + tenures[step, 0]
        state.barred_until[s, place_of[s]] = step + tenures[step, 1]
        for side in range(len(state.flow)):
            _update_tables(state, side, r, s)
        place_of[r], place_of[s] = place_of[s], place_of[r]
        for item in (r, s):
            _price_swaps_of(state, item)
        if above_best < 0:
            above_best = 0.0
            for item in range(len(place_of)):
                state.best[item] = place_of[item]


@stage
def _choose_swap(state: TabuState, step: int, above_best: float) -> tuple[int, int]:
    """Return the cheapest swap that is not barred, or that would beat the best assignment."""
    place_of, barred = state.place_of, state.barred_until
    least, r, s = np.inf, 0, 0
    for i in range(len(place_of) - 1):
        rises = state.rise[i, i + 1 :]
        for offset in range(len(rises)):
            if rises[offset] < least:
                j = i + 1 + offset
                allowed = barred[i, place_of[j]] <= step or barred[j, place_of[i]] <= step
                if allowed or above_best + rises[offset] < 0:
                    least, r, s = rises[offset], i, j
    return r, s


@stage
def _update_tables(state: TabuState, side: int, r: int, s: int) -> None:
    """Update `cost_at` and `rise` for a swap of r and s. Each changes by an outer product."""
    n = len(state.place_of)
    flow, distance = state.flow[side], state.distance[side]
    more_flow, farther, farther_by_item = state.scratch[0], state.scratch[1], state.scratch[2]
    at_r, at_s = state.place_of[r], state.place_of[s]
    for i in range(n):
        more_flow[i] = flow[i, r] - flow[i, s]
        farther[i] = distance[i, at_s] - distance[i, at_r]
    for i in range(n):
        farther_by_item[i] = farther[state.place_of[i]]
    for i in range(n):
        own_flow, own_distance = more_flow[i], farther_by_item[i]
        if own_flow != 0:
            costs = state.cost_at[i]
            for place in range(n):
                costs[place] += own_flow * farther[place]
        rises = state.rise[i, i + 1 :]
        flows, distances = more_flow[i + 1 :], farther_by_item[i + 1 :]
        for j in range(len(rises)):
            rises[j] += (own_flow - flows[j]) * (distances[j] - own_distance)


@stage
def _price_swaps_of(state: TabuState, r: int) -> None:
    """Work out afresh what swapping r with each other item would cost."""
    cost_at, at_r = state.cost_at, state.place_of[r]
    for s in range(len(state.place_of)):
        at_s = state.place_of[s]
        rise = cost_at[r, at_s] + cost_at[s, at_r] - cost_at[r, at_r] - cost_at[s, at_s]
        for side in range(len(state.flow)):
            there_and_back = state.distance[side, at_r, at_s] + state.distance[side, at_s, at_r]
            rise += state.flow[side, r, s] * there_and_back
        state.rise[min(r, s), max(r, s)] = rise
