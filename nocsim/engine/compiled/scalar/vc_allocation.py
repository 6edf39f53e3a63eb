"""VC allocation.

In each cycle, every waiting branch picks one free output VC, and then every output VC picks one of
the branches that picked it.
"""

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import push_if
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.routes import Routes
from nocsim.engine.compiled.scalar.packets import enqueue_packet
from nocsim.engine.compiled.scalar.state import (
    BRANCH_BITS,
    NO_BID,
    NO_NODE,
    NO_RULE,
    VC_BITS,
    WRAP,
    Fabric,
    Sizes,
    Worklists,
)


@stage
def _first_free_vc(fabric: Fabric, sizes: Sizes, output: Record, mask: int, pointer: int) -> int:
    """Return the first free VC of an output that is in a mask, or NONE.

    The search starts at the pointer, if that is at this output.
    """
    number = pointer & ((1 << VC_BITS) - 1) if pointer >> VC_BITS == output.port else 0
    for _ in range(output.n_vcs):
        number = number if number < output.n_vcs else 0
        vc = fabric.vcs[u64(output.first_vc + number)]
        must_drain = output.atomic_vcs & vc.bit != 0 and vc.credits < sizes.buffer_flits
        if vc.holder == NONE and mask & vc.bit and not must_drain:
            return output.first_vc + number
        number += 1
    return NONE


@stage
def _choose_among_options(fabric: Fabric, routes: Routes, sizes: Sizes, branch: Record) -> int:
    """Turn a branch to the option with the free VC nearest its pointer, and return that VC."""
    rule, router = routes.rules[branch.rule], fabric.inputs[branch.input].router
    chosen, nearest = NONE, NO_BID
    for index in range(rule.first_option, i64(rule.first_option) + rule.n_options):
        option = routes.options[index]
        channel = fabric.leaving[router, option.port]
        output = fabric.outputs[channel]
        outvc = _first_free_vc(fabric, sizes, output, i64(option.vcs), i64(branch.pointer))
        distance = ((output.port << VC_BITS) + outvc - output.first_vc - branch.pointer) & WRAP
        if outvc != NONE and distance < nearest:
            chosen, nearest = outvc, distance
            branch.output, branch.target = channel, option.state
    return chosen


@stage
def _rank(fabric: Fabric, branch: Record) -> int:
    """Return the place of a branch's input VC among those of its router."""
    return fabric.inputs[branch.input].port << VC_BITS | fabric.vcs[branch.invc].number


@stage
def _bid(fabric: Fabric, branch: Record) -> int:
    distance = (_rank(fabric, branch) - fabric.vcs[branch.wanted_vc].pointer) & WRAP
    return distance << BRANCH_BITS | branch.number


@stage
def request_vcs(
    fabric: Fabric, routes: Routes, sizes: Sizes, work: Worklists, counts: Record
) -> int:
    """Have each waiting branch bid for one free VC. Returns the length of `work.bidders`."""
    n_bidders = n_waiting = 0
    for position in range(counts.waiting):
        index = work.waiting[u64(position)]
        branch = fabric.branches[index]
        output = fabric.outputs[branch.output]
        if branch.rule == NO_RULE:
            outvc = _first_free_vc(fabric, sizes, output, branch.vcs, i64(branch.pointer))
        else:
            outvc = _choose_among_options(fabric, routes, sizes, branch)
        if outvc != NONE:
            branch.wanted_vc = outvc
            wanted = fabric.vcs[branch.wanted_vc]
            wanted.bid = min(wanted.bid, _bid(fabric, branch))
            n_bidders = push_if(True, work.bidders, n_bidders, index)
        elif branch.rule == NO_RULE and not branch.vcs & output.atomic_vcs:
            # Only a tail that leaves by that output can help it, so it sleeps until one does.
            branch.next_parked, output.parked = output.parked, index
        else:
            n_waiting = push_if(True, work.waiting, n_waiting, index)
    counts.waiting = n_waiting
    return n_bidders


@stage
def _pass_packet_on(fabric: Fabric, counts: Record, branch: Record) -> None:
    """Queue a copy of a branch's packet in the VC that it has won."""
    packet = fabric.packets[fabric.vcs[branch.invc].front]
    copy = enqueue_packet(fabric, counts, fabric.vcs[branch.outvc])
    copy.message, copy.number = packet.message, packet.number
    copy.dst, copy.flits = packet.dst, packet.flits
    copy.state = branch.target
    copy.node = NO_NODE if packet.node == NO_NODE else branch.target


@stage
def grant_vcs(fabric: Fabric, work: Worklists, counts: Record, n_bidders: int) -> None:
    """Give each VC to its best bidder, for use from the next cycle. The others wait again."""
    for position in range(n_bidders):
        index = work.bidders[u64(position)]
        branch = fabric.branches[index]
        vc = fabric.vcs[branch.wanted_vc]
        if vc.bid != _bid(fabric, branch):
            counts.waiting = push_if(True, work.waiting, counts.waiting, index)
            continue
        vc.bid, vc.holder, vc.pointer = NO_BID, index, _rank(fabric, branch) + 1
        branch.outvc = branch.wanted_vc
        branch.pointer = (fabric.outputs[branch.output].port << VC_BITS | vc.number) + 1
        _pass_packet_on(fabric, counts, branch)
        counts.moving = push_if(True, work.moving, counts.moving, index)


@stage
def release_vc(fabric: Fabric, work: Worklists, counts: Record, branch: Record) -> None:
    """Free the VC of a branch that has sent its tail, and wake those that wait for that output."""
    output = fabric.outputs[branch.output]
    fabric.vcs[branch.outvc].holder = NONE
    branch.outvc = NONE
    while output.parked != NONE:
        counts.waiting = push_if(True, work.waiting, counts.waiting, output.parked)
        output.parked = fabric.branches[output.parked].next_parked
