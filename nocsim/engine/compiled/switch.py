"""Switch allocation (separable, input first, flit by flit) and switch traversal."""

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import u64
from nocsim.engine.compiled.containers import (
    Record,
    place_bid,
    push_if,
    take_winner,
    turn_distance,
)
from nocsim.engine.compiled.state import Fabric, Sizes, Worklists


@stage
def arbitrate_inputs(fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record) -> int:
    """Have each input pick an output port, then a VC. Leaves those inputs in `work.picked`."""
    n_picked = n_ready = 0
    now = counts.now
    for position in range(counts.ready):
        index = work.ready[u64(position)]
        lane = fabric.lanes[index]
        if sizes.has_narrow_links and fabric.delays[lane.out_channel].free_from > now:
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
        index = take_winner(fabric.inputs[work.picked[u64(position)]])
        lane = fabric.lanes[index]
        channel = lane.out_channel
        arbiter = fabric.outputs[channel]
        first, loser = place_bid(arbiter, ((lane.place >> 8) - arbiter.pointer) & 63, index)
        n_granted = push_if(first, work.granted, n_granted, channel)
        n_ready = push_if(not first, work.ready, n_ready, loser)
    counts.granted, counts.ready = n_granted, n_ready


@stage
def traverse_switch(fabric: Fabric, work: Worklists, counts: Record) -> int:
    """Take one flit from the winner at each granted output.

    Leaves the winners in `work.granted`, and those that sent a tail in `work.picked`.
    """
    n_tails, n_ready = 0, counts.ready
    for position in range(counts.granted):
        output = fabric.outputs[work.granted[u64(position)]]
        index = take_winner(output)
        work.granted[u64(position)] = index
        lane = fabric.lanes[index]
        target = fabric.lanes[lane.out_lane]
        flits, credits, unsent = lane.flits - 1, target.credits - 1, lane.unsent - 1
        lane.flits, target.credits, lane.unsent = flits, credits, unsent
        fabric.inputs[lane.channel].pointer = lane.request + 0x0101
        output.pointer = (lane.place >> 8) + 1
        output.flits += 1
        n_ready = push_if(flits * credits * unsent != 0, work.ready, n_ready, index)
        n_tails = push_if(unsent == 0, work.picked, n_tails, index)
        if credits == 0:
            fabric.stall_cycles[lane.channel] -= (counts.now + 1) * (flits * unsent != 0)
    counts.ready = n_ready
    return n_tails
