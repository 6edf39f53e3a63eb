"""Independent runs, side by side."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from nocsim.base.errors import InputError, is_whole
from nocsim.base.progress import abandoned, progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def usable_cores() -> int:
    """Return the cores that this process may use, which a batch system may have limited."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def check_jobs(jobs: object) -> None:
    if jobs is not None and not (is_whole(jobs) and jobs >= 1):
        raise InputError(f"jobs must be a whole number, 1 or more, not {jobs!r}")


def map_jobs(
    work: Callable[[Item], Outcome], items: Sequence[Item], jobs: int, description: str
) -> list[Outcome]:
    """Return `work(item)` for each item, in order, using `jobs` threads.

    Kernels release the interpreter lock, so threads do use the cores. Unlike processes they
    share the graph, the wafer and the compiled code, and accept a mapper that cannot be pickled.
    """
    with progress(description, len(items)) as advance:

        def counted(item: Item) -> Outcome:
            outcome = work(item)
            advance(1)
            return outcome

        if jobs == 1 or len(items) < 2:
            return [counted(item) for item in items]
        is_over = threading.Event()
        pool = ThreadPoolExecutor(jobs, initializer=abandoned.set, initargs=(is_over,))
        try:
            return list(pool.map(counted, items))
        finally:
            is_over.set()  # After an error or Ctrl-C, the other threads should stop too.
            pool.shutdown(wait=False, cancel_futures=True)
