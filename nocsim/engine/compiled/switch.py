"""Switch allocation (separable, input first, flit by flit) and switch traversal."""

import numpy as np

from nocsim.base.kernels import stage
from nocsim.engine.compiled.containers import (
    Record,
    place_bid,
    push_if,
    take_winner,
    turn_distance,
)
from nocsim.engine.compiled.links import send
from nocsim.engine.compiled.state import (
    CREDITS,
    EMPTY,
    FLITS,
    IDLE,
    NONE,
    READY,
    Fabric,
    Sizes,
    Wheel,
    Worklists,
)


@stage
def arbitrate_inputs(fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record) -> int:
    """Have each input pick an output port, then a VC. Leaves those inputs in `work.picked`."""
    n_picked = n_ready = 0
    now = counts.now
    for position in range(counts.ready):
        index = work.ready[np.uint64(position)]
        lane = fabric.lanes[index]
        if sizes.has_narrow_links and fabric.narrow[lane.out_channel].free_from > now:
            n_ready = push_if(True, work.ready, n_ready, index)
            continue
        channel = lane.channel
        arbiter = fabric.inputs[channel]
        first, loser = place_bid(arbiter, turn_distance(lane.request, arbiter.pointer), index)
        n_picked = push_if(first, work.picked, n_picked, channel)
        n_ready = push_if(not first, work.ready, n_ready, loser)
    counts.ready = n_ready
    return n_picked


@stage
def arbitrate_outputs(fabric: Fabric, work: Worklists, counts: Record, n_picked: int) -> None:
    """Have each output pick among the inputs that chose it. Leaves those in `work.granted`."""
    n_granted, n_ready = 0, counts.ready
    for position in range(n_picked):
        index = take_winner(fabric.inputs[work.picked[np.uint64(position)]])
        lane = fabric.lanes[index]
        channel = lane.out_channel
        arbiter = fabric.outputs[channel]
        first, loser = place_bid(arbiter, ((lane.place >> 8) - arbiter.pointer) & 63, index)
        n_granted = push_if(first, work.granted, n_granted, channel)
        n_ready = push_if(not first, work.ready, n_ready, loser)
    counts.granted, counts.ready = n_granted, n_ready


@stage
def traverse_switch(fabric: Fabric, wheel: Wheel, work: Worklists, counts: Record) -> int:
    """Move one flit to each granted output. Leaves the lanes that sent a tail in `work.picked`."""
    now, n_tails, n_ready, n_recheck = counts.now, 0, counts.ready, counts.recheck
    for position in range(counts.granted):
        output = fabric.outputs[work.granted[np.uint64(position)]]
        index = take_winner(output)
        lane = fabric.lanes[index]
        source, out_lane = fabric.inputs[lane.channel], lane.out_lane
        source.pointer = lane.request + 0x0101
        output.pointer = (lane.place >> 8) + 1
        output.flits += 1
        send(wheel, now + output.forward_cycles, 2 * out_lane + output.forward_counter)
        send(wheel, now + source.credit_cycles, 2 * index + CREDITS)
        flits = _spend(fabric.counters[2 * index + FLITS])
        credits = _spend(fabric.counters[2 * out_lane + CREDITS])
        unsent = lane.unsent - 1
        lane.unsent = unsent
        goes_on = (unsent != 0) & (flits != 0) & (credits != 0)
        lane.state = EMPTY + goes_on * (READY - EMPTY)
        n_ready = push_if(goes_on, work.ready, n_ready, index)
        n_tails = push_if(unsent == 0, work.picked, n_tails, index)
        n_recheck = push_if((unsent != 0) & (credits == 0), work.recheck, n_recheck, index)
    counts.ready, counts.recheck = n_ready, n_recheck
    return n_tails


@stage
def _spend(counter: Record) -> int:
    level = counter.level - 1
    counter.level = level
    return level


@stage
def rest_narrow_links(fabric: Fabric, work: Worklists, counts: Record) -> None:
    for position in range(counts.granted):
        link = fabric.narrow[work.granted[position]]
        link.free_from = counts.now + link.cycles_per_flit


@stage
def release_vcs(fabric: Fabric, work: Worklists, counts: Record, n_tails: int) -> int:
    """Free the VCs behind the tails in `work.picked`, and leave there the packets that ejected."""
    n_ejected, n_recheck = 0, counts.recheck
    for position in range(n_tails):
        index = work.picked[np.uint64(position)]
        lane = fabric.lanes[index]
        packet = lane.front
        lane.front = fabric.packets[packet].behind
        fabric.packets[packet].behind = NONE
        lane.state = IDLE
        output, out_lane = fabric.outputs[lane.out_channel], fabric.lanes[lane.out_lane]
        output.free_vcs |= 1 << (out_lane.place & 31)
        ejected = output.forward_counter == CREDITS
        out_lane.front |= NONE * ejected  # A tile keeps no queue.
        n_ejected = push_if(ejected, work.picked, n_ejected, packet)
        has_flit = fabric.counters[2 * index + FLITS].level != 0
        n_recheck = push_if(has_flit, work.recheck, n_recheck, index)
    counts.recheck = n_recheck
    return n_ejected
