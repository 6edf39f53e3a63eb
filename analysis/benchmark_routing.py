"""Measure the routings: their saturation loads, and the time to build and prove them.

    python analysis/benchmark_routing.py [damaged] [named] [build]

The targets: on a 16x16 mesh with 2% of its links dead, `auto` is within 3% of the shortest paths
and saturates at 60% of the healthy mesh's load or more. Such a 32x32 wafer builds in under 30 s,
and a healthy 64x64 one in under 10 s. The exit status is 1 if one is missed.
"""

import argparse
import sys
import time
from typing import Any

from nocsim.cli.output import print_table
from nocsim.engine import sweep_load
from nocsim.wafer import Wafer, build_wafer, describe_wafer

DAMAGE = {"faults.link_rate": 0.02}
SEEDS = range(5)
MOST_STRETCH = 1.03
LEAST_SATURATION_SHARE = 0.6

# Each with its target in seconds, if it has one.
BUILDS: list[tuple[str, dict[str, Any], float | None]] = [
    ("mesh:32x32", DAMAGE, 30),
    ("mesh:64x64", {}, 10),
    ("torus:64x64", {}, 10),
    ("mesh:64x64", {"router.routing": "adaptive"}, None),
    ("mesh:64x64", DAMAGE, None),
]


def saturation_load(wafer: Wafer, pattern: str = "uniform") -> float:
    return sweep_load(wafer, [0.01], pattern, find_saturation=True).saturation_load or 0.0


def measure_damaged() -> bool:
    healthy = saturation_load(build_wafer("mesh:16x16", {"router.routing": "xy"}))
    rows, met = [], True
    for seed in SEEDS:
        wafer = build_wafer("mesh:16x16", DAMAGE, seed=seed)
        facts, load = describe_wafer(wafer), saturation_load(wafer)
        stretch = facts["mean_hops"] / facts["shortest_mean_hops"]
        met &= stretch <= MOST_STRETCH and load >= LEAST_SATURATION_SHARE * healthy
        rows.append(
            [seed, f"{stretch - 1:.2%}", facts["throughput_bound"], load, f"{load / healthy:.0%}"]
        )
    headers = ["seed", "hops over shortest", "throughput bound", "saturation load", "of healthy"]
    print_table(headers, rows, f"mesh:16x16, 2% of links dead; healthy XY saturates at {healthy}")
    return met


def measure_named() -> bool:
    patterns = ["uniform", "transpose", "bitcomp"]
    rows = []
    for routing in "xy", "o1turn", "adaptive", "balanced":
        wafer = build_wafer("mesh:8x8", {"router.routing": routing})
        rows.append([routing, *(saturation_load(wafer, pattern) for pattern in patterns)])
    print_table(["routing", *patterns], rows, "saturation loads on mesh:8x8")
    return True


def measure_builds() -> bool:
    build_wafer("hex:3x3", {"router.routing": "adaptive"})  # Compiles every kernel.
    rows, met = [], True
    for source, settings, target_seconds in BUILDS:
        start = time.process_time()
        wafer = build_wafer(source, settings)
        seconds = time.process_time() - start
        met &= target_seconds is None or seconds < target_seconds
        dead_links, table_mib = len(wafer.network.dead_links), wafer.routes.rule_of.nbytes >> 20
        rows.append(
            [source, dead_links, wafer.routing, table_mib, f"{seconds:.1f}", target_seconds]
        )
    headers = ["wafer", "dead links", "routing", "table MiB", "CPU seconds", "target"]
    print_table(headers, rows, "building and proving")
    return met


def main() -> int:
    parts = {"damaged": measure_damaged, "named": measure_named, "build": measure_builds}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)} (default: all)")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"no part {unknown.pop()}; choose from {', '.join(parts)}")
    met = [parts[name]() for name in chosen]
    print("every target is met" if all(met) else "a target is missed")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
