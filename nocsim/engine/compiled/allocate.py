"""Building the compiled engine's state for a wafer and a trace."""

import numpy as np

from nocsim.base.errors import InputError
from nocsim.engine.channels import Channels
from nocsim.engine.compiled import state
from nocsim.engine.compiled.links import PLAIN_CREDIT_CYCLES, PLAIN_FLIT_CYCLES
from nocsim.engine.dependencies import Dependencies
from nocsim.trace import Tasks
from nocsim.wafer import Wafer

MAX_WHEEL_ENTRIES = 2**29
_CACHE_LINE_BYTES = 64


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
        first_ejection=channels.ejections.start,
        settle_cycles=round_trip + router.routing_cycles + 2,
        has_narrow_links=bool(channels.cycles_per_flit.max() > 1),
        is_plain=round_trip == PLAIN_FLIT_CYCLES + PLAIN_CREDIT_CYCLES <= router.buffer_flits,
    )


def allocate_fabric(sizes: state.Sizes, channels: Channels) -> state.Fabric:
    n_lanes = len(channels) * sizes.vcs
    channel, vc = np.divmod(np.arange(n_lanes), sizes.vcs)
    endless = sizes.is_plain & (channel >= sizes.first_ejection)
    n_packets = n_lanes * sizes.buffer_flits + channels.n_tiles
    return state.Fabric(
        lanes=_records(
            state.LANE,
            n_lanes,
            channel=channel,
            owner=state.NONE,
            credits=np.where(endless, state.ENDLESS_CREDITS, sizes.buffer_flits),
            place=channels.dst_port[channel] << 8 | vc,
        ),
        lane_arbiters=_records(state.LANE_ARBITERS, n_lanes),
        next_parked=np.empty(n_lanes, np.uint32),
        inputs=_records(
            state.INPUT,
            len(channels),
            router=np.maximum(channels.dst_router, 0),
            last_winner=state.LAST_PLACE,
        ),
        outputs=_records(state.OUTPUT, len(channels), last_winner=state.PLACES),
        vc_pools=_records(
            state.VC_POOL, len(channels), free_vcs=2**sizes.vcs - 1, parked=state.NONE
        ),
        delays=_records(
            state.DELAYS,
            len(channels),
            flit_cycles=channels.flit_cycles,
            credit_cycles=channels.credit_cycles,
            cycles_per_flit=channels.cycles_per_flit,
        ),
        stall_cycles=np.zeros(len(channels), np.int64),
        packets=np.zeros(1 + n_packets, state.PACKET),
        free_packets=np.arange(1, 1 + n_packets, dtype=np.uint32),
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


def allocate_links(channels: Channels) -> state.Links:
    ejections = channels.ejections
    ejection_trip = channels.flit_cycles[ejections] + channels.credit_cycles[ejections]
    longest = int(max(channels.flit_cycles.max(), channels.credit_cycles.max(), ejection_trip[0]))
    n_rows = _power_of_two_above(longest)
    row_length = len(channels) + 1
    if n_rows * row_length > MAX_WHEEL_ENTRIES:
        raise InputError(
            f"links that take {longest:,} cycles are too slow for a wafer of {channels.n_links:,} "
            "links; lower link.latency_cycles or link.cycles_per_flit"
        )

    def wheel() -> state.Wheel:
        row_start = np.arange(n_rows, dtype=np.uint32) * np.uint32(row_length)
        return state.Wheel(np.empty(n_rows * row_length, np.uint32), row_start, row_length)

    return state.Links(wheel(), wheel())


def allocate_worklists(sizes: state.Sizes, channels: Channels) -> state.Worklists:
    # A conditional push writes one place past the end of its list.
    room = len(channels) * sizes.vcs + 1
    lists = ("heads", "waiting", "sending", "requested", "picked", "granted")
    return state.Worklists(
        routing=np.empty(_power_of_two_above(room), state.DUE),
        ready=state.LaneSet(np.zeros(room // 64 + 1, np.int64), np.zeros(room // 64**2 + 1, bool)),
        **{name: np.empty(room, np.uint32) for name in lists},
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


def _records(dtype: np.dtype, length: int, **fields: object) -> np.ndarray:
    """Return records that start on a cache line, zero but for the given fields."""
    raw = np.zeros(length * dtype.itemsize + _CACHE_LINE_BYTES, np.uint8)
    records = np.frombuffer(raw.data, dtype, length, -raw.ctypes.data % _CACHE_LINE_BYTES)
    for name, values in fields.items():
        records[name] = values
    return records


def _power_of_two_above(number: int) -> int:
    return 1 << number.bit_length()
