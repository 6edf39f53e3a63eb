"""Routes of least latency, chosen as BookSim chooses them on an anynet topology.

BookSim lets every packet use every VC, which can deadlock. The same routes are safe if the VCs are
split into classes. Rank the routers, and call a link *up* if it leads to a lower rank. A packet
moves to the next class whenever it turns from a down link to an up link, so within one class all
routes go first up and then down, and cannot wait for each other in a circle.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra

from nocsim.jit.kernels import kernel
from nocsim.wafer.network import Network
from nocsim.wafer.routing.links import hop_graph
from nocsim.wafer.routing.rules import RoutingError, TableBuilder, vc_shares
from nocsim.wafer.table import RouteTable

MAX_ROUTERS = 4096  # The search holds several arrays with an entry for each pair of routers.
NO_LINK = -1


def least_latency_table(network: Network, vcs: int, *, in_classes: bool) -> RouteTable:
    """Return the routes on all the VCs, or with `in_classes`, on classes that cannot deadlock."""
    if network.n_routers > MAX_ROUTERS:
        raise RoutingError(f"it takes at most {MAX_ROUTERS:,} routers; use 'balanced'")
    first_link = _first_links(network)
    vc_class = np.zeros_like(first_link)
    if in_classes:
        _count_turns(first_link, network.link_dst, _leads_up(network), vc_class)
    n_classes = int(vc_class.max()) + 1
    if n_classes > vcs:
        raise RoutingError(
            "with so few VCs these routes can deadlock, as they can in BookSim; set router.vcs "
            f"(BookSim's num_vcs) to {n_classes} or more, or router.routing to 'auto'"
        )
    masks = np.array(vc_shares(vcs, n_classes))
    port_of = np.append(network.link_src_port, NO_LINK)
    builder = TableBuilder(network, vcs, 1)
    for tile in network.endpoints.tolist():
        goal = network.tile_router[tile]
        ports, allowed = port_of[first_link[:, goal]], masks[vc_class[:, goal]]
        builder.set_routes_to(
            tile, builder.single_rules(ports, allowed, np.zeros_like(ports))[None]
        )
    return builder.finish()


def _first_links(network: Network) -> np.ndarray:
    """Return the link by which each route starts, by [router, goal]."""
    src, dst, latency = network.link_src, network.link_dst, network.link_latency_cycles
    n_routers = network.n_routers
    distances = dijkstra(csr_array((latency, (src, dst)), (n_routers, n_routers)))
    by_src = np.argsort(src, kind="stable")
    starts = np.searchsorted(src[by_src], np.arange(n_routers + 1))
    first_link = np.full((n_routers, n_routers), NO_LINK, np.int32)
    _follow_nearest_first(distances, starts, by_src, dst, latency, first_link)
    return first_link


@kernel
def _follow_nearest_first(
    distances: np.ndarray,
    starts: np.ndarray,
    by_src: np.ndarray,
    link_dst: np.ndarray,
    latency: np.ndarray,
    first_link: np.ndarray,
) -> None:
    """Fill `first_link`. Of equal routes, take the one whose last hop starts nearest the source.

    If that ties too, take the one whose last hop starts at the lowest id.
    """
    for source in range(len(distances)):
        distance, first = distances[source], first_link[source]
        for router in np.argsort(distance, kind="mergesort"):
            for link in by_src[starts[router] : starts[router + 1]]:
                ahead = link_dst[link]
                if first[ahead] == NO_LINK and distance[router] + latency[link] == distance[ahead]:
                    first[ahead] = link if router == source else first[router]


def _leads_up(network: Network) -> np.ndarray:
    """Rank the routers in breadth-first order, and return which links lead to a lower rank."""
    root = network.tile_router[network.endpoints[0]]
    order = breadth_first_order(hop_graph(network), root, return_predecessors=False)
    rank = np.zeros(network.n_routers, np.int64)
    rank[order] = np.arange(len(order))
    return np.asarray(rank[network.link_dst] < rank[network.link_src])


@kernel
def _count_turns(
    first_link: np.ndarray, link_dst: np.ndarray, leads_up: np.ndarray, turns: np.ndarray
) -> None:
    """Fill in how often each route turns from a down link to an up link, by [router, goal]."""
    for router in range(len(turns)):
        for goal in range(len(turns)):
            link = first_link[router, goal]
            while link != NO_LINK:
                following = first_link[link_dst[link], goal]
                if following != NO_LINK and leads_up[following] and not leads_up[link]:
                    turns[router, goal] += 1
                link = following
