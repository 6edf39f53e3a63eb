"""VC allocation.

In each cycle, every waiting head picks one free output VC, and then every output VC picks one of
the heads that picked it.
"""

from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import push_if
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.routes import Routes, first_entry
from nocsim.engine.compiled.vector.simd import WIDTH, WIDTH_BITS
from nocsim.engine.compiled.vector.state import (
    ENDLESS_CREDITS,
    NO_BORROW,
    NO_OUTPUT_VC,
    OUTPUT_VC_INT16S,
    PORT_VC_MASK,
    Fabric,
    Sizes,
    Switch,
    Worklists,
)
from nocsim.jit.bits import lowest_bit
from nocsim.jit.kernels import stage


@stage
def port_id_of(input_vc: Record, port: int) -> int:
    """The id of a port of the input VC's router."""
    return u32(i64(input_vc.first_port_id) + i64(port) * WIDTH)


@stage
def next_free_vc(free_vcs: int, port: int, pointer: int) -> int:
    """Return a port's first free VC, starting from the pointer if it is at this port."""
    start = pointer - (i64(port) << 8)
    ahead = free_vcs & (-1 << (start & 63)) if u64(start) < 64 else free_vcs
    return lowest_bit(ahead | free_vcs << 32) & 31


@stage
def _drained_vcs(fabric: Fabric, sizes: Sizes, first_invc: int, free_vcs: int) -> int:
    """Return `free_vcs` without the atomic VCs whose buffers downstream are not yet empty."""
    doubtful = free_vcs & sizes.atomic_vcs if first_invc < sizes.first_tile_invc else 0
    while doubtful:
        vc = lowest_bit(doubtful)
        doubtful &= doubtful - 1
        if fabric.output_vcs[u64(first_invc + vc * WIDTH)].credits < sizes.buffer_flits:
            free_vcs ^= 1 << vc
    return free_vcs


@stage
def _choose_among_options(fabric: Fabric, routes: Routes, sizes: Sizes, input_vc: Record) -> int:
    """Return the free output VC that is nearest after the pointer, as a `port_vc`, or -1."""
    rule, pointer = routes.rules[input_vc.rule], i64(input_vc.choice_pointer)
    choice, nearest = -1, PORT_VC_MASK + 1
    for index in range(rule.first_option, i64(rule.first_option) + rule.n_options):
        option = routes.options[index]
        output = fabric.outputs[port_id_of(input_vc, option.port)]
        free = i64(option.vcs & output.free_vcs)
        free = _drained_vcs(fabric, sizes, i64(output.first_invc), free)
        if free:
            port_vc = option.port << 8 | next_free_vc(free, option.port, pointer)
            distance = (port_vc - pointer) & PORT_VC_MASK
            if distance < nearest:
                choice, nearest = port_vc, distance
    return choice


@stage
def _state_after(routes: Routes, rule: Record, port: int, vc: int) -> int:
    if rule.is_simple:
        return rule.state
    index = i64(rule.first_option)
    while routes.options[index].port != port or not routes.options[index].vcs >> vc & 1:
        index += 1
    return routes.options[index].state


@stage
def choose_vc(input_vc: Record, output: Record, choice: int) -> None:
    input_vc.next_invc, input_vc.choice = output.first_invc + (choice & 0xFF) * WIDTH, choice


@stage
def bid_of(input_vc: Record, output_vc: Record) -> int:
    """Return a number that is lowest for the input VC nearest after the pointer."""
    return (i64(input_vc.port_vc) - output_vc.pointer) & PORT_VC_MASK


@stage
def request_vcs(
    fabric: Fabric, routes: Routes, sizes: Sizes, work: Worklists, counts: Record
) -> int:
    """Have each waiting head choose one free VC. Leaves those that could in `work.bidders`."""
    n_bidders = n_choosers = n_waiting = 0
    for position in range(counts.waiting):
        invc = work.waiting[u64(position)]
        input_vc = fabric.input_vcs[invc]
        rule = routes.rules[input_vc.rule]
        if not rule.is_simple:
            n_choosers = push_if(True, work.choosers, n_choosers, invc)
            continue
        port = i64(rule.port)
        output = fabric.outputs[port_id_of(input_vc, port)]
        free = i64(rule.vcs & output.free_vcs)
        if not free:  # Only a tail leaving by that port can change this.
            fabric.next_parked[invc], output.parked = output.parked, invc
            continue
        choose_vc(
            input_vc, output, port << 8 | next_free_vc(free, port, i64(input_vc.choice_pointer))
        )
        n_bidders = push_if(True, work.bidders, n_bidders, invc)
    for position in range(n_choosers):
        invc = work.choosers[u64(position)]
        input_vc = fabric.input_vcs[invc]
        choice = _choose_among_options(fabric, routes, sizes, input_vc)
        if choice < 0:
            n_waiting = push_if(True, work.waiting, n_waiting, invc)
        else:
            choose_vc(input_vc, fabric.outputs[port_id_of(input_vc, choice >> 8)], choice)
            n_bidders = push_if(True, work.bidders, n_bidders, invc)
    counts.waiting = n_waiting
    return n_bidders


