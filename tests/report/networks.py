"""Networks written out by hand, so that drawing is tested apart from building wafers."""

import itertools

import numpy as np

from nocsim.wafer.network import Network


def network_of(xy, links, tile_router=None, dead_links=(), dead_tiles=(), dead_routers=()):
    """`links` are directed (source, destination) pairs."""
    routers = np.arange(len(xy))
    tile_router = routers if tile_router is None else np.array(tile_router)
    src, dst = np.array(links, np.int32).reshape(-1, 2).T
    return Network(
        router_alive=~np.isin(routers, dead_routers),
        router_xy=np.array(xy, float),
        tile_alive=~np.isin(np.arange(len(tile_router)), dead_tiles),
        tile_router=tile_router,
        tile_port=np.zeros_like(tile_router),
        link_src=src,
        link_src_port=np.zeros_like(src),
        link_dst=dst,
        link_dst_port=np.zeros_like(src),
        link_latency_cycles=np.ones_like(src),
        link_cycles_per_flit=np.ones_like(src),
        dead_links=np.array(dead_links, np.int32).reshape(-1, 2),
    )


def both_ways(pairs):
    return [*pairs, *((b, a) for a, b in pairs)]


def grid(side, spans=(1,), **more):
    """A square grid in which routers of a row or column are joined if `spans` apart."""
    xy = [(x, y) for y in range(side) for x in range(side)]
    pairs = []
    for (x, y), span in itertools.product(xy, spans):
        router = x + side * y
        pairs += [(router, router + span)] * (x + span < side)
        pairs += [(router, router + span * side)] * (y + span < side)
    pairs = [pair for pair in pairs if pair not in more.get("dead_links", ())]
    return network_of(xy, both_ways(pairs), **more)
