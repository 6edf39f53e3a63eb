"""The kernel that moves nodes between sites, at given prices for traffic and work.

A visit to a node works out what the node would cost on each site of a *window*, a short run of site
numbers, and what it costs where it is. It then draws the node's site, favouring the cheap ones.

A net has a *slot* for each site that holds some of its pins. The slot keeps the sum of their
hazards, and the chance `miss` that none of them needs the net's row in a batch. A site's
*resources* are its injection port, its ejection port, and its time in each stage of work.
Hot loops make their indices unsigned, which skips the test for counting from the end.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from nocsim.jit.kernels import lean_kernel, stage

# The kinds of net, as in `expected.hypergraph`. They also number the two ports among the resources.
SENDS, RECEIVES = 0, 1
FIRST_STAGE = 2  # The stages of work are the resources from here on.
CENTRE_SITE, KIND, FIRST_SLOT, N_SLOTS = range(4)  # The columns of `Slots.of_net`.
int64: Any = np.int64  # All ids get this one type, so that each stage is compiled only once.
_CERTAIN_HAZARD = 30.0  # Beyond this, `miss` would soon be a denormal number, and those are slow.
_REACH = 5.0  # A site that costs this many temperatures more than the best is never drawn.


class Nodes(NamedTuple):
    """The hypergraph, as the kernel reads it. Nothing here changes."""

    pin_start: np.ndarray  # int64[node + 1]
    pin_net: np.ndarray  # int32[pin]
    pin_hazard: np.ndarray  # float32[pin]
    pin_flits: np.ndarray  # float32[pin]; times a slot's miss, the flits that joining it would add
    pin_flits_held: np.ndarray  # float32[pin]; times its own slot's miss, the flits that it adds
    net_start: np.ndarray  # int64[node + 1], of the nets whose centre the node is
    net_flits: np.ndarray  # float32[net]
    work_cycles: np.ndarray  # float32[node, stage]
    size_bytes: np.ndarray  # float64[node]
    slowness: np.ndarray  # float32[stage, site]


class Slots(NamedTuple):
    """A large net has a slot for every site, in order. A small one lists the sites that it uses."""

    of_net: np.ndarray  # int64[net, 4]
    site: np.ndarray  # uint16[slot]
    hazard: np.ndarray  # float64[slot]
    miss: np.ndarray  # float32[slot]


class Totals(NamedTuple):
    """Where the nodes are, and what that adds up to on each site."""

    site_of: np.ndarray  # int32[node]
    n_nodes: np.ndarray  # int64[site]
    traffic: np.ndarray  # float64[src site, dst site], flits
    work_cycles: np.ndarray  # float64[stage, site]
    free_bytes: np.ndarray  # float64[site]


class MovePrices(NamedTuple):
    """What a flit costs on each route, and what each resource of a site costs."""

    route: np.ndarray  # float32[kind, site of the centre, site of the pin], per flit
    resource: np.ndarray  # float32[resource, site], per flit or cycle; moves update it
    slope: np.ndarray  # float32[resource, site], how fast that price rises with use


class Visits(NamedTuple):
    """The nodes to visit, in order."""

    node: np.ndarray  # int64[visit]
    window_start: np.ndarray  # int64[visit]
    temperature: np.ndarray  # float64[visit]
    draw: np.ndarray  # float64[visit], a random number from 0 to 1
    margin: np.ndarray  # float64[visit], set to how much more any other site would cost, or to 0


class Scratch(NamedTuple):
    """Working space for one visit."""

    cost: np.ndarray  # float32[site], valid inside the window
    flits: np.ndarray  # float32[kind * site], all zero between visits
    listed: np.ndarray  # int64[kind * site + 1]
    use: np.ndarray  # float32[resource], what the node uses on a site of mean speed


@lean_kernel
def fill_slots(nodes: Nodes, slots: Slots, totals: Totals) -> None:
    """Enter every pin in its net's slots, which also adds up the traffic."""
    for node in range(len(totals.site_of)):
        for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
            net, hazard = int64(nodes.pin_net[pin]), np.float64(nodes.pin_hazard[pin])
            _add_hazard(nodes.net_flits, slots, totals, net, int64(totals.site_of[node]), hazard)


