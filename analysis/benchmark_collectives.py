"""Times the all-reduce algorithms, for docs/validation.md. It takes about five CPU minutes.

Usage: python analysis/benchmark_collectives.py [sizes|hardware|large]
"""

import sys
import time

import pandas as pd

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


def sizes() -> None:
    """Hold `auto` against every algorithm."""
    for name in ("mesh:8x8", "mesh:32x32", "round:36"):
        wafer = nocsim.build_wafer(name)
        cycles = sweep_collective(wafer, SIZES).pivot(index="bytes", columns="algorithm").cycles
        table = pd.DataFrame([choose(wafer, size) for size in SIZES], SIZES, ["auto", "seconds"])
        chosen = [cycles.at[size, algorithm] for size, algorithm in table.auto.items()]
        table["auto / best"], table["ring / auto"] = (
            chosen / cycles.min(axis=1),
            cycles.ring / chosen,
        )
        print(f"{name}\n{cycles.join(table).round(3).to_string()}\n", flush=True)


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
    for part in (sizes, hardware, large):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
