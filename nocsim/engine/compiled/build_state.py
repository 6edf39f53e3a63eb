"""Building the compiled engine's state for a wafer and a trace."""

import numpy as np

from nocsim.base.errors import InputError
from nocsim.engine.compiled import state
from nocsim.engine.compiled.links import PLAIN_CREDIT_CYCLES, PLAIN_FLIT_CYCLES
from nocsim.engine.compiled.port_ids import PortIds
from nocsim.engine.compiled.simd import WIDTH
from nocsim.engine.shared.channels import Channels
from nocsim.engine.shared.dependencies import Dependencies
from nocsim.trace import Tasks
from nocsim.wafer import Wafer

MAX_WHEEL_ENTRIES = 2**29
_CACHE_LINE_BYTES = 64


def measure(wafer: Wafer, channels: Channels, ports: PortIds) -> state.Sizes:
    router = wafer.router
    trip_cycles = channels.flit_cycles + channels.credit_cycles
    round_trip = int(trip_cycles.max())
    return state.Sizes(
        vcs=router.vcs,
        buffer_flits=router.buffer_flits,
        packet_flits=router.packet_flits,
        routing_cycles=router.routing_cycles,
        first_states=int(wafer.routes.first_states),
        atomic_vcs=int(wafer.routes.atomic_vcs),
        first_tile_row=ports.first_tile_row,
        first_tile_lane=ports.first_tile_row * router.vcs * WIDTH,
        n_lanes=ports.n_ids * router.vcs,
        injection_cycles=int(channels.flit_cycles[channels.injections.start]),
        ejection_cycles=int(channels.flit_cycles[channels.ejections.start]),
        ejection_trip_cycles=int(trip_cycles[channels.ejections.start]),
        settle_cycles=round_trip + router.routing_cycles + 2,
        has_narrow_links=bool(channels.cycles_per_flit.max() > 1),
        is_plain=round_trip == PLAIN_FLIT_CYCLES + PLAIN_CREDIT_CYCLES <= router.buffer_flits,
    )


