"""The arrival of flits at routers, tiles and accumulators, and the arrival of credits."""

from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import heap_push, push_if, wheel_push, wheel_take
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.scalar.packets import dequeue_packet, free_slot
from nocsim.engine.compiled.scalar.state import (
    ACCUMULATOR,
    CREDIT,
    EMPTY,
    FLIT,
    NO_NODE,
    NOTHING,
    ROUTER,
    ROUTING,
    TILE,
    Accumulators,
    Fabric,
    Sizes,
    Trees,
    Worklists,
)
from nocsim.engine.compiled.scalar.vc_allocation import wake_parked
from nocsim.engine.compiled.state import Compute, Traffic
from nocsim.engine.compiled.tasks import deliver_message
from nocsim.jit.kernels import stage


@stage
def _wake(work: Worklists, counts: Record, branch: Record, index: int) -> None:
    branch.asleep_for = NOTHING
    counts.moving = push_if(True, work.moving, counts.moving, index)


@stage
def _arrive_at_router(
    fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record, vc: Record, invc: int
) -> None:
    """Start routing a flit that is a new head, or wake the branches that were waiting for it."""
    if vc.n_branches == EMPTY:
        vc.n_branches = ROUTING
        wheel_push(work.routing, counts.now + sizes.routing_cycles, invc)
    for number in range(vc.n_branches):
        index = u32(number * len(fabric.vcs) + invc)
        if fabric.branches[index].asleep_for == FLIT:
            _wake(work, counts, fabric.branches[index], index)


@stage
def _receive_packet(
    trees: Trees, traffic: Traffic, compute: Compute, counts: Record, packet: Record
) -> None:
    """Count a packet that has reached its tile. The last delivers the message and its riders."""
    on_tree = packet.node != NO_NODE
    slot = i64(packet.node) if on_tree else i64(packet.message)
    message = traffic.messages[u64(slot)]
    message.undelivered -= packet.flits
    while message.undelivered == 0 and slot != NONE:
        deliver_message(traffic, compute, counts, slot, counts.now)
        slot = i64(trees.next_rider[slot]) if on_tree else NONE


@stage
def _add_flit(accumulators: Accumulators, packet: Record, n_finished: int) -> int:
    """Add a flit to its packet of a sum, and return the new length of `accumulators.finished`."""
    merge = accumulators.merges[packet.node]
    index = merge.first_packet + packet.number
    total = accumulators.packets[index]
    if total.arrived_flits == 0:
        total.merge = packet.node
        held = accumulators.held_flits[merge.router] + packet.flits
        accumulators.held_flits[merge.router] = held
        accumulators.most_flits[merge.router] = max(accumulators.most_flits[merge.router], held)
    total.arrived_flits += 1
    if total.arrived_flits < merge.n_inputs * packet.flits:
        return n_finished
    return heap_push(accumulators.finished, n_finished, i64(0), index, index)


@stage
def deliver_flits(
    fabric: Fabric,
    trees: Trees,
    sizes: Sizes,
    work: Worklists,
    accumulators: Accumulators,
    traffic: Traffic,
    compute: Compute,
    counts: Record,
) -> int:
    """Take in the flits that are due, and return how many packets of sums they have finished."""
    start, end = wheel_take(work.flits, counts.now)
    n_finished = 0
    for position in range(start, end):
        invc = work.flits.items[u64(position)]
        vc = fabric.vcs[invc]
        vc.flits += 1
        if vc.far_end == ROUTER:
            _arrive_at_router(fabric, sizes, work, counts, vc, invc)
            continue
        packet = fabric.packets[vc.front]
        free_slot(work, vc, invc, counts.now)
        if vc.far_end == ACCUMULATOR:
            n_finished = _add_flit(accumulators, packet, n_finished)
        if vc.freed_flits == packet.flits:
            if vc.far_end == TILE:
                _receive_packet(trees, traffic, compute, counts, packet)
            dequeue_packet(fabric, counts, vc)
    return n_finished


@stage
def deliver_credits(fabric: Fabric, work: Worklists, counts: Record) -> None:
    """Take in the credits that are due, and wake the branches that were waiting for them."""
    start, end = wheel_take(work.credits, counts.now)
    for position in range(start, end):
        vc = fabric.vcs[work.credits.items[u64(position)]]
        vc.credits += 1
        if vc.credits == vc.least_credits and vc.holder == NONE:  # An atomic VC has drained.
            wake_parked(fabric, work, counts, fabric.outputs[vc.channel])
        if vc.credits == 1 and vc.holder != NONE:
            branch = fabric.branches[vc.holder]
            if branch.asleep_for == CREDIT:
                router = fabric.inputs[branch.input].router
                fabric.stall_cycles[router] += counts.now - branch.stalled_since
                _wake(work, counts, branch, vc.holder)
