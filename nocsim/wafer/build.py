"""Building a wafer from what the user gave."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.base.settings import Settings, parse_spec, split_settings
from nocsim.wafer.faults import apply_faults
from nocsim.wafer.hardware import (
    assemble_network,
    check_network,
    link_values,
    tile_roles,
    tile_values,
    warn_of_credit_starvation,
    warn_of_unused_router_options,
)
from nocsim.wafer.interfaces import TileInterfaces
from nocsim.wafer.network import Network
from nocsim.wafer.networks import join_lattices, join_networks, join_routes, turned_round
from nocsim.wafer.routing.choose import ProvedRoutes, proved_routes
from nocsim.wafer.routing.function import RoutingFunction
from nocsim.wafer.routing.rules import RoutingError
from nocsim.wafer.sources import is_short_form, read_source
from nocsim.wafer.spec import TopologySpec, WaferSpec
from nocsim.wafer.tiles import TileRole
from nocsim.wafer.timing import RouterTiming
from nocsim.wafer.topologies.graphs import call_topology_function, graph_topology, is_networkx
from nocsim.wafer.topologies.shapes import built_in_topology
from nocsim.wafer.topology import Lattice, Topology
from nocsim.wafer.wafer import Wafer


def build_wafer(
    source: Any = "mesh:8x8",
    settings: Settings | None = None,
    *,
    seed: int = 0,
    routing: RoutingFunction | None = None,
) -> Wafer:
    """Build a wafer, and prove that its routing delivers every packet.

    `source` is a short form such as `torus:8x8`, a preset's name, a file, `file.py:function` or a
    NetworkX graph. It may also be a `Wafer`, which keeps its own seed and so its drawn defects.
    `settings` overrides keys, as in `{"router.vcs": 2}`. `routing` is a routing function.
    """
    if routing is not None:
        settings = {**(settings or {}), "router.routing": "function"}
    if isinstance(source, Wafer) and not settings:
        return source
    spec, name = read_wafer_spec(source, settings), _name(source)
    if not isinstance(source, Wafer):
        wafer = _assemble(name, spec, _make_topology(spec.topology, source, name), seed, routing)
        if settings and is_short_form(source):
            _warn_of_stale_name(source, spec.topology)
        return wafer
    topology = source._topology
    if spec.topology != source.spec.topology:
        topology = _make_topology(spec.topology, None, name)
    return _assemble(name, spec, topology, source.seed, routing or source._routing_function)


def read_wafer_spec(source: Any = "mesh:8x8", settings: Settings | None = None) -> WaferSpec:
    """Return the checked settings of a wafer, without building it."""
    (settings,) = split_settings(settings, WaferSpec)
    if isinstance(source, Wafer):
        sections = source.spec.model_dump()
    elif isinstance(source, str | Path):
        sections = read_source(source)
    elif is_networkx(source):
        sections = {"topology": {"kind": "networkx"}}
    else:
        raise InputError(
            f"a {type(source).__name__} is not a wafer; give a short form such as mesh:8x8, "
            "a preset's name, a file or a NetworkX graph"
        )
    return parse_spec(WaferSpec, sections, _name(source), settings)


def _name(source: Any) -> str:
    if isinstance(source, str | Path):
        return str(source)
    return str(source.name or f"networkx:{len(source)}")


def _warn_of_stale_name(short_form: str, built: TopologySpec) -> None:
    """Warn if settings change the shape that a short form names, since it labels the results."""
    named = read_wafer_spec(short_form).topology
    if (named.kind, named.size) != (built.kind, built.size):
        warn(
            f"{short_form} keeps that name in the results, though settings change its kind or "
            "size; give the new shape as the wafer instead, such as torus:4x4"
        )


def _make_topology(spec: TopologySpec, source: Any, name: str) -> Topology:
    """Return the topology from a file, a function, a built-in kind or a NetworkX graph."""
    if spec.file:
        # These import NetworkX.
        from nocsim.wafer.topologies.anynet import with_booksims_ports
        from nocsim.wafer.topologies.files import read_topology_file

        topology = read_topology_file(Path(spec.file), spec.directed)
        return with_booksims_ports(topology) if spec.kind == "anynet" else topology
    if spec.function:
        return graph_topology(call_topology_function(spec.function, spec.arguments or {}), name)
    if spec.kind != "networkx":
        return built_in_topology(spec, name)
    if not is_networkx(source):
        raise InputError(
            f"{name}: topology.kind 'networkx' is for a graph passed in Python; "
            "set topology.file or topology.function instead"
        )
    return graph_topology(source, name)


def _assemble(
    name: str, spec: WaferSpec, topology: Topology, seed: int, function: RoutingFunction | None
) -> Wafer:
    """Give a topology its speeds, its defects and its routes."""
    links = link_values(topology, spec, name)
    tiles = tile_values(topology, spec, name)
    roles = tile_roles(topology, spec)
    alive = apply_faults(topology, spec.faults, roles == TileRole.COMPUTE, seed, name)
    network = assemble_network(topology, alive, roles, links)
    check_network(network, spec.router, name)
    lattice = topology.lattice and replace(
        topology.lattice,
        link_axis=topology.lattice.link_axis[alive.links],
        link_step=topology.lattice.link_step[alive.links],
    )
    routing, routes, link_vcs = _routes(name, spec, network, lattice, function)
    warn_of_unused_router_options(spec.router, name)
    warn_of_credit_starvation(network, spec.router, link_vcs, name)
    _warn_of_idle_settings(spec, name)
    if spec.networks.count > 1:
        is_turned = [spec.networks.opposite and n % 2 == 1 for n in range(spec.networks.count)]
        forms = [(network, routes)]
        if spec.networks.opposite:
            backwards = turned_round(network, lattice)
            forms.append((backwards[0], _routes(name, spec, *backwards, function).table))
        routes = join_routes([forms[turned][1] for turned in is_turned], network, spec.router.vcs)
        network = join_networks([forms[turned][0] for turned in is_turned])
        lattice = lattice and join_lattices(lattice, is_turned)
        check_network(network, spec.router, name)
    return Wafer(
        name=name,
        spec=spec,
        network=network,
        routes=routes,
        timing=RouterTiming.of(spec.router),
        routing=routing,
        dense_flops_per_cycle=tiles["dense_flops_per_cycle"],
        sparse_flops_per_cycle=tiles["sparse_flops_per_cycle"],
        memory_bytes=np.round(tiles["memory_mib"] * 2**20).astype(np.int64),
        memory_bytes_per_cycle=tiles["memory_bytes_per_cycle"],
        interfaces=TileInterfaces.of(tiles, spec.router.flit_bytes, name),
        link_pj_per_bit=np.tile(links["pj_per_bit"][alive.links], spec.networks.count),
        seed=seed,
        _topology=topology,
        _lattice=lattice,
        _routing_function=function,
    )


def _routes(
    name: str,
    spec: WaferSpec,
    network: Network,
    lattice: Lattice | None,
    function: RoutingFunction | None,
) -> ProvedRoutes:
    try:
        return proved_routes(network, lattice, spec.router, function)
    except RoutingError as error:
        raise InputError(f"{name}: router.routing = '{spec.router.routing}': {error}") from None


def _warn_of_idle_settings(spec: WaferSpec, name: str) -> None:
    if spec.networks.opposite and spec.networks.count == 1:
        warn(f"{name}: networks.opposite has no effect, since networks.count is 1")
    if spec.router.reserve_multicast and not spec.router.multicast:
        warn(f"{name}: router.reserve_multicast has no effect without router.multicast")