@stage
def arbitrate_vcs(
    fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record, n_bidders: int
) -> int:
    """Have each output VC pick among `work.bidders`, and leave only the winners there.

    Until `grant_vcs`, an output VC's `credits_at` is the position of its best bidder so far.
    """
    n_winners = 0
    for position in range(n_bidders):
        invc = work.bidders[u64(position)]
        input_vc = fabric.input_vcs[invc]
        output_vc = fabric.output_vcs[input_vc.next_invc]
        best = output_vc.credits_at
        if best >= sizes.n_invcs:
            output_vc.credits_at = n_winners
            n_winners = push_if(True, work.bidders, n_winners, invc)
        else:
            rival = work.bidders[best]
            wins = bid_of(input_vc, output_vc) < bid_of(fabric.input_vcs[rival], output_vc)
            work.bidders[best], loser = (invc, rival) if wins else (rival, invc)
            counts.waiting = push_if(True, work.waiting, counts.waiting, loser)
    return n_winners


@stage
def grant_vcs(switch: Switch, fabric: Fabric, work: Worklists, n_winners: int) -> None:
    """Hand each winner its output VC and that VC's credits, for use from the next cycle."""
    for position in range(n_winners):
        invc = work.bidders[u64(position)]
        input_vc = fabric.input_vcs[invc]
        output_vc = fabric.output_vcs[input_vc.next_invc]
        choice, port_vc = input_vc.choice, input_vc.port_vc
        output, block = port_id_of(input_vc, choice >> 8), input_vc.router >> WIDTH_BITS
        switch.credits[invc] = input_vc.head_flit_index + output_vc.credits
        output_vc.credits_at = invc
        fabric.outputs[output].free_vcs ^= 1 << (choice & 31)
        switch.requests[invc] = choice & 0xFF00 | NO_BORROW | port_vc & 0xFF
        switch.holders[u32(invc >> WIDTH_BITS)] ^= 1 << (invc & (WIDTH - 1))
        switch.blocks[u32(block)].is_awake = True


@stage
def change_states(fabric: Fabric, routes: Routes, work: Worklists, n_winners: int) -> None:
    """Give each winner's packet the routing state of the option that it took."""
    for position in range(n_winners):
        input_vc = fabric.input_vcs[work.bidders[u64(position)]]
        rule, port, vc = routes.rules[input_vc.rule], input_vc.choice >> 8, input_vc.choice & 31
        packet = fabric.packets[input_vc.front]
        packet.rules_at = first_entry(routes, packet.dst, _state_after(routes, rule, port, vc))


@stage
def free_vc(fabric: Fabric, work: Worklists, counts: Record, output: Record, vc: int) -> None:
    """Free a VC, and wake the heads that wait for its output."""
    output.free_vcs |= 1 << vc
    while output.parked != NONE:
        counts.waiting = push_if(True, work.waiting, counts.waiting, output.parked)
        output.parked = fabric.next_parked[output.parked]


@stage
def release_vcs(
    switch: Switch, fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record, n_tails: int
) -> None:
    """Free the output VCs that `work.tails` have left by, and hand back their credits."""
    # On a uniform wafer tiles return no credits, so their endless supply is topped up instead.
    first_endless = sizes.first_tile_invc if sizes.is_uniform else sizes.n_invcs
    for position in range(n_tails):
        invc = work.tails[u64(position)]
        input_vc = fabric.input_vcs[invc]
        next_invc, choice, sent = input_vc.next_invc, input_vc.choice, input_vc.tail_flit_index + 1
        output = fabric.outputs[port_id_of(input_vc, choice >> 8)]
        output_vc, left = fabric.output_vcs[next_invc], switch.credits[invc] - sent
        output_vc.credits = left + (ENDLESS_CREDITS - left) * (next_invc >= first_endless)
        output_vc.pointer = input_vc.port_vc + 1
        output_vc.credits_at = sizes.n_invcs + next_invc * OUTPUT_VC_INT16S
        switch.credits[invc] = sent + NO_OUTPUT_VC
        switch.holders[u32(invc >> WIDTH_BITS)] ^= 1 << (invc & (WIDTH - 1))
        free_vc(fabric, work, counts, output, choice & 31)
