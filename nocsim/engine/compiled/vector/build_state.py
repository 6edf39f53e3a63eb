"""Building the vector form's state for a wafer."""

import numpy as np

from nocsim.engine.compiled.build_state import new_link_wheel, new_routing_wheel, settle_cycles
from nocsim.engine.compiled.containers import Wheel
from nocsim.engine.compiled.records import NONE, new_records
from nocsim.engine.compiled.vector import state
from nocsim.engine.compiled.vector.port_ids import PortIds
from nocsim.engine.compiled.vector.simd import WIDTH
from nocsim.engine.shared.channels import NO_ROUTER, Channels
from nocsim.wafer import Wafer


def measure(wafer: Wafer, channels: Channels, ports: PortIds) -> state.Sizes:
    router, ejection = wafer.router, channels.ejections.start
    ejection_trip_cycles = int(channels.flit_cycles[ejection] + channels.credit_cycles[ejection])
    has_equal_delays = not any(map(np.ptp, _delays_of_routers(channels)))
    is_deep = ejection_trip_cycles <= router.buffer_flits
    return state.Sizes(
        vcs=router.vcs,
        buffer_flits=router.buffer_flits,
        packet_flits=router.packet_flits,
        routing_cycles=wafer.timing.routing_cycles,
        first_states=int(wafer.routes.first_states),
        input_speedup=router.input_speedup,
        first_credits=router.buffer_flits if router.wait_for_tail_credit else 1,
        atomic_vcs=int(wafer.routes.atomic_vcs),
        first_tile_vec=ports.first_tile_vec,
        first_tile_invc=ports.first_tile_vec * router.vcs * WIDTH,
        n_invcs=ports.n_ids * router.vcs,
        injection_cycles=int(channels.flit_cycles[channels.injections.start]),
        ejection_cycles=int(channels.flit_cycles[ejection]),
        ejection_trip_cycles=ejection_trip_cycles,
        settle_cycles=settle_cycles(channels, wafer.timing.head_cycles),
        has_narrow_links=bool(channels.cycles_per_flit.max() > 1),
        is_uniform=has_equal_delays and is_deep and not router.wait_for_tail_credit,
    )


def _delays_of_routers(channels: Channels) -> tuple[np.ndarray, np.ndarray]:
    """Return the delays of all the flits that routers send, and of all their credits."""
    flit_cycles = channels.flit_cycles[channels.src_router != NO_ROUTER]
    return flit_cycles, channels.credit_cycles[channels.dst_router != NO_ROUTER]


