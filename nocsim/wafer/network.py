"""A wafer's routers, links and tiles, as flat arrays."""

from dataclasses import dataclass, field

import numpy as np

from nocsim.wafer.tiles import TileRole

MAX_PORTS = 64  # The compiled engine keeps a router's ports in one bit mask.


@dataclass(frozen=True, eq=False)
class Network:
    """The routers, links and tiles of a wafer, after its defects.

    Dead routers and tiles keep their ids. Links are directed, and only live ones are listed.
    Input port p and output port p of a router are separate: each has at most one link or tile.
    """

    router_alive: np.ndarray  # bool[router]
    router_xy: np.ndarray  # float64[router, 2], where it is drawn
    tile_alive: np.ndarray  # bool[tile], whether it computes
    tile_router: np.ndarray  # int32[tile]
    tile_port: np.ndarray  # int32[tile], both its input and its output port
    link_src: np.ndarray  # int32[link], a router
    link_src_port: np.ndarray  # int32[link]
    link_dst: np.ndarray  # int32[link]
    link_dst_port: np.ndarray  # int32[link]
    link_latency_cycles: np.ndarray  # int32[link]
    link_cycles_per_flit: np.ndarray  # int32[link]
    dead_links: np.ndarray  # int32[n, 2], pairs of routers, for drawing
    memory_tiles: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # ids
    idle_tiles: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # ids

    @property
    def tile_role(self) -> np.ndarray:
        """str[tile]: each tile's `TileRole`."""
        role = np.where(self.tile_alive, TileRole.COMPUTE, TileRole.DEAD)
        role[self.memory_tiles], role[self.idle_tiles] = TileRole.MEMORY, TileRole.IDLE
        return role

    @property
    def tile_is_endpoint(self) -> np.ndarray:
        """bool[tile]: whether it can send and receive, as every tile but a dead one can."""
        is_endpoint = np.array(self.tile_alive, bool)
        is_endpoint[self.memory_tiles] = is_endpoint[self.idle_tiles] = True
        return is_endpoint

    @property
    def endpoints(self) -> np.ndarray:
        """The ids of the tiles that can send and receive."""
        return np.flatnonzero(self.tile_is_endpoint)

    @property
    def n_routers(self) -> int:
        return len(self.router_alive)

    @property
    def n_tiles(self) -> int:
        """The number of tiles, whether or not they compute."""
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
