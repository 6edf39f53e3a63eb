"""The kernel that moves nodes between sites, at given prices for traffic and work.

A visit to a node works out what the node would cost on each site of a *window*, a short run of site
numbers, and what it costs where it is. It then draws the node's site, favouring the cheap ones.

The flits of a node's edges, and of the nets whose centre it is, are first *gathered*: summed by the
site at their far end, since all those that share a far site share a price.

A net has a *slot* for each site that holds some of its pins. The slot keeps the sum of their
hazards, and the chance `miss` that none of them needs the net's row in a batch. A site's
*resources* are its injection port, its ejection port, and its time in each stage of work.
Hot loops make their indices unsigned, which skips the test for counting from the end.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint64

from nocsim.engine.compiled.memory import prefetch
from nocsim.jit.inlining import passed_whole
from nocsim.jit.kernels import lean_kernel, stage

# The kinds of net, as in `expected.hypergraph`. They also number the two ports among the resources.
SENDS, RECEIVES = 0, 1
FIRST_STAGE = 2  # The stages of work are the resources from here on.
CENTRE_SITE, KIND, FIRST_SLOT, N_SLOTS = range(4)  # The columns of `Slots.of_net`.
int64: Any = np.int64  # All ids get this one type, so that each stage is compiled only once.
_LARGEST_INT32 = 2**31 - 1
_CERTAIN_HAZARD = 12.0  # Beyond this, `miss` is taken for 0, which saves working it out.
_REACH = 5.0  # A node stays if all other sites cost this many temperatures more.


@passed_whole
class Nodes(NamedTuple):
    """The hypergraph, as the kernel reads it. Nothing here changes."""

    end_start: np.ndarray  # int64[node + 1], of the ends of edges that lie on the node
    far_end: np.ndarray  # int32[end], 2 * the other node + (SENDS or RECEIVES, as that one does)
    end_flits: np.ndarray  # float32[end]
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


@passed_whole
class Slots(NamedTuple):
    """A large net has a slot for every site, in order. A small one lists the sites that it uses."""

    of_net: np.ndarray  # int64[net, 4]
    site: np.ndarray  # uint16[slot]
    hazard: np.ndarray  # float64[slot]
    miss: np.ndarray  # float32[slot]


@passed_whole
class Totals(NamedTuple):
    """Where the nodes are, and what that adds up to on each site."""

    site_of: np.ndarray  # int32[node]
    n_nodes: np.ndarray  # int64[site]
    traffic: np.ndarray  # float64[src site, dst site], flits
    work_cycles: np.ndarray  # float64[stage, site]
    free_bytes: np.ndarray  # float64[site]


@passed_whole
class MovePrices(NamedTuple):
    """What a flit costs on each route, and what each resource of a site costs."""

    route: np.ndarray  # float32[kind, site of the centre, site of the pin], per flit
    resource: np.ndarray  # float32[resource, site], per flit or cycle; moves update it
    slope: np.ndarray  # float32[resource, site], how fast that price rises with use


@passed_whole
class Visits(NamedTuple):
    """The nodes to visit, in order."""

    node: np.ndarray  # int64[visit]
    window_start: np.ndarray  # int64[visit]
    window_stop: np.ndarray  # int64[visit]
    temperature: np.ndarray  # float64[visit]
    noise_start: np.ndarray  # int64[visit], of the visit's window + 1 numbers in `noise`
    noise: np.ndarray  # float32, drawn from the standard Gumbel distribution
    margin: np.ndarray  # float64[visit], set to how much more any other site would cost, or to 0


@passed_whole
class Scratch(NamedTuple):
    """Working space for one visit."""

    cost: np.ndarray  # float32[site], valid inside the window
    cost_bits: np.ndarray  # int32[site], the same memory
    flits: np.ndarray  # float32[2 * far site + kind], all zero between visits
    listed: np.ndarray  # int64, the entries of `flits` that are in use
    use: np.ndarray  # float32[resource], what the node uses on a site of mean speed


@lean_kernel
def count_traffic(nodes: Nodes, slots: Slots, totals: Totals) -> None:
    """Add up the traffic of the edges and nets, and enter every pin in its net's slots."""
    for node in range(len(totals.site_of)):
        site = int64(totals.site_of[node])
        if node + 2 < len(totals.site_of):
            _prefetch_nets(nodes, slots, node + 1, node + 2)
        for end in range(nodes.end_start[node], nodes.end_start[node + 1]):
            far = nodes.far_end[end]
            if far & 1 == RECEIVES:
                totals.traffic[site, totals.site_of[far >> 1]] += nodes.end_flits[end]
        for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
            net, hazard = int64(nodes.pin_net[pin]), np.float64(nodes.pin_hazard[pin])
            _add_hazard(nodes.net_flits, slots, totals, net, site, hazard)


