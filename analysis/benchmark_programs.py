"""The programs that `benchmark.py` times, each in a new process.

    python analysis/benchmark_programs.py NAME ARGUMENT...

Each prints its figures as JSON. Those that also run on the release use only its interface.
"""

import json
import os
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import nocsim
from nocsim.engine import LoadCurve, Result
from nocsim.mapping import place

Figures = dict[str, float]

ONE_BATCH = {"training.batches": 1}
GNN_GRAPH = "community:vertices=30000,degree=30"
MILLION_GRAPH = "community:vertices=1000000,degree=20"


def nanoseconds_a_traversal(outcome: LoadCurve | Result) -> float:
    return 1e9 * outcome.engine_seconds / outcome.flit_traversals


def uniform(wafer: str, load: str, cycles: str, engine: str = "compiled") -> Figures:
    curve = nocsim.sweep_load(wafer, float(load), cycles=int(cycles), engine=engine)
    return {"ns": nanoseconds_a_traversal(curve)}


def gnn_step(wafer: str) -> Figures:
    step = nocsim.run(GNN_GRAPH, wafer, "mini-cut", settings=ONE_BATCH).step
    return {"ns": nanoseconds_a_traversal(step)}


def map_million(mapper: str) -> Figures:
    """The time includes the traffic profile, but not making the graph or loading kernels."""
    place(mapper, nocsim.load_graph("community:vertices=300"), nocsim.build_wafer("mesh:2x2"))
    graph, wafer = nocsim.load_graph(MILLION_GRAPH), nocsim.build_wafer("mesh:32x32")
    started = time.process_time()
    placement = place(mapper, graph, wafer)
    seconds = time.process_time() - started
    return {"seconds": seconds, "cycles": nocsim.run(graph, wafer, placement).exchange_cycles}


def mean_exchange(folder: str, mapper: str, dataflow: str) -> Figures:
    settings = ONE_BATCH | {"training.dataflow": dataflow}
    graphs = sorted(Path(folder).glob("*.npz"))
    runs = (nocsim.run(graph, "mesh:8x8", mapper, settings=settings) for graph in graphs)
    return {"cycles": geometric_mean(run.exchange_cycles for run in runs)}


def whole_run(graph: str, wafer: str, sampler: str) -> Figures:
    """Count the simulation's traversals too, since they are what the job needs."""
    settings = ONE_BATCH | {"training.all_reduce": "auto", "sampler.kind": sampler}
    nocsim.run("community:vertices=300", "mesh:2x2", "chunk-v", settings=settings)
    started = time.process_time()
    run = nocsim.run(graph, wafer, "chunk-v", settings=settings)
    traversals = run.step.flit_traversals + run.exchange.flit_traversals
    return {"seconds": time.process_time() - started, "traversals": traversals}


def open_loop(n_messages: str) -> Figures:
    count, rng = int(n_messages), np.random.default_rng(0)
    cycles = np.sort(rng.integers(count // 4, size=count))  # 0.25 flits per tile per cycle
    trace = nocsim.Trace(nocsim.Messages.of(*rng.integers(64, size=(2, count)), 128, cycles))
    return {"seconds": nocsim.simulate(trace, "mesh:8x8").engine_seconds}


if __name__ == "__main__":
    if not Path(nocsim.__file__).is_relative_to(os.environ["PYTHONPATH"]):
        sys.exit(f"{nocsim.__file__} is not the copy of nocsim that should be measured")
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
