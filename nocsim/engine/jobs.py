"""How many runs to do side by side, if the user has not said."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from nocsim.base.parallel import usable_cores
from nocsim.wafer import Wafer

_SHARE_OF_FREE_MEMORY = 0.5  # The runs' needs are only estimates, and other programs need some.
_BYTES_PER_BUFFER_SLOT = 24
_GROUP_FOLDERS = {"": Path("/sys/fs/cgroup"), "memory": Path("/sys/fs/cgroup/memory")}
_OWN_GROUPS = Path("/proc/self/cgroup")


def jobs_that_fit(bytes_each: float) -> int:
    """Return a job for each core, or fewer if there is not enough free memory for so many."""
    fitting = _SHARE_OF_FREE_MEMORY * free_memory_bytes() / max(bytes_each, 1)
    return max(1, min(usable_cores(), int(fitting)))


def network_bytes(wafer: Wafer) -> int:
    """Return about how much memory the compiled engine takes when all its buffers are full."""
    n_inputs = wafer.network.n_links + wafer.n_tiles * wafer.spec.tile.ports
    return n_inputs * wafer.router.vcs * wafer.router.buffer_flits * _BYTES_PER_BUFFER_SLOT


def free_memory_bytes() -> int:
    """Return the memory that this process can still take, within any limits set on it."""
    process, rooms = psutil.Process(), [psutil.virtual_memory().available]
    if sys.platform == "linux":
        used, (address_limit, _) = process.memory_info(), process.rlimit(psutil.RLIMIT_AS)
        rooms += [limit - used.rss for limit in _group_limits()]
        rooms += [address_limit - used.vms] if address_limit != psutil.RLIM_INFINITY else []
    return int(min(rooms))


def _group_limits() -> Iterator[int]:
    """Yield the memory limits that a container or a batch system has set with control groups."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if top := _GROUP_FOLDERS.get(controller):
            own = Path(group.lstrip("/"))
            for folder in own, *own.parents:
                with suppress(OSError, ValueError):  # A group need have no limit.
                    name = "memory.limit_in_bytes" if controller else "memory.max"
                    yield int((top / folder / name).read_text())
