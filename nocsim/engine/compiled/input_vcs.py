"""Waking input VCs, and route computation."""

import numpy as np

from nocsim.base.kernels import stage
from nocsim.engine.compiled.containers import Record, push_if
from nocsim.engine.compiled.state import (
    ALLOCATING,
    CREDITS,
    EMPTY,
    FLITS,
    IDLE,
    READY,
    STALLED,
    Fabric,
    Routes,
    Worklists,
)


@stage
def wake_lanes(fabric: Fabric, work: Worklists, counts: Record) -> int:
    """Move each lane that can now go on into its next stage. Rechecking any lane is harmless.

    Leaves the lanes with a new head in `work.picked`, and returns their number.
    """
    n_heads, n_ready = 0, counts.ready
    for position in range(counts.recheck):
        index = work.recheck[np.uint64(position)]
        lane = fabric.lanes[index]
        state = lane.state
        has_flit = fabric.counters[2 * index + FLITS].level != 0
        has_credit = fabric.counters[2 * lane.out_lane + CREDITS].level != 0
        starts = has_flit & (state == IDLE)
        resumes = has_flit & has_credit & (state >= EMPTY)
        stalls = has_flit & (not has_credit) & (state == EMPTY)
        lane.state = state + starts * (ALLOCATING - IDLE) + resumes * (READY - state) + stalls
        n_heads = push_if(starts, work.picked, n_heads, index)
        n_ready = push_if(resumes, work.ready, n_ready, index)
        # A stall's length is its end less its start.
        fabric.stall_cycles[lane.channel] += counts.now * ((resumes & (state == STALLED)) - stalls)
    counts.recheck, counts.ready = 0, n_ready
    return n_heads


@stage
def look_up_rule(routes: Routes, dst: int, state: int, router: int) -> int:
    entries = routes.rule_bytes[dst, state]
    if len(entries) == len(routes.leaving):
        return np.uint16(entries[router])
    return np.uint16(entries[2 * router] | entries[2 * router + 1] << 8)


@stage
def compute_routes(
    fabric: Fabric, routes: Routes, work: Worklists, counts: Record, n_heads: int, delay: int
) -> None:
    """Route the heads in `work.picked`, and pass on those whose routing delay is over."""
    now, ring = counts.now, len(work.routing) - 1
    back = counts.routing_back
    for position in range(n_heads):
        index = work.picked[np.uint64(position)]
        lane = fabric.lanes[index]
        packet = fabric.packets[lane.front]
        router = fabric.inputs[lane.channel].router
        rule = look_up_rule(routes, packet.dst, packet.state, router)
        lane.rule = rule
        lane.unsent = packet.flits
        lane.out_channel = routes.leaving[router, routes.rules[rule].port]
        due = work.routing[np.uint64(back & ring)]
        due.cycle, due.lane = now + delay, index
        back += 1
    front, n_waiting = counts.routing_front, counts.waiting
    while front != back and work.routing[np.uint64(front & ring)].cycle <= now:
        n_waiting = push_if(
            True, work.waiting, n_waiting, work.routing[np.uint64(front & ring)].lane
        )
        front += 1
    counts.routing_front, counts.routing_back, counts.waiting = front, back, n_waiting
