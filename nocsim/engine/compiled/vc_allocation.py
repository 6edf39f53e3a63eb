"""VC allocation: separable, input first, one pass a cycle."""

from nocsim.base.bits import lowest_bit
from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import Record, push_if
from nocsim.engine.compiled.simd import WIDTH
from nocsim.engine.compiled.state import (
    ENDLESS_CREDITS,
    NO_BID,
    NO_OUTPUT_VC,
    NONE,
    PLACES,
    Fabric,
    Routes,
    Sizes,
    Switch,
    Worklists,
)


@stage
def port_id_of(lane: Record, port: int) -> int:
    """The id of a port of the lane's router."""
    return u32(i64(lane.first_port_id) + i64(port) * WIDTH)


@stage
def _next_free_vc(free_vcs: int, port: int, pointer: int) -> int:
    """Return the first of a port's free VCs that the pointer comes to."""
    start = (pointer & 0xFF) * (pointer >> 8 == port)
    twice_round = free_vcs | free_vcs << 32
    return (start + lowest_bit(twice_round >> start)) & 31


@stage
def _drained_vcs(switch: Switch, sizes: Sizes, first_lane: int, free_vcs: int) -> int:
    """Drop the atomic VCs that still have credits out."""
    doubtful = free_vcs & sizes.atomic_vcs if first_lane < sizes.first_tile_lane else 0
    while doubtful:
        vc = lowest_bit(doubtful)
        doubtful &= doubtful - 1
        if switch.credits[sizes.n_lanes + first_lane + vc * WIDTH] < sizes.buffer_flits:
            free_vcs ^= 1 << vc
    return free_vcs


@stage
def _choose_among_options(
    switch: Switch, fabric: Fabric, routes: Routes, sizes: Sizes, lane: Record
) -> int:
    """Return the chosen port << 8 | VC, or -1."""
    rule, pointer = routes.rules[lane.rule], i64(lane.choice_pointer)
    choice, nearest = -1, PLACES + 1
    for index in range(rule.first_option, i64(rule.first_option) + rule.n_options):
        option = routes.options[index]
        output = fabric.outputs[port_id_of(lane, option.port)]
        free = i64(option.vcs & output.free_vcs)
        free = _drained_vcs(switch, sizes, i64(output.first_lane), free)
        if free:
            place = option.port << 8 | _next_free_vc(free, option.port, pointer)
            distance = (place - pointer) & PLACES
            if distance < nearest:
                choice, nearest = place, distance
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
def _choose(lane: Record, output: Record, choice: int) -> None:
    lane.out_lane, lane.choice = output.first_lane + (choice & 0xFF) * WIDTH, choice


@stage
def _bid(lane: Record, output_vc: Record) -> int:
    return (i64(lane.place) - output_vc.pointer) | ~PLACES


@stage
def request_vcs(
    switch: Switch, fabric: Fabric, routes: Routes, sizes: Sizes, work: Worklists, counts: Record
) -> int:
    """Have each waiting head choose one free VC. Leaves those that could in `work.bidders`."""
    n_bidders = n_choosers = n_waiting = 0
    for position in range(counts.waiting):
        index = work.waiting[u64(position)]
        lane = fabric.lanes[index]
        rule = routes.rules[lane.rule]
        if not rule.plain:
            n_choosers = push_if(True, work.choosers, n_choosers, index)
            continue
        port = i64(rule.port)
        output = fabric.outputs[port_id_of(lane, port)]
        free = i64(rule.vcs & output.free_vcs)
        if not free:  # Only a tail leaving by that port can change this.
            fabric.next_parked[index], output.parked = output.parked, index
            continue
        _choose(lane, output, port << 8 | _next_free_vc(free, port, i64(lane.choice_pointer)))
        n_bidders = push_if(True, work.bidders, n_bidders, index)
    for position in range(n_choosers):
        index = work.choosers[u64(position)]
        lane = fabric.lanes[index]
        choice = _choose_among_options(switch, fabric, routes, sizes, lane)
        if choice < 0:
            n_waiting = push_if(True, work.waiting, n_waiting, index)
        else:
            _choose(lane, fabric.outputs[port_id_of(lane, choice >> 8)], choice)
            n_bidders = push_if(True, work.bidders, n_bidders, index)
    counts.waiting = n_waiting
    return n_bidders


