"""The iSLIP allocators, with one iteration: outputs pick first, and each input accepts one."""

from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import push_if
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.routes import Routes
from nocsim.engine.compiled.vector.simd import (
    WIDTH,
    WIDTH_BITS,
    Vec,
    filled,
    load,
    minimum,
    negative_columns,
    store,
)
from nocsim.engine.compiled.vector.state import NO_BID, Fabric, Islip, Sizes, Switch, Worklists
from nocsim.engine.compiled.vector.switch import count_output_flits, save_stalls, sendable_flits
from nocsim.engine.compiled.vector.vc_allocation import (
    bid_of,
    choose_vc,
    next_free_vc,
    port_id_of,
)
from nocsim.jit.kernels import stage


@stage
def _is_picked(fabric: Fabric, routes: Routes, input_vc: Record, rival: int) -> bool:
    """Whether a head's chosen VC favours it over all in a list of rivals that may take that VC."""
    output_vc, is_picked = fabric.output_vcs[input_vc.next_invc], True
    while rival != NONE:
        other = fabric.input_vcs[rival]
        may_take = routes.rules[other.rule].vcs >> (input_vc.choice & 31) & 1
        is_picked &= (may_take == 0) | (bid_of(input_vc, output_vc) <= bid_of(other, output_vc))
        rival = fabric.next_parked[rival]
    return is_picked


@stage
def _accept_vc(islip: Islip, fabric: Fabric, routes: Routes, input_vc: Record) -> bool:
    """Move a head's choice on to the first free VC that picks it. Returns False if none does."""
    port = i64(input_vc.choice >> 8)
    output_id = port_id_of(input_vc, port)
    output = fabric.outputs[output_id]
    free = i64(routes.rules[input_vc.rule].vcs & output.free_vcs)
    while not _is_picked(fabric, routes, input_vc, islip.rivals[output_id]):
        free ^= 1 << (input_vc.choice & 31)
        if not free:
            return False
        vc = next_free_vc(free, port, i64(input_vc.choice_pointer))
        choose_vc(input_vc, output, port << 8 | vc)
    return True


@stage
def accept_vcs(
    islip: Islip, fabric: Fabric, routes: Routes, work: Worklists, counts: Record, n_bidders: int
) -> int:
    """Leave in `work.bidders` the heads that some VC picks, each with a different VC chosen."""
    for position in range(n_bidders):
        invc = work.bidders[u64(position)]
        input_vc = fabric.input_vcs[invc]
        output_id = work.choosers[u64(position)] = port_id_of(input_vc, input_vc.choice >> 8)
        fabric.next_parked[invc], islip.rivals[output_id] = islip.rivals[output_id], invc
        islip.output_bits[invc] = 1 << (input_vc.choice >> 8)
    n_accepted = 0
    for position in range(n_bidders):
        invc = work.bidders[u64(position)]
        has_vc = _accept_vc(islip, fabric, routes, fabric.input_vcs[invc])
        n_accepted = push_if(has_vc, work.bidders, n_accepted, invc)
        counts.waiting = push_if(not has_vc, work.waiting, counts.waiting, invc)
    for position in range(n_bidders):
        islip.rivals[work.choosers[u64(position)]] = NONE
    return n_accepted


@stage
def _inputs_of(sizes: Sizes, block: Record) -> tuple[int, int]:
    """Return the Vec of a block's first switch input, and how many inputs it has."""
    return block.first_vec * sizes.input_speedup, block.n_ports * sizes.input_speedup


