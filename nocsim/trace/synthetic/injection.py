"""When each tile creates packets."""

import numpy as np

from nocsim.trace.synthetic.patterns import Pattern
from nocsim.trace.synthetic.spec import TrafficSpec
from nocsim.trace.tables import NO_TASK, Messages


class PacketSource:
    """An endless stream of packets from every sending tile.

    Each cycle a tile creates a packet with a fixed chance; with bursts, only while it is in one,
    and bursts and pauses last geometric times. Either way the gaps between a tile's packets are
    independent, so packets can be drawn only when they are needed. That is how a source that falls
    ever further behind takes no more memory.
    """

    def __init__(
        self,
        pattern: Pattern,
        packets_per_cycle: float,
        packet_bytes: int,
        spec: TrafficSpec,
        rng: np.random.Generator,
    ) -> None:
        self.tiles = np.flatnonzero(pattern.weights)
        self.rates = packets_per_cycle * pattern.weights[self.tiles]
        self.created = np.zeros(len(self.tiles), np.int64)
        self._pattern, self._packet_bytes, self._spec, self._rng = pattern, packet_bytes, spec, rng
        with np.errstate(divide="ignore"):
            self._gap_scale = -1 / np.log1p(-np.minimum(self.rates / spec.duty, 1))
        self.next_cycle = self._draw_gaps(self._gap_scale) - 1
        """When each of `tiles` creates its next packet."""
        if spec.burst_cycles is not None:
            paused = rng.random(len(self.tiles)) >= spec.duty
            self.next_cycle += paused * rng.geometric(1 / spec.pause_cycles, len(self.tiles))

    def take(self, until: int, room: np.ndarray) -> Messages:
        """Return the packets created before cycle `until`, at most `room` from each of `tiles`."""
        limit = self.created + room
        src_parts, cycle_parts = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        while (due := np.flatnonzero((self.next_cycle < until) & (self.created < limit))).size:
            expected = (until - self.next_cycle[due]) * self.rates[due]
            plenty = (expected + 3 * np.sqrt(expected)).astype(np.int64) + 2
            taken, cycles = self._draw(due, np.minimum(plenty, (limit - self.created)[due]), until)
            src_parts.append(np.repeat(self.tiles[due], taken))
            cycle_parts.append(cycles)
        cycles = np.concatenate(cycle_parts)
        order = _time_order(cycles)
        src = np.concatenate(src_parts)[order]
        dst = self._pattern.destinations(src, self._rng)
        size, none = np.full(len(src), self._packet_bytes), np.full(len(src), NO_TASK)
        return Messages(src, dst, size, cycles[order], none, none, phase=np.zeros_like(src))

    def _draw(
        self, due: np.ndarray, counts: np.ndarray, until: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw `counts` packets for each due source, and keep those before `until`."""
        gaps = self._draw_gaps(np.repeat(self._gap_scale[due], counts))
        elapsed = np.concatenate([[0], np.cumsum(gaps)])
        firsts = np.cumsum(counts) - counts
        origins = self.next_cycle[due] - elapsed[firsts]
        cycles = elapsed[:-1] + np.repeat(origins, counts)
        in_time = cycles < until
        taken = np.add.reduceat(in_time, firsts, dtype=np.int64)
        self.created[due] += taken
        self.next_cycle[due] = origins + elapsed[firsts + taken]
        return taken, cycles[in_time]

    def _draw_gaps(self, scale: np.ndarray) -> np.ndarray:
        # An exponential time, rounded up, is geometric; the cap keeps sums within 64 bits.
        times = np.minimum(self._rng.standard_exponential(len(scale)) * scale, 2.0**44)
        gaps = times.astype(np.int64) + 1
        if self._spec.burst_cycles is not None:
            pauses = self._rng.binomial(gaps, 1 / self._spec.burst_cycles)
            broken = np.flatnonzero(pauses)
            beyond_one = self._rng.negative_binomial(pauses[broken], 1 / self._spec.pause_cycles)
            gaps[broken] += pauses[broken] + beyond_one
        return gaps


def _time_order(cycles: np.ndarray) -> np.ndarray:
    offsets = cycles - cycles.min(initial=np.iinfo(np.int64).max)
    # NumPy sorts 16-bit keys by radix, several times as fast as wider ones.
    return np.argsort(offsets.astype(np.min_scalar_type(offsets.max(initial=0))), kind="stable")
