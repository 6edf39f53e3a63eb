"""Measuring the network under one offered load.

A run has three parts. The *warm-up* fills the network. The packets created in the *window* that
follows are measured. The *drain* keeps the load up until those packets have arrived.
"""

from dataclasses import dataclass

import numpy as np

from nocsim.base.cpu_time import compile_free_seconds
from nocsim.base.errors import DeadlockError
from nocsim.base.progress import progress
from nocsim.engine.load.statistics import LatencyStatistics
from nocsim.engine.shared.groups import plan_groups
from nocsim.engine.simulation import describe_deadlock, start_engine
from nocsim.trace import Messages, Trace
from nocsim.trace.synthetic import PacketSource
from nocsim.wafer import Wafer

_PACKETS_PER_SLICE = 2**13  # Few enough to stay in the cache, and enough to hide Python's cost.
_LEAST_SLICE_CYCLES = 32

# A run counts as saturated, and is not drained, if at the end of the window its sources have yet to
# send more than this share of the window's packets, and more than this many packets each.
_BEHIND_SHARE = 0.1
_BEHIND_PACKETS = 8
# Otherwise it gets as long again as the window to drain, or this many trips across the wafer.
_DRAIN_TRIPS = 4


@dataclass(frozen=True)
class LoadPoint:
    """What was measured at one load, which is in flits per sending tile per cycle.

    A saturated point, at which the sources fall ever further behind, has no latencies.
    """

    offered: float
    accepted: float
    saturated: bool
    packets: int
    """Those created in the window and delivered."""
    simulated_cycles: int
    flit_traversals: int
    engine_seconds: float
    latency_cycles: float | None = None
    """The mean, from a packet's creation to its tail's arrival."""
    latency_ci95_cycles: float | None = None
    """Half the width of the mean's 95% confidence interval."""
    p50_cycles: int | None = None
    p95_cycles: int | None = None
    p99_cycles: int | None = None
    network_latency_cycles: float | None = None
    """The mean without the wait at the source."""


def measure_point(
    wafer: Wafer, source: PacketSource, offered: float, cycles: int, engine: str | None
) -> LoadPoint:
    start_seconds = compile_free_seconds()
    window = range(cycles // 4, cycles // 4 + cycles)
    run = _OpenLoopRun(wafer, source, window, engine)
    with progress(f"load {offered:g}", window.stop) as advance:
        for stop in window.start, window.stop:
            ejected_before = run.ejected_flits()
            while run.now < stop:
                advance(run.advance_slice(stop))
    accepted = (run.ejected_flits() - ejected_before) / (cycles * len(source.tiles))
    statistics = run.statistics
    saturated = run.far_behind() or not run.drain() or statistics.keeps_rising()
    return LoadPoint(
        offered=offered,
        accepted=accepted,
        saturated=saturated,
        packets=statistics.packets,
        simulated_cycles=run.now,
        flit_traversals=run.flit_traversals(),
        **({} if saturated or not statistics.packets else _latencies(statistics)),
        engine_seconds=compile_free_seconds() - start_seconds,
    )


def _latencies(statistics: LatencyStatistics) -> dict:
    return {
        "latency_cycles": statistics.mean(),
        "latency_ci95_cycles": statistics.confidence_half_width(),
        "network_latency_cycles": statistics.network_mean(),
        **{f"p{percent}_cycles": statistics.percentile(percent) for percent in (50, 95, 99)},
    }


class _OpenLoopRun:
    """An engine that runs a slice of cycles at a time, and gets only the packets for that slice."""

    def __init__(
        self, wafer: Wafer, source: PacketSource, window: range, engine: str | None
    ) -> None:
        self.statistics = LatencyStatistics(window)
        self._wafer, self._source, self._window = wafer, source, window
        no_groups = plan_groups(Messages.of(), wafer)
        self._channels = no_groups.channels
        self._engine = start_engine(engine, Trace(Messages.of()), wafer, no_groups)
        self._slice_cycles = max(_LEAST_SLICE_CYCLES, int(_PACKETS_PER_SLICE / source.rates.sum()))
        self._created_in_window = 0

    @property
    def now(self) -> int:
        return self._engine.now

    def ejected_flits(self) -> int:
        return int(self._engine.channel_flits()[self._channels.ejections].sum())

    def flit_traversals(self) -> int:
        return self._channels.count_traversals(self._engine.channel_flits())

    def advance_slice(self, stop: int) -> int:
        """Run at most one slice towards cycle `stop`, and return its length."""
        length = min(self._slice_cycles, stop - self.now)
        # Enough to keep every port busy. The slice may start and end in the middle of a packet.
        can_send = (length // self._wafer.router.packet_flits + 2) * self._channels.tile_ports
        packets = self._source.take(self.now + length, can_send - self._queued_packets())
        self._created_in_window += int(np.count_nonzero(self.statistics.within(packets.cycle)))
        self._engine.add(packets)
        self._engine.advance(self.now + length)
        if self._engine.stuck:
            raise DeadlockError(describe_deadlock(self._engine, self._channels))
        _, *times = self._engine.take_deliveries()
        self.statistics.record(*times)
        return length

    def far_behind(self) -> bool:
        """Whether so many packets wait at their sources that the network must be saturated."""
        rates = self._source.rates
        undrawn = np.maximum(self.now - self._source.next_cycle, 0) * rates
        behind = (self._queued_packets() + undrawn).sum()
        offered = rates.sum() * len(self._window)
        return bool(behind > max(_BEHIND_SHARE * offered, _BEHIND_PACKETS * len(rates)))

    def drain(self) -> bool:
        """Keep the load up until the window's packets have arrived; False if time runs out."""
        give_up = self.now + max(len(self._window), _DRAIN_TRIPS * self._longest_trip_cycles())
        while (
            self.statistics.packets < self._created_in_window
            or self._source.next_cycle.min() < self._window.stop
        ):
            if self.now >= give_up:
                return False
            step = max(_LEAST_SLICE_CYCLES, self.now - self._window.stop)
            self.advance_slice(min(give_up, self.now + step))
        return True

    def _queued_packets(self) -> np.ndarray:
        injected = self._channels.injected_by_tile(self._engine.channel_flits())[self._source.tiles]
        return self._source.created - injected // self._wafer.router.packet_flits

    def _longest_trip_cycles(self) -> int:
        """Return a time that is enough for any packet to cross the empty network."""
        router, channels = self._wafer.router, self._channels
        hop_cycles = self._wafer.timing.head_cycles + int(channels.flit_cycles.max())
        round_trip = int((channels.flit_cycles + channels.credit_cycles).max())
        return hop_cycles * (len(channels.leaving) + 1) + round_trip * router.packet_flits
