"""From the name of a routing to its proved table."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nocsim.base.errors import warn
from nocsim.base.plugins import load_function, split_reference
from nocsim.wafer.hardware import link_lengths
from nocsim.wafer.network import Network
from nocsim.wafer.routing.adaptive import adaptive_table
from nocsim.wafer.routing.balanced import balanced_table
from nocsim.wafer.routing.dimension_order import dimension_order_table
from nocsim.wafer.routing.function import RoutingFunction, function_table
from nocsim.wafer.routing.least_latency import least_latency_table
from nocsim.wafer.routing.links import is_two_way
from nocsim.wafer.routing.proof import prove
from nocsim.wafer.routing.rules import RoutingError
from nocsim.wafer.spec import RouterSpec
from nocsim.wafer.table import RouteTable
from nocsim.wafer.topology import Lattice


class ProvedRoutes(NamedTuple):
    name: str  # what `router.routing` stands for here
    table: RouteTable
    link_vcs: np.ndarray  # how many VCs the routes use on each link


def proved_routes(
    network: Network,
    lattice: Lattice | None,
    router: RouterSpec,
    function: RoutingFunction | None = None,
) -> ProvedRoutes:
    """Return the routes that `router.routing` names, or raise `RoutingError` if they are unsafe."""

    def proved(name: str) -> ProvedRoutes:
        table = compile_routing(name, network, lattice, router, function)
        return ProvedRoutes(name, table, prove(network, table, router.vcs))

    if router.routing == "least-latency":
        with suppress(RoutingError):
            table = least_latency_table(network, router.vcs, in_classes=False)
            return ProvedRoutes(router.routing, table, prove(network, table, router.vcs))
        routes = proved(router.routing)
        warn(
            "least-latency routes could deadlock on this network if every packet used every VC, "
            "as in BookSim; nocsim keeps the routes but splits the VCs, so it may saturate earlier"
        )
        return routes
    if router.routing != "auto":
        return proved(router.routing)
    if lattice is not None and _rows_are_alike(network, lattice):
        with suppress(RoutingError):
            return proved("dimension-order")
    return proved("balanced")


def _rows_are_alike(network: Network, lattice: Lattice) -> bool:
    """Are links that lie side by side equally wide? If not, dimension order overloads one."""
    start = lattice.coordinates[network.link_src, lattice.link_axis]
    links = np.stack([lattice.link_axis, start, lattice.link_step, network.link_cycles_per_flit])
    return np.unique(links, axis=1).shape[1] == np.unique(links[:3], axis=1).shape[1]


def compile_routing(
    name: str,
    network: Network,
    lattice: Lattice | None,
    router: RouterSpec,
    function: RoutingFunction | None = None,
) -> RouteTable:
    """Return a table that is not yet proved."""
    if reference := split_reference(name):
        return function_table(network, router.vcs, load_function(*reference))
    if name == "function":
        if function is None:
            raise RoutingError("no function was given; write it as file.py:function")
        return function_table(network, router.vcs, function)
    if name == "balanced":
        return balanced_table(network, link_lengths(network, router), router.vcs)
    if name == "least-latency":
        return least_latency_table(network, router.vcs, in_classes=True)
    if name == "adaptive":
        return _adaptive(network, lattice, router)
    if lattice is None:
        raise RoutingError(
            "this topology's links do not all run along rows and columns; "
            "set router.routing to 'auto'"
        )
    axes = list(range(len(lattice.shape)))
    orders = {"yx": [axes[::-1]], "o1turn": [axes, axes[::-1]]}.get(name, [axes])
    return dimension_order_table(network, lattice, router.vcs, orders)


def _adaptive(network: Network, lattice: Lattice | None, router: RouterSpec) -> RouteTable:
    """Return adaptive routes, whose escape is dimension order on a whole grid, else up*/down*."""
    if lattice and len(network.dead_links) == 0 and math.prod(lattice.shape) == network.n_routers:
        escape_vcs = 2 if lattice.kind in ("ring", "one-way") else 1
        if router.vcs > escape_vcs:
            axes = range(len(lattice.shape))
            escape = dimension_order_table(network, lattice, escape_vcs, [axes], datelines=True)
            minimal = lattice.kind != "express"
            return adaptive_table(network, router.vcs, escape, escape_vcs, may_return=minimal)
    escape_vcs = 1 if is_two_way(network) else 2
    if router.vcs <= escape_vcs:
        raise RoutingError(
            f"the escape takes {escape_vcs} of the VCs and leaves none to adapt with; "
            f"set router.vcs to {escape_vcs + 1} or more"
        )
    lengths = link_lengths(network, router)
    escape = balanced_table(network, lengths, escape_vcs, from_every_router=True)
    return adaptive_table(network, router.vcs, escape, escape_vcs, may_return=False)
