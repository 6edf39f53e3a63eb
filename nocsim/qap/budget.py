"""How long a search may go on."""

import time
from collections.abc import Callable


class Budget:
    """Counts the steps or CPU seconds that a search has used. A step is one trial swap."""

    def __init__(
        self, steps: int | None, seconds: float | None, advance: Callable[[float], None]
    ) -> None:
        self.steps_taken = 0
        self._steps, self._seconds = steps, seconds
        self._advance = advance
        self._shown = 0.0
        self.start_clock()

    def start_clock(self) -> None:
        self._started = time.thread_time()

    @property
    def seconds_taken(self) -> float:
        return time.thread_time() - self._started

    @property
    def used(self) -> float:
        """The share of the budget that is spent. The search ends when it reaches 1."""
        by_steps = self.steps_taken / self._steps if self._steps else 0.0
        return max(by_steps, self.seconds_taken / self._seconds if self._seconds else 0.0)

    def expected_steps(self, step_seconds: float) -> float:
        """Return the whole budget in steps, given a guess at how long one takes."""
        by_time = self._seconds / step_seconds if self._seconds else float("inf")
        return min(by_time, self._steps or float("inf"))

    def spend(self, steps: int) -> None:
        """Count steps as taken, and advance the progress bar."""
        self.steps_taken += steps
        used = min(self.used, 1.0)
        self._advance(used - self._shown)
        self._shown = used
