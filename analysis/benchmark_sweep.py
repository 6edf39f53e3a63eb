"""Time a 200-point sweep of pubmed on 8x8 wafers with one worker and with two.

    python analysis/benchmark_sweep.py

Each time is the wall clock of the whole `nocsim sweep` command on an empty store: start-up, the
cluster, every placement and point, and the report. Kernels are compiled beforehand. The graph is
read from $NOCSIM_DATA/graphs. Run it on an otherwise idle machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import tomli_w

import nocsim

TARGET = 1.7
WAFERS = ["mesh:8x8", "torus:8x8"]
MAPPERS = ["mini-cut", "scalagraph", "chunk-e", "aster", "congestion"]
VARY = {"router.vcs": [2, 4], "router.buffer_flits": [8, 16]}  # 40 points for each seed


def time_sweep(sweep_file: Path, store: Path, workers: int) -> tuple[float, dict[str, Any]]:
    command = [sys.executable, "-m", "nocsim", "sweep", str(sweep_file), "--out", str(store)]
    start = time.perf_counter()
    printed = subprocess.check_output([*command, "--jobs", str(workers), "--json"])
    return time.perf_counter() - start, json.loads(printed)


def time_round(sweep_file: Path, number: int) -> float:
    """Return the speed-up. Rounds alternate their order, so that a drifting machine evens out."""
    seconds, results = {}, {}
    for workers in (2, 1) if number % 2 else (1, 2):
        store = sweep_file.with_name(f"store-{number}-{workers}")
        seconds[workers], counts = time_sweep(sweep_file, store, workers)
        results[workers] = nocsim.load_results(store).table.drop(columns="map_seconds")
        print(
            f"--jobs {workers}: {seconds[workers]:.1f} s for {counts['done']} points "
            f"({counts['failed']} failed)",
            flush=True,
        )
    if not results[1].equals(results[2]):
        sys.exit("the two sweeps gave different results")
    return seconds[1] / seconds[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--graph", help="another graph, in place of pubmed")
    parser.add_argument("--seeds", type=int, default=5, help="each is 40 points (default 5)")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if not arguments.graph and "NOCSIM_DATA" not in os.environ:
        parser.error("set NOCSIM_DATA to the folder that holds graphs/pubmed.npz, or give --graph")
    graph = arguments.graph or str(Path(os.environ["NOCSIM_DATA"], "graphs/pubmed.npz").resolve())

    nocsim.compare(graph, WAFERS, MAPPERS, settings={"training.batches": 1})  # Compiles.
    keys = {"graphs": [graph], "wafers": WAFERS, "mappers": MAPPERS, "vary": VARY}
    with tempfile.TemporaryDirectory() as folder:
        sweep_file = Path(folder, "sweep.toml")
        sweep_file.write_text(tomli_w.dumps({**keys, "seeds": list(range(arguments.seeds))}))
        speedups = [time_round(sweep_file, number) for number in range(arguments.rounds)]
    each = ", ".join(f"{speedup:.2f}" for speedup in speedups)
    print(f"speed-up {statistics.median(speedups):.2f}, the median of {each} (target {TARGET})")


if __name__ == "__main__":
    main()
