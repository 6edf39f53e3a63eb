"""The part of a simulation that figures are drawn from. It is small enough to store."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nocsim.engine import Result
from nocsim.wafer.network import Network

LATENCY_LEVELS = np.concatenate([np.arange(100) / 100, [0.995, 0.999, 1.0]])


@dataclass(frozen=True, eq=False)
class RecordedTraffic:
    """What the network carried in one simulation, in flits: the units that links carry."""

    cycles: int
    bin_cycles: int
    link_flits_by_bin: np.ndarray  # int[bin, link], at most 64 bins, links in the network's order
    tile_injected_flits: np.ndarray  # int[tile]
    tile_ejected_flits: np.ndarray  # int[tile]
    router_stall_cycles: np.ndarray  # int[router]
    latency_cycles: np.ndarray
    """Quantiles, at `LATENCY_LEVELS`, of the time from a message's release to its delivery.

    Only messages that carry data count; it is empty if there are none.
    """
    network_latency_cycles: np.ndarray
    """The same from injection, and so without the wait in the sender's queue."""

    @property
    def link_flits(self) -> np.ndarray:
        return self.link_flits_by_bin.sum(axis=0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Detail:
    """The record of a run's first batch."""

    network: Network
    step: RecordedTraffic
    exchange: RecordedTraffic
    tasks: pd.DataFrame
    """The step's tasks that take time: `tile`, `phase` (categorical), `started`, `finished`."""
    critical_path: pd.DataFrame
    """`phase`, `activity` and `cycles`, which sum to `step.cycles`."""
    critical_hop_cycles: int | None = None
    """The part of the critical path that its messages would spend in an empty network with one
    flit each."""


def detail_of(step: Result, exchange: Result) -> Detail:
    tasks = step.tasks.loc[
        step.trace.tasks.processor == 0, ["tile", "phase", "started", "finished"]
    ]
    return Detail(
        network=step.wafer.network,
        step=_traffic_of(step),
        exchange=_traffic_of(exchange),
        tasks=tasks[tasks["finished"] > tasks["started"]].reset_index(drop=True),
        critical_path=step.critical_path(),
        critical_hop_cycles=step.critical_hop_cycles(),
    )


def _traffic_of(result: Result) -> RecordedTraffic:
    messages = result.messages
    has_data = messages["bytes"].to_numpy() > 0
    flits = result.link_flits_by_bin

    def quantiles_from(start: str) -> np.ndarray:
        cycles = (messages["delivered"].to_numpy() - messages[start].to_numpy())[has_data]
        return np.quantile(cycles, LATENCY_LEVELS, method="inverted_cdf") if cycles.size else cycles

    return RecordedTraffic(
        cycles=result.cycles,
        bin_cycles=result.bin_cycles,
        link_flits_by_bin=flits.astype(np.int32) if flits.max(initial=0) < 2**31 else flits,
        tile_injected_flits=result.tiles["injected_flits"].to_numpy(),
        tile_ejected_flits=result.tiles["ejected_flits"].to_numpy(),
        router_stall_cycles=result.routers["stall_cycles"].to_numpy(),
        latency_cycles=quantiles_from("released"),
        network_latency_cycles=quantiles_from("injected"),
    )
