"""Switch allocation and switch traversal.

In each cycle, every input port picks one of its VCs, and then every output port picks one of the
input ports that want it. The code works on Vecs, so each line decides for a block of 64 routers.
"""

from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import push_if
from nocsim.engine.compiled.records import Record
from nocsim.engine.compiled.vector.lone_holders import find_lone_holders, grant_lone_holders
from nocsim.engine.compiled.vector.narrow_links import count_down_busy_links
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
from nocsim.engine.compiled.vector.state import (
    NEXT_PORT_AND_VC,
    NO_BID,
    OUTPUTS_PER_MASK,
    PORT_AND_VC,
    Fabric,
    Sizes,
    Switch,
    Worklists,
)
from nocsim.jit.bits import lowest_bit
from nocsim.jit.kernels import stage
from nocsim.jit.memory import prefetch

_MOST_STALLS = 2**14
_MASK_SHIFT = OUTPUTS_PER_MASK.bit_length() - 1


@stage
def sendable_flits(switch: Switch, sizes: Sizes, vc_vec: int, stalls: Vec) -> tuple[Vec, Vec]:
    """Return a number that is above 0 for each input VC that can send, and the new `stalls`."""
    sent = load(switch.sent, vc_vec)
    # An input VC without a flit gets -1, like one that holds no output VC.
    credits = (load(switch.credits, vc_vec) - sent) | (load(switch.arrived, vc_vec) == sent)
    stalls = stalls - (credits == 0)
    if sizes.has_narrow_links:
        credits = minimum(credits, 1 - count_down_busy_links(switch, vc_vec))
    return credits, stalls


@stage
def save_stalls(switch: Switch, fabric: Fabric, block_number: int) -> None:
    """Move a block's counts of stalls to wider integers before they can overflow."""
    if negative_columns(load(switch.stalls, block_number) + _MOST_STALLS):
        for router in range(block_number * WIDTH, (block_number + 1) * WIDTH):
            fabric.stall_cycles[u64(router)] += switch.stalls[u64(router)]
        store(switch.stalls, block_number, filled(0))


@stage
def count_output_flits(switch: Switch, block: Record, mask: int, taken: Vec) -> None:
    """Count a flit for each output that has a bit in `taken`, among outputs number `mask`."""
    first = block.first_vec + mask * OUTPUTS_PER_MASK
    for vec in range(first, min(first + OUTPUTS_PER_MASK, block.first_vec + block.n_ports)):
        store(switch.output_flits, vec, load(switch.output_flits, vec) + (taken & 1))
        taken = taken >> 1


@stage
def _arbitrate_inputs(switch: Switch, sizes: Sizes, block_number: int, block: Record) -> int:
    """Have each input pick an output port, then a VC. Returns a bit for each port that did."""
    pickers, is_awake, stalls = 0, False, load(switch.stalls, block_number)
    for port in range(i64(block.n_ports)):
        vec = block.first_vec + port
        pointers, best = load(switch.input_pointers, vec), filled(NO_BID)
        for vc_vec in range(vec * sizes.vcs, (vec + 1) * sizes.vcs):
            if switch.holders[u64(vc_vec)]:
                is_awake = True
                sendable, stalls = sendable_flits(switch, sizes, vc_vec, stalls)
                distance = load(switch.requests, vc_vec) - pointers
                best = minimum(best, (distance | ~PORT_AND_VC) & (sendable > 0))
        if negative_columns(best):
            pickers |= 1 << port
            request = ((best & PORT_AND_VC) + pointers) & PORT_AND_VC
            store(switch.picks, port, request | (best == NO_BID))
    block.is_awake = is_awake
    store(switch.stalls, block_number, stalls)
    return pickers


@stage
def _want_outputs(switch: Switch, block: Record, pickers: int, mask: int) -> tuple[Vec, Vec]:
    """Note each input's pick as a bit in `switch.wants`, if it is among outputs number `mask`.

    Outputs are taken 16 at a time. Returns the outputs that any input wants, and those that are
    wanted by an input at or after the output's pointer.
    """
    wanted, wanted_ahead = filled(0), filled(0)
    while pickers:
        port = lowest_bit(pickers)
        pickers &= pickers - 1
        output = load(switch.picks, port) >> 8
        wants = (1 << (output & (OUTPUTS_PER_MASK - 1))) & (output >> _MASK_SHIFT == mask)
        store(switch.wants, port, wants)
        wanted = wanted | wants
        wanted_ahead = wanted_ahead | wants & load(switch.ahead[mask], block.first_vec + port)
    return wanted, wanted_ahead