def allocate_switch(sizes: state.Sizes, ports: PortIds) -> state.Switch:
    credits = _rows(2 * sizes.n_lanes, sizes.buffer_flits)
    held, unheld = np.split(credits, 2)
    held[: sizes.first_tile_lane] = state.NO_OUTPUT_VC
    if sizes.is_plain:
        unheld[sizes.first_tile_lane :] = state.ENDLESS_CREDITS
    n_ports, most_ports = ports.group_ports, int(ports.group_ports.max())
    n_masks = _n_masks(ports)
    return state.Switch(
        groups=_records(state.GROUP, len(n_ports), first_row=ports.group_rows, n_ports=n_ports),
        is_awake=np.zeros(sizes.n_lanes // WIDTH, bool),
        sent=_rows(sizes.n_lanes),
        arrived=_rows(sizes.n_lanes),
        credits=credits,
        rest_cycles=_rows(2 * sizes.n_lanes),
        requests=_rows(sizes.n_lanes),
        input_pointers=_rows(ports.n_ids),
        ahead=_rows(n_masks * ports.n_ids, -1).reshape(n_masks, -1),
        output_flits=_rows(ports.n_ids),
        stalled=_rows(WIDTH),
        picks=_rows(most_ports * WIDTH),
        wants=_rows(most_ports * WIDTH),
        winning_vcs=_rows(n_masks * ports.n_ids),
    )


def allocate_fabric(sizes: state.Sizes, channels: Channels, ports: PortIds) -> state.Fabric:
    n_lanes, n_ids = sizes.n_lanes, ports.n_ids
    n_packets = len(channels) * sizes.vcs * sizes.buffer_flits + channels.n_tiles
    fabric = state.Fabric(
        lanes=_records(state.LANE, n_lanes),
        output_vcs=_records(state.OUTPUT_VC, n_lanes, credits_at=n_lanes + np.arange(n_lanes)),
        next_parked=np.empty(n_lanes, np.uint32),
        outputs=_records(state.OUTPUT, n_ids, free_vcs=2**sizes.vcs - 1, parked=state.NONE),
        paces=_records(state.PACE, n_ids),
        stall_cycles=np.zeros(len(ports.group_rows) * WIDTH, np.int64),
        packets=np.zeros(1 + n_packets, state.PACKET),
        free_packets=np.arange(1, 1 + n_packets, dtype=np.uint32),
    )
    lanes = ports.lanes(sizes.vcs)
    fabric.lanes["first_port_id"][lanes] = (ports.inputs - channels.dst_port * WIDTH)[:, None]
    fabric.lanes["place"][lanes] = channels.dst_port[:, None] << 8 | np.arange(sizes.vcs)
    fabric.lanes["router"][lanes] = np.maximum(channels.dst_router, 0)[:, None]
    fabric.output_vcs["credits_at"][lanes[channels.injections]] = lanes[channels.ejections]
    fabric.outputs["first_lane"][ports.outputs] = lanes[:, 0]
    fabric.paces["cycles_per_flit"][ports.outputs] = channels.cycles_per_flit
    return fabric


def allocate_routes(wafer: Wafer) -> state.Routes:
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
    return state.Routes(rule_bytes, rules, options, is_wide=table.rule_of.itemsize > 1)


def allocate_links(sizes: state.Sizes, channels: Channels, ports: PortIds) -> state.Links:
    def delays(channel_cycles: np.ndarray) -> state.Delays:
        usual = int(np.bincount(channel_cycles).argmax())
        cycles = np.full(sizes.n_lanes, usual, np.uint16)
        into_routers = slice(channels.ejections.start)
        cycles[ports.lanes(sizes.vcs)[into_routers]] = channel_cycles[into_routers, None]
        return state.Delays(cycles, usual)

    slowest = max(channels.flit_cycles.max(), channels.credit_cycles.max())
    longest = max(int(slowest), sizes.ejection_trip_cycles)
    keys = "link.latency_cycles or link.cycles_per_flit"
    wheels = (_wheel(longest, channels, 1, keys) for _ in range(3))
    return state.Links(delays(channels.flit_cycles), delays(channels.credit_cycles), *wheels)


def allocate_worklists(sizes: state.Sizes, channels: Channels, ports: PortIds) -> state.Worklists:
    # The tiles' lanes join no list, which leaves room for a conditional push past the end of one.
    by_lane, by_port = (
        ("fronts", "waiting", "bidders", "choosers"),
        ("senders", "receivers", "unusual", "heads", "tails"),
    )
    return state.Worklists(
        # In one cycle an input can have one head arrive, and another come to the front of its lane.
        routing=_wheel(sizes.routing_cycles, channels, 2, "router.routing_cycles"),
        grants=np.empty(_n_masks(ports) * ports.n_ids // WIDTH, state.GRANTS),
        **{name: np.empty(sizes.n_lanes, np.uint32) for name in by_lane},
        **{name: np.empty(ports.n_ids, np.uint32) for name in by_port},
    )


def _wheel(longest_cycles: int, channels: Channels, per_channel: int, keys: str) -> state.Wheel:
    n_rows, row_length = _power_of_two_above(longest_cycles), per_channel * len(channels) + 1
    if n_rows * row_length > MAX_WHEEL_ENTRIES:
        raise InputError(
            f"a delay of {longest_cycles:,} cycles is too long for a wafer of "
            f"{channels.n_links:,} links; lower {keys}"
        )
    row_start = np.arange(n_rows, dtype=np.uint32) * np.uint32(row_length)
    return state.Wheel(np.empty(n_rows * row_length, np.uint32), row_start, row_length)


def allocate_traffic(sizes: state.Sizes, channels: Channels, ports: PortIds) -> state.Traffic:
    first_lanes = ports.lanes(sizes.vcs)[channels.injections, 0]
    whole_rows = ports.n_ids - ports.first_tile_row * WIDTH
    return state.Traffic(
        messages=np.empty(0, state.MESSAGE),
        releases=np.empty(0, state.HEAP_ENTRY),
        done=np.empty(0, np.uint32),
        sources=_records(state.SOURCE, channels.n_tiles, front=state.NONE, first_lane=first_lanes),
        source_vcs=_rows(whole_rows),
        source_choices=_rows(whole_rows),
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


def _n_masks(ports: PortIds) -> int:
    return -(-int(ports.group_ports.max()) // state.OUTPUTS_PER_MASK)


def _rows(length: int, value: int = 0) -> np.ndarray:
    rows = _records(np.dtype(np.int16), length)
    rows[:] = value
    return rows


def _records(dtype: np.dtype, length: int, **fields: object) -> np.ndarray:
    """Return records that start on a cache line, zero but for the given fields."""
    raw = np.zeros(length * dtype.itemsize + _CACHE_LINE_BYTES, np.uint8)
    records = np.frombuffer(raw.data, dtype, length, -raw.ctypes.data % _CACHE_LINE_BYTES)
    for name, values in fields.items():
        records[name] = values
    return records


def _power_of_two_above(number: int) -> int:
    return 1 << number.bit_length()