@stage
def arbitrate_vcs(fabric: Fabric, work: Worklists, counts: Record, n_bidders: int) -> int:
    """Have each output VC pick among `work.bidders`, and leave only the winners there."""
    for position in range(n_bidders):
        lane = fabric.lanes[work.bidders[u64(position)]]
        output_vc = fabric.output_vcs[lane.out_lane]
        output_vc.bid = min(output_vc.bid, _bid(lane, output_vc))
    n_winners = 0
    for position in range(n_bidders):
        index = work.bidders[u64(position)]
        lane = fabric.lanes[index]
        output_vc = fabric.output_vcs[lane.out_lane]
        if output_vc.bid == _bid(lane, output_vc):
            output_vc.credits_at, output_vc.bid, output_vc.pointer = index, NO_BID, lane.place + 1
            n_winners = push_if(True, work.bidders, n_winners, index)
        else:
            counts.waiting = push_if(True, work.waiting, counts.waiting, index)
    return n_winners


@stage
def grant_vcs(
    switch: Switch, fabric: Fabric, sizes: Sizes, work: Worklists, n_winners: int
) -> None:
    """Hand each winner its output VC and that VC's credits, for use from the next cycle.

    One loop over all of these arrays would run out of registers, and be slower than two.
    """
    for position in range(n_winners):
        index = work.bidders[u64(position)]
        lane, sent = fabric.lanes[index], switch.sent[index]
        out_lane, choice = lane.out_lane, lane.choice
        switch.credits[index] = sent + switch.credits[u32(sizes.n_lanes + out_lane)]
        switch.requests[index] = choice & 0xFF00 | lane.place & 0xFF
        lane.head_turn = sent - (out_lane >= sizes.first_tile_lane)
        lane.tail_turn += sent
        switch.is_awake[index // WIDTH] = True
    for position in range(n_winners):
        lane = fabric.lanes[work.bidders[u64(position)]]
        choice, packet, group = lane.choice, lane.front, lane.router // WIDTH
        output = port_id_of(lane, choice >> 8)
        lane.choice_pointer = choice + 1
        fabric.packets[packet].next_lane = lane.out_lane
        fabric.outputs[output].free_vcs ^= 1 << (choice & 31)
        switch.groups[group].is_awake = True


@stage
def change_states(fabric: Fabric, routes: Routes, work: Worklists, n_winners: int) -> None:
    for position in range(n_winners):
        lane = fabric.lanes[work.bidders[u64(position)]]
        rule, port, vc = routes.rules[lane.rule], lane.choice >> 8, lane.choice & 31
        fabric.packets[lane.front].state = _state_after(routes, rule, port, vc)


@stage
def release_vcs(
    switch: Switch, fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record, n_tails: int
) -> None:
    """Free the output VCs behind `work.tails`, with the credits that they have left."""
    # Plain ejection returns no credits, so its endless supply is topped up instead.
    first_endless = sizes.first_tile_lane if sizes.is_plain else sizes.n_lanes
    for position in range(n_tails):
        index = work.tails[u64(position)]
        lane = fabric.lanes[index]
        out_lane, output = lane.out_lane, fabric.outputs[port_id_of(lane, lane.choice >> 8)]
        sent, vc, unheld = lane.tail_turn + 1, lane.choice & 31, u32(sizes.n_lanes + out_lane)
        left = switch.credits[index] - sent
        switch.credits[unheld] = left + (ENDLESS_CREDITS - left) * (out_lane >= first_endless)
        switch.credits[index] = sent + NO_OUTPUT_VC
        fabric.output_vcs[out_lane].credits_at = unheld
        output.free_vcs |= 1 << vc
        while output.parked != NONE:
            counts.waiting = push_if(True, work.waiting, counts.waiting, output.parked)
            output.parked = fabric.next_parked[output.parked]