@stage
def _grant_inputs(
    switch: Switch, sizes: Sizes, grants: Record, vec: int, port: int, has_won: Vec, position: int
) -> None:
    """Record the inputs that have won their outputs, and move those inputs' pointers on."""
    picks, pointers = load(switch.picks, port), load(switch.input_pointers, vec)
    store(switch.input_pointers, vec, (picks + NEXT_PORT_AND_VC) & has_won | pointers & ~has_won)
    store(switch.winning_vcs, position, (picks & 0xFF) << WIDTH_BITS)
    grants.columns, grants.first_invc = negative_columns(has_won), vec * sizes.vcs * WIDTH


@stage
def _arbitrate_outputs(
    switch: Switch,
    sizes: Sizes,
    work: Worklists,
    block: Record,
    pickers: int,
    mask: int,
    n_grants: int,
) -> int:
    """Give each of 16 outputs to the first input that wants it, starting from its pointer."""
    wanted, wanted_ahead = _want_outputs(switch, block, pickers, mask)
    taken = filled(0)
    for port in range(i64(block.n_ports)):
        vec = block.first_vec + port
        ahead = load(switch.ahead[mask], vec)
        # A granted output's pointer moves on to the input after its winner.
        store(switch.ahead[mask], vec, ahead & ~wanted | taken)
        if pickers >> port & 1:
            won = load(switch.wants, port) & (ahead | ~wanted_ahead) & ~taken
            taken = taken | won
            grants = work.grants[u64(n_grants)]
            _grant_inputs(switch, sizes, grants, vec, port, ~(won == 0), n_grants)
            n_grants += grants.columns != 0
    count_output_flits(switch, block, mask, taken)
    return n_grants


@stage
def allocate_switches(switch: Switch, fabric: Fabric, sizes: Sizes, work: Worklists) -> int:
    """Match inputs to outputs in every awake block, and return the length of `work.grants`."""
    n_grants = 0
    for number in range(len(switch.blocks)):
        block = switch.blocks[number]
        if not block.is_awake:
            continue
        is_sparse, vc_vecs = find_lone_holders(switch, sizes, block)
        if is_sparse:
            block.is_awake = vc_vecs != 0
            n_grants = grant_lone_holders(switch, fabric, sizes, work, number, vc_vecs, n_grants)
            continue
        pickers, mask = _arbitrate_inputs(switch, sizes, number, block), 0
        while pickers and mask * OUTPUTS_PER_MASK < block.n_ports:
            n_grants = _arbitrate_outputs(switch, sizes, work, block, pickers, mask, n_grants)
            mask += 1
        save_stalls(switch, fabric, number)
    return n_grants


@stage
def list_senders(switch: Switch, fabric: Fabric, work: Worklists, start: int, end: int) -> int:
    """Put the winners of some of `work.grants` in `work.senders`, and return their number."""
    n_flits = 0
    for position in range(start, end):
        grants = work.grants[u64(position)]
        columns, first_invc = grants.columns, grants.first_invc
        while columns:
            column = lowest_bit(columns)
            columns &= columns - 1
            invc = first_invc + column + switch.winning_vcs[u64(position * WIDTH + column)]
            prefetch(fabric.input_vcs, invc)
            n_flits = push_if(True, work.senders, n_flits, invc)
    return n_flits


@stage
def traverse_switches(
    switch: Switch, fabric: Fabric, work: Worklists, n_flits: int
) -> tuple[int, int]:
    """Take one flit from each sender.

    Fills `work.receivers`, `work.heads` and `work.tails`, and returns the lengths of the last two.
    """
    n_heads = n_tails = 0
    for position in range(n_flits):
        invc = work.senders[u64(position)]
        input_vc, sent = fabric.input_vcs[invc], switch.sent[invc]
        is_head, is_tail = sent == input_vc.head_flit_index, sent == input_vc.tail_flit_index
        switch.sent[invc], work.receivers[u64(position)] = sent + 1, input_vc.next_invc
        n_heads = push_if(is_head, work.heads, n_heads, invc)
        n_tails = push_if(is_tail, work.tails, n_tails, invc)
    return n_heads, n_tails
