"""Building the compiled engine's state for a wafer and a trace."""

import numpy as np

from nocsim.base.errors import InputError
from nocsim.engine.channels import INJECTION_CYCLES, SWITCH_CYCLES, TILE_LINK_CYCLES, Channels
from nocsim.engine.compiled import state
from nocsim.engine.dependencies import Dependencies
from nocsim.trace import Tasks
from nocsim.wafer import Wafer

MAX_WHEEL_ENTRIES = 2**30


def measure(wafer: Wafer, channels: Channels) -> state.Sizes:
    router = wafer.router
    round_trip = int((channels.flit_cycles + channels.credit_cycles).max())
    return state.Sizes(
        vcs=router.vcs,
        buffer_flits=router.buffer_flits,
        packet_flits=router.packet_flits,
        routing_cycles=router.routing_cycles,
        first_states=int(wafer.routes.first_states),
        atomic_vcs=int(wafer.routes.atomic_vcs),
        first_injection=channels.injections.start,
        injection_cycles=INJECTION_CYCLES,
        ejection_cycles=SWITCH_CYCLES + TILE_LINK_CYCLES,
        settle_cycles=round_trip + router.routing_cycles + 2,
        has_narrow_links=bool(channels.cycles_per_flit.max() > 1),
    )


def allocate_fabric(sizes: state.Sizes, channels: Channels) -> state.Fabric:
    n_lanes = len(channels) * sizes.vcs
    channel, vc = np.divmod(np.arange(n_lanes), sizes.vcs)
    ejects = np.arange(len(channels)) >= channels.ejections.start
    n_packets = n_lanes * sizes.buffer_flits + channels.n_tiles
    return state.Fabric(
        lanes=_records(
            state.LANE,
            n_lanes,
            channel=channel,
            front=state.NONE,
            place=channels.dst_port[channel] << 8 | vc,
        ),
        counters=_records(
            state.COUNTER,
            2 * n_lanes,
            level=np.tile([0, sizes.buffer_flits], n_lanes),
            wakes=np.arange(2 * n_lanes) // 2,
        ),
        output_vcs=_records(state.OUTPUT_VC, n_lanes, bid=state.NO_BID),
        inputs=_records(
            state.INPUT,
            len(channels),
            bid=state.NO_BID,
            credit_cycles=channels.credit_cycles,
            router=np.maximum(channels.dst_router, 0),
        ),
        outputs=_records(
            state.OUTPUT,
            len(channels),
            bid=state.NO_BID,
            free_vcs=2**sizes.vcs - 1,
            forward_cycles=_forward_cycles(channels),
            forward_counter=np.where(ejects, state.CREDITS, state.FLITS),
        ),
        narrow=_records(state.NARROW, len(channels), cycles_per_flit=channels.cycles_per_flit),
        stall_cycles=np.zeros(len(channels), np.int64),
        packets=np.zeros(n_packets, state.PACKET),
        free_packets=np.arange(n_packets, dtype=np.uint32),
    )


def allocate_routes(wafer: Wafer, channels: Channels) -> state.Routes:
    table = wafer.routes
    options = _records(
        state.OPTION,
        len(table.option_port),
        vcs=table.option_vcs,
        state=table.option_state,
        port=table.option_port,
    )
    n_options = np.diff(table.rule_start)
    first = options[np.minimum(table.rule_start[:-1], len(options) - 1)]
    rules = _records(
        state.RULE,
        len(n_options),
        first_option=table.rule_start[:-1],
        n_options=n_options,
        vcs=first["vcs"],
        state=first["state"],
        port=first["port"],
        plain=(n_options == 1) & (first["vcs"] & table.atomic_vcs == 0),
    )
    # The table is passed as bytes, so that one compiled kernel serves both of its widths.
    rule_bytes = np.ascontiguousarray(table.rule_of).view(np.uint8)
    rule_bytes.flags.writeable = False
    return state.Routes(rule_bytes, rules, options, channels.leaving.astype(np.uint32))


def allocate_wheel(channels: Channels) -> state.Wheel:
    longest = int(max(_forward_cycles(channels).max(), channels.credit_cycles.max()))
    n_rows = _power_of_two_above(longest)
    row_length = 2 * len(channels)  # A flit and a credit can be due on each channel.
    if n_rows * row_length > MAX_WHEEL_ENTRIES or longest > np.iinfo(np.uint16).max:
        raise InputError(
            f"links that take {longest:,} cycles are too slow for a wafer of {channels.n_links:,} "
            "links; lower link.latency_cycles or link.cycles_per_flit"
        )
    row_start = np.arange(n_rows, dtype=np.uint32) * np.uint32(row_length)
    return state.Wheel(np.empty(n_rows * row_length, np.uint32), row_start, row_length)


def allocate_worklists(sizes: state.Sizes, channels: Channels) -> state.Worklists:
    # A conditional push writes one place past the end of its list.
    room = len(channels) * sizes.vcs + 1
    return state.Worklists(
        recheck=np.empty(room + 2 * len(channels), np.uint32),
        routing=np.empty(_power_of_two_above(room), state.DUE),
        waiting=np.empty(room, np.uint32),
        ready=np.empty(room, np.uint32),
        sending=np.empty(channels.n_tiles + 1, np.uint32),
        picked=np.empty(room, np.uint32),
        granted=np.empty(room, np.uint32),
    )


def allocate_traffic(sizes: state.Sizes, n_tiles: int) -> state.Traffic:
    return state.Traffic(
        messages=np.empty(0, state.MESSAGE),
        releases=np.empty(0, state.HEAP_ENTRY),
        done=np.empty(0, np.uint32),
        sources=_records(state.SOURCE, n_tiles, front=state.NONE, vc=sizes.vcs - 1),
    )


def widen_traffic(traffic: state.Traffic, counts: np.void, n_slots: int) -> state.Traffic:
    """Return the same traffic, with room for `n_slots` messages."""

    def widened(array: np.ndarray, in_use: int) -> np.ndarray:
        wider = np.empty(n_slots, array.dtype)
        wider[:in_use] = array[:in_use]
        return wider

    return traffic._replace(
        messages=widened(traffic.messages, len(traffic.messages)),
        releases=widened(traffic.releases, counts["releases"]),
        done=widened(traffic.done, counts["done"]),
    )


def allocate_compute(tasks: Tasks, dependencies: Dependencies, n_tiles: int) -> state.Compute:
    # Tasks without inputs are ready in cycle 0, and in order of id they already form a heap.
    unfed = np.flatnonzero(dependencies.inputs == 0)
    ready_tasks = np.zeros(len(tasks), state.HEAP_ENTRY)
    ready_tasks["order"][: len(unfed)] = ready_tasks["item"][: len(unfed)] = unfed
    return state.Compute(
        tasks=_records(
            state.TASK, len(tasks), cycles=tasks.cycles, inputs=dependencies.inputs, tile=tasks.tile
        ),
        ready_tasks=ready_tasks,
        outputs=dependencies.outputs,
        outputs_start=dependencies.outputs_start,
        tile_free_from=np.zeros(n_tiles, np.int64),
    )


def _forward_cycles(channels: Channels) -> np.ndarray:
    cycles = channels.flit_cycles.copy()
    cycles[channels.ejections] += channels.credit_cycles[channels.ejections]
    return cycles


def _records(dtype: np.dtype, length: int, **fields: object) -> np.ndarray:
    records = np.zeros(length, dtype)
    for name, values in fields.items():
        records[name] = values
    return records


def _power_of_two_above(number: int) -> int:
    return 1 << number.bit_length()
