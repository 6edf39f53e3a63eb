"""Flits and credits in flight.

Only a buffer's first flit, or an output VC's first credit, can give a lane new work. The length
of a stall is its end less its start, so `stall_cycles` changes only then.
"""

import numpy as np

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import Record, add_if, push_if
from nocsim.engine.compiled.state import NONE, Fabric, Links, Sizes, Wheel, Worklists

PLAIN_FLIT_CYCLES, PLAIN_CREDIT_CYCLES = 3, 2


@stage
def row_of(wheel: Wheel, cycle: int) -> int:
    return u64(cycle & (len(wheel.row_end) - 1))


@stage
def _take_row(wheel: Wheel, cycle: int) -> tuple[int, int]:
    row = row_of(wheel, cycle)
    start, end = i64(row) * wheel.row_length, i64(wheel.row_end[row])
    wheel.row_end[row] = start
    return start, end


@stage
def _send(wheel: Wheel, due_cycle: int, lane: int) -> None:
    row = row_of(wheel, due_cycle)
    wheel.row_end[row] = push_if(True, wheel.lanes, i64(wheel.row_end[row]), lane)


@stage
def send_mixed(
    fabric: Fabric, sizes: Sizes, links: Links, granted: np.ndarray, counts: Record
) -> None:
    """Send each granted lane's flit on, and a credit back, with their channels' own delays."""
    now = counts.now
    for position in range(counts.granted):
        index = granted[u64(position)]
        lane = fabric.lanes[index]
        _send(links.credits, now + fabric.delays[lane.channel].credit_cycles, index)
        onward = fabric.delays[lane.out_channel]
        onward.free_from = now + onward.cycles_per_flit
        if lane.out_channel < sizes.first_ejection:
            _send(links.flits, now + onward.flit_cycles, lane.out_lane)
        else:  # A tile takes a flit at once, so all that is left of it is its credit.
            _send(links.credits, now + onward.flit_cycles + onward.credit_cycles, lane.out_lane)


@stage
def send_plain(
    fabric: Fabric, sizes: Sizes, links: Links, granted: np.ndarray, counts: Record
) -> None:
    """Do as `send_mixed` where all are due together, and ejection needs no credits."""
    flit_row = row_of(links.flits, counts.now + PLAIN_FLIT_CYCLES)
    credit_row = row_of(links.credits, counts.now + PLAIN_CREDIT_CYCLES)
    flits_end = i64(links.flits.row_end[flit_row])
    credits_end = i64(links.credits.row_end[credit_row])
    first_ejection_lane = sizes.first_ejection * sizes.vcs
    for position in range(counts.granted):
        index = granted[u64(position)]
        out_lane = fabric.lanes[index].out_lane
        credits_end = push_if(True, links.credits.lanes, credits_end, index)
        flits_end = push_if(out_lane < first_ejection_lane, links.flits.lanes, flits_end, out_lane)
    links.flits.row_end[flit_row], links.credits.row_end[credit_row] = flits_end, credits_end


@stage
def deliver_flits(fabric: Fabric, wheel: Wheel, work: Worklists, counts: Record) -> None:
    n_woken = 0
    start, end = _take_row(wheel, counts.now)
    for position in range(start, end):
        index = wheel.lanes[u64(position)]
        flits = fabric.lanes[index].flits
        fabric.lanes[index].flits = flits + 1
        n_woken = push_if(flits == 0, work.picked, n_woken, index)
    n_heads = counts.heads
    for position in range(n_woken):
        index = work.picked[u64(position)]
        lane = fabric.lanes[index]
        is_head = lane.unsent == 0
        # A head has no output VC yet; lane 0 stands in, and stays in the cache.
        credits = fabric.lanes[u32(lane.out_lane * (not is_head))].credits + is_head
        n_heads = push_if(is_head, work.heads, n_heads, index)
        if credits:
            add_if(not is_head, work.ready, index)
        else:
            fabric.stall_cycles[lane.channel] -= counts.now
    counts.heads = n_heads


@stage
def deliver_credits(
    fabric: Fabric, sizes: Sizes, wheel: Wheel, sources: np.ndarray, work: Worklists, counts: Record
) -> None:
    """Call this after `deliver_flits`, so that a lane that gets both is woken once."""
    n_woken = 0
    start, end = _take_row(wheel, counts.now)
    for position in range(start, end):
        index = wheel.lanes[u64(position)]
        credits = fabric.lanes[index].credits
        fabric.lanes[index].credits = credits + 1
        n_woken = push_if(credits == 0, work.picked, n_woken, index)
    for position in range(n_woken):
        lane = fabric.lanes[work.picked[u64(position)]]
        if lane.owner != NONE:
            owner = fabric.lanes[lane.owner]
            add_if(owner.flits != 0, work.ready, lane.owner)
            fabric.stall_cycles[owner.channel] += counts.now * (owner.flits != 0)
        elif sizes.first_injection <= lane.channel < sizes.first_ejection:
            tile = u32(lane.channel - sizes.first_injection)
            counts.sending = push_if(sources[tile].stalled, work.sending, counts.sending, tile)
            sources[tile].stalled = False
