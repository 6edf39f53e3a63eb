"""Switch allocation in a nearly idle block, where working on Vecs would mostly be wasted.

A *lone holder* is the only input VC of its router that holds an output VC. It has no rival for the
switch, so it wins whenever it has a flit and a credit.
"""

from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.records import Record
from nocsim.engine.compiled.vector.simd import WIDTH
from nocsim.engine.compiled.vector.state import (
    FEW_HOLDERS,
    NEXT_PORT_AND_VC,
    OUTPUTS_PER_MASK,
    PORT_AND_VC,
    Fabric,
    Sizes,
    Switch,
    Worklists,
)
from nocsim.engine.compiled.vector.vc_allocation import port_id_of
from nocsim.jit.bits import count_bits, lowest_bit
from nocsim.jit.kernels import stage


@stage
def find_lone_holders(switch: Switch, sizes: Sizes, block: Record) -> tuple[bool, int]:
    """Return whether a block has only a few holders, which are all lone.

    If so, the second value has a bit for each of the block's Vecs of input VCs that has one.
    """
    first, n_vecs = block.first_vec * sizes.vcs, block.n_ports * sizes.vcs
    if n_vecs > 64 or block.n_ports > OUTPUTS_PER_MASK or sizes.has_narrow_links:
        return False, 0
    routers = vc_vecs = 0
    for number in range(n_vecs):
        holders = switch.holders[u64(first + number)]
        if holders & routers:
            return False, 0
        routers |= holders
        vc_vecs |= i64(holders != 0) << number
    return count_bits(routers) <= FEW_HOLDERS, vc_vecs


@stage
def _move_pointers(switch: Switch, block: Record, port_id: int, request: int) -> None:
    """Move the pointers of one input and of the output that it has won, and count the flit."""
    switch.input_pointers[u64(port_id)] = (request & PORT_AND_VC) + NEXT_PORT_AND_VC
    first_id, output = block.first_vec * WIDTH + (port_id & (WIDTH - 1)), request >> 8
    switch.output_flits[u64(first_id + output * WIDTH)] += 1
    ahead = switch.ahead[0]
    for port in range(i64(block.n_ports)):
        other = first_id + port * WIDTH
        ahead[u64(other)] = ahead[u64(other)] & ~(1 << output) | i64(other > port_id) << output


@stage
def grant_lone_holders(
    switch: Switch,
    fabric: Fabric,
    sizes: Sizes,
    work: Worklists,
    block_number: int,
    vc_vecs: int,
    n_grants: int,
) -> int:
    """Add each holder that can send to `work.grants`, and return that list's new length."""
    block = switch.blocks[u64(block_number)]
    while vc_vecs:
        vc_vec = block.first_vec * sizes.vcs + lowest_bit(vc_vecs)
        vc_vecs &= vc_vecs - 1
        columns = switch.holders[u64(vc_vec)]
        while columns:
            column = lowest_bit(columns)
            columns &= columns - 1
            invc = u32(vc_vec * WIDTH + column)
            if switch.arrived[invc] == switch.sent[invc]:
                continue
            if switch.credits[invc] == switch.sent[invc]:
                fabric.stall_cycles[u64(block_number * WIDTH + column)] += 1
                continue
            input_vc = fabric.input_vcs[invc]
            port_id = i64(port_id_of(input_vc, input_vc.port_vc >> 8))
            _move_pointers(switch, block, port_id, i64(switch.requests[invc]))
            grants = work.grants[u64(n_grants)]
            grants.columns, grants.first_invc = 1 << column, vc_vec * WIDTH
            switch.winning_vcs[u64(n_grants * WIDTH + column)] = 0
            n_grants += 1
    return n_grants
