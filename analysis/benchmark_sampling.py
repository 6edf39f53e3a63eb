"""Time sampling and building a step's trace, on a generated graph of Reddit's size.

    python analysis/benchmark_sampling.py [--full-batch]

The target is one default batch sampled and turned into a trace in under a second of CPU time.
`--full-batch` also times a whole graph of a million edges on large wafers.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from nocsim.base.seeds import rng_for
from nocsim.gnn import (
    DATAFLOWS,
    Placement,
    Workload,
    build_step,
    layer_costs,
    load_workload,
    sample_batches,
    traffic_profile,
)
from nocsim.graphs import Graph, load_graph
from nocsim.wafer import build_wafer

REDDIT_SIZED = "community:vertices=233000,degree=99.6"
MILLION_EDGES = "community:vertices=100000,degree=20"
TARGET_SECONDS = 1.0
REPEATS = 3

Outcome = TypeVar("Outcome")


def best_time(work: Callable[[], Outcome], repeats: int) -> tuple[float, Outcome]:
    """Return the least CPU seconds of several calls, so that loading kernels is not counted."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        outcome = work()
        seconds.append(time.process_time() - start)
    return min(seconds), outcome


def time_steps(graph: Graph, workload: Workload, wafer_name: str, repeats: int) -> float:
    """Print a row per dataflow, and return the slowest time. Random homes cut the most edges."""
    wafer = build_wafer(wafer_name)
    _ = wafer.hops  # Worked out once per wafer, not per batch.
    tile_of = rng_for(0, "homes").choice(wafer.live_tiles, graph.n_vertices)
    layers = layer_costs(graph, workload)
    sampling, (batch,) = best_time(partial(sample_batches, graph, workload), repeats)
    slowest = 0.0
    for dataflow in DATAFLOWS:
        build = partial(build_step, batch, Placement(tile_of, dataflow), wafer, layers, workload)
        building, step = best_time(build, repeats)
        print(
            f"{wafer_name:<12}{dataflow:<12}{batch.n_sampled_edges:>12,} edges"
            f"{len(step.trace.messages):>12,} messages   "
            f"sample {sampling:.3f} s   trace {building:.3f} s",
            flush=True,
        )
        slowest = max(slowest, sampling + building)
    return slowest


def described(source: str) -> Graph:
    graph = load_graph(source)
    print(f"{source}: {graph.n_vertices:,} vertices, {graph.n_edges // 2:,} undirected edges")
    return graph


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--full-batch", action="store_true")
    full_batch = parser.parse_args().full_batch

    graph, workload = described(REDDIT_SIZED), load_workload(None, {"training.batches": 1})
    slowest = time_steps(graph, workload, "mesh:8x8", REPEATS)
    print(f"slowest batch: {slowest:.3f} s (target: under {TARGET_SECONDS:g} s)")
    profiling, _ = best_time(lambda: traffic_profile(graph, workload, np.random.default_rng(0)), 1)
    print(f"traffic profile, once per graph: {profiling:.1f} s")

    if full_batch:
        graph, workload = described(MILLION_EDGES), load_workload(None, {"sampler.kind": "full"})
        for wafer_name in ("mesh:32x32", "mesh:64x64"):
            time_steps(graph, workload, wafer_name, 1)
    return int(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
