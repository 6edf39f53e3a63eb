"""Following a route table, one destination at a time.

A node is a place where a packet can be: state * routers + router. A step is one option taken at a
node. Each destination's steps are listed with those of a node together, and after those of every
node that it leads to. So one pass forwards sums costs, and one pass backwards carries traffic.
Hot loops make their indices unsigned, which skips the test for counting from the end.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32

from nocsim.jit.kernels import lean_kernel, stage

FINE, DEAD_END, LOOP = 0, 1, 2
_UNSEEN, _FINISHED = -1, -2


class Wiring(NamedTuple):
    """A network and the rules of its table. All are int32."""

    rule_start: np.ndarray
    option_port: np.ndarray
    option_state: np.ndarray
    link_at: np.ndarray  # [router, port], or -1
    link_dst: np.ndarray
    tile_router: np.ndarray
    tile_port: np.ndarray
    sources: np.ndarray  # the tiles whose routes to each other are followed


class Steps(NamedTuple):
    """The steps towards a few destinations. All are int32."""

    tiles: np.ndarray  # [destination]
    start: np.ndarray  # [destination + 1], where each one's steps start
    node: np.ndarray  # [step]
    next_node: np.ndarray
    link: np.ndarray
    option: np.ndarray


class Pairs(NamedTuple):
    """Pairs of tiles, sorted by destination."""

    src: np.ndarray  # int32
    dst: np.ndarray  # int32
    amount: np.ndarray  # float64, what the pair sends
    cost: np.ndarray  # float32, filled in


@lean_kernel
def list_steps(
    wiring: Wiring, rule_of: np.ndarray, first_states: int, steps: Steps, scratch: np.ndarray
) -> tuple[int, int, int, int]:
    """Fill `steps` by depth-first search, given rule_of[destination, node].

    Returns FINE, or what went wrong with its source tile, destination tile and router.
    """
    n_routers, next_option = len(wiring.link_at), scratch[0]
    count = 0
    for index in range(len(steps.tiles)):
        goal, rules = steps.tiles[index], rule_of[index]
        for node in range(len(rules)):
            next_option[node] = _UNSEEN
        for state in range(first_states):
            for source in wiring.sources:
                router = wiring.tile_router[uint32(source)]
                if next_option[uint32(state * n_routers + router)] == _UNSEEN:
                    scratch[1, 0], scratch[2, 0] = state * n_routers + router, router
                    outcome, count, router = _search(wiring, rules, goal, steps, count, scratch)
                    if outcome != FINE:
                        return outcome, source, goal, router
        steps.start[index + 1] = count
    return FINE, 0, 0, 0


@stage
def _search(
    wiring: Wiring, rules: np.ndarray, goal: int, steps: Steps, count: int, scratch: np.ndarray
) -> tuple[int, int, int]:
    """Search from the node on the stack. Returns the outcome, the new count and the last router."""
    next_option, stack_node, stack_router = scratch[0], scratch[1], scratch[2]
    goal_router, depth = wiring.tile_router[uint32(goal)], 0
    while depth >= 0:
        node, router = uint32(stack_node[uint32(depth)]), stack_router[uint32(depth)]
        first, stop = wiring.rule_start[rules[node]], wiring.rule_start[uint32(rules[node] + 1)]
        if first == stop:
            return DEAD_END, count, router
        if router == goal_router:
            if stop - first > 1 or wiring.option_port[first] != wiring.tile_port[goal]:
                return DEAD_END, count, router
            first = stop
        option = max(next_option[node], first)
        while option < stop:
            link = _link_of(wiring, router, option)
            if link < 0:
                return DEAD_END, count, router
            ahead, router_ahead = _next_node(wiring, option, link), wiring.link_dst[uint32(link)]
            seen = next_option[uint32(ahead)]
            if seen == _UNSEEN:
                stack_node[uint32(depth + 1)], stack_router[uint32(depth + 1)] = ahead, router_ahead
                break
            if seen != _FINISHED:
                return LOOP, count, router_ahead
            option += 1
        if option < stop:
            next_option[node] = option + 1
            depth += 1
        else:
            count = _add_steps(wiring, steps, count, int(node), router, first, stop)
            next_option[node] = _FINISHED
            depth -= 1
    return FINE, count, 0


@stage
def _link_of(wiring: Wiring, router: int, option: int) -> int:
    return wiring.link_at[uint32(router), uint32(wiring.option_port[uint32(option)])]


@stage
def _next_node(wiring: Wiring, option: int, link: int) -> int:
    return wiring.option_state[uint32(option)] * len(wiring.link_at) + wiring.link_dst[uint32(link)]


@stage
def _add_steps(
    wiring: Wiring, steps: Steps, count: int, node: int, router: int, first: int, stop: int
) -> int:
    for option in range(first, stop):
        link, at = _link_of(wiring, router, option), uint32(count)
        steps.node[at], steps.next_node[at] = node, _next_node(wiring, option, link)
        steps.link[at], steps.option[at] = link, option
        count += 1
    return count


@lean_kernel
def carry_traffic(
    wiring: Wiring,
    steps: Steps,
    option_share: np.ndarray,
    traffic_to: np.ndarray,
    first_states: int,
    flow: np.ndarray,
    link_load: np.ndarray,
) -> None:
    """Add traffic_to[destination, src] to `link_load`, once for each first state.

    `flow` is scratch space by node.
    """
    for index in range(len(steps.tiles)):
        for node in range(len(flow)):
            flow[node] = 0.0
        sent = traffic_to[index]
        for state in range(first_states):
            for source in wiring.sources:
                flow[_first_node(wiring, source, state)] += sent[uint32(source)]
        _spread_flow(steps, index, option_share, flow, link_load)


@lean_kernel
def sum_costs(
    wiring: Wiring,
    steps: Steps,
    option_share: np.ndarray,
    link_cost: np.ndarray,
    first_states: int,
    best: bool,
    onward: np.ndarray,
    cost_to: np.ndarray,
) -> None:
    """Fill cost_to[dst, src] with the mean or least cost. `onward` is scratch space by node."""
    for index in range(len(steps.tiles)):
        for node in range(len(onward)):
            onward[node] = 0.0
        _sum_onward_costs(steps, index, option_share, link_cost, best, onward)
        costs = cost_to[steps.tiles[index]]
        for source in wiring.sources:
            costs[uint32(source)] = _cost_from(wiring, source, first_states, best, onward)


@lean_kernel
def follow_pairs(
    wiring: Wiring,
    rule_of: np.ndarray,
    first_states: int,
    option_share: np.ndarray,
    pairs: Pairs,
    link_cost: np.ndarray,
    best: bool,
    link_load: np.ndarray,
    steps: Steps,
    scratch: np.ndarray,
    by_node: np.ndarray,
) -> None:
    """Fill `pairs.cost` and add to `link_load`, visiting only the nodes on the pairs' routes.

    The routes must have been proved. `steps` has room for one destination, and `by_node` is two
    rows of zeros.
    """
    next_option, onward, flow = scratch[0], by_node[0], by_node[1]
    for node in range(len(next_option)):
        next_option[node] = _UNSEEN
    stop = 0
    while stop < len(pairs.dst):
        first, goal, count = stop, pairs.dst[stop], 0
        while stop < len(pairs.dst) and pairs.dst[stop] == goal:
            for state in range(first_states):
                start = _first_node(wiring, pairs.src[stop], state)
                flow[start] += pairs.amount[stop]
                if next_option[start] == _UNSEEN:
                    scratch[1, 0], scratch[2, 0] = start, wiring.tile_router[pairs.src[stop]]
                    count = _search(wiring, rule_of[goal], goal, steps, count, scratch)[1]
            stop += 1
        steps.start[1] = count
        _spread_flow(steps, 0, option_share, flow, link_load)
        _sum_onward_costs(steps, 0, option_share, link_cost, best, onward)
        for pair in range(first, stop):
            pairs.cost[pair] = _cost_from(wiring, pairs.src[pair], first_states, best, onward)
        # Clear what was visited: the nodes with a step, and those of the destination's router.
        for node in steps.node[:count]:
            next_option[node], onward[node], flow[node] = _UNSEEN, 0.0, 0.0
        for node in range(wiring.tile_router[goal], len(flow), len(wiring.link_at)):
            next_option[node], flow[node] = _UNSEEN, 0.0


@stage
def _first_node(wiring: Wiring, source: int, state: int) -> uint32:
    return uint32(state * len(wiring.link_at) + wiring.tile_router[uint32(source)])


@stage
def _spread_flow(
    steps: Steps, index: int, option_share: np.ndarray, flow: np.ndarray, link_load: np.ndarray
) -> None:
    """Pass each node's flow on towards destination `index`, adding it to the links on the way."""
    for step in range(steps.start[index + 1] - 1, steps.start[index] - 1, -1):
        at = uint32(step)
        amount = flow[uint32(steps.node[at])] * option_share[uint32(steps.option[at])]
        flow[uint32(steps.next_node[at])] += amount
        link_load[uint32(steps.link[at])] += amount


