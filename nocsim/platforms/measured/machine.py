"""This machine's cache and memory sizes, as the operating system reports them."""

import os
from contextlib import suppress
from pathlib import Path

from nocsim.platforms.devices import Cpu, load_cpu

_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")
_ASSUMED_CACHE_MB = 16
_ASSUMED_MEMORY_GB = 16


def describe_core() -> Cpu:
    """Return one core of the default CPU, with this machine's cache and memory."""
    whole = load_cpu()
    figures = {
        "name": "calibrated",
        "cores": 1,
        "tflops": whole.tflops / whole.cores,
        "idle_watts": whole.idle_watts / whole.cores,
        "cache_mb": round(_cache_mb(), 1),
        "memory_gb": round(_memory_gb(), 1),
    }
    return whole.model_copy(update=figures)


def _cache_mb() -> float:
    with suppress(OSError, ValueError):  # Only Linux has these files, which give sizes in KiB.
        sizes = [int(file.read_text().strip("K\n")) for file in _CACHES.glob("index*/size")]
        return max(sizes) * 1024 / 1e6
    return _ASSUMED_CACHE_MB


def _memory_gb() -> float:
    with suppress(AttributeError, OSError, ValueError):  # Windows has no sysconf.
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    return _ASSUMED_MEMORY_GB
