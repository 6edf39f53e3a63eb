"""VC allocation: separable, input first, one pass a cycle."""

from nocsim.base.bits import lowest_bit
from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import (
    Record,
    add_if,
    bid_of,
    bidder,
    place_bid,
    push_if,
    take_winner,
)
from nocsim.engine.compiled.input_vcs import enqueue_packet
from nocsim.engine.compiled.state import (
    NO_BID,
    NO_PACKET,
    NONE,
    PLACES,
    Fabric,
    Routes,
    Sizes,
    Worklists,
)


@stage
def _next_free_vc(free_vcs: int, port: int, pointer: int) -> int:
    """Return the first of a port's free VCs that the pointer comes to."""
    start = (pointer & 0xFF) * (pointer >> 8 == port)
    twice_round = free_vcs | free_vcs << 32
    return (start + lowest_bit(twice_round >> start)) & 31


@stage
def _drained_vcs(fabric: Fabric, sizes: Sizes, channel: int, vcs: int) -> int:
    """Drop the atomic VCs that still have credits out."""
    doubtful = vcs & sizes.atomic_vcs if channel < sizes.first_injection else 0
    while doubtful:
        vc = lowest_bit(doubtful)
        doubtful &= doubtful - 1
        if fabric.lanes[channel * sizes.vcs + vc].credits < sizes.buffer_flits:
            vcs ^= 1 << vc
    return vcs


@stage
def _choose_among_options(
    fabric: Fabric, routes: Routes, sizes: Sizes, lane: Record, pointer: int
) -> int:
    """Return the chosen port << 8 | VC, or -1, and note its channel in the lane."""
    rule, router = routes.rules[lane.rule], fabric.inputs[lane.channel].router
    choice, nearest = -1, PLACES + 1
    for index in range(rule.first_option, i64(rule.first_option) + rule.n_options):
        option = routes.options[index]
        channel = routes.leaving[router, option.port]
        free = i64(option.vcs & fabric.vc_pools[channel].free_vcs)
        free = _drained_vcs(fabric, sizes, channel, free)
        if free:
            place = option.port << 8 | _next_free_vc(free, option.port, pointer)
            distance = (place - pointer) & PLACES
            if distance < nearest:
                choice, nearest, lane.out_channel = place, distance, channel
    return choice


@stage
def _state_after(routes: Routes, rule: Record, port: int, vc: int) -> int:
    if rule.plain:
        return rule.state
    index = i64(rule.first_option)
    while routes.options[index].port != port or not routes.options[index].vcs >> vc & 1:
        index += 1
    return routes.options[index].state


@stage
def request_vcs(
    fabric: Fabric, routes: Routes, sizes: Sizes, work: Worklists, counts: Record
) -> int:
    """Have each waiting head bid for one free VC. Leaves those VCs in `work.requested`."""
    n_requested = n_waiting = 0
    for position in range(counts.waiting):
        index = work.waiting[u64(position)]
        lane, pointer = fabric.lanes[index], fabric.lane_arbiters[index].choice_pointer
        rule = routes.rules[lane.rule]
        if rule.plain:
            pool = fabric.vc_pools[lane.out_channel]
            free = i64(rule.vcs & pool.free_vcs)
            if not free:  # Only a tail leaving by that port can change this.
                fabric.next_parked[index], pool.parked = pool.parked, index
                continue
            choice = rule.port << 8 | _next_free_vc(free, rule.port, pointer)
        else:
            choice = _choose_among_options(fabric, routes, sizes, lane, pointer)
            if choice < 0:
                n_waiting = push_if(True, work.waiting, n_waiting, index)
                continue
        out_lane = u32(lane.out_channel * sizes.vcs + (choice & 0xFF))
        lane.out_lane, lane.request = out_lane, choice
        arbiter = fabric.lane_arbiters[out_lane]
        distance = (i64(lane.place) - arbiter.pointer) & PLACES
        bid = bid_of(distance, index)
        rival = place_bid(arbiter, bid)
        n_requested = push_if(rival == NO_BID, work.requested, n_requested, out_lane)
        n_waiting = push_if(rival != NO_BID, work.waiting, n_waiting, bidder(max(bid, rival)))
    counts.waiting = n_waiting
    return n_requested


@stage
def grant_vcs(
    fabric: Fabric, routes: Routes, work: Worklists, counts: Record, n_requested: int
) -> None:
    """Give each requested VC to its best bidder, which may use it from the next cycle."""
    for position in range(n_requested):
        out_lane = work.requested[u64(position)]
        arbiter = fabric.lane_arbiters[out_lane]
        index = take_winner(arbiter)
        lane = fabric.lanes[index]
        choice, place, packet = lane.request, lane.place, lane.front
        port, vc = choice >> 8, choice & 31
        arbiter.pointer = place + 1
        fabric.lane_arbiters[index].choice_pointer = choice + 1
        lane.request = port << 8 | place & 0xFF
        fabric.vc_pools[lane.out_channel].free_vcs ^= 1 << vc
        fabric.lanes[out_lane].owner = index
        if routes.rule_bytes.shape[1] > 1:
            fabric.packets[packet].state = _state_after(routes, routes.rules[lane.rule], port, vc)
        enqueue_packet(fabric, out_lane, packet)
        if fabric.lanes[out_lane].credits:
            add_if(True, work.ready, index)
        else:
            fabric.stall_cycles[lane.channel] -= counts.now + 1


@stage
def release_vcs(fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record, n_tails: int) -> int:
    """Free the VCs behind the tails in `work.picked`, and leave there the ejection lanes used."""
    n_ejected, n_heads = 0, counts.heads
    for position in range(n_tails):
        index = work.picked[u64(position)]
        lane = fabric.lanes[index]
        packet, out_lane, out_channel = fabric.packets[lane.front], lane.out_lane, lane.out_channel
        lane.front, packet.behind = packet.behind, NO_PACKET
        n_heads = push_if(lane.flits != 0, work.heads, n_heads, index)
        n_ejected = push_if(out_channel >= sizes.first_ejection, work.picked, n_ejected, out_lane)
        fabric.lanes[out_lane].owner = NONE
        pool = fabric.vc_pools[out_channel]
        pool.free_vcs |= 1 << (fabric.lanes[out_lane].place & 31)
        while pool.parked != NONE:
            counts.waiting = push_if(True, work.waiting, counts.waiting, pool.parked)
            pool.parked = fabric.next_parked[pool.parked]
    counts.heads = n_heads
    return n_ejected
