"""One worker process of a sweep's local cluster. Its argument is the scheduler's address."""

import asyncio
import logging
import os
import sys
import threading

from nocsim.study.sweeps.cluster import LOCAL_CONFIG, LOOPBACK

_STDIN, _STDOUT, _STDERR = range(3)


def main() -> None:
    # The standard streams lead to the parent. Keep them out of reach of a user's mapper.
    from_parent, to_parent = os.dup(_STDIN), os.dup(_STDOUT)
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(_STDERR, _STDOUT)
    threading.Thread(target=_exit_with_parent, args=[from_parent], daemon=True).start()
    asyncio.run(_serve(sys.argv[1], to_parent))


def _exit_with_parent(from_parent: int) -> None:
    """End this process when the parent dies, which closes the pipe. Nothing is ever sent on it."""
    os.read(from_parent, 1)
    os._exit(0)


async def _serve(address: str, to_parent: int) -> None:
    import dask
    from distributed import Worker

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    dask.config.set(LOCAL_CONFIG)
    options = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "dashboard": False}
    async with Worker(address, nthreads=1, memory_limit=0, **options) as worker:
        os.write(to_parent, b"connected\n")
        await worker.finished()
