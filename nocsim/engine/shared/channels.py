"""The wafer as both engines see it: a list of channels, each with its delays.

A channel carries flits one way and credits the other way. There are five kinds, in this order:

- a *link* joins two routers;
- an *injection* leads from a tile to its router, and a tile has `tile.ports` of them;
- an *ejection* leads from a router to a tile, and carries up to `tile.ports` flits a cycle;
- an *accumulator input* leads from a router's switch to its accumulators. There is one for each
  link and each injection, so that the accumulators take from all inputs at once;
- an *accumulator output* takes finished sums back into the router. There is one for each link,
  and `tile.ports` for each ejection, so that sums which leave by different ways never meet.

The last two kinds exist only while a trace has sums for the routers to add.
"""

from dataclasses import dataclass

import numpy as np

from nocsim.engine.shared.ticks import TICKS_PER_CYCLE
from nocsim.wafer import Wafer
from nocsim.wafer.topology import rank_within

NO_ROUTER = NO_CHANNEL = NO_QUEUE = -1
_NEXT_FREE_PORT = -1


@dataclass(frozen=True, eq=False)
class Channels:
    """Every channel of a wafer. The arrays have one entry for each, except `leaving`."""

    n_links: int
    n_tiles: int
    tile_ports: int
    src_router: np.ndarray
    src_port: np.ndarray
    dst_router: np.ndarray
    dst_port: np.ndarray
    flit_cycles: np.ndarray
    """From a flit's being sent until the far end can use it."""
    credit_cycles: np.ndarray
    """From a flit's leaving the far end's buffer until the near end can use its credit."""
    cycles_per_flit: np.ndarray
    """Above 1 on a narrow link."""
    pause_ticks: np.ndarray
    """What a slow port owes for each cycle in which it sends. It rests for every whole cycle."""
    flits_per_cycle: np.ndarray
    """Above 1 on the ejection of a tile with several ports. It has that many times the VCs."""
    queue: np.ndarray
    """The send queue that feeds the channel, if no router does. A tile's queue has its number."""
    leaving: np.ndarray
    """The link or ejection at each [router, output port], or NO_CHANNEL."""

    def __len__(self) -> int:
        return len(self.queue)

    @property
    def links(self) -> slice:
        return slice(0, self.n_links)

    @property
    def injections(self) -> slice:
        return slice(self.n_links, self.n_links + self.n_tiles * self.tile_ports)

    @property
    def ejections(self) -> slice:
        return slice(self.injections.stop, self.injections.stop + self.n_tiles)

    @property
    def accumulator_inputs(self) -> slice:
        """The one that serves link or injection c is the c-th of these."""
        return slice(
            self.ejections.stop, min(self.ejections.stop + self.injections.stop, len(self))
        )

    def queue_of_sums(self, output: np.ndarray) -> np.ndarray:
        """Return the send queue of the finished sums that are to leave by a link or ejection."""
        injections_before = (output >= self.n_links) * self.n_tiles * self.tile_ports
        return np.asarray(self.n_tiles + output - injections_before)

    def injected_by_tile(self, flits: np.ndarray) -> np.ndarray:
        """Return what each tile has injected, given the flits sent on each channel."""
        return np.asarray(flits[self.injections].reshape(self.n_tiles, -1).sum(axis=1))

    def port_cycles(self, flits: np.ndarray, ports: slice) -> np.ndarray:
        """Return the least time in which each tile passes its flits through `ports`."""
        sending = -(-flits // self.tile_ports)
        pause = self.pause_ticks[ports].reshape(self.n_tiles, -1)[:, 0] / TICKS_PER_CYCLE
        return np.asarray(sending + (np.maximum(sending - 1, 0) * pause).astype(np.int64))

    def count_traversals(self, flits: np.ndarray) -> int:
        """Return how often a flit has crossed a switch, given the flits sent on each channel."""
        return int(flits[self.src_router != NO_ROUTER].sum())

    def describe(self, channel: int) -> str:
        if channel < self.n_links:
            return f"link {self.src_router[channel]} -> {self.dst_router[channel]}"
        if channel < self.injections.stop:
            return f"injection port of tile {self.queue[channel]}"
        if channel < self.ejections.stop:
            return f"ejection port of tile {channel - self.ejections.start}"
        return f"accumulator of router {max(self.src_router[channel], self.dst_router[channel])}"


def channels_of(wafer: Wafer, with_accumulators: bool = False) -> Channels:
    network = wafer.network
    kinds = [_links(wafer), _injections(wafer), _ejections(wafer)]
    if with_accumulators:
        kinds += [_accumulator_inputs(wafer), _accumulator_outputs(wafer)]
    columns = {name: np.concatenate([kind[name] for kind in kinds]) for name in kinds[0]}
    leaving = np.full((network.n_routers, network.n_ports), NO_CHANNEL, np.int32)
    outputs = np.flatnonzero((columns["src_router"] != NO_ROUTER) & (columns["src_port"] >= 0))
    leaving[columns["src_router"][outputs], columns["src_port"][outputs]] = outputs
    for end in "src", "dst":
        router, port = columns[f"{end}_router"], columns[f"{end}_port"]
        extra = np.flatnonzero(port == _NEXT_FREE_PORT)
        port[extra] = network.n_ports + rank_within(router[extra], extra)
    ports = wafer.spec.tile.ports
    return Channels(network.n_links, network.n_tiles, ports, leaving=leaving, **columns)


def count_flits(message_bytes: np.ndarray, wafer: Wafer) -> np.ndarray:
    return -(-message_bytes // wafer.router.flit_bytes)


def pause_ticks(bytes_per_cycle: np.ndarray, wafer: Wafer) -> np.ndarray:
    """Return how much longer than a cycle a flit takes at each of these rates."""
    extra_cycles = np.maximum(wafer.router.flit_bytes / bytes_per_cycle - 1, 0)
    return np.round(extra_cycles * TICKS_PER_CYCLE).astype(np.int64)


def _links(wafer: Wafer) -> dict[str, np.ndarray]:
    network, latency = wafer.network, wafer.network.link_latency_cycles
    return _columns(
        src_router=network.link_src,
        src_port=network.link_src_port,
        dst_router=network.link_dst,
        dst_port=network.link_dst_port,
        flit_cycles=wafer.timing.flit_cycles(latency) + network.link_cycles_per_flit - 1,
        credit_cycles=wafer.timing.credit_to_router_cycles(latency),
        cycles_per_flit=network.link_cycles_per_flit,
    )


def _injections(wafer: Wafer) -> dict[str, np.ndarray]:
    network, ports = wafer.network, wafer.spec.tile.ports
    tile, number = np.divmod(np.arange(network.n_tiles * ports), ports)
    latency = wafer.tile_latency_cycles[tile]
    return _columns(
        queue=tile,
        dst_router=network.tile_router[tile],
        dst_port=np.where(number == 0, network.tile_port[tile], _NEXT_FREE_PORT),
        flit_cycles=wafer.timing.injection_cycles(latency),
        credit_cycles=wafer.timing.credit_to_source_cycles(latency),
        pause_ticks=pause_ticks(wafer.interfaces.send_bytes_per_cycle[tile], wafer),
    )


def _ejections(wafer: Wafer) -> dict[str, np.ndarray]:
    return _columns(
        src_router=wafer.network.tile_router,
        src_port=wafer.network.tile_port,
        flit_cycles=wafer.timing.flit_cycles(wafer.tile_latency_cycles),
        credit_cycles=wafer.timing.credit_to_router_cycles(wafer.tile_latency_cycles),
        flits_per_cycle=wafer.spec.tile.ports,
        pause_ticks=pause_ticks(wafer.interfaces.receive_bytes_per_cycle, wafer),
    )


def _accumulator_inputs(wafer: Wafer) -> dict[str, np.ndarray]:
    network = wafer.network
    tile_routers = np.repeat(network.tile_router, wafer.spec.tile.ports)
    return _columns(
        src_router=np.concatenate([network.link_dst, tile_routers]),
        src_port=_NEXT_FREE_PORT,
        flit_cycles=wafer.timing.to_accumulator_cycles,
        credit_cycles=wafer.timing.credit_to_router_cycles(0),
    )


def _accumulator_outputs(wafer: Wafer) -> dict[str, np.ndarray]:
    network = wafer.network
    tile = np.repeat(np.arange(network.n_tiles), wafer.spec.tile.ports)
    return _columns(
        queue=network.n_tiles
        + np.concatenate([np.arange(network.n_links), network.n_links + tile]),
        dst_router=np.concatenate([network.link_src, network.tile_router[tile]]),
        dst_port=_NEXT_FREE_PORT,
        flit_cycles=wafer.timing.injection_cycles(0),
        credit_cycles=wafer.timing.credit_to_source_cycles(0),
    )


def _columns(**given: np.ndarray | int) -> dict[str, np.ndarray]:
    """Return every column for one kind of channel. A number stands for a whole column."""
    ends = {"src_router": NO_ROUTER, "src_port": 0, "dst_router": NO_ROUTER, "dst_port": 0}
    rates = {"cycles_per_flit": 1, "pause_ticks": 0, "flits_per_cycle": 1}
    columns = {**ends, "queue": NO_QUEUE, **rates, **given}
    even = np.broadcast_arrays(*(np.asarray(column, np.int64) for column in columns.values()))
    return dict(zip(columns, even, strict=True))
