"""The speed, size and price of every link and tile, and the network that they make."""

import unicodedata

import numpy as np

from nocsim.base.errors import InputError, suggest, warn
from nocsim.wafer.faults import Alive, listed_ids, listed_links
from nocsim.wafer.limits import MAX_BUFFER_SLOTS, MAX_CYCLES_PER_FLIT, MAX_DELAY_CYCLES
from nocsim.wafer.network import MAX_PORTS, Network
from nocsim.wafer.spec import RouterSpec, WaferSpec
from nocsim.wafer.tiles import TileRole
from nocsim.wafer.timing import RouterTiming
from nocsim.wafer.topology import Topology

LINK_KEYS = ("latency_cycles", "cycles_per_flit", "pj_per_bit")
TILE_KEYS = (
    "dense_flops_per_cycle",
    "sparse_flops_per_cycle",
    "memory_mib",
    "memory_bytes_per_cycle",
)
PORT_KEYS = ("port_bytes_per_cycle", "reply_bytes_per_cycle", "issue_cycles", "response_cycles")

# Until the class `die` says otherwise, a link between chiplets is this many times an ordinary one.
DIE_FACTORS = {"latency_cycles": 4, "cycles_per_flit": 2, "pj_per_bit": 3}


def link_values(topology: Topology, spec: WaferSpec, source: str) -> dict[str, np.ndarray]:
    """Return each link's settings, by key. A class overrides the topology, and that the default."""
    defaults = (spec.link.latency_cycles, spec.link.cycles_per_flit, spec.energy.link_pj_per_bit)
    values = {
        key: _own_or_default(topology.link_values.get(key), default, topology.n_links)
        for key, default in zip(LINK_KEYS, defaults, strict=True)
    }
    if spec.topology.kind == "chiplets":
        for key, most in zip(LINK_KEYS, (MAX_DELAY_CYCLES, MAX_CYCLES_PER_FLIT, None), strict=True):
            values[key][topology.link_classes["die"]] *= DIE_FACTORS[key]
            values[key] = values[key].clip(0, most)
    for name, link_class in spec.link.classes.items():
        where = f"{source}: link.classes.{name}"
        named = [
            mask
            for own, mask in topology.link_classes.items()
            if _ignoring_case(own) == _ignoring_case(name)
        ]
        if not named and not link_class.between:
            others = f", or {suggest(name, topology.link_classes)}" if topology.link_classes else ""
            raise InputError(
                f"{where}: this topology has no such class; list its links in 'between'{others}"
            )
        members = listed_links(topology, link_class.between, f"{where}.between")
        members |= np.any(named, axis=0)
        for key, value in link_class.model_dump(include=set(LINK_KEYS), exclude_none=True).items():
            values[key][members] = value
    return values


