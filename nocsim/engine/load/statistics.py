"""Statistics of packet latency, kept in memory that does not grow with the run.

The window is cut into *batches* of equal length, and a packet counts in the one that created it.
"""

import numpy as np
from scipy.special import stdtrit

from nocsim.jit.kernels import lean_kernel

_BATCHES = 16
_EXACT_CYCLES = 2**14  # Longer latencies are binned, to within 0.1%.
_BINS_PER_DOUBLING = 1024
_DOUBLINGS = 32

# A line is fitted to the batches' mean latencies. They keep rising if the line gains this share of
# its starting value over the window, and its slope is this many standard errors above zero.
_RISE_SHARE = 0.25
_RISE_ERRORS = 4


@lean_kernel
def _tally(
    created: np.ndarray,
    injected: np.ndarray,
    delivered: np.ndarray,
    window_start: int,
    window_cycles: int,
    histogram: np.ndarray,
    batch_counts: np.ndarray,
    batch_cycles: np.ndarray,
) -> int:
    """Count the window's packets, and return the cycles that they spent in the network."""
    network_cycles = 0
    for row in range(len(created)):
        if not 0 <= created[row] - window_start < window_cycles:
            continue
        latency = delivered[row] - created[row]
        batch = int((created[row] - window_start) * _BATCHES / window_cycles)
        batch_counts[batch] += 1
        batch_cycles[batch] += latency
        network_cycles += delivered[row] - injected[row]
        if latency > _EXACT_CYCLES:
            latency = _EXACT_CYCLES + int(_BINS_PER_DOUBLING * np.log2(latency / _EXACT_CYCLES))
        histogram[latency] += 1
    return network_cycles


class LatencyStatistics:
    """The latencies of the packets created in a window of cycles."""

    def __init__(self, window: range) -> None:
        self.window = window
        self._histogram = np.zeros(_EXACT_CYCLES + _BINS_PER_DOUBLING * _DOUBLINGS, np.int64)
        self._batch_counts = np.zeros(_BATCHES, np.int64)
        self._batch_cycles = np.zeros(_BATCHES)
        self._network_cycles = 0

    def within(self, cycles: np.ndarray) -> np.ndarray:
        return (cycles >= self.window.start) & (cycles < self.window.stop)

    def record(self, created: np.ndarray, injected: np.ndarray, delivered: np.ndarray) -> None:
        times = created, injected, delivered
        sums = self._histogram, self._batch_counts, self._batch_cycles
        self._network_cycles += _tally(*times, self.window.start, len(self.window), *sums)

    @property
    def packets(self) -> int:
        return int(self._batch_counts.sum())

    def mean(self) -> float:
        return float(self._batch_cycles.sum() / self.packets)

    def network_mean(self) -> float:
        return self._network_cycles / self.packets

    def percentile(self, percent: int) -> int:
        """Return the least latency that this share of packets does not exceed."""
        index = int(np.searchsorted(100 * np.cumsum(self._histogram), percent * self.packets))
        beyond = index - _EXACT_CYCLES
        return index if beyond <= 0 else round(_EXACT_CYCLES * 2 ** (beyond / _BINS_PER_DOUBLING))

    def confidence_half_width(self) -> float | None:
        """Return half the width of the mean's 95% confidence interval.

        It comes from the batches' means, because packets close in time are not independent.
        """
        _, means = self._batch_means()
        if len(means) < 2:
            return None
        return float(stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means)))

    def keeps_rising(self) -> bool:
        """Whether later packets wait clearly longer, as they do while some queue grows."""
        times, means = self._batch_means()
        if len(means) < _BATCHES // 2:
            return False
        (slope, start), covariance = np.polyfit(times / _BATCHES, means, 1, cov=True)
        return bool(slope > max(_RISE_SHARE * start, _RISE_ERRORS * np.sqrt(covariance[0, 0])))

    def _batch_means(self) -> tuple[np.ndarray, np.ndarray]:
        used = np.flatnonzero(self._batch_counts)
        return used, self._batch_cycles[used] / self._batch_counts[used]
