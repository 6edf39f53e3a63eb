"""Building a wafer from what the user gave."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.specs import Settings, parse_spec
from nocsim.wafer.faults import apply_faults
from nocsim.wafer.hardware import assemble_network, check_network, link_values, tile_values
from nocsim.wafer.routing.choose import proved_routes
from nocsim.wafer.routing.rules import RoutingError
from nocsim.wafer.sources import read_source
from nocsim.wafer.spec import WaferSpec
from nocsim.wafer.topologies.shapes import built_in_topology
from nocsim.wafer.topology import Topology
from nocsim.wafer.wafer import Wafer


def build_wafer(
    source: Any = "mesh:8x8", settings: Settings | None = None, *, seed: int = 0
) -> Wafer:
    """Build a wafer, and prove that its routing delivers every packet."""
    if isinstance(source, Wafer):
        if not settings:
            return source
        spec = parse_spec(WaferSpec, source.spec.model_dump(), source.name, settings)
        return _assemble(source.name, spec, source._topology, source.seed)
    assert isinstance(source, str | Path)
    name = str(source)
    spec = parse_spec(WaferSpec, read_source(source), name, settings)
    return _assemble(name, spec, built_in_topology(spec.topology, name), seed)


def _assemble(name: str, spec: WaferSpec, topology: Topology, seed: int) -> Wafer:
    links = link_values(topology, spec, name)
    tiles = tile_values(topology, spec, name)
    alive = apply_faults(topology, spec.faults, seed, name)
    network = assemble_network(topology, alive, links)
    check_network(network, spec.router, name)
    lattice = topology.lattice and replace(
        topology.lattice,
        link_axis=topology.lattice.link_axis[alive.links],
        link_step=topology.lattice.link_step[alive.links],
    )
    try:
        routing, routes = proved_routes(network, lattice, spec.router)
    except RoutingError as error:
        raise InputError(f"{name}: router.routing = '{spec.router.routing}': {error}") from None
    return Wafer(
        name=name,
        spec=spec,
        network=network,
        routes=routes,
        routing=routing,
        dense_flops_per_cycle=tiles["dense_flops_per_cycle"],
        sparse_flops_per_cycle=tiles["sparse_flops_per_cycle"],
        memory_bytes=np.round(tiles["memory_mib"] * 2**20).astype(np.int64),
        link_pj_per_bit=links["pj_per_bit"][alive.links],
        seed=seed,
        _topology=topology,
        _lattice=lattice,
    )
