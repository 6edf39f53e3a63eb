"""A wafer's routers, links and tiles, as flat arrays."""

from dataclasses import dataclass

import numpy as np

MAX_PORTS = 64  # The compiled engine keeps a router's ports in one bit mask.


@dataclass(frozen=True, eq=False)
class Network:
    """Dead routers and tiles keep their ids. Links are directed, and only live ones are listed.

    Input port p and output port p of a router are separate: each has at most one link or tile.
    """

    router_alive: np.ndarray  # bool[router]
    router_xy: np.ndarray  # float64[router, 2], where it is drawn
    tile_alive: np.ndarray  # bool[tile]
    tile_router: np.ndarray  # int32[tile]
    tile_port: np.ndarray  # int32[tile], both its input and its output port
    link_src: np.ndarray  # int32[link], a router
    link_src_port: np.ndarray  # int32[link]
    link_dst: np.ndarray  # int32[link]
    link_dst_port: np.ndarray  # int32[link]
    link_latency_cycles: np.ndarray  # int32[link]
    link_cycles_per_flit: np.ndarray  # int32[link]
    dead_links: np.ndarray  # int32[n, 2], pairs of routers, for drawing

    @property
    def n_routers(self) -> int:
        return len(self.router_alive)

    @property
    def n_tiles(self) -> int:
        """Dead ones included."""
        return len(self.tile_alive)

    @property
    def n_links(self) -> int:
        return len(self.link_src)

    @property
    def n_ports(self) -> int:
        """One more than the highest port number on any router."""
        ports = np.concatenate([self.tile_port, self.link_src_port, self.link_dst_port])
        return int(ports.max()) + 1

    def links_by_port(self, n_ports: int) -> np.ndarray:
        """Return int32[router, output port]: the link that leaves there, or -1."""
        link_at = np.full((self.n_routers, n_ports), -1, np.int32)
        link_at[self.link_src, self.link_src_port] = np.arange(self.n_links)
        return link_at
