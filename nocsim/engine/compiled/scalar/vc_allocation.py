"""VC allocation.

In the separable allocator, every waiting branch picks one free output VC, and then every output VC
picks one of the branches that picked it. In iSLIP every free VC first picks one of the branches
that may take it, each branch then accepts one of those VCs, and those left over may try again.
"""

from nocsim.engine.compiled.casts import i64, u32, u64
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
from nocsim.jit.kernels import stage

_VC_MASK = (1 << VC_BITS) - 1


@stage
def _is_free(vc: Record, mask: int, least_credits: int) -> bool:
    has_credits = vc.credits >= max(vc.least_credits, least_credits)
    return (vc.holder == NONE) & (mask & vc.bit != 0) & has_credits


@stage
def _count_options(routes: Routes, branch: Record) -> int:
    return 1 if branch.rule == NO_RULE else i64(routes.rules[branch.rule].n_options)


@stage
def _option(fabric: Fabric, routes: Routes, branch: Record, number: int) -> tuple[int, int, int]:
    """Return one of a branch's ways out: its channel, its mask of VCs and its `target`."""
    if branch.rule == NO_RULE:
        return branch.output, branch.vcs, branch.target
    option = routes.options[routes.rules[branch.rule].first_option + number]
    channel = fabric.leaving[fabric.inputs[branch.input].router, option.port]
    return u32(channel), option.vcs, option.state


@stage
def _distance(branch: Record, output: Record, vc: Record) -> int:
    """Return how far an output VC is past a branch's pointer."""
    return ((output.port << VC_BITS | vc.number) - branch.pointer) & WRAP


@stage
def _bid(branch: Record, vc: Record) -> int:
    """Return a number that is lowest for the branch that an output VC favours."""
    return ((branch.rank - vc.pointer) & WRAP) << BRANCH_BITS | branch.number


@stage
def choose_vc(fabric: Fabric, routes: Routes, branch: Record, least_credits: int) -> int:
    """Turn a branch to the free VC that is nearest after its pointer. Returns it, or NONE."""
    chosen, nearest = NONE, NO_BID
    for option in range(_count_options(routes, branch)):
        channel, mask, target = _option(fabric, routes, branch, option)
        output = fabric.outputs[channel]
        number = (branch.pointer & _VC_MASK) * (branch.pointer >> VC_BITS == output.port)
        for _ in range(output.n_vcs):
            number = number if number < output.n_vcs else 0
            vc = fabric.vcs[u64(output.first_vc + number)]
            if _is_free(vc, mask, least_credits):
                if _distance(branch, output, vc) < nearest:
                    chosen, nearest = output.first_vc + number, _distance(branch, output, vc)
                    branch.output, branch.target = channel, target
                break
            number += 1
    return chosen


@stage
def _bid_for_one(fabric: Fabric, routes: Routes, branch: Record) -> bool:
    """Have a branch bid for the free VC that it favours. Returns False if none is free."""
    branch.wanted_vc = choose_vc(fabric, routes, branch, i64(0))
    if branch.wanted_vc == NONE:
        return False
    vc = fabric.vcs[branch.wanted_vc]
    vc.bid = min(vc.bid, _bid(branch, vc))
    return True


@stage
def _bid_for_all(fabric: Fabric, routes: Routes, branch: Record) -> bool:
    """Have a branch bid for every free VC that it may take. Returns False if none is free."""
    has_bid = False
    for option in range(_count_options(routes, branch)):
        channel, mask, _ = _option(fabric, routes, branch, option)
        output = fabric.outputs[channel]
        for outvc in range(output.first_vc, output.first_vc + output.n_vcs):
            vc = fabric.vcs[u64(outvc)]
            is_free = _is_free(vc, mask, i64(0))
            vc.bid = min(vc.bid, _bid(branch, vc) | NO_BID * (not is_free))
            has_bid |= is_free
    return has_bid


@stage
def _accept_one(fabric: Fabric, branch: Record) -> int:
    """Return the VC that a branch bid for if its bid was the best, or else NONE."""
    vc = fabric.vcs[branch.wanted_vc]
    if vc.bid != _bid(branch, vc):
        return NONE
    vc.bid = NO_BID
    return i64(branch.wanted_vc)


