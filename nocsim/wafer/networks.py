"""Several networks side by side, held as one `Network` and one `RouteTable`.

The routers at one place become one router with the ports of them all. Its switch is a crossbar,
so packets that use different ports never meet in it. A packet stays on the network where it
started: of k networks, that is its routing state modulo k.
"""

from dataclasses import replace

import numpy as np

from nocsim.base.errors import InputError
from nocsim.wafer.limits import MAX_TABLE_BYTES
from nocsim.wafer.network import Network
from nocsim.wafer.table import RouteTable
from nocsim.wafer.topology import Lattice

_MAX_RULES = 2**16


def turned_round(network: Network, lattice: Lattice | None) -> tuple[Network, Lattice | None]:
    """Return the network with every link reversed, and a lattice with its axes in reverse order."""
    turned = replace(
        network,
        link_src=network.link_dst,
        link_src_port=network.link_dst_port,
        link_dst=network.link_src,
        link_dst_port=network.link_src_port,
    )
    if lattice is None:
        return turned, None
    coordinates, step = lattice.coordinates, -lattice.link_step
    if lattice.kind == "one-way":  # Its routing only counts upwards, so it is seen in a mirror.
        coordinates, step = np.array(lattice.shape) - 1 - coordinates, lattice.link_step
    return turned, replace(
        lattice,
        shape=lattice.shape[::-1],
        coordinates=coordinates[:, ::-1],
        link_axis=len(lattice.shape) - 1 - lattice.link_axis,
        link_step=step,
    )


def join_networks(networks: list[Network]) -> Network:
    """Return one network with the links of them all, in order."""
    first = networks[0]

    def joined(name: str, offset: int = 0) -> np.ndarray:
        return np.concatenate([getattr(each, name) + n * offset for n, each in enumerate(networks)])

    return replace(
        first,
        link_src=joined("link_src"),
        link_src_port=joined("link_src_port", first.n_ports),
        link_dst=joined("link_dst"),
        link_dst_port=joined("link_dst_port", first.n_ports),
        link_latency_cycles=joined("link_latency_cycles"),
        link_cycles_per_flit=joined("link_cycles_per_flit"),
    )


def join_lattices(lattice: Lattice, is_turned: list[bool]) -> Lattice:
    """Return the lattice of joined networks, of which some are turned round."""
    return replace(
        lattice,
        link_axis=np.tile(lattice.link_axis, len(is_turned)),
        link_step=np.outer(np.where(is_turned, -1, 1), lattice.link_step).ravel(),
    )


def join_routes(tables: list[RouteTable], one: Network, vcs: int) -> RouteTable:
    """Return the routes of joined networks, given those of each. `one` is any of the networks."""
    count, n_states = len(tables), max(table.rule_of.shape[1] for table in tables)
    parts = [
        replace(
            table,
            option_port=table.option_port + n * one.n_ports,
            option_state=table.option_state * count + n,
        )
        for n, table in enumerate(tables)
    ]
    places = [np.s_[:, n : count * each.rule_of.shape[1] : count] for n, each in enumerate(tables)]
    routes = gather_routes(parts, places, n_states * count, one, vcs)
    return replace(routes, first_states=tables[0].first_states * count)


def gather_routes(
    parts: list[RouteTable],
    places: list[tuple[slice, slice]],
    n_states: int,
    network: Network,
    vcs: int,
) -> RouteTable:
    """Return a table that holds each part at its place, a slice of the tiles and one of the states.

    The rules at each tile's own router are made anew, to lead to its port in `network`.
    """
    ports, port_of_tile = np.unique(network.tile_port, return_inverse=True)
    first_rule = np.cumsum([0, *(len(part.rule_start) - 1 for part in parts)]).tolist()
    shape = network.n_tiles, n_states, network.n_routers
    if 2 * np.prod(shape) > MAX_TABLE_BYTES or first_rule[-1] + len(ports) > _MAX_RULES:
        raise InputError("the routes of all networks are too large; lower networks.count")
    rule_of = np.zeros(shape, np.uint16)
    for part, place, first in zip(parts, places, first_rule, strict=False):
        rule_of[place] = np.where(part.rule_of > 0, part.rule_of + np.uint16(first), 0)
    tiles = network.endpoints
    rule_of[tiles, :, network.tile_router[tiles]] = first_rule[-1] + port_of_tile[tiles, None]

    def options(name: str, at_tiles: np.ndarray | int) -> np.ndarray:
        columns = [getattr(part, name) for part in parts]
        return np.concatenate([*columns, np.full(len(ports), at_tiles)]).astype(columns[0].dtype)

    n_options = [np.zeros(1), *(np.diff(part.rule_start) for part in parts), np.ones(len(ports))]
    return RouteTable(
        rule_of=rule_of.astype(np.min_scalar_type(first_rule[-1] + len(ports) - 1)),
        rule_start=np.cumsum(np.concatenate(n_options)).astype(np.int32),
        option_port=options("option_port", ports),
        option_vcs=options("option_vcs", 2**vcs - 1),
        option_state=options("option_state", 0),
        first_states=parts[0].first_states,
        atomic_vcs=int(np.bitwise_or.reduce([part.atomic_vcs for part in parts])),
    )
