"""This machine's cache and memory sizes, as the operating system reports them."""

from contextlib import suppress
from pathlib import Path

import psutil

from nocsim.platforms.devices import Cpu, load_cpu

_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")
_ASSUMED_CACHE_MB = 16


def describe_core() -> Cpu:
    """Return one core of the default CPU, with this machine's cache and memory."""
    whole = load_cpu()
    figures = {
        "name": "calibrated",
        "cores": 1,
        "tflops": whole.tflops / whole.cores,
        "idle_watts": whole.idle_watts / whole.cores,
        "cache_mb": round(_cache_mb(), 1),
        "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
    }
    return whole.model_copy(update=figures)


def _cache_mb() -> float:
    with suppress(OSError, ValueError):  # Only Linux has these files, which give sizes in KiB.
        sizes = [int(file.read_text().strip("K\n")) for file in _CACHES.glob("index*/size")]
        return max(sizes) * 1024 / 1e6
    return _ASSUMED_CACHE_MB