@lean_kernel
def move_nodes(
    nodes: Nodes,
    slots: Slots,
    totals: Totals,
    prices: MovePrices,
    scratch: Scratch,
    visits: Visits,
) -> int:
    """Draw each visited node's site with odds exp(-cost / temperature), and count the moves."""
    n_moves = 0
    for visit in range(len(visits.node)):
        node, here = visits.node[visit], int64(totals.site_of[visits.node[visit]])
        window = uint64(visits.window_start[visit]), uint64(visits.window_stop[visit])
        if totals.n_nodes[here] == 1:
            continue
        if visit + 2 < len(visits.node):
            _prefetch_nets(nodes, slots, visits.node[visit + 1], visits.node[visit + 2])
        for site in range(*window):
            scratch.cost[site] = 0
        n_listed = _gather_own_flits(nodes, slots, totals, scratch, node)
        staying = _price_staying(prices.route, scratch, n_listed, here)
        n_listed, of_pins = _price_pins(
            nodes, slots, prices.route, scratch, n_listed, node, here, window
        )
        _price_gathered(prices.route, scratch, n_listed, window)
        staying += of_pins + _price_resources(nodes, prices, scratch, node, here, window)
        scratch.cost[here] = np.inf
        visits.margin[visit] = max(_least(scratch, window) - staying, 0)
        if visits.margin[visit] > _REACH * visits.temperature[visit]:
            continue
        there = _draw_site(totals, scratch, visits, visit, staying, window, nodes.size_bytes[node])
        if there >= 0:
            _move(nodes, slots, totals, prices, scratch, node, there)
            visits.margin[visit] = 0
            n_moves += 1
    return n_moves


@stage
def _prefetch_nets(nodes: Nodes, slots: Slots, next_node: int, node_after: int) -> None:
    """Start to fetch the slots of the next node's nets, and the nets of the node after it."""
    for pin in range(uint64(nodes.pin_start[node_after]), uint64(nodes.pin_start[node_after + 1])):
        prefetch(slots.of_net, slots.of_net.shape[1] * nodes.pin_net[pin])
        prefetch(nodes.net_flits, nodes.pin_net[pin])
    for pin in range(uint64(nodes.pin_start[next_node]), uint64(nodes.pin_start[next_node + 1])):
        first = slots.of_net[np.uint32(nodes.pin_net[pin]), FIRST_SLOT]
        prefetch(slots.site, first)
        prefetch(slots.miss, first)
        prefetch(slots.hazard, first)


@stage
def _gather_own_flits(
    nodes: Nodes, slots: Slots, totals: Totals, scratch: Scratch, node: int
) -> int:
    """Gather the flits of the node's edges and own nets, which all go with it if it moves."""
    n_listed = int64(0)
    for end in range(uint64(nodes.end_start[node]), uint64(nodes.end_start[node + 1])):
        far = nodes.far_end[end]
        index = 2 * totals.site_of[uint64(far >> 1)] + (far & 1)
        n_listed = _gather(scratch, n_listed, index, nodes.end_flits[end])
    for own in range(nodes.net_start[node], nodes.net_start[node + 1]):
        kind, first = slots.of_net[own, KIND], uint64(slots.of_net[own, FIRST_SLOT])
        for slot in range(first, first + uint64(slots.of_net[own, N_SLOTS])):
            flits = nodes.net_flits[own] * (float32(1) - slots.miss[slot])
            n_listed = _gather(scratch, n_listed, 2 * int64(slots.site[slot]) + 1 - kind, flits)
    return n_listed


@stage
def _gather(scratch: Scratch, n_listed: int, index: int, flits: float32) -> int:
    """Add flits to those with the same far site and kind, and return how many sums are listed."""
    scratch.listed[uint64(n_listed)] = index
    n_listed += (scratch.flits[uint64(index)] == 0) & (flits > 0)
    scratch.flits[uint64(index)] += flits
    return n_listed


@stage
def _price_staying(route: np.ndarray, scratch: Scratch, n_listed: int, here: int) -> float32:
    """Return what the gathered flits cost here, and note their use of the ports."""
    scratch.use[SENDS] = scratch.use[RECEIVES] = 0
    staying = float32(0)
    for entry in range(n_listed):
        index = scratch.listed[entry]
        far, own_kind = index >> 1, uint64(1 - (index & 1))
        flits = scratch.flits[uint64(index)]
        staying += flits * route[own_kind, uint64(here), uint64(far)]
        scratch.use[own_kind] += flits * (far != here)
    return staying


@stage
def _price_pins(
    nodes: Nodes,
    slots: Slots,
    route: np.ndarray,
    scratch: Scratch,
    n_listed: int,
    node: int,
    here: int,
    window: Any,
) -> tuple[int, float32]:
    """Price the node's pins in the window, or gather them. Return `n_listed` and the cost here."""
    cost, staying = scratch.cost, float32(0)
    for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
        net, flits = slots.of_net[np.uint32(nodes.pin_net[pin])], nodes.pin_flits[pin]
        centre, kind, first = net[CENTRE_SITE], net[KIND], uint64(net[FIRST_SLOT])
        price, miss_here = route[uint64(kind), uint64(centre)], float32(0)
        if net[N_SLOTS] == len(cost):
            for site in range(*window):
                cost[site] += flits * slots.miss[first + site] * price[site]
            miss_here = slots.miss[first + uint64(here)]
        else:
            # Charge for the whole row on every site, less what the pins there pay already.
            n_listed = _gather(scratch, n_listed, 2 * centre + kind, flits)
            for slot in range(first, first + uint64(net[N_SLOTS])):
                used, miss = slots.site[slot], slots.miss[slot]
                cost[used] -= flits * (float32(1) - miss) * price[used]
                miss_here = miss if used == here else miss_here
        held = miss_here * nodes.pin_flits_held[pin]
        staying += held * price[uint64(here)]
        scratch.use[uint64(1 - kind)] += held * (centre != here)
    return n_listed, staying


