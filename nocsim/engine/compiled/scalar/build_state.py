"""Building the scalar form's state for a wafer and the groups of a trace."""

import numpy as np

from nocsim.base.arrays import ranges
from nocsim.base.errors import InputError
from nocsim.engine.compiled.build_state import new_link_wheel, new_routing_wheel, settle_cycles
from nocsim.engine.compiled.containers import HEAP_ENTRY
from nocsim.engine.compiled.records import NONE, new_records
from nocsim.engine.compiled.scalar import state
from nocsim.engine.shared.channels import NO_QUEUE, NO_ROUTER, Channels
from nocsim.engine.shared.groups import TO_ACCUMULATOR, GroupPlan
from nocsim.engine.shared.ticks import TICKS_PER_CYCLE
from nocsim.wafer import Wafer
from nocsim.wafer.limits import MAX_BUFFER_SLOTS

MAX_BRANCHES = 2**26  # At 64 bytes each.


def measure(wafer: Wafer, channels: Channels) -> state.Sizes:
    is_islip = wafer.router.allocator == "islip"
    longest_pause_cycles = -(-int(channels.pause_ticks.max()) // TICKS_PER_CYCLE)
    return state.Sizes(
        n_tiles=wafer.n_tiles,
        buffer_flits=wafer.router.buffer_flits,
        packet_flits=wafer.router.packet_flits,
        routing_cycles=wafer.timing.routing_cycles,
        first_states=int(wafer.routes.first_states),
        input_speedup=wafer.router.input_speedup,
        is_speculative=wafer.timing.speculative,
        is_islip=is_islip,
        iterations=wafer.router.allocator_iterations if is_islip else 1,
        settle_cycles=settle_cycles(channels, wafer.timing.head_cycles) + longest_pause_cycles,
    )


def new_fabric(wafer: Wafer, groups: GroupPlan) -> state.Fabric:
    channels, router = groups.channels, wafer.router
    n_vcs = router.vcs * channels.flits_per_cycle
    most_branches = int(np.bincount(groups.branches.node).max(initial=1))
    _check_size(int(n_vcs.sum()), router.buffer_flits, most_branches)
    vcs = _new_vcs(wafer, channels, n_vcs)
    number, invc = np.divmod(np.arange(most_branches * len(vcs)), len(vcs))
    speedup = router.input_speedup
    # Each packet in a VC has spent a credit, except one that has only just been granted it.
    n_packets = len(vcs) * (router.buffer_flits + 1)
    return state.Fabric(
        inputs=_new_inputs(channels, speedup),
        outputs=_new_outputs(channels, n_vcs),
        vcs=vcs,
        branches=new_records(
            state.BRANCH,
            len(invc),
            invc=invc,
            input=(vcs["channel"] * speedup + vcs["number"] % speedup)[invc],
            number=number,
            rank=(channels.dst_port[vcs["channel"]] << state.VC_BITS | vcs["number"])[invc],
            outvc=NONE,
        ),
        leaving=channels.leaving,
        packets=np.zeros(n_packets, state.PACKET),
        free_packets=np.arange(n_packets, dtype=np.uint32),
        stall_cycles=np.zeros(wafer.network.n_routers, np.int64),
    )


def _check_size(n_vcs: int, buffer_flits: int, most_branches: int) -> None:
    if n_vcs * buffer_flits > 2 * MAX_BUFFER_SLOTS or n_vcs * most_branches > MAX_BRANCHES:
        raise InputError(
            f"with its tiles' ports and its accumulators this wafer has {n_vcs:,} VCs of "
            f"{buffer_flits:,} flits, too many to simulate; lower router.vcs or tile.ports"
        )


def _new_inputs(channels: Channels, speedup: int) -> np.ndarray:
    channel, number = np.divmod(np.arange(len(channels) * speedup), speedup)
    return new_records(
        state.INPUT,
        len(channel),
        bid=state.NO_BID,
        port=channels.dst_port[channel] * speedup + number,
        router=channels.dst_router[channel],
        to_accumulator=channels.accumulator_inputs.start + channel,
    )


def _new_outputs(channels: Channels, n_vcs: np.ndarray) -> np.ndarray:
    return new_records(
        state.OUTPUT,
        len(channels),
        bid=state.NO_BID,
        port=channels.src_port,
        first_vc=np.cumsum(n_vcs) - n_vcs,
        n_vcs=n_vcs,
        parked=NONE,
        flit_cycles=channels.flit_cycles,
        cycles_per_flit=channels.cycles_per_flit,
        pause_ticks=channels.pause_ticks,
        flits_per_cycle=channels.flits_per_cycle,
    )


def _new_vcs(wafer: Wafer, channels: Channels, n_vcs: np.ndarray) -> np.ndarray:
    far_end = np.where(channels.dst_router == NO_ROUTER, state.ACCUMULATOR, state.ROUTER)
    far_end[channels.ejections] = state.TILE
    channel, number = np.repeat(np.arange(len(channels)), n_vcs), ranges(0, n_vcs)
    router, bit = wafer.router, 1 << number % wafer.router.vcs
    is_atomic = (channel < channels.n_links) & (bit & int(wafer.routes.atomic_vcs) != 0)
    return new_records(
        state.VC,
        len(channel),
        bid=state.NO_BID,
        holder=NONE,
        credits=router.buffer_flits,
        least_credits=router.buffer_flits * (is_atomic | router.wait_for_tail_credit),
        bit=bit,
        channel=channel,
        front=NONE,
        last_position=state.NO_POSITION,
        credit_cycles=channels.credit_cycles[channel],
        number=number,
        next_in_turn=(number + router.input_speedup) % router.vcs,
        far_end=far_end[channel],
    )


def new_worklists(sizes: state.Sizes, channels: Channels, n_branches: int) -> state.Worklists:
    longest_cycles = int(max(channels.flit_cycles.max(), channels.credit_cycles.max()))
    lists = "waiting", "moving", "bidders", "ready", "requests", "offers", "grants"
    return state.Worklists(
        flits=new_link_wheel(longest_cycles, channels),
        credits=new_link_wheel(longest_cycles, channels, sizes.input_speedup),
        routing=new_routing_wheel(1 + sizes.routing_cycles, channels, sizes.input_speedup),
        **{name: np.empty(n_branches + 1, np.uint32) for name in lists},
    )


def new_sources(channels: Channels) -> state.Sources:
    fed = np.flatnonzero(channels.queue != NO_QUEUE)
    _, first, n_ports = np.unique(channels.queue[fed], return_index=True, return_counts=True)
    return state.Sources(
        queues=new_records(
            state.QUEUE, len(first), front=NONE, first_channel=fed[first], n_ports=n_ports
        ),
        ports=new_records(state.PORT, len(channels), vc=-1),
        busy_queues=np.empty(len(first) + 1, np.uint32),
    )


def new_trees(groups: GroupPlan, n_rows: int) -> state.Trees:
    n_rows = n_rows if len(groups.tree_rows) else 0
    tree_of_row = np.full(n_rows, state.NO_NODE, np.int32)
    tree_of_row[groups.tree_rows] = np.arange(len(groups.tree_rows))
    # Each carrier is followed by its first rider, and each rider by the next of the same carrier.
    order = np.argsort(groups.carrying_rows, kind="stable")
    carriers, riders = groups.carrying_rows[order], groups.riding_rows[order]
    is_first = np.diff(carriers, prepend=-1) != 0
    next_rider = np.full(n_rows, NONE, np.uint32)
    next_rider[np.where(is_first, carriers, np.roll(riders, 1))] = riders
    node, channel, vcs, target = groups.branches
    return state.Trees(
        tree_of_row=tree_of_row,
        roots=groups.roots.astype(np.int32),
        first_branch=np.cumsum(np.bincount(node + 1, minlength=groups.n_nodes + 1)),
        branches=new_records(
            state.TREE_BRANCH,
            len(node),
            channel=np.where(channel == TO_ACCUMULATOR, state.OWN_ACCUMULATOR, channel),
            vcs=vcs,
            target=target,
        ),
        next_rider=next_rider,
    )


def new_accumulators(groups: GroupPlan, n_routers: int) -> state.Accumulators:
    return state.Accumulators(
        merges=new_records(state.MERGE, len(groups.merges.row), **groups.merges._asdict()),
        packets=np.zeros(groups.n_sum_packets, state.SUM_PACKET),
        finished=np.empty(len(groups.channels), HEAP_ENTRY),
        held_flits=np.zeros(n_routers, np.int64),
        most_flits=np.zeros(n_routers, np.int64),
    )