@stage
def _accept_nearest(fabric: Fabric, routes: Routes, branch: Record) -> int:
    """Turn a branch to the nearest of the VCs where its bid was best. Returns it, or NONE."""
    chosen, nearest = NONE, NO_BID
    for option in range(_count_options(routes, branch)):
        channel, mask, target = _option(fabric, routes, branch, option)
        output, nearest_before = fabric.outputs[channel], nearest
        for outvc in range(output.first_vc, output.first_vc + output.n_vcs):
            vc = fabric.vcs[u64(outvc)]
            has_won = (vc.bid == _bid(branch, vc)) & (mask & vc.bit != 0)
            vc.bid = NO_BID if has_won else vc.bid
            distance = _distance(branch, output, vc) if has_won else NO_BID
            chosen, nearest = outvc if distance < nearest else chosen, min(distance, nearest)
        if nearest < nearest_before:
            branch.output, branch.target = channel, target
    return chosen


@stage
def _request_vcs(
    fabric: Fabric, routes: Routes, sizes: Sizes, work: Worklists, counts: Record
) -> int:
    """Have the waiting branches bid, and move those that could to `work.bidders`."""
    n_bidders = n_waiting = 0
    for position in range(counts.waiting):
        index = work.waiting[u64(position)]
        branch = fabric.branches[index]
        if sizes.is_islip:
            has_bid = _bid_for_all(fabric, routes, branch)
        else:
            has_bid = _bid_for_one(fabric, routes, branch)
        if has_bid:
            n_bidders = push_if(True, work.bidders, n_bidders, index)
        elif branch.rule == NO_RULE:  # It sleeps until a VC of its one output is freed.
            output = fabric.outputs[branch.output]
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
def _grant_vcs(
    fabric: Fabric,
    routes: Routes,
    sizes: Sizes,
    work: Worklists,
    counts: Record,
    n_bidders: int,
    moves_pointers: bool,
) -> None:
    """Give a VC to each of `work.bidders` that has won one. The others wait again."""
    for position in range(n_bidders):
        index = work.bidders[u64(position)]
        branch = fabric.branches[index]
        if sizes.is_islip:
            branch.outvc = _accept_nearest(fabric, routes, branch)
        else:
            branch.outvc = _accept_one(fabric, branch)
        if branch.outvc == NONE:
            counts.waiting = push_if(True, work.waiting, counts.waiting, index)
            continue
        vc = fabric.vcs[branch.outvc]
        vc.holder = index
        if moves_pointers:
            vc.pointer = branch.rank + 1
            branch.pointer = (fabric.outputs[branch.output].port << VC_BITS | vc.number) + 1
        _pass_packet_on(fabric, counts, branch)
        counts.moving = push_if(True, work.moving, counts.moving, index)


@stage
def allocate_vcs(
    fabric: Fabric, routes: Routes, sizes: Sizes, work: Worklists, counts: Record
) -> int:
    """Give output VCs to waiting branches, and return how many bids were made."""
    n_bids = 0
    for iteration in range(sizes.iterations):
        n_bidders = _request_vcs(fabric, routes, sizes, work, counts)
        _grant_vcs(fabric, routes, sizes, work, counts, n_bidders, iteration == 0)
        n_bids += n_bidders
    return n_bids


@stage
def wake_parked(fabric: Fabric, work: Worklists, counts: Record, output: Record) -> None:
    """Let the branches that sleep until an output has a free VC try again."""
    while output.parked != NONE:
        counts.waiting = push_if(True, work.waiting, counts.waiting, output.parked)
        output.parked = fabric.branches[output.parked].next_parked


@stage
def release_vc(fabric: Fabric, work: Worklists, counts: Record, branch: Record) -> None:
    """Free the VC of a branch that has sent its tail."""
    fabric.vcs[branch.outvc].holder = NONE
    branch.outvc = NONE
    wake_parked(fabric, work, counts, fabric.outputs[branch.output])
