"""The wafer as both engines see it: channels, with the router pipeline's delays folded in."""

from dataclasses import dataclass

import numpy as np

from nocsim.wafer import Wafer

NO_ROUTER = -1
NO_CHANNEL = -1


@dataclass(frozen=True, eq=False)
class Channels:
    """One-way flit paths: every link, then each tile's injection, then each tile's ejection."""

    n_links: int
    n_tiles: int
    src_router: np.ndarray
    src_port: np.ndarray
    dst_router: np.ndarray
    dst_port: np.ndarray
    flit_cycles: np.ndarray
    """From a flit's grant until the far end can use it."""
    credit_cycles: np.ndarray
    """From a flit's leaving the far end's buffer until the near end can use its credit."""
    cycles_per_flit: np.ndarray
    leaving: np.ndarray
    """The channel at each [router, output port], or NO_CHANNEL."""

    def __len__(self) -> int:
        return self.n_links + 2 * self.n_tiles

    @property
    def links(self) -> slice:
        return slice(0, self.n_links)

    @property
    def injections(self) -> slice:
        return slice(self.n_links, self.n_links + self.n_tiles)

    @property
    def ejections(self) -> slice:
        return slice(self.n_links + self.n_tiles, len(self))

    def count_traversals(self, flits: np.ndarray) -> int:
        """A flit crosses one router for each link or ejection that it is granted."""
        return int(flits[self.links].sum() + flits[self.ejections].sum())

    def describe(self, channel: int) -> str:
        if channel < self.n_links:
            return f"link {self.src_router[channel]} -> {self.dst_router[channel]}"
        ejects, tile = divmod(channel - self.n_links, self.n_tiles)
        return f"{'ejection' if ejects else 'injection'} port of tile {tile}"


def channels_of(wafer: Wafer) -> Channels:
    network, timing, to_tile = wafer.network, wafer.timing, wafer.tile_latency_cycles
    latency, narrowness = network.link_latency_cycles, network.link_cycles_per_flit

    def column(links: np.ndarray, injections: object, ejections: object) -> np.ndarray:
        ports = [np.full(network.n_tiles, values) for values in (injections, ejections)]
        return np.concatenate([links, *ports]).astype(np.int64)

    src_router = column(network.link_src, NO_ROUTER, network.tile_router)
    src_port = column(network.link_src_port, 0, network.tile_port)
    leaving = np.full((network.n_routers, network.n_ports), NO_CHANNEL, np.int32)
    outputs = np.flatnonzero(src_router != NO_ROUTER)
    leaving[src_router[outputs], src_port[outputs]] = outputs
    return Channels(
        n_links=network.n_links,
        n_tiles=network.n_tiles,
        src_router=src_router,
        src_port=src_port,
        dst_router=column(network.link_dst, network.tile_router, NO_ROUTER),
        dst_port=column(network.link_dst_port, network.tile_port, 0),
        flit_cycles=column(
            timing.flit_cycles(latency) + narrowness - 1,
            timing.injection_cycles(to_tile),
            timing.flit_cycles(to_tile),
        ),
        credit_cycles=column(
            timing.credit_to_router_cycles(latency),
            timing.credit_to_source_cycles(to_tile),
            timing.credit_to_router_cycles(to_tile),
        ),
        cycles_per_flit=column(narrowness, 1, 1),
        leaving=leaving,
    )


def count_flits(message_bytes: np.ndarray, wafer: Wafer) -> np.ndarray:
    return -(-message_bytes // wafer.router.flit_bytes)
