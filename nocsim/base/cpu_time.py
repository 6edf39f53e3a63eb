"""CPU time that leaves out compiling."""

import threading
import time

from numba.core import event


class _CompileTimer(event.Listener, threading.local):
    """Numba holds its compiler lock while it compiles a kernel or loads one from disk."""

    depth = 0
    since_seconds = 0.0
    total_seconds = 0.0

    def on_start(self, _event: event.Event) -> None:
        if self.depth == 0:
            self.since_seconds = time.thread_time()
        self.depth += 1

    def on_end(self, _event: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.total_seconds += time.thread_time() - self.since_seconds


_timer = _CompileTimer()
event.register("numba:compiler_lock", _timer)


def compile_free_seconds() -> float:
    """Return this thread's CPU time, less what it has spent compiling or loading kernels."""
    return time.thread_time() - _timer.total_seconds
