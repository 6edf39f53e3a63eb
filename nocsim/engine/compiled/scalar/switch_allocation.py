"""Switch allocation, which matches the inputs of each switch to its outputs.

In the separable allocator, every input picks one of its requests, and then every output picks among
the inputs that want it. In iSLIP the outputs pick first, and those left over may try again.

An input reads one flit a cycle, so the other branches that want the same flit follow its pick.
"""

import numpy as np

from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import push_if
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.scalar.state import (
    BRANCH_BITS,
    NO_BID,
    VC_BITS,
    WRAP,
    Fabric,
    Sizes,
    Worklists,
)
from nocsim.jit.kernels import stage

_VC_WRAP = (1 << VC_BITS) - 1


@stage
def _bid(fabric: Fabric, sizes: Sizes, arbiter: Record, index: int, past_pointer: int) -> None:
    """Make a branch the arbiter's pick if it is first so far: by port, by VC, then by number.

    Speculative requests go last. iSLIP has no priorities, so there that holds only among VCs.
    """
    branch = fabric.branches[index]
    speculates = branch.outvc == NONE
    by_port = (past_pointer & WRAP) + (WRAP + 1) * (speculates & (not sizes.is_islip))
    by_vc = ((branch.rank - fabric.inputs[branch.input].vc_pointer) & _VC_WRAP) | (
        speculates << VC_BITS
    )
    bid = (by_port << (VC_BITS + 1) | by_vc) << BRANCH_BITS | branch.number
    arbiter.pick = index if bid < arbiter.bid else arbiter.pick
    arbiter.bid = min(arbiter.bid, bid)


@stage
def _arbitrate_inputs(
    fabric: Fabric,
    sizes: Sizes,
    requests: np.ndarray,
    n_requests: int,
    picks: np.ndarray,
    n_picks: int,
) -> int:
    """Add each input's pick and its followers to `picks`, and return the new length of that."""
    for position in range(n_requests):
        index = requests[u64(position)]
        branch = fabric.branches[index]
        port = fabric.inputs[branch.input]
        _bid(fabric, sizes, port, index, fabric.outputs[branch.output].port - port.output_pointer)
    for position in range(n_requests):
        index = requests[u64(position)]
        branch = fabric.branches[index]
        port = fabric.inputs[branch.input]
        port.bid = NO_BID
        n_picks = push_if(fabric.branches[port.pick].invc == branch.invc, picks, n_picks, index)
    return n_picks


@stage
def _arbitrate_outputs(
    fabric: Fabric, sizes: Sizes, requests: np.ndarray, n_requests: int, picks: np.ndarray
) -> int:
    """Fill `picks` with each output's picks, and return its length. It overwrites `requests`.

    An output picks one input in each round, and has as many rounds as it takes flits in a cycle.
    """
    n_picks = n_rounds = 0
    while n_requests:
        for position in range(n_requests):
            index = requests[u64(position)]
            branch = fabric.branches[index]
            output = fabric.outputs[branch.output]
            past_pointer = fabric.inputs[branch.input].port - output.input_pointer
            _bid(fabric, sizes, output, index, past_pointer)
        n_rounds += 1
        n_losers = 0
        for position in range(n_requests):
            index = requests[u64(position)]
            branch = fabric.branches[index]
            output = fabric.outputs[branch.output]
            output.bid = NO_BID
            n_picks = push_if(output.pick == index, picks, n_picks, index)
            if output.n_matched + n_rounds < output.flits_per_cycle:
                has_lost = fabric.branches[output.pick].input != branch.input
                n_losers = push_if(has_lost, requests, n_losers, index)
        n_requests = n_losers
    return n_picks


@stage
def _list_unmatched(fabric: Fabric, work: Worklists, n_ready: int, start: int, end: int) -> int:
    """Mark the grants of the last iteration, and list in `work.requests` what may still be won."""
    for position in range(start, end):
        branch = fabric.branches[work.grants[u64(position)]]
        fabric.inputs[branch.input].is_matched = True
        fabric.outputs[branch.output].n_matched += 1
    n_requests = 0
    for position in range(n_ready):
        index = work.ready[u64(position)]
        branch = fabric.branches[index]
        output = fabric.outputs[branch.output]
        has_room = output.n_matched < output.flits_per_cycle
        is_open = has_room & (not fabric.inputs[branch.input].is_matched)
        n_requests = push_if(is_open, work.requests, n_requests, index)
    return n_requests


@stage
def _match_by_islip(fabric: Fabric, sizes: Sizes, work: Worklists, n_ready: int) -> tuple[int, int]:
    """Fill `work.grants`. Returns its length after the first iteration, and after the last."""
    n_first = start = end = i64(0)
    for iteration in range(sizes.iterations):
        n_requests = _list_unmatched(fabric, work, n_ready, start, end)
        n_offers = _arbitrate_outputs(fabric, sizes, work.requests, n_requests, work.offers)
        start, end = end, _arbitrate_inputs(fabric, sizes, work.offers, n_offers, work.grants, end)
        n_first = end if iteration == 0 else n_first
    return n_first, end


@stage
def _move_pointers(fabric: Fabric, work: Worklists, n_first: int, n_grants: int) -> None:
    """Move the arbiters past the winners. Later iterations move only the choice of a VC."""
    for position in range(n_grants):
        index = work.grants[u64(position)]
        branch = fabric.branches[index]
        port, output = fabric.inputs[branch.input], fabric.outputs[branch.output]
        port.is_matched, output.n_matched, branch.won_output = False, 0, branch.output
        if position < n_first:
            output.input_pointer = port.port + 1
        if port.pick == index:
            port.vc_pointer = fabric.vcs[branch.invc].next_in_turn
            if position < n_first:
                port.output_pointer = output.port + 1


@stage
def allocate_switches(fabric: Fabric, sizes: Sizes, work: Worklists, n_ready: int) -> int:
    """Pick the winners among `work.ready`, and return the length of `work.grants`."""
    if sizes.is_islip:
        n_first, n_grants = _match_by_islip(fabric, sizes, work, n_ready)
    else:
        n_requests = _arbitrate_inputs(fabric, sizes, work.ready, n_ready, work.requests, i64(0))
        n_first = n_grants = _arbitrate_outputs(
            fabric, sizes, work.requests, n_requests, work.grants
        )
    _move_pointers(fabric, work, n_first, n_grants)
    return n_grants
