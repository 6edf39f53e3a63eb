"""A wafer in a few numbers."""

from typing import Any

import numpy as np

from nocsim.wafer.build import build_wafer
from nocsim.wafer.routing.links import hop_graph
from nocsim.wafer.routing.shortest import measure_shortest_hops
from nocsim.wafer.wafer import Wafer

_SOURCES_PER_CALL = 256


def describe_wafer(wafer: Wafer | str) -> dict[str, Any]:
    """Return what `nocsim wafer --json` prints. Means are over pairs of different live tiles."""
    wafer = build_wafer(wafer)
    network, n_live = wafer.network, len(wafer.live_tiles)
    pairs = max(1, n_live * (n_live - 1))
    diameter, shortest_hops = _shortest_hops(wafer)
    return {
        "wafer": wafer.name,
        "tiles": n_live,
        "routers": int(network.router_alive.sum()),
        "links": network.n_links,
        "dead_tiles": np.flatnonzero(~network.tile_is_endpoint).tolist(),
        "memory_tiles": network.memory_tiles.tolist(),
        "idle_tiles": network.idle_tiles.tolist(),
        "dead_routers": np.flatnonzero(~network.router_alive).tolist(),
        "dead_links": network.dead_links.tolist(),
        "routing": wafer.routing,
        "diameter": diameter,
        "mean_hops": float(wafer.hops.sum(dtype=np.float64)) / pairs,
        "shortest_mean_hops": shortest_hops / pairs,
        "throughput_bound": throughput_bound(wafer),
        "geometry": wafer.geometry.form,
        "distortion": wafer.geometry.distortion,
    }


def throughput_bound(wafer: Wafer) -> float:
    """Return the most uniform traffic that the routes can carry, in flits per tile per cycle.

    As in BookSim, a tile's own id is among its destinations.
    """
    network = wafer.network
    all_to_all = wafer.link_loads(np.broadcast_to(1.0, (wafer.n_tiles, wafer.n_tiles)))
    busy = all_to_all / len(wafer.live_tiles) * network.link_cycles_per_flit
    if busy.max(initial=0) <= 1 or not _offers_several_ports(wafer):
        return 1 / float(busy.max(initial=1))
    # Adaptive packets may avoid a busy link, so look at sets of links instead: all of them, those
    # across the middle, and the busiest. Every packet must cross a set as often as its best route
    # does, and the set can carry only so many flits a cycle.
    src_xy, dst_xy = network.router_xy[network.link_src], network.router_xy[network.link_dst]
    middle = np.median(network.router_xy[network.router_alive], axis=0)
    crosses_middle = ((src_xy < middle) != (dst_xy < middle)).T
    link_sets = [np.ones(network.n_links), *crosses_middle, busy >= 0.999 * busy.max()]
    demands = [
        wafer.route_costs(in_set, best=True).sum(dtype=np.float64)
        / (len(wafer.live_tiles) * (in_set / network.link_cycles_per_flit).sum())
        for in_set in link_sets
        if in_set.any()
    ]
    return 1 / float(max(1, *demands))


def _offers_several_ports(wafer: Wafer) -> bool:
    ports, starts = wafer.routes.option_port, wafer.routes.rule_start[1:-1]
    return bool((np.minimum.reduceat(ports, starts) != np.maximum.reduceat(ports, starts)).any())


def _shortest_hops(wafer: Wafer) -> tuple[int, int]:
    """Return the largest and the sum of the hop counts between live tiles, whatever the routing."""
    graph, homes = hop_graph(wafer.network), wafer.network.tile_router[wafer.live_tiles]
    links = graph.indptr.astype(np.int32), graph.indices.astype(np.int32)
    tiles_at = np.bincount(homes, minlength=wafer.network.n_routers)
    largest = total = 0
    for first in range(0, len(homes), _SOURCES_PER_CALL):
        sources = homes[first : first + _SOURCES_PER_CALL]
        block_largest, block_total = measure_shortest_hops(*links, sources, tiles_at)
        largest, total = max(largest, block_largest), total + block_total
    return largest, total
