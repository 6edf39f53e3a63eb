"""Independent runs, side by side."""

import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from numbers import Integral
from typing import TypeVar

from nocsim.base.errors import InputError
from nocsim.base.progress import progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def usable_cores() -> int:
    """Return the cores that this process may use, which a batch system may have limited."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def check_jobs(jobs: object) -> None:
    if isinstance(jobs, bool) or not isinstance(jobs, Integral) or int(jobs) < 1:
        raise InputError(f"jobs must be a whole number, 1 or more, not {jobs!r}")


def map_jobs(
    work: Callable[[Item], Outcome], items: Sequence[Item], jobs: int, description: str
) -> list[Outcome]:
    """Return `work(item)` for each item, in order, using `jobs` threads.

    Kernels release the interpreter lock, so threads do use the cores. Unlike processes they
    share the graph, the wafer and the compiled code, and accept a mapper that cannot be pickled.
    """
    check_jobs(jobs)
    with progress(description, len(items)) as advance:

        def counted(item: Item) -> Outcome:
            outcome = work(item)
            advance(1)
            return outcome

        if jobs == 1 or len(items) < 2:
            return [counted(item) for item in items]
        pool = ThreadPoolExecutor(jobs)
        try:
            return list(pool.map(counted, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def write_side_by_side(
    writers: Sequence[Callable[[], object]], jobs: int, description: str
) -> None:
    """Call functions that only write files, in up to `jobs` processes.

    This is for drawing, which holds the interpreter lock. Only a fork starts quickly enough to
    pay, and only Linux forks safely. What a child fails at is done again here, errors and all.
    """
    count = max(1, min(jobs, len(writers))) if sys.platform == "linux" else 1
    own, *shares = (writers[first::count] for first in range(count))
    children: dict[int | None, list[Callable[[], object]]] = {None: list(own)}
    try:
        for share in shares:
            children.setdefault(_fork(share), []).extend(share)
        with progress(description, len(writers)) as advance:
            for pid, share_of_pid in list(children.items()):
                is_done = pid is not None and _succeeded(pid)
                del children[pid]
                for write in share_of_pid:
                    if not is_done:
                        write()
                    advance(1)
    finally:
        for pid in filter(None, children):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            _succeeded(pid)


def _fork(writers: Sequence[Callable[[], object]]) -> int | None:
    """Return the id of a process that calls them, or None if there is no room for one."""
    try:
        # Python warns of other threads' locks. Idle pools' threads hold none that drawing takes.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pid = os.fork()
    except OSError:
        return None
    if pid:
        return pid
    try:
        for write in writers:
            write()
        os._exit(0)
    finally:
        os._exit(1)


def _succeeded(pid: int) -> bool:
    try:
        return os.waitpid(pid, 0)[1] == 0
    except ChildProcessError:  # It has ended, but our parent chose to have statuses discarded.
        return False