@stage
def _sum_onward_costs(
    steps: Steps,
    index: int,
    option_share: np.ndarray,
    link_cost: np.ndarray,
    best: bool,
    onward: np.ndarray,
) -> None:
    """Set `onward`, which starts as zeros, to the cost from each node to destination `index`."""
    previous = uint32(len(onward))
    for step in range(steps.start[index], steps.start[index + 1]):
        at = uint32(step)
        here = uint32(steps.node[at])
        total = link_cost[uint32(steps.link[at])] + onward[uint32(steps.next_node[at])]
        if not best:
            onward[here] += total * option_share[uint32(steps.option[at])]
        elif here != previous or total < onward[here]:
            onward[here] = total
        previous = here


@stage
def _cost_from(
    wiring: Wiring, source: int, first_states: int, best: bool, onward: np.ndarray
) -> float:
    """Return the mean or the least onward cost over the states in which a packet may start."""
    total = onward[_first_node(wiring, source, 0)]
    for state in range(1, first_states):
        other = onward[_first_node(wiring, source, state)]
        total = min(total, other) if best else total + other
    return total if best else total / first_states


@lean_kernel
def record_dependencies(
    wiring: Wiring,
    rule_of: np.ndarray,
    steps: Steps,
    option_classes: np.ndarray,
    waits_for: np.ndarray,
) -> None:
    """Mark in waits_for[link, class, next port] the classes of VC that a packet may want next."""
    for index in range(len(steps.tiles)):
        rules = rule_of[index]
        for step in range(steps.start[index], steps.start[index + 1]):
            at = uint32(step)
            rule, link = rules[uint32(steps.next_node[at])], uint32(steps.link[at])
            held = option_classes[uint32(steps.option[at])]
            for option in range(wiring.rule_start[rule], wiring.rule_start[rule + 1]):
                port = uint32(wiring.option_port[uint32(option)])
                wanted = option_classes[uint32(option)]
                for vc_class in range(waits_for.shape[1]):
                    waits_for[link, vc_class, port] |= wanted * (held >> vc_class & 1)


