"""The stages that work out what a node would cost on each site of a window, and where it is.

The flits of a node's edges, and of the nets whose centre it is, are first *gathered*: summed by the
site at their far end, since all those that share a far site share a price.
"""

from typing import Any

import numpy as np
from numpy import float32, int32, uint64

from nocsim.jit.kernels import stage
from nocsim.mapping.refine.state import (
    CENTRE_SITE,
    FIRST_SLOT,
    FIRST_STAGE,
    KIND,
    N_SLOTS,
    RECEIVES,
    SENDS,
    MovePrices,
    Nodes,
    Scratch,
    Slots,
    Totals,
    int64,
)

_LARGEST_INT32 = 2**31 - 1


@stage
def gather_own_flits(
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
def price_staying(route: np.ndarray, scratch: Scratch, n_listed: int, here: int) -> float32:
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
def price_pins(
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
def price_gathered(route: np.ndarray, scratch: Scratch, n_listed: int, window: Any) -> None:
    """Add what the gathered flits would cost on each site of the window, and clear them."""
    for entry in range(n_listed):
        index = uint64(scratch.listed[entry])
        flits, price = scratch.flits[index], route[index & uint64(1), index >> uint64(1)]
        scratch.flits[index] = 0
        for site in range(*window):
            scratch.cost[site] += flits * price[site]


@stage
def price_resources(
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
def least_cost(scratch: Scratch, window: Any) -> float32:
    """Return the least cost in the window. Numba vectorises a minimum only of whole numbers."""
    least = int32(_LARGEST_INT32)
    for site in range(*window):
        least = min(least, _sortable(scratch.cost_bits[site]))
    return int32(_sortable(least)).view(float32)


@stage
def _sortable(bits: Any) -> Any:
    """Turn the bits of a float into a number that sorts as the float does, or turn it back."""
    return int32(bits ^ (bits >> 31 & _LARGEST_INT32))
