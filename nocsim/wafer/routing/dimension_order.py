"""Dimension-order routing on a lattice: XY, YX and O1TURN, with BookSim's classes on a torus.

A packet's state is made of, from the lowest bit: which order it follows (O1TURN only), a random
bit, or coin, for each ring on which the two ways round can be equally long, and whether it has
crossed the wrap link of the present ring.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nocsim.wafer.network import Network
from nocsim.wafer.routing.rules import TableBuilder, vc_shares
from nocsim.wafer.table import RouteTable
from nocsim.wafer.topology import Lattice

# Further rings share these coins. That changes no link's expected load, and keeps the table small.
_MAX_COINS = 3


class _States(NamedTuple):
    """How the bits of a packet's state are used."""

    orders: int
    coin_of_axis: dict[int, int]  # a bit of the state
    first: int  # also the bit that says "wrapped"
    total: int


def dimension_order_table(
    network: Network,
    lattice: Lattice,
    vcs: int,
    orders: Sequence[Sequence[int]],
    *,
    datelines: bool = False,
) -> RouteTable:
    """Route along the axes in one of `orders`, each of which has its own share of the VCs.

    With `datelines`, a packet changes class on the wrap link, and so needs no state to remember
    it. A one-way ring always does: its routes are too long for BookSim's classes.
    """
    states = _states(lattice, len(orders), lattice.kind == "ring" and not datelines)
    builder = TableBuilder(network, vcs, states.total)
    classes = 2 if lattice.kind in ("ring", "one-way") else 1
    masks = np.reshape(vc_shares(vcs, len(orders) * classes), (len(orders), classes))
    axes = [
        _AxisRules(builder, network, lattice, axis, states, masks)
        for axis in range(len(lattice.shape))
    ]
    rules = np.zeros((states.total, network.n_routers), np.uint16)
    for tile in network.endpoints.tolist():
        goal = lattice.coordinates[network.tile_router[tile]]
        for index, order in enumerate(orders):
            own = slice(index, None, len(orders))
            for axis in reversed(order):
                unfinished = lattice.coordinates[:, axis] != goal[axis]
                np.copyto(rules[own], axes[axis].towards(goal[axis])[own], where=unfinished)
        builder.set_routes_to(tile, rules)
    return builder.finish(states.first)


def _next_steps(lattice: Lattice, axis: int, goal: int, tie_goes_up: np.ndarray) -> np.ndarray:
    """Return each router's signed step along an axis towards the coordinate `goal`."""
    here, size = lattice.coordinates[:, axis], lattice.shape[axis]
    ahead = goal - here
    match lattice.kind:
        case "ring":
            twice_up = 2 * (ahead % size)
            return np.where((twice_up < size) | ((twice_up == size) & tie_goes_up), 1, -1)
        case "one-way":
            return np.ones_like(here)
        case "complete":
            return ahead
        case _:
            express = (here % lattice.span == 0) & (np.abs(ahead) >= lattice.span)
            return np.sign(ahead) * np.where(express, lattice.span, 1)


class _StepPorts:
    """Looks up the port by which each router makes a step along one axis, or -1 for none."""

    def __init__(self, network: Network, lattice: Lattice, axis: int) -> None:
        along = lattice.link_axis == axis
        steps, column = np.unique(lattice.link_step[along], return_inverse=True)
        self._ports = np.full((network.n_routers, len(steps) + 1), -1)
        self._ports[network.link_src[along], column] = network.link_src_port[along]
        self._column_of = np.full(2 * lattice.shape[axis] + 1, len(steps))
        self._column_of[steps] = np.arange(len(steps))  # Negative steps count from the end.

    def __call__(self, steps: np.ndarray) -> np.ndarray:
        return self._ports[np.arange(len(self._ports)), self._column_of[steps]]


def _states(lattice: Lattice, orders: int, booksim_classes: bool) -> _States:
    if not booksim_classes:
        return _States(orders, {}, orders, orders)
    tied = [axis for axis, size in enumerate(lattice.shape) if size % 2 == 0]
    coins = {axis: orders << (index % _MAX_COINS) for index, axis in enumerate(tied)}
    first = orders << min(len(tied), _MAX_COINS)
    return _States(orders, coins, first, 2 * first)


class _AxisRules:
    """The rules for moving along one axis, kept for each goal on it."""

    def __init__(
        self,
        builder: TableBuilder,
        network: Network,
        lattice: Lattice,
        axis: int,
        states: _States,
        masks: np.ndarray,
    ) -> None:
        self._builder, self._lattice, self._axis = builder, lattice, axis
        self._states, self._masks = states, masks
        self._port_for = _StepPorts(network, lattice, axis)
        self._rules_by_goal: dict[int, np.ndarray] = {}

    def towards(self, goal: int) -> np.ndarray:
        """Return rules[state, router]."""
        if len(self._lattice.shape) == 1:  # Few goals come twice, and they would fill memory.
            return self._make(goal)
        if goal not in self._rules_by_goal:
            self._rules_by_goal[goal] = self._make(goal)
        return self._rules_by_goal[goal]

    def _make(self, goal: int) -> np.ndarray:
        lattice, states = self._lattice, self._states
        here, size = lattice.coordinates[:, self._axis], lattice.shape[self._axis]
        state = np.arange(states.total)[:, None]
        coin_bit = states.coin_of_axis.get(self._axis)
        tie_goes_up = state & coin_bit == 0 if coin_bit else here % 2 == 0
        step = _next_steps(lattice, self._axis, goal, tie_goes_up)
        if states.total > states.first:
            # BookSim keeps the class with which a packet entered the ring.
            wrapped = state >= states.first
            upper = (here > goal) ^ wrapped
            wraps_now = (here + step < 0) | (here + step >= size)
            stays_wrapped = (wrapped | wraps_now) & ((here + step) % size != goal)
            next_state = state % states.first + states.first * stays_wrapped
        else:
            upper = (goal - here) * step < 0  # The wrap link is still ahead.
            next_state = state
        vcs = self._masks[state % states.orders, upper.astype(np.intp)]
        return self._builder.single_rules(self._port_for(step), vcs, next_state)
