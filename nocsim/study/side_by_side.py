"""Using the cores by default: what may run beside what, and how much memory each run needs.

The estimates of memory are generous roundings of peaks that `analysis/benchmark.py` shows.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nocsim.base.parallel import usable_cores
from nocsim.collectives import ALGORITHM_NAMES
from nocsim.engine.compiled.vector.cycle import run_cycles
from nocsim.engine.jobs import network_bytes
from nocsim.gnn import DATAFLOWS, Placement
from nocsim.study.training import Training
from nocsim.wafer import Wafer

_PLACING_BYTES_PER_EDGE = 250
_PLACING_BYTES_PER_TILE_PAIR = 64
_STEP_BYTES_PER_EDGE = 500
_ALL_REDUCE_BYTES_PER_TILE = 2**19
_MOST_ALL_REDUCE_BYTES = 2**31  # On large wafers the algorithms cut the buffer into fewer slices.

_COMPILE_ENGINE = (
    "from nocsim.base.process import take_over_process; take_over_process();"
    "from nocsim.engine import simulate; from nocsim.trace import Messages, Tasks, Trace;"
    "simulate(Trace(Messages.of(0, 1, 1, after=0, feeds=1), Tasks.of([0, 1])), 'mesh:2x2')"
)


def calls_own_code(training: Training, placement: Placement | None = None) -> bool:
    """Say whether a step calls a function of the user's, which may not be safe in threads."""
    spec = training.workload.training
    dataflows = spec.dataflow, placement and placement.dataflow
    is_built_in = all(dataflow is None or dataflow in DATAFLOWS for dataflow in dataflows)
    return not (is_built_in and spec.all_reduce in ALGORITHM_NAMES)


def placing_bytes(training: Training, wafer: Wafer) -> int:
    """Return about the most memory that a built-in mapper takes."""
    graph_bytes = (training.graph.n_edges + training.graph.n_vertices) * _PLACING_BYTES_PER_EDGE
    return graph_bytes + wafer.n_tiles**2 * _PLACING_BYTES_PER_TILE_PAIR


def step_bytes(training: Training, wafer: Wafer) -> int:
    """Return about the most memory that building and simulating a batch's trace takes."""
    spec = training.workload.training
    n_edges = max(sum(block.n_edges for block in batch.blocks) for batch in training.batches)
    edge_bytes = n_edges * spec.batches_per_step * spec.feature_split * _STEP_BYTES_PER_EDGE
    all_reduce_bytes = min(wafer.n_tiles * _ALL_REDUCE_BYTES_PER_TILE, _MOST_ALL_REDUCE_BYTES)
    return spec.steps * (edge_bytes + all_reduce_bytes) + network_bytes(wafer)


@contextmanager
def compiling_engine_meanwhile() -> Iterator[None]:
    """On the first run, have another process compile the engine while this one does other work.

    A thread would not do, as Numba compiles one function at a time in each process. The result
    comes back through the cache on disk. If that fails, the engine is compiled here as usual.
    """
    if usable_cores() == 1 or not _is_first_run():
        yield
        return
    search_path = os.pathsep.join(os.fspath(entry) or os.curdir for entry in sys.path)
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _COMPILE_ENGINE],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": search_path},
    ) as compiler:
        try:
            yield
            compiler.wait()
        finally:
            compiler.kill()


def _is_first_run() -> bool:
    """Say whether there is a folder for the engine's compiled kernel, and nothing in it yet."""
    folder = getattr(getattr(run_cycles, "stats", None), "cache_path", None)
    return folder is not None and not any(Path(folder).glob(f"*.{run_cycles.__name__}-*"))
