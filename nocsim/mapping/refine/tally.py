"""Counts the traffic of a placement, and keeps the nets' slots true as pins come and go."""

import math

import numpy as np
from numpy import float32, uint64

from nocsim.jit.kernels import lean_kernel, stage
from nocsim.jit.memory import prefetch
from nocsim.mapping.refine.state import (
    CENTRE_SITE,
    FIRST_SLOT,
    KIND,
    N_SLOTS,
    RECEIVES,
    SENDS,
    Nodes,
    Slots,
    Totals,
    int64,
)

_CERTAIN_HAZARD = 12.0  # Beyond this, `miss` is taken for 0, which saves working it out.


@lean_kernel
def count_traffic(nodes: Nodes, slots: Slots, totals: Totals) -> None:
    """Add up the traffic of the edges and nets, and enter every pin in its net's slots."""
    for node in range(len(totals.site_of)):
        site = int64(totals.site_of[node])
        if node + 2 < len(totals.site_of):
            prefetch_nets(nodes, slots, node + 1, node + 2)
        for end in range(nodes.end_start[node], nodes.end_start[node + 1]):
            far = nodes.far_end[end]
            if far & 1 == RECEIVES:
                totals.traffic[site, totals.site_of[far >> 1]] += nodes.end_flits[end]
        for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
            net, hazard = int64(nodes.pin_net[pin]), np.float64(nodes.pin_hazard[pin])
            add_hazard(nodes.net_flits, slots, totals, net, site, hazard)


@stage
def prefetch_nets(nodes: Nodes, slots: Slots, next_node: int, node_after: int) -> None:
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
def add_hazard(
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
        add_traffic(totals, slots.of_net[net, CENTRE_SITE], slots.of_net[net, KIND], site, flits)
    if is_listed and total == 0:  # The slot is empty, so the net's last one takes its place.
        last = uint64(first + count - 1)
        slots.site[at], slots.hazard[at] = slots.site[last], slots.hazard[last]
        slots.miss[at] = slots.miss[last]
        slots.of_net[net, N_SLOTS] -= 1


@stage
def add_traffic(totals: Totals, far: int, kind: int, site: int, flits: float) -> None:
    """Count flits that the site `far` SENDS to `site`, or RECEIVES from it."""
    src, dst = (far, site) if kind == SENDS else (site, far)
    totals.traffic[uint64(src), uint64(dst)] += flits