@stage
def _ask_for_outputs(
    switch: Switch, islip: Islip, sizes: Sizes, block_number: int, block: Record
) -> Vec:
    """Put in `switch.wants` the outputs that each input has a flit for.

    Returns the outputs that are wanted by an input at or after the output's pointer.
    """
    wanted_ahead, is_awake, stalls = filled(0), False, load(switch.stalls, block_number)
    first, n_inputs = _inputs_of(sizes, block)
    for number in range(n_inputs):
        wants = filled(0)
        vec, first_vc = divmod(first + number, sizes.input_speedup)
        for vc in range(first_vc, sizes.vcs, sizes.input_speedup):
            vc_vec = vec * sizes.vcs + vc
            if switch.holders[u64(vc_vec)]:
                is_awake = True
                sendable, stalls = sendable_flits(switch, sizes, vc_vec, stalls)
                asks = load(islip.output_bits, vc_vec) & (sendable > 0)
                store(islip.asks, vc_vec, asks)
                wants = wants | asks
        store(switch.wants, number, wants)
        wanted_ahead = wanted_ahead | wants & load(switch.ahead[0], first + number)
    block.is_awake = is_awake
    store(switch.stalls, block_number, stalls)
    return wanted_ahead


@stage
def _accept_outputs(
    switch: Switch, islip: Islip, sizes: Sizes, block: Record, wanted_ahead: Vec
) -> Vec:
    """Have each output pick an input, and leave in `switch.wants` the one that each input accepts.

    Returns all the accepted outputs.
    """
    offered, accepted = filled(0), filled(0)
    first, n_inputs = _inputs_of(sizes, block)
    for number in range(n_inputs):
        vec = first + number
        offers = (
            load(switch.wants, number) & (load(switch.ahead[0], vec) | ~wanted_ahead) & ~offered
        )
        offered = offered | offers
        favoured = load(islip.outputs_ahead, vec)
        offers = offers & (favoured | (offers & favoured == 0))
        won = offers & (0 - offers)  # The lowest bit.
        store(islip.outputs_ahead, vec, (0 - won - won) | favoured & (won == 0))
        store(switch.wants, number, won)
        accepted = accepted | won
    return accepted


@stage
def _pick_vcs(
    switch: Switch, islip: Islip, sizes: Sizes, grants: Record, input_vec: int, won: Vec
) -> Vec:
    """Return each input's next VC in turn that asks for the output that the input has won."""
    vec, first_vc = divmod(input_vec, sizes.input_speedup)
    grants.first_invc = vec * sizes.vcs * WIDTH
    pointers, best = load(switch.input_pointers, input_vec), filled(NO_BID)
    for vc in range(first_vc, sizes.vcs, sizes.input_speedup):
        if switch.holders[u64(vec * sizes.vcs + vc)]:
            asks = load(islip.asks, vec * sizes.vcs + vc)
            best = minimum(best, ((vc - pointers) | ~31) & ~(asks & won == 0))
    picks = (best + pointers) & 31  # An input that has won nothing keeps its pointer.
    following = picks + (~(won == 0) & sizes.input_speedup)
    store(switch.input_pointers, input_vec, following - ((following > sizes.vcs - 1) & sizes.vcs))
    return picks


@stage
def match_switches(
    switch: Switch, islip: Islip, fabric: Fabric, sizes: Sizes, work: Worklists
) -> int:
    """Match inputs to outputs in every awake block, and return the length of `work.grants`."""
    n_grants = 0
    for block_number in range(len(switch.blocks)):
        block = switch.blocks[block_number]
        if not block.is_awake:
            continue
        wanted_ahead = _ask_for_outputs(switch, islip, sizes, block_number, block)
        accepted, taken = _accept_outputs(switch, islip, sizes, block, wanted_ahead), filled(0)
        first, n_inputs = _inputs_of(sizes, block)
        for number in range(n_inputs):
            vec, won = first + number, load(switch.wants, number)
            # An accepted output's pointer moves on to the input after its winner.
            store(switch.ahead[0], vec, load(switch.ahead[0], vec) & ~accepted | taken)
            taken = taken | won
            grants = work.grants[u64(n_grants)]
            grants.columns = negative_columns(~(won == 0))
            if grants.columns:
                picks = _pick_vcs(switch, islip, sizes, grants, vec, load(switch.wants, number))
                store(switch.winning_vcs, n_grants, picks << WIDTH_BITS)
                n_grants += 1
        count_output_flits(switch, block, 0, accepted)
        save_stalls(switch, fabric, block_number)
    return n_grants
