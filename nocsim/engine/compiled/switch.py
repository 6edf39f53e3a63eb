"""Switch allocation (separable, input first, flit by flit) and switch traversal.

Allocation works on rows: each line of it decides for the 64 routers of a group at once.
"""

from nocsim.base.bits import lowest_bit
from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import Record, push_if
from nocsim.engine.compiled.narrow_links import count_down_rests
from nocsim.engine.compiled.simd import WIDTH, Row, filled, load, minimum, negative_columns, store
from nocsim.engine.compiled.state import (
    NO_BID,
    OUTPUTS_PER_MASK,
    Fabric,
    Sizes,
    Switch,
    Worklists,
)

_PORT_AND_VC = 63 << 8 | 31
_NO_BORROW = 0x40  # Lets the two halves of port << 8 | VC count round apart.
_NEXT_PORT_AND_VC = 1 << 8 | 1
_ALL_COLUMNS = -1
_MASK_SHIFT = OUTPUTS_PER_MASK.bit_length() - 1


@stage
def _arbitrate_inputs(switch: Switch, sizes: Sizes, group: Record) -> int:
    """Have each input pick an output port, then a VC. Returns a bit for each port that did."""
    stalled, pickers, is_awake = filled(0), 0, False
    for port in range(i64(group.n_ports)):
        row = group.first_row + port
        pointers, best = load(switch.input_pointers, row), filled(NO_BID)
        for lane_row in range(row * sizes.vcs, (row + 1) * sizes.vcs):
            if not switch.is_awake[u64(lane_row)]:
                continue
            sent = load(switch.sent, lane_row)
            flits = load(switch.arrived, lane_row) - sent
            credits = load(switch.credits, lane_row) - sent
            is_awake = True
            switch.is_awake[u64(lane_row)] = negative_columns(credits) != _ALL_COLUMNS
            stalled = stalled + (minimum(flits, 1) & (credits == 0))
            sendable = minimum(flits, credits)
            if sizes.has_narrow_links:
                sendable = minimum(sendable, 1 - count_down_rests(switch, lane_row))
            distance = load(switch.requests, lane_row) + (_NO_BORROW - pointers)
            best = minimum(best, (distance | ~_PORT_AND_VC) & (sendable > 0))
        if negative_columns(best):
            pickers |= 1 << port
            request = ((best & _PORT_AND_VC) + pointers) & _PORT_AND_VC
            store(switch.picks, port, request | (best == NO_BID))
    store(switch.stalled, 0, stalled)
    group.is_awake = is_awake
    return pickers


@stage
def _want_outputs(switch: Switch, group: Record, pickers: int, mask: int) -> tuple[Row, Row]:
    """Turn the picks into bits of one mask of outputs.

    Returns the outputs that are wanted, and those wanted by an input at or past their pointer.
    """
    wanted, wanted_ahead = filled(0), filled(0)
    while pickers:
        port = lowest_bit(pickers)
        pickers &= pickers - 1
        output = load(switch.picks, port) >> 8
        wants = (1 << (output & (OUTPUTS_PER_MASK - 1))) & (output >> _MASK_SHIFT == mask)
        store(switch.wants, port, wants)
        wanted = wanted | wants
        wanted_ahead = wanted_ahead | wants & load(switch.ahead[mask], group.first_row + port)
    return wanted, wanted_ahead


@stage
def _grant_inputs(
    switch: Switch, sizes: Sizes, grants: Record, row: int, port: int, has_won: Row, position: int
) -> None:
    """An input's turn passes on only if it has won its output."""
    picks, pointers = load(switch.picks, port), load(switch.input_pointers, row)
    store(switch.input_pointers, row, (picks + _NEXT_PORT_AND_VC) & has_won | pointers & ~has_won)
    store(switch.winning_vcs, position, picks & 0xFF)
    grants.columns, grants.first_lane = negative_columns(has_won), row * sizes.vcs * WIDTH


@stage
def _arbitrate_outputs(
    switch: Switch,
    sizes: Sizes,
    work: Worklists,
    group: Record,
    pickers: int,
    mask: int,
    n_grants: int,
) -> int:
    """Give each output of a mask to the first input at or past its pointer, or else the first."""
    wanted, wanted_ahead = _want_outputs(switch, group, pickers, mask)
    taken = filled(0)
    for port in range(i64(group.n_ports)):
        row = group.first_row + port
        ahead = load(switch.ahead[mask], row)
        # A granted output's pointer moves on to the input after its winner.
        store(switch.ahead[mask], row, ahead & ~wanted | taken)
        if pickers >> port & 1:
            won = load(switch.wants, port) & (ahead | ~wanted_ahead) & ~taken
            taken = taken | won
            grants = work.grants[u64(n_grants)]
            _grant_inputs(switch, sizes, grants, row, port, ~(won == 0), n_grants)
            n_grants += grants.columns != 0
    first = group.first_row + mask * OUTPUTS_PER_MASK
    for row in range(first, min(first + OUTPUTS_PER_MASK, group.first_row + group.n_ports)):
        store(switch.output_flits, row, load(switch.output_flits, row) + (taken & 1))
        taken = taken >> 1
    return n_grants


@stage
def allocate_switches(switch: Switch, fabric: Fabric, sizes: Sizes, work: Worklists) -> int:
    """Match inputs to outputs in every group that holds a packet. Returns the rows of grants."""
    n_grants = 0
    for number in range(len(switch.groups)):
        group = switch.groups[number]
        if not group.is_awake:
            continue
        pickers, mask = _arbitrate_inputs(switch, sizes, group), 0
        while pickers and mask * OUTPUTS_PER_MASK < group.n_ports:
            n_grants = _arbitrate_outputs(switch, sizes, work, group, pickers, mask, n_grants)
            mask += 1
        if negative_columns(0 - load(switch.stalled, 0)):
            for column in range(WIDTH):
                fabric.stall_cycles[u64(number * WIDTH + column)] += switch.stalled[column]
    return n_grants


@stage
def list_senders(switch: Switch, work: Worklists, n_grants: int) -> int:
    """Put the winner at each granted input in `work.senders`, and return how many there are."""
    n_flits = 0
    for position in range(n_grants):
        grants = work.grants[u64(position)]
        columns, first_lane = grants.columns, grants.first_lane
        while columns:
            column = lowest_bit(columns)
            columns &= columns - 1
            vc = switch.winning_vcs[u64(position * WIDTH + column)]
            n_flits = push_if(True, work.senders, n_flits, first_lane + vc * WIDTH + column)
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
        index = work.senders[u64(position)]
        lane, sent = fabric.lanes[index], switch.sent[index]
        is_head, is_tail = sent == lane.head_turn, sent == lane.tail_turn
        out_lane, packet = lane.out_lane, lane.front
        switch.sent[index], work.receivers[u64(position)] = sent + 1, out_lane
        n_heads = push_if(is_head, work.heads, n_heads, packet)
        n_tails = push_if(is_tail, work.tails, n_tails, index)
    return n_heads, n_tails