@stage
def _price_gathered(route: np.ndarray, scratch: Scratch, n_listed: int, window: Any) -> None:
    """Add what the gathered flits would cost on each site of the window, and clear them."""
    for entry in range(n_listed):
        index = uint64(scratch.listed[entry])
        flits, price = scratch.flits[index], route[index & uint64(1), index >> uint64(1)]
        scratch.flits[index] = 0
        for site in range(*window):
            scratch.cost[site] += flits * price[site]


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
def _least(scratch: Scratch, window: Any) -> float32:
    """Return the least cost in the window. Numba vectorises a minimum only of whole numbers."""
    least = int32(_LARGEST_INT32)
    for site in range(*window):
        least = min(least, _sortable(scratch.cost_bits[site]))
    return int32(_sortable(least)).view(float32)


@stage
def _sortable(bits: Any) -> Any:
    """Turn the bits of a float into a number that sorts as the float does, or turn it back."""
    return int32(bits ^ (bits >> 31 & _LARGEST_INT32))


@stage
def _draw_site(
    totals: Totals,
    scratch: Scratch,
    visits: Visits,
    visit: int,
    staying: float32,
    window: Any,
    size_bytes: float,
) -> int:
    """Draw a site in the window that has room for the node, or -1 for its own.

    The cheapest site after Gumbel noise is taken off has just the right odds, at no exponentials.
    """
    cost, temperature = scratch.cost, float32(visits.temperature[visit])
    noise = visits.noise[visits.noise_start[visit] :]
    for site in range(*window):
        noisy = cost[site] - temperature * noise[site - window[0] + uint64(1)]
        cost[site] = noisy if size_bytes <= totals.free_bytes[site] else float32(np.inf)
    least, best = _least(scratch, window), int32(-1)
    if least < staying - temperature * noise[0]:
        for site in range(*window):
            best = max(best, int32(site) if cost[site] == least else int32(-1))
    return int64(best)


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
    here = int64(totals.site_of[node])
    for entry in range(_gather_own_flits(nodes, slots, totals, scratch, node)):
        index = scratch.listed[entry]
        flits, scratch.flits[index] = np.float64(scratch.flits[index]), 0
        _add_traffic(totals, index >> 1, index & 1, here, -flits)
        _add_traffic(totals, index >> 1, index & 1, there, flits)
    for own in range(nodes.net_start[node], nodes.net_start[node + 1]):
        slots.of_net[own, CENTRE_SITE] = there
    site: Any
    for site, sign in ((here, -1.0), (there, 1.0)):
        for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
            net, hazard = int64(nodes.pin_net[pin]), sign * nodes.pin_hazard[pin]
            _add_hazard(nodes.net_flits, slots, totals, net, site, hazard)
        _add_use(nodes, totals, prices, scratch, node, site, sign)
    totals.site_of[node] = there


@stage
def _add_use(
    nodes: Nodes,
    totals: Totals,
    prices: MovePrices,
    scratch: Scratch,
    node: int,
    site: int,
    sign: float,
) -> None:
    """Add the node's size and work to a site, and raise its prices to match, or the reverse."""
    totals.n_nodes[site] += int(sign)
    totals.free_bytes[site] -= sign * nodes.size_bytes[node]
    for resource in range(len(scratch.use)):
        use = sign * scratch.use[resource]
        prices.resource[resource, site] += prices.slope[resource, site] * use
        if resource >= FIRST_STAGE:
            work = resource - FIRST_STAGE
            totals.work_cycles[work, site] += use * nodes.slowness[work, site]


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
    flits = net_flits[net] * (miss_before - slots.miss[at])
    if flits != 0:
        _add_traffic(totals, slots.of_net[net, CENTRE_SITE], slots.of_net[net, KIND], site, flits)
    if is_listed and total == 0:  # The slot is empty, so the net's last one takes its place.
        last = uint64(first + count - 1)
        slots.site[at], slots.hazard[at] = slots.site[last], slots.hazard[last]
        slots.miss[at] = slots.miss[last]
        slots.of_net[net, N_SLOTS] -= 1


@stage
def _add_traffic(totals: Totals, far: int, kind: int, site: int, flits: float) -> None:
    """Count flits that the site `far` SENDS to `site`, or RECEIVES from it."""
    src, dst = (far, site) if kind == SENDS else (site, far)
    totals.traffic[uint64(src), uint64(dst)] += flits
