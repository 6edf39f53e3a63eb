"""A wafer as the engines run it, in which each of a tile's connections is a tile of its own.

A *plane* is one network's requests, or its responses. Each has its own VCs, and its own port on
every tile. On a wafer of T tiles, tile t's port on plane p is tile `p * T + t`. Network n's
requests are plane n, and the responses follow them.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from nocsim.base.errors import InputError
from nocsim.wafer.hardware import check_network
from nocsim.wafer.interfaces import TileInterfaces
from nocsim.wafer.limits import MAX_VCS
from nocsim.wafer.network import Network
from nocsim.wafer.networks import gather_routes
from nocsim.wafer.table import RouteTable
from nocsim.wafer.topology import rank_within
from nocsim.wafer.wafer import Wafer


@lru_cache(maxsize=3)  # A study simulates many traces on one wafer.
def split_into_planes(wafer: Wafer, with_responses: bool, packet_flits: int) -> Wafer:
    """Return a wafer with the same routers and links, and a tile for each port of each plane.

    Only what an engine reads is extended to the new tiles. Its packets have `packet_flits`.
    """
    n_networks, n_classes = wafer.spec.networks.count, 1 + with_responses
    n_planes, n_tiles = n_networks * n_classes, wafer.n_tiles
    if wafer.router.vcs * n_classes > MAX_VCS:
        raise InputError(
            f"{wafer.name}: the answers to reads and writes need VCs of their own, and the limit "
            f"is {MAX_VCS} in all; lower router.vcs to {MAX_VCS // 2}"
        )
    router = wafer.router.model_copy(
        update={"vcs": wafer.router.vcs * n_classes, "packet_flits": packet_flits}
    )
    network = _with_a_port_on_each(wafer.network, n_planes)
    check_network(network, router, wafer.name)
    parts = [_routes_of(wafer, plane) for plane in range(n_planes)]
    places = [np.s_[plane * n_tiles : (plane + 1) * n_tiles, :] for plane in range(n_planes)]
    latency = {"latency_cycles": np.tile(wafer.tile_latency_cycles, n_planes)}
    return replace(
        wafer,
        spec=wafer.spec.model_copy(update={"router": router}),
        network=network,
        routes=gather_routes(parts, places, parts[0].rule_of.shape[1], network, router.vcs),
        interfaces=_interfaces(wafer.interfaces, n_networks, n_classes),
        _n_planes=n_planes,
        _topology=replace(wafer._topology, tile_values=latency),
    )


def _with_a_port_on_each(network: Network, n_planes: int) -> Network:
    tile_router = np.tile(network.tile_router, n_planes)
    added = tile_router[network.n_tiles :]
    added_ports = network.n_ports + rank_within(added, np.arange(len(added)))
    return replace(
        network,
        tile_alive=np.tile(network.tile_is_endpoint, n_planes),
        tile_router=tile_router,
        tile_port=np.append(network.tile_port, added_ports).astype(np.int32),
    )


def _routes_of(wafer: Wafer, plane: int) -> RouteTable:
    routes, n_networks = wafer.routes, wafer.spec.networks.count
    is_response, network = divmod(plane, n_networks)
    first_vc = is_response * wafer.router.vcs
    return replace(
        routes,
        rule_of=routes.rule_of[:, network::n_networks],
        option_vcs=routes.option_vcs << first_vc,
        option_state=routes.option_state // n_networks,
        first_states=routes.first_states // n_networks,
        atomic_vcs=routes.atomic_vcs << first_vc,
    )


def _interfaces(own: TileInterfaces, n_networks: int, n_classes: int) -> TileInterfaces:
    repeated = {name: np.tile(each, n_networks * n_classes) for name, each in vars(own).items()}
    sending = own.send_bytes_per_cycle, own.reply_bytes_per_cycle
    by_plane = np.repeat(sending[:n_classes], n_networks, axis=0)
    return TileInterfaces(**repeated | {"send_bytes_per_cycle": by_plane.ravel()})
