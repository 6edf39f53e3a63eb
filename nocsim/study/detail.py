"""The part of a simulation that figures are drawn from. It is small enough to store."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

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