@lean_kernel
def move_nodes(
    nodes: Nodes,
    slots: Slots,
    totals: Totals,
    prices: MovePrices,
    scratch: Scratch,
    visits: Visits,
    window_sites: int,
) -> int:
    """Draw each visited node's site with odds exp(-cost / temperature), and count the moves."""
    n_moves = 0
    for visit in range(len(visits.node)):
        node, start = visits.node[visit], visits.window_start[visit]
        here, window = int64(totals.site_of[node]), (uint64(start), uint64(start + window_sites))
        if totals.n_nodes[here] == 1:
            continue
        for site in range(*window):
            scratch.cost[site] = 0
        staying = _price_pins(nodes, slots, prices.route, scratch, node, here, window)
        staying += _price_resources(nodes, prices, scratch, node, here, window)
        scratch.cost[here] = np.inf
        visits.margin[visit] = max(_least(scratch.cost, window) - staying, 0)
        if visits.margin[visit] > _REACH * visits.temperature[visit]:
            continue
        scratch.cost[here] = staying
        there = _draw_site(totals, scratch, visits, visit, here, window, nodes.size_bytes[node])
        if there != here:
            _move(nodes, slots, totals, prices, scratch, node, there)
            visits.margin[visit] = 0
            n_moves += 1
    return n_moves


@stage
def _price_pins(
    nodes: Nodes,
    slots: Slots,
    route: np.ndarray,
    scratch: Scratch,
    node: int,
    here: int,
    window: Any,
) -> float32:
    """Add what the node's traffic would cost on each site of the window. Return its cost here."""
    cost, n_sites = scratch.cost, len(scratch.cost)
    scratch.use[SENDS] = scratch.use[RECEIVES] = 0
    staying, n_listed = float32(0), int64(0)
    for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
        net, flits = slots.of_net[np.uint32(nodes.pin_net[pin])], nodes.pin_flits[pin]
        centre, kind, first = net[CENTRE_SITE], net[KIND], uint64(net[FIRST_SLOT])
        price, miss_here = route[uint64(kind), uint64(centre)], float32(0)
        if net[N_SLOTS] == n_sites:
            for site in range(*window):
                cost[site] += flits * slots.miss[first + site] * price[site]
            miss_here = slots.miss[first + uint64(here)]
        else:
            # Charge for the whole row on every site, less what the pins there pay already.
            n_listed = _gather_flits(scratch, n_listed, kind * n_sites + centre, flits)
            for slot in range(first, first + uint64(net[N_SLOTS])):
                used, miss = slots.site[slot], slots.miss[slot]
                cost[used] -= flits * (float32(1) - miss) * price[used]
                miss_here = miss if used == here else miss_here
        held = miss_here * nodes.pin_flits_held[pin]
        staying += held * price[uint64(here)]
        scratch.use[uint64(1 - kind)] += held * (centre != here)
    for own in range(nodes.net_start[node], nodes.net_start[node + 1]):
        kind, first = slots.of_net[own, KIND], uint64(slots.of_net[own, FIRST_SLOT])
        for slot in range(first, first + uint64(slots.of_net[own, N_SLOTS])):
            used, flits = slots.site[slot], nodes.net_flits[own] * (float32(1) - slots.miss[slot])
            n_listed = _gather_flits(scratch, n_listed, (1 - kind) * n_sites + used, flits)
            staying += flits * route[uint64(kind), uint64(here), used]
            scratch.use[uint64(kind)] += flits * (used != here)
    _price_gathered(route, scratch, n_listed, window)
    return staying


@stage
def _gather_flits(scratch: Scratch, n_listed: int, index: int, flits: float32) -> int:
    """Add flits to those with the same kind and far end, and return how many ends are listed."""
    scratch.listed[uint64(n_listed)] = index
    n_listed += (scratch.flits[uint64(index)] == 0) & (flits > 0)
    scratch.flits[uint64(index)] += flits
    return n_listed


@stage
def _price_gathered(route: np.ndarray, scratch: Scratch, n_listed: int, window: Any) -> None:
    """Add what the gathered flits would cost on each site of the window, and clear them."""
    cost, n_sites = scratch.cost, len(scratch.cost)
    for entry in range(n_listed):
        index = scratch.listed[entry]
        kind = int64(index >= n_sites)
        flits, price = scratch.flits[index], route[kind, index - kind * n_sites]
        scratch.flits[index] = 0
        for site in range(*window):
            cost[site] += flits * price[site]


@stage
def _price_resources(
    nodes: Nodes, prices: MovePrices, scratch: Scratch, node: int, here: int, window: Any
) -> float32:
    """Add what the node's ports and work would cost in the window. Return their cost here."""
    cost, half, staying = scratch.cost, float32(0.5), float32(0)
    for resource in range(len(scratch.use)):
        price, slope = prices.resource[resource], prices.slope[resource]
        if resource >= FIRST_STAGE:
            scratch.use[resource] = nodes.work_cycles[node, resource - FIRST_STAGE]
        use = scratch.use[resource]
        for site in range(*window):
            cost[site] += use * (price[site] + half * use * slope[site])
        # The price on the node's own site already has the node's use in it.
        staying += use * (price[here] - half * use * slope[here])
    return staying