@lean_kernel
def find_indirect_dependencies(
    steps: Steps,
    option_escapes: np.ndarray,
    option_adapts: np.ndarray,
    depth: np.ndarray,
    shallowest: np.ndarray,
    wanted: np.ndarray,
) -> None:
    """Lower wanted[escape channel] to the shallowest escape that a packet holding it may want.

    The packet may make any number of adaptive hops between the two. `depth` ends with an entry
    for "no channel", and `shallowest` is scratch space by node.
    """
    no_channel = len(depth) - 1
    n_classes = wanted.shape[1]
    for index in range(len(steps.tiles)):
        for node in range(len(shallowest)):
            shallowest[node] = no_channel
        for step in range(steps.start[index], steps.start[index + 1]):
            node, link, option = steps.node[step], steps.link[step], steps.option[step]
            ahead = shallowest[steps.next_node[step]]
            if option_adapts[option] and depth[ahead] < depth[shallowest[node]]:
                shallowest[node] = ahead
            for vc_class in range(n_classes):
                if option_escapes[option] >> vc_class & 1:
                    if depth[ahead] < depth[wanted[link, vc_class]]:
                        wanted[link, vc_class] = ahead
                    if depth[link * n_classes + vc_class] < depth[shallowest[node]]:
                        shallowest[node] = link * n_classes + vc_class
