"""Cheapest routes through a sequence of phases, one destination's tree at a time.

Each phase lists the routers so that its links all lead to earlier ones. A sweep in that order
therefore finds every cheapest route, with no priority queue.
"""

from typing import NamedTuple

import numpy as np

from nocsim.jit.kernels import lean_kernel, stage

NEXT_PHASE = -1  # In a tree: go on to the next phase without moving.
NOWHERE = -2  # In a tree: the destination is here, or out of reach.


class Phases(NamedTuple):
    """All are int32. Place p of phase f is entry f * routers + p."""

    router: np.ndarray  # [entry]
    start: np.ndarray  # [entry + 1], where each entry's links start
    link: np.ndarray
    link_dst: np.ndarray  # [link of the network]


class Prices(NamedTuple):
    """A link costs its length, plus a toll that rises steeply with its load."""

    length: np.ndarray  # [link]
    per_load: np.ndarray  # [link], one over the load at which the toll is 1
    load: np.ndarray  # [link]
    layer_load: np.ndarray  # [layer, link]
    layer_toll: float


@lean_kernel
def reroute(
    phases: Phases,
    prices: Prices,
    goals: np.ndarray,
    tiles_at: np.ndarray,
    trees: np.ndarray,
    work: np.ndarray,
) -> float:
    """Replace trees[goal, phase, router] with the cheapest, and return their summed cost.

    An entry of a tree says which of the router's links in that phase to take.
    """
    total = 0.0
    for goal in goals:
        _carry(phases, prices, trees[goal], tiles_at, -tiles_at[goal], work)
        _grow(phases, prices, goal, trees[goal], work)
        for router in range(len(tiles_at)):
            if tiles_at[router] > 0:
                total += tiles_at[goal] * tiles_at[router] * work[0, router]
        _carry(phases, prices, trees[goal], tiles_at, tiles_at[goal], work)
    return total


@stage
def _grow(phases: Phases, prices: Prices, goal: int, tree: np.ndarray, cost: np.ndarray) -> None:
    n_phases, n_routers = tree.shape
    for phase in range(n_phases - 1, -1, -1):
        for entry in range(phase * n_routers, (phase + 1) * n_routers):
            router = phases.router[entry]
            best = cost[phase + 1, router] if phase + 1 < n_phases else np.inf
            choice = NEXT_PHASE if best < np.inf else NOWHERE
            for index in range(phases.start[entry], phases.start[entry + 1]):
                link = phases.link[index]
                total = cost[phase, phases.link_dst[link]] + _price(prices, phase // 2, link)
                if total < best:
                    best, choice = total, index - phases.start[entry]
            cost[phase, router] = 0.0 if router == goal else best
            tree[phase, router] = NOWHERE if router == goal else choice


@stage
def _price(prices: Prices, layer: int, link: int) -> float:
    busy = prices.load[link] * prices.per_load[link]
    layer_busy = prices.layer_load[layer, link] * prices.per_load[link]
    return prices.length[link] + busy**4 + prices.layer_toll * layer_busy


@stage
def _carry(
    phases: Phases,
    prices: Prices,
    tree: np.ndarray,
    tiles_at: np.ndarray,
    amount: float,
    flow: np.ndarray,
) -> None:
    """Add the load of every tile sending `amount` down a tree."""
    n_phases, n_routers = tree.shape
    for phase in range(n_phases):
        for router in range(n_routers):
            flow[phase, router] = amount * tiles_at[router] if phase == 0 else 0.0
    for phase in range(n_phases):
        for entry in range((phase + 1) * n_routers - 1, phase * n_routers - 1, -1):
            router = phases.router[entry]
            choice, here = tree[phase, router], flow[phase, router]
            if choice == NEXT_PHASE:
                flow[phase + 1, router] += here
            elif choice >= 0 and here != 0:
                link = phases.link[phases.start[entry] + choice]
                flow[phase, phases.link_dst[link]] += here
                prices.load[link] += here
                prices.layer_load[phase // 2, link] += here