def new_switch(sizes: state.Sizes, ports: PortIds) -> state.Switch:
    credits = _new_vecs((1 + state.OUTPUT_VC_INT16S) * sizes.n_invcs, sizes.buffer_flits)
    credits[: sizes.first_tile_invc] = state.NO_OUTPUT_VC
    n_ports, most_ports = ports.block_ports, int(ports.block_ports.max())
    n_masks, n_inputs = _n_masks(ports), ports.n_ids * sizes.input_speedup
    return state.Switch(
        blocks=new_records(state.BLOCK, len(n_ports), first_vec=ports.block_vecs, n_ports=n_ports),
        holders=np.zeros(sizes.n_invcs // WIDTH, np.int64),
        sent=_new_vecs(sizes.n_invcs),
        arrived=_new_vecs(sizes.n_invcs),
        credits=credits,
        link_busy_cycles=_new_vecs(sizes.n_invcs),
        requests=_new_vecs(sizes.n_invcs),
        input_pointers=_new_vecs(n_inputs),
        ahead=_new_vecs(n_masks * n_inputs, -1).reshape(n_masks, -1),
        output_flits=_new_vecs(ports.n_ids),
        stalls=_new_vecs(len(n_ports) * WIDTH),
        picks=_new_vecs(most_ports * WIDTH),
        wants=_new_vecs(most_ports * sizes.input_speedup * WIDTH),
        winning_vcs=_new_vecs(_most_grants(sizes, ports) * WIDTH),
    )


def new_islip(sizes: state.Sizes, ports: PortIds) -> state.Islip:
    return state.Islip(
        output_bits=_new_vecs(sizes.n_invcs),
        outputs_ahead=_new_vecs(ports.n_ids * sizes.input_speedup, -1),
        asks=_new_vecs(sizes.n_invcs),
        rivals=np.full(ports.n_ids, NONE, np.uint32),
    )


def _output_vcs(sizes: state.Sizes, switch: state.Switch) -> np.ndarray:
    """Return the records of the output VCs, which share their memory with `switch.credits`."""
    output_vcs = switch.credits[sizes.n_invcs :].view(state.OUTPUT_VC)
    output_vcs["pointer"] = 0
    output_vcs["credits_at"] = np.arange(sizes.n_invcs, len(switch.credits), state.OUTPUT_VC_INT16S)
    if sizes.is_uniform:
        output_vcs["credits"][sizes.first_tile_invc :] = state.ENDLESS_CREDITS
    return output_vcs


def new_fabric(
    sizes: state.Sizes, channels: Channels, ports: PortIds, switch: state.Switch
) -> state.Fabric:
    n_invcs, n_ids = sizes.n_invcs, ports.n_ids
    n_packets = len(channels) * sizes.vcs * sizes.buffer_flits + channels.n_tiles
    fabric = state.Fabric(
        # Each starts as if a packet had left just before flit 0, by the VC just before the first.
        input_vcs=new_records(state.INPUT_VC, n_invcs, tail_flit_index=-1, choice=0xFFFF),
        output_vcs=_output_vcs(sizes, switch),
        next_parked=np.empty(n_invcs, np.uint32),
        outputs=new_records(state.OUTPUT, n_ids, free_vcs=2**sizes.vcs - 1, parked=NONE),
        link_rates=new_records(state.LINK_RATE, n_ids),
        stall_cycles=np.zeros(len(ports.block_vecs) * WIDTH, np.int64),
        packets=new_records(state.PACKET, 1 + n_packets),
        free_packets=np.arange(1, 1 + n_packets, dtype=np.uint32),
    )
    invcs = ports.invcs(sizes.vcs)
    fabric.input_vcs["first_port_id"][invcs] = (ports.inputs - channels.dst_port * WIDTH)[:, None]
    fabric.input_vcs["port_vc"][invcs] = channels.dst_port[:, None] << 8 | np.arange(sizes.vcs)
    fabric.input_vcs["router"][invcs] = np.maximum(channels.dst_router, 0)[:, None]
    fabric.output_vcs["credits_at"][invcs[channels.injections]] = invcs[channels.ejections]
    fabric.outputs["first_invc"][ports.outputs] = invcs[:, 0]
    fabric.link_rates["cycles_per_flit"][ports.outputs] = channels.cycles_per_flit
    return fabric


def new_links(sizes: state.Sizes, channels: Channels, ports: PortIds) -> state.Links:
    def delays(channel_cycles: np.ndarray, from_routers: np.ndarray) -> state.Delays:
        usual = int(np.bincount(from_routers).argmax())
        cycles = np.full(sizes.n_invcs, usual, np.uint16)
        into_routers = slice(channels.ejections.start)
        cycles[ports.invcs(sizes.vcs)[into_routers]] = channel_cycles[into_routers, None]
        return state.Delays(cycles, usual)

    slowest = max(channels.flit_cycles.max(), channels.credit_cycles.max())
    longest = max(int(slowest), sizes.ejection_trip_cycles)
    by_channel = channels.flit_cycles, channels.credit_cycles
    flit_delays, credit_delays = map(delays, by_channel, _delays_of_routers(channels))
    flits = new_link_wheel(longest, channels)
    return state.Links(
        flit_delays,
        credit_delays,
        flits=flits,
        credits=new_link_wheel(longest, channels, sizes.input_speedup),
        heads=Wheel(
            np.empty(2 * len(flits.items), np.uint32), 2 * flits.bucket_end, 2 * flits.bucket_length
        ),
    )


def new_worklists(sizes: state.Sizes, channels: Channels, ports: PortIds) -> state.Worklists:
    # The tiles' input VCs join no list, so there is room for `push_if` to write past the last item.
    by_invc, by_port = (
        ("fronts", "waiting", "bidders", "choosers"),
        ("senders", "receivers", "unusual", "heads", "tails"),
    )
    return state.Worklists(
        routing=new_routing_wheel(sizes.routing_cycles, channels, sizes.input_speedup),
        grants=np.empty(_most_grants(sizes, ports), state.GRANTS),
        **{name: np.empty(sizes.n_invcs, np.uint32) for name in by_invc},
        **{name: np.empty(ports.n_ids, np.uint32) for name in by_port},
    )


def new_sources(sizes: state.Sizes, channels: Channels, ports: PortIds) -> state.Sources:
    first_invcs = ports.invcs(sizes.vcs)[channels.injections, 0]
    n_columns = ports.n_ids - ports.first_tile_vec * WIDTH
    return state.Sources(
        tiles=new_records(state.SOURCE, channels.n_tiles, front=NONE, first_invc=first_invcs),
        next_vc=_new_vecs(n_columns),
        vcs_to_try=_new_vecs(n_columns),
    )


def _n_masks(ports: PortIds) -> int:
    return -(-int(ports.block_ports.max()) // state.OUTPUTS_PER_MASK)


def _most_grants(sizes: state.Sizes, ports: PortIds) -> int:
    by_port = _n_masks(ports) * sizes.input_speedup * ports.n_ids // WIDTH
    return by_port + state.FEW_HOLDERS * len(ports.block_vecs)


def _new_vecs(length: int, value: int = 0) -> np.ndarray:
    vecs = new_records(np.dtype(np.int16), length)
    vecs[:] = value
    return vecs
