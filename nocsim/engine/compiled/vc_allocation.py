"""VC allocation: separable, input first, one pass a cycle."""

import numpy as np

from nocsim.base.bits import lowest_bit
from nocsim.base.kernels import stage
from nocsim.engine.compiled.containers import Record, place_bid, push_if, take_winner
from nocsim.engine.compiled.links import enqueue_packet
from nocsim.engine.compiled.state import CREDITS, EMPTY, Fabric, Routes, Sizes, Worklists

# VC allocation's pointers run over port << 8 | VC as one number.
_PLACES = 0x3FFF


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
        if fabric.counters[2 * (channel * sizes.vcs + vc) + CREDITS].level < sizes.buffer_flits:
            vcs ^= 1 << vc
    return vcs


@stage
def _choose_among_options(fabric: Fabric, routes: Routes, sizes: Sizes, lane: Record) -> int:
    """Return the chosen port << 8 | VC, or -1, and note its channel in the lane."""
    rule, router = routes.rules[lane.rule], fabric.inputs[lane.channel].router
    choice, nearest = -1, _PLACES + 1
    for index in range(rule.first_option, np.int64(rule.first_option) + rule.n_options):
        option = routes.options[index]
        channel = routes.leaving[router, option.port]
        free = np.int64(option.vcs & fabric.outputs[channel].free_vcs)
        free = _drained_vcs(fabric, sizes, channel, free)
        if free:
            place = option.port << 8 | _next_free_vc(free, option.port, lane.choice_pointer)
            distance = (place - lane.choice_pointer) & _PLACES
            if distance < nearest:
                choice, nearest, lane.out_channel = place, distance, channel
    return choice


@stage
def _state_after(routes: Routes, rule: Record, port: int, vc: int) -> int:
    if rule.plain:
        return rule.state
    index = np.int64(rule.first_option)
    while routes.options[index].port != port or not routes.options[index].vcs >> vc & 1:
        index += 1
    return routes.options[index].state


@stage
def request_vcs(
    fabric: Fabric, routes: Routes, sizes: Sizes, work: Worklists, counts: Record
) -> int:
    """Have each waiting head bid for one free VC. Leaves those VCs in `work.picked`."""
    n_picked = n_waiting = 0
    for position in range(counts.waiting):
        index = work.waiting[np.uint64(position)]
        lane = fabric.lanes[index]
        rule = routes.rules[lane.rule]
        if rule.plain:
            free = rule.vcs & fabric.outputs[lane.out_channel].free_vcs
            vc = _next_free_vc(np.int64(free), rule.port, lane.choice_pointer)
            choice = rule.port << 8 | vc if free else -1
        else:
            choice = _choose_among_options(fabric, routes, sizes, lane)
        if choice < 0:
            n_waiting = push_if(True, work.waiting, n_waiting, index)
            continue
        out_lane = np.uint32(lane.out_channel * sizes.vcs + (choice & 0xFF))
        lane.out_lane, lane.request = out_lane, choice
        arbiter = fabric.output_vcs[out_lane]
        distance = (lane.place - arbiter.pointer) & _PLACES
        first, loser = place_bid(arbiter, distance, index)
        n_picked = push_if(first, work.picked, n_picked, out_lane)
        n_waiting = push_if(not first, work.waiting, n_waiting, loser)
    counts.waiting = n_waiting
    return n_picked


@stage
def grant_vcs(
    fabric: Fabric, routes: Routes, work: Worklists, counts: Record, n_picked: int
) -> None:
    """Give each requested VC to its best bidder, which may use it from the next cycle."""
    n_recheck = counts.recheck
    for position in range(n_picked):
        out_lane = work.picked[np.uint64(position)]
        arbiter = fabric.output_vcs[out_lane]
        index = take_winner(arbiter)
        lane = fabric.lanes[index]
        choice, packet = lane.request, lane.front
        port, vc = choice >> 8, choice & 31
        arbiter.pointer = lane.place + 1
        lane.choice_pointer = choice + 1
        lane.request = port << 8 | lane.place & 0xFF
        lane.state = EMPTY
        fabric.outputs[lane.out_channel].free_vcs ^= 1 << vc
        fabric.counters[2 * out_lane + CREDITS].wakes = index
        fabric.packets[packet].state = _state_after(routes, routes.rules[lane.rule], port, vc)
        enqueue_packet(fabric.lanes[out_lane], fabric.packets, packet)
        n_recheck = push_if(True, work.recheck, n_recheck, index)
    counts.recheck = n_recheck
