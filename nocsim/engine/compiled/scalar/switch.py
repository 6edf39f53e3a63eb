"""Switch allocation and switch traversal.

In each cycle, every input port picks one of the branches that are ready, and then every output port
picks among the input ports that want it. An input port reads one flit a cycle, so the other
branches that are ready for that same flit ask for their outputs too.
"""

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import push_if, wheel_push
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.scalar.packets import dequeue_packet, free_slot, send_flit
from nocsim.engine.compiled.scalar.state import (
    BRANCH_BITS,
    CREDIT,
    EMPTY,
    FLIT,
    NO_BID,
    NO_POSITION,
    ROUTING,
    VC_BITS,
    WRAP,
    Fabric,
    Sizes,
    Worklists,
)
from nocsim.engine.compiled.scalar.vc_allocation import release_vc

_VC_WRAP = (1 << VC_BITS) - 1


@stage
def ready_flits(fabric: Fabric, work: Worklists, counts: Record) -> int:
    """List the branches that can send in `work.requests`, and return how many there are.

    A branch that lacks a flit or a credit goes to sleep until one arrives.
    """
    n_moving = n_requests = 0
    for position in range(counts.moving):
        index = work.moving[u64(position)]
        branch = fabric.branches[index]
        if branch.outvc == NONE:  # It has sent its tail.
            continue
        vc = fabric.vcs[branch.invc]
        if branch.position == vc.freed_flits + vc.flits:
            branch.asleep_for = FLIT
        elif fabric.vcs[branch.outvc].credits == 0:
            branch.asleep_for, branch.stalled_since = CREDIT, counts.now
        else:
            n_moving = push_if(True, work.moving, n_moving, index)
            if fabric.outputs[branch.output].free_from <= counts.now:
                vc.last_position = min(vc.last_position, branch.position)
                n_requests = push_if(True, work.requests, n_requests, index)
    counts.moving = n_moving
    return n_requests


@stage
def _bid(arbiter: Record, bid: int, index: int) -> None:
    """Make a branch the arbiter's pick, if its bid is the lowest so far."""
    arbiter.pick = index if bid < arbiter.bid else arbiter.pick
    arbiter.bid = min(arbiter.bid, bid)


@stage
def arbitrate_inputs(fabric: Fabric, work: Worklists, n_requests: int) -> int:
    """Have each input pick an output port, and then a VC that wants it.

    Leaves the picks and their followers in `work.requests`, and returns how many there are.
    """
    n_bidders = n_picked = 0
    for position in range(n_requests):
        index = work.requests[u64(position)]
        branch = fabric.branches[index]
        vc, port = fabric.vcs[branch.invc], fabric.inputs[branch.input]
        # Serving the last branch first brings the branches of a packet together again.
        if branch.position == vc.last_position:
            by_output = (fabric.outputs[branch.output].port - port.output_pointer) & WRAP
            by_vc = (vc.number - port.vc_pointer) & _VC_WRAP
            _bid(port, (by_output << VC_BITS | by_vc) << BRANCH_BITS | branch.number, index)
            n_bidders = push_if(True, work.requests, n_bidders, index)
    for position in range(n_bidders):
        index = work.requests[u64(position)]
        branch = fabric.branches[index]
        port = fabric.inputs[branch.input]
        port.bid, fabric.vcs[branch.invc].last_position = NO_BID, NO_POSITION
        is_picked = fabric.branches[port.pick].invc == branch.invc
        n_picked = push_if(is_picked, work.requests, n_picked, index)
    return n_picked


@stage
def arbitrate_outputs(fabric: Fabric, work: Worklists, n_requests: int) -> int:
    """Have each output pick among `work.requests`, and return the length of `work.grants`.

    An output picks one input in each round, and has as many rounds as it takes flits in a cycle.
    """
    n_grants = n_rounds = 0
    while n_requests:
        for position in range(n_requests):
            index = work.requests[u64(position)]
            branch = fabric.branches[index]
            output = fabric.outputs[branch.output]
            distance = (fabric.inputs[branch.input].port - output.input_pointer) & WRAP
            _bid(output, distance << BRANCH_BITS | branch.number, index)
        n_rounds += 1
        n_losers = 0
        for position in range(n_requests):
            index = work.requests[u64(position)]
            output = fabric.outputs[fabric.branches[index].output]
            output.bid, has_won = NO_BID, output.pick == index
            n_grants = push_if(has_won, work.grants, n_grants, index)
            tries_again = (not has_won) & (n_rounds < output.flits_per_cycle)
            n_losers = push_if(tries_again, work.requests, n_losers, index)
        n_requests = n_losers
    return n_grants


@stage
def _all_have_read(fabric: Fabric, vc: Record, invc: int) -> bool:
    """Whether every branch has sent the flit at the front of an input VC's buffer."""
    for number in range(vc.n_branches):
        if fabric.branches[u64(number * len(fabric.vcs) + invc)].position == vc.freed_flits:
            return False
    return True


@stage
def traverse_switches(
    fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record, n_grants: int
) -> None:
    """Send a flit on each branch in `work.grants`, and free a slot once all have read it."""
    now = counts.now
    for position in range(n_grants):
        index = work.grants[u64(position)]
        branch = fabric.branches[index]
        vc, port = fabric.vcs[branch.invc], fabric.inputs[branch.input]
        output = fabric.outputs[branch.output]
        if port.pick == index:
            port.output_pointer, port.vc_pointer = output.port + 1, vc.number + 1
        output.input_pointer, output.free_from = port.port + 1, now + output.cycles_per_flit
        send_flit(fabric, work, output, branch.outvc, now)
        branch.position += 1
        if branch.position == vc.packet_flits:
            release_vc(fabric, work, counts, branch)
        if vc.n_branches == 1 or _all_have_read(fabric, vc, i64(branch.invc)):
            free_slot(work, vc, branch.invc, now)
            if vc.freed_flits == vc.packet_flits:
                dequeue_packet(fabric, counts, vc)
                vc.n_branches = ROUTING if vc.flits else EMPTY
                if vc.flits:  # The next head comes to the front in the next cycle.
                    wheel_push(work.routing, now + 1 + sizes.routing_cycles, branch.invc)
