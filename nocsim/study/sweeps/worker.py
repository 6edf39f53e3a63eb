"""One worker process of a sweep's local cluster. Its argument is the scheduler's address."""

import asyncio
import logging
import os
import sys
import threading

from nocsim.study.sweeps.cluster import LOOPBACK

_STDIN, _STDOUT, _STDERR = range(3)


def main() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    to_parent = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)  # What a user's mapper prints must not land in the sweep's JSON.
    asyncio.run(_serve(sys.argv[1], to_parent))


def _exit_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however the parent dies."""
    os.read(_STDIN, 1)
    os._exit(0)


async def _serve(address: str, to_parent: int) -> None:
    import dask
    from distributed import Worker

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    dask.config.set(
        {"distributed.worker.http.routes": [], "distributed.worker.profile.enabled": False}
    )
    options = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "dashboard": False}
    async with Worker(address, nthreads=1, memory_limit=0, **options) as worker:
        os.write(to_parent, b"connected\n")
        await worker.finished()