@stage
def _least(cost: np.ndarray, window: Any) -> float32:
    least = float32(np.inf)
    for site in range(*window):
        least = cost[site] if cost[site] < least else least
    return least


@stage
def _draw_site(
    totals: Totals,
    scratch: Scratch,
    visits: Visits,
    visit: int,
    here: int,
    window: Any,
    size_bytes: float,
) -> int:
    """Draw the node's own site or one in the window that has room for it."""
    cost, listed, temperature = scratch.cost, scratch.listed, visits.temperature[visit]
    best, reach, count = here, float32(_REACH * temperature), 1
    listed[0], limit = here, cost[here] + reach
    for site in range(*window):
        if cost[site] <= limit and site != here and size_bytes <= totals.free_bytes[site]:
            listed[count] = site
            count += 1
            if cost[site] < cost[best]:
                best, limit = int64(site), cost[site] + reach
    if count == 1 or reach <= 0:
        return best
    # Each listed site's cost is replaced by the running sum of the odds.
    total, least, coldness = float32(0), cost[best], float32(1 / temperature)
    for index in range(count):
        if cost[listed[index]] <= limit:
            total += math.exp((least - cost[listed[index]]) * coldness)
        cost[listed[index]] = total
    for index in range(count):
        if cost[listed[index]] > visits.draw[visit] * total:
            return listed[index]
    return best


@stage
def _move(
    nodes: Nodes,
    slots: Slots,
    totals: Totals,
    prices: MovePrices,
    scratch: Scratch,
    node: int,
    there: int,
) -> None:
    """Take the node off its site and put it on another, updating slots, totals and prices."""
    site: Any
    for site, sign in ((int64(totals.site_of[node]), -1.0), (there, 1.0)):
        for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
            net, hazard = int64(nodes.pin_net[pin]), sign * nodes.pin_hazard[pin]
            _add_hazard(nodes.net_flits, slots, totals, net, site, hazard)
        for own in range(nodes.net_start[node], nodes.net_start[node + 1]):
            slots.of_net[own, CENTRE_SITE] = site
            first = slots.of_net[own, FIRST_SLOT]
            for slot in range(first, first + slots.of_net[own, N_SLOTS]):
                flits = sign * nodes.net_flits[own] * (1.0 - slots.miss[slot])
                _add_traffic(slots, totals, own, int64(slots.site[slot]), flits)
        totals.n_nodes[site] += int(sign)
        totals.free_bytes[site] -= sign * nodes.size_bytes[node]
        for resource in range(len(scratch.use)):
            use = sign * scratch.use[resource]
            prices.resource[resource, site] += prices.slope[resource, site] * use
            if resource >= FIRST_STAGE:
                work = resource - FIRST_STAGE
                totals.work_cycles[work, site] += use * nodes.slowness[work, site]
    totals.site_of[node] = there


@stage
def _add_hazard(
    net_flits: np.ndarray, slots: Slots, totals: Totals, net: int, site: int, hazard: float
) -> None:
    """Add a pin's hazard to a net's slot on a site, or take it away if it is negative."""
    first, count = slots.of_net[net, FIRST_SLOT], slots.of_net[net, N_SLOTS]
    is_listed = count < len(totals.n_nodes)
    slot = first if is_listed else first + site
    while is_listed and slot < first + count and slots.site[uint64(slot)] != site:
        slot += 1
    at = uint64(slot)
    if slot == first + count:
        slots.site[at], slots.hazard[at], slots.miss[at] = site, 0, 1
        slots.of_net[net, N_SLOTS] += 1
    miss_before, total = np.float64(slots.miss[at]), slots.hazard[at] + hazard
    slots.hazard[at] = total
    slots.miss[at] = math.exp(float32(-total)) if total < _CERTAIN_HAZARD else 0
    _add_traffic(slots, totals, net, site, net_flits[net] * (miss_before - slots.miss[at]))
    if is_listed and total == 0:  # The slot is empty, so the net's last one takes its place.
        last = uint64(first + count - 1)
        slots.site[at], slots.hazard[at] = slots.site[last], slots.hazard[last]
        slots.miss[at] = slots.miss[last]
        slots.of_net[net, N_SLOTS] -= 1


@stage
def _add_traffic(slots: Slots, totals: Totals, net: int, site: int, flits: float) -> None:
    """Count flits between a site and the site of a net's centre, in the net's direction."""
    centre = slots.of_net[net, CENTRE_SITE]
    src, dst = (centre, site) if slots.of_net[net, KIND] == SENDS else (site, centre)
    totals.traffic[uint64(src), uint64(dst)] += flits
