"""Compiling a user's routing function into a table."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from nocsim.base.progress import progress
from nocsim.wafer.network import Network
from nocsim.wafer.routing.rules import Option, RoutingError, TableBuilder, vc_range
from nocsim.wafer.table import RouteTable

MAX_STATES = 64


class RouteQuery(NamedTuple):
    """What a routing function is asked. It is never asked at the destination."""

    router: int
    destination: int  # a router
    state: int
    neighbours: tuple[int, ...]  # the routers that live links lead to
    vcs: int
    network: Network


class Move(NamedTuple):
    """One thing that a packet may do next."""

    to: int  # a neighbouring router
    vcs: Iterable[int] | None = None  # all of them
    state: int | None = None  # unchanged
    adaptive: bool = False  # These VCs rely on an escape, and are granted only when empty.


RoutingFunction = Callable[[RouteQuery], Any]


def function_table(network: Network, vcs: int, function: RoutingFunction) -> RouteTable:
    """Ask `function` at every place that a packet can get to."""
    first_states = getattr(function, "first_states", 1)
    if not isinstance(first_states, int) or not 1 <= first_states <= MAX_STATES:
        raise RoutingError(f"first_states is {first_states!r}; use 1 to {MAX_STATES}")
    caller = _FunctionCaller(network, vcs, function)
    builder = TableBuilder(network, vcs, first_states)
    endpoints = network.endpoints
    homes = np.unique(network.tile_router[endpoints]).tolist()
    with progress("asking the routing function", len(homes)) as advance:
        for goal in homes:
            waiting = [(state, router) for state in range(first_states) for router in homes]
            rule_at: dict[tuple[int, int], int] = {}
            while waiting:
                state, router = place = waiting.pop()
                if place not in rule_at:
                    moves = {} if router == goal else caller.ask(router, goal, state)
                    rule_at[place] = builder.rule(moves)
                    waiting += [(option[2], to) for option, to in moves.items()]
            states, routers = np.array(list(rule_at)).T
            rules = np.zeros((states.max() + 1, network.n_routers), np.uint16)
            rules[states, routers] = list(rule_at.values())
            for tile in endpoints[network.tile_router[endpoints] == goal].tolist():
                builder.set_routes_to(tile, rules)
            advance(1)
    return builder.finish(first_states, caller.adaptive_vcs)


class _FunctionCaller:
    """Calls the function and checks its answers."""

    def __init__(self, network: Network, vcs: int, function: RoutingFunction) -> None:
        self._network, self._vcs, self._function = network, vcs, function
        self.adaptive_vcs = 0
        self._ports_to: list[dict[int, list[int]]] = [{} for _ in range(network.n_routers)]
        links = np.column_stack([network.link_src, network.link_dst, network.link_src_port])
        for src, dst, port in sorted(links.tolist()):
            self._ports_to[src].setdefault(dst, []).append(port)

    def ask(self, router: int, goal: int, state: int) -> dict[Option, int]:
        """Return each option with the router that it leads to."""
        neighbours = tuple(self._ports_to[router])
        query = RouteQuery(router, goal, state, neighbours, self._vcs, self._network)
        try:
            answer = self._function(query)
            single = isinstance(answer, Move) or not isinstance(answer, Iterable)
            moves = [answer] if single else list(answer)
        except Exception as error:
            raise _fault(query, f"raised {type(error).__name__}: {error}") from error
        if not moves or answer is None:
            raise _fault(query, "gave no move; return a neighbouring router")
        options: dict[Option, int] = {}
        for move in moves:
            to, mask, next_state = self._read(query, move if isinstance(move, Move) else Move(move))
            for port in self._ports_to[router][to]:
                if any(port == other and mask & vcs for other, vcs, _ in options):
                    raise _fault(query, f"gave two moves to router {to} on one VC; keep one")
                options[port, mask, next_state] = to
        return options

    def _read(self, query: RouteQuery, move: Move) -> tuple[int, int, int]:
        try:
            to = operator.index(move.to)
            state = query.state if move.state is None else operator.index(move.state)
            vcs = None if move.vcs is None else set(map(operator.index, move.vcs))
        except TypeError:
            raise _fault(
                query, f"gave {move!r:.120}; use whole numbers, and a list of them for vcs"
            ) from None
        if to not in query.neighbours:
            raise _fault(query, f"chose router {to}; its live links lead to {query.neighbours}")
        if vcs is not None and not (vcs and min(vcs) >= 0 and max(vcs) < self._vcs):
            raise _fault(query, f"chose VCs {sorted(vcs)}; use some of 0 to {self._vcs - 1}")
        if not 0 <= state < MAX_STATES:
            raise _fault(query, f"chose state {state}; use 0 to {MAX_STATES - 1}")
        mask = vc_range(0, self._vcs) if vcs is None else sum(1 << vc for vc in vcs)
        self.adaptive_vcs |= mask if move.adaptive else 0
        return to, mask, state


def _fault(query: RouteQuery, what: str) -> RoutingError:
    return RoutingError(
        f"at router {query.router}, for destination {query.destination} in state {query.state}, "
        f"the function {what}"
    )