def _ignoring_case(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def tile_values(topology: Topology, spec: WaferSpec, source: str) -> dict[str, np.ndarray]:
    """Return each tile's settings, by key. A class overrides the topology, and that the default."""
    count, given = topology.n_tiles, spec.tile.model_dump(exclude_none=True)
    values = {
        key: _own_or_default(topology.tile_values.get(key), given.get(key, np.inf), count)
        for key in TILE_KEYS + PORT_KEYS
    }
    for name, tile_class in spec.tile.classes.items():
        members = listed_ids(
            tile_class.tiles, count, "tile", f"{source}: tile.classes.{name}.tiles"
        )
        for key, value in tile_class.model_dump(include=set(values), exclude_none=True).items():
            values[key][members] = value
    return values


def tile_roles(topology: Topology, spec: WaferSpec) -> np.ndarray:
    """Return each tile's `TileRole` before any defect. The last class that names one decides."""
    roles = np.full(topology.n_tiles, TileRole.COMPUTE)
    for tile_class in spec.tile.classes.values():
        if tile_class.role is not None:
            roles[list(tile_class.tiles)] = tile_class.role
    return roles


def _own_or_default(own: np.ndarray | None, default: float, count: int) -> np.ndarray:
    return np.full(count, float(default)) if own is None else np.nan_to_num(own, nan=default)


def assemble_network(
    topology: Topology, alive: Alive, roles: np.ndarray, links: dict[str, np.ndarray]
) -> Network:
    """Return the network that is left of a topology after its defects."""

    def live(values: np.ndarray) -> np.ndarray:
        return values[alive.links].astype(np.int32)

    dead_ends = np.column_stack([topology.link_src, topology.link_dst])[~alive.links]
    return Network(
        router_alive=alive.routers,
        router_xy=np.ascontiguousarray(topology.router_xy, np.float64),
        tile_alive=alive.tiles & (roles == TileRole.COMPUTE),
        tile_router=topology.tile_router.astype(np.int32),
        tile_port=topology.tile_port.astype(np.int32),
        link_src=live(topology.link_src),
        link_src_port=live(topology.link_src_port),
        link_dst=live(topology.link_dst),
        link_dst_port=live(topology.link_dst_port),
        link_latency_cycles=live(links["latency_cycles"]),
        link_cycles_per_flit=live(links["cycles_per_flit"]),
        dead_links=np.unique(np.sort(dead_ends, axis=1), axis=0).astype(np.int32),
        memory_tiles=np.flatnonzero(alive.tiles & (roles == TileRole.MEMORY)),
        idle_tiles=np.flatnonzero(alive.tiles & (roles == TileRole.IDLE)),
    )


def check_network(network: Network, router: RouterSpec, source: str) -> None:
    """Refuse a network that is too large to simulate."""
    if network.n_ports > MAX_PORTS:
        raise InputError(
            f"{source}: a router has {network.n_ports} ports, and the limit is {MAX_PORTS}; "
            "give it fewer links or tiles"
        )
    slots = network.n_routers * network.n_ports * router.vcs * router.buffer_flits
    if slots > MAX_BUFFER_SLOTS:
        raise InputError(
            f"{source}: the routers' buffers hold {slots:,} flits, and the limit is "
            f"{MAX_BUFFER_SLOTS:,}; lower router.buffer_flits or router.vcs"
        )


def warn_of_unused_router_options(router: RouterSpec, source: str) -> None:
    if router.allocator_iterations > 1 and router.allocator != "islip":
        warn(f"{source}: router.allocator_iterations has no effect unless the allocator is 'islip'")
    if router.input_speedup > router.vcs:
        warn(f"{source}: router.input_speedup above {router.vcs}, the number of VCs, adds nothing")


def warn_of_credit_starvation(
    network: Network, router: RouterSpec, link_vcs: np.ndarray, source: str
) -> None:
    """Warn if a link's buffers are too small to keep it busy while its credits travel back.

    `link_vcs` is how many VCs the routes use on each link: on a torus, often only half.
    """
    round_trip_cycles = RouterTiming.of(router).round_trip_cycles(network.link_latency_cycles)
    flits_needed = round_trip_cycles / network.link_cycles_per_flit
    buffer_needed = np.where(link_vcs > 0, np.ceil(flits_needed / link_vcs.clip(1)), 0)
    if buffer_needed.max(initial=0) > router.buffer_flits:
        worst = buffer_needed.argmax()
        flits = link_vcs[worst] * router.buffer_flits
        warn(
            f"{source}: buffers cover only part of the credit round trip: {flits} flits in the "
            f"VCs that the routes use against {round_trip_cycles[worst]} cycles, so a link of "
            f"{network.link_latency_cycles[worst]}-cycle latency runs at "
            f"{flits / flits_needed[worst]:.0%} of its rate at best; raise "
            f"router.buffer_flits to {buffer_needed[worst]:.0f} or more"
        )


def link_lengths(network: Network, router: RouterSpec) -> np.ndarray:
    """Return how many times slower or narrower, whichever is more, each link is than the best."""
    if network.n_links == 0:
        return np.zeros(0)
    hop_cycles = RouterTiming.of(router).hop_cycles(network.link_latency_cycles)
    flit_cycles = network.link_cycles_per_flit
    return np.maximum(hop_cycles / hop_cycles.min(), flit_cycles / flit_cycles.min())
