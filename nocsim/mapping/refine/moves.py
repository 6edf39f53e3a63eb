"""The kernel that moves nodes between sites, at given prices for traffic and work.

A visit to a node works out what the node would cost on each site of a *window*, a run of site
numbers, and what it costs where it is. It then draws the node's site, favouring the cheap ones.
"""

from typing import Any

import numpy as np
from numpy import float32, int32, uint64

from nocsim.jit.kernels import lean_kernel, stage
from nocsim.mapping.refine.costs import (
    gather_own_flits,
    least_cost,
    price_gathered,
    price_pins,
    price_resources,
    price_staying,
)
from nocsim.mapping.refine.state import (
    CENTRE_SITE,
    FIRST_STAGE,
    MovePrices,
    Nodes,
    Scratch,
    Slots,
    Totals,
    Visits,
    int64,
)
from nocsim.mapping.refine.tally import add_hazard, add_traffic, prefetch_nets

_REACH = 5.0  # A node stays if all other sites cost this many temperatures more.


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
            prefetch_nets(nodes, slots, visits.node[visit + 1], visits.node[visit + 2])
        for site in range(*window):
            scratch.cost[site] = 0
        n_listed = gather_own_flits(nodes, slots, totals, scratch, node)
        staying = price_staying(prices.route, scratch, n_listed, here)
        n_listed, of_pins = price_pins(
            nodes, slots, prices.route, scratch, n_listed, node, here, window
        )
        price_gathered(prices.route, scratch, n_listed, window)
        staying += of_pins + price_resources(nodes, prices, scratch, node, here, window)
        scratch.cost[here] = np.inf
        visits.margin[visit] = max(least_cost(scratch, window) - staying, 0)
        if visits.margin[visit] > _REACH * visits.temperature[visit]:
            continue
        there = _draw_site(totals, scratch, visits, visit, staying, window, nodes.size_bytes[node])
        if there >= 0:
            _move(nodes, slots, totals, prices, scratch, node, there)
            visits.margin[visit] = 0
            n_moves += 1
    return n_moves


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
    least, best = least_cost(scratch, window), int32(-1)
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
    for entry in range(gather_own_flits(nodes, slots, totals, scratch, node)):
        index = scratch.listed[entry]
        flits, scratch.flits[index] = np.float64(scratch.flits[index]), 0
        add_traffic(totals, index >> 1, index & 1, here, -flits)
        add_traffic(totals, index >> 1, index & 1, there, flits)
    for own in range(nodes.net_start[node], nodes.net_start[node + 1]):
        slots.of_net[own, CENTRE_SITE] = there
    site: Any
    for site, sign in ((here, -1.0), (there, 1.0)):
        for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
            net, hazard = int64(nodes.pin_net[pin]), sign * nodes.pin_hazard[pin]
            add_hazard(nodes.net_flits, slots, totals, net, site, hazard)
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
