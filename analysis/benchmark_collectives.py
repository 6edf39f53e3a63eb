"""Times the all-reduce algorithms, for docs/validation.md. It takes about five CPU minutes.

Usage: python analysis/benchmark_collectives.py [WAFER | hardware | large]...
"""

import sys
import time

import nocsim
from nocsim.collectives import CollectiveJob, sweep_collective, time_collective
from nocsim.collectives.auto import fastest_algorithm
from nocsim.wafer import Wafer

KIB, MIB = 2**10, 2**20
SIZES = [KIB * count for count in (1, 2, 4, 8, 16, 32, 64, 256, 1024)]
FOUR_PORTS = {"tile.ports": 4}
ADDING_ROUTERS = {"router.multicast": True, "router.reduce": True}


def choose(wafer: Wafer, size_bytes: int) -> tuple[str, float]:
    """Return what `auto` picks, and the CPU seconds that it takes to."""
    start = time.process_time()
    name = fastest_algorithm([CollectiveJob("all-reduce", wafer, wafer.live_tiles, size_bytes, 2)])
    return name, round(time.process_time() - start, 2)


def compare_with_auto(name: str) -> None:
    """Print every algorithm's cycles at each size, beside what `auto` picks."""
    wafer = nocsim.build_wafer(name)
    for size in SIZES:
        cycles = sweep_collective(wafer, [size]).set_index("algorithm").cycles
        chosen, seconds = choose(wafer, size)
        print(
            f"{name}, {size // KIB} KiB: {cycles.to_dict()}; auto takes {chosen} in {seconds} CPU "
            f"seconds, which is {cycles[chosen] / cycles.min():.3f} times the best",
            flush=True,
        )


def hardware() -> None:
    """Show what more ports, and routers that add and copy, gain over the ring with neither."""
    for name in ("mesh:8x8", "torus:8x8"):
        ring = time_collective(name, MIB, algorithm="ring").cycles
        print(f"{name}, 1 MiB, ring: {ring:,} cycles")
        for algorithm, settings in (("in-network", ADDING_ROUTERS), ("multi-port", FOUR_PORTS)):
            wafer = nocsim.build_wafer(name, settings)
            cycles = time_collective(wafer, MIB, algorithm=algorithm).cycles
            print(f"  {algorithm}: {cycles:,} cycles, {ring / cycles:.2f} times as fast")


def large() -> None:
    """Time the choice on the largest wafer."""
    wafer = nocsim.build_wafer("mesh:128x128")
    for size in (KIB, 64 * KIB, MIB):
        name, seconds = choose(wafer, size)
        print(f"mesh:128x128, {size:,} bytes: {name}, chosen in {seconds} CPU seconds", flush=True)


if __name__ == "__main__":
    named_parts = {"hardware": hardware, "large": large}
    for part in sys.argv[1:] or ["mesh:8x8", "mesh:32x32", "round:36", *named_parts]:
        if part in named_parts:
            named_parts[part]()
        else:
            compare_with_auto(part)
