"""Switch allocation (separable, input first, flit by flit) and switch traversal."""

from nocsim.base.bits import lowest_bit
from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import (
    Record,
    bid_of,
    bidder,
    place_bid,
    push_if,
    remove,
    take_winner,
)
from nocsim.engine.compiled.state import LAST_PLACE, NO_BID, PLACES, Fabric, Sizes, Worklists


@stage
def _turn_distance(request: int, last_winner: int) -> int:
    """Rank port << 8 | VC by how far each half is past that half of the last winner."""
    return (i64(request) - last_winner - 0x0101 + 0x20) & LAST_PLACE  # 0x20 stops a borrow.


@stage
def arbitrate_inputs(fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record) -> int:
    """Have each input pick an output port, then a VC. Leaves the picks in `work.picked`."""
    words, blocks = work.ready
    now, last, channel, best = counts.now, -1, -1, NO_BID
    for block in range(len(blocks)):
        if not blocks[block]:
            continue
        members = 0
        for word in range(64 * block, min(64 * block + 64, len(words))):
            rest = words[u64(word)]
            members |= rest
            while rest:
                index = u32(64 * word + lowest_bit(rest))
                rest &= rest - 1
                lane = fabric.lanes[index]
                if sizes.has_narrow_links and fabric.delays[lane.out_channel].free_from > now:
                    continue
                same_input, channel = lane.channel == channel, i64(lane.channel)
                distance = _turn_distance(lane.request, fabric.inputs[lane.channel].last_winner)
                # A new input starts again from NO_BID, which is zero.
                best = min(best * same_input, bid_of(distance, index))
                last += not same_input
                work.picked[u64(last)] = bidder(best)
        blocks[block] = members != 0
    return last + 1


@stage
def arbitrate_outputs(fabric: Fabric, work: Worklists, counts: Record, n_picked: int) -> None:
    """Have each output pick among the inputs that chose it. Leaves those in `work.granted`."""
    n_granted = 0
    for position in range(n_picked):
        index = work.picked[u64(position)]
        lane = fabric.lanes[index]
        channel = lane.out_channel
        arbiter = fabric.outputs[channel]
        distance = (i64(lane.place) - arbiter.last_winner - 1) & PLACES
        rival = place_bid(arbiter, bid_of(distance, index))
        n_granted = push_if(rival == NO_BID, work.granted, n_granted, channel)
    counts.granted = n_granted


@stage
def traverse_switch(fabric: Fabric, work: Worklists, counts: Record) -> int:
    """Take one flit from the winner at each granted output.

    Leaves the winners in `work.granted`, and those that cannot send another in `work.picked`.
    """
    n_stopped = 0
    for position in range(counts.granted):
        output = fabric.outputs[work.granted[u64(position)]]
        index = work.granted[u64(position)] = take_winner(output)
        lane = fabric.lanes[index]
        target = fabric.lanes[lane.out_lane]
        flits, credits, unsent = lane.flits - 1, target.credits - 1, lane.unsent - 1
        lane.flits, target.credits, lane.unsent = flits, credits, unsent
        fabric.inputs[lane.channel].last_winner = lane.request
        output.last_winner = lane.place | 0xFF  # The whole port has had its turn.
        output.flits += 1
        n_stopped = push_if(flits * credits * unsent == 0, work.picked, n_stopped, index)
    return n_stopped


@stage
def stop_lanes(fabric: Fabric, work: Worklists, counts: Record, n_stopped: int) -> int:
    """Let the lanes in `work.picked` sleep, and leave there those that have sent a tail."""
    n_tails = 0
    for position in range(n_stopped):
        index = work.picked[u64(position)]
        lane = fabric.lanes[index]
        remove(work.ready, index)
        n_tails = push_if(lane.unsent == 0, work.picked, n_tails, index)
        if lane.flits * lane.unsent:
            fabric.stall_cycles[lane.channel] -= counts.now + 1
    return n_tails
