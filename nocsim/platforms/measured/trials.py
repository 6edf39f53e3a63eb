"""Trials: the pieces of work that a calibration times on this machine."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.progress import progress
from nocsim.base.seeds import rng_for
from nocsim.gnn import Block, sample_batches
from nocsim.platforms.measured.executed import ExecutedStep, mean_matrix
from nocsim.platforms.measured.machine import describe_core
from nocsim.platforms.roofline import (
    Kernel,
    aggregate_kernel,
    dense_kernel,
    elementwise_kernel,
    gather_kernel,
)
from nocsim.platforms.work import LayerWork, Reads, TrainingJob

VALUE_BYTES = 4
WIDTHS = (32, 128, 512)

_VALUE = np.float32
_HIDDEN = 128
_MAX_KERNEL_BYTES = 2**28
_LEAST_TIMED_SECONDS = 0.1 if sys.platform == "win32" else 0.005  # Windows ticks every 16 ms.

_Run = Callable[[], object]


@dataclass(eq=False)
class Trial:
    run: _Run
    seconds: float = math.inf
    """The least CPU time that a run has taken."""


@dataclass(eq=False, kw_only=True)
class KernelTrial(Trial):
    graph: str
    width: int
    kernel: Kernel


def time_trials(trials: Sequence[Trial], rounds: int) -> None:
    """Run every trial once in each round, on one thread, and keep its shortest time.

    Other programs can double even CPU time, through shared caches and cores. Taking turns spreads a
    busy period over all the trials, so each has some rounds that are undisturbed.
    """
    from threadpoolctl import threadpool_limits

    with threadpool_limits(limits=1), progress("timing", rounds * len(trials)) as advance:
        for _ in range(rounds):
            for trial in trials:
                trial.seconds = min(trial.seconds, _cpu_seconds(trial.run))
                advance(1)


def kernel_trials(job: TrainingJob) -> list[KernelTrial]:
    """Return trials of each kind of kernel on the first batch, with rows of several widths."""
    n_inputs = len(job.batches[0].inputs)
    widths = [w for w in WIDTHS if job.graph.n_vertices * w * VALUE_BYTES <= _MAX_KERNEL_BYTES]
    if not widths:
        raise InputError(
            f"{job.graph.name}: kernels are timed on graphs of up to "
            f"{_MAX_KERNEL_BYTES // (WIDTHS[0] * VALUE_BYTES):,} vertices; give a smaller one"
        )
    trials = []
    for width in widths:
        features = _random_rows(job.graph.n_vertices, width)
        gather: _Run = partial(features.take, job.batches[0].inputs, 0)
        pairs = [(gather_kernel(n_inputs, width * VALUE_BYTES), gather)]
        for block, work in dict(
            zip(job.batches[0].blocks, job.works[0].layers, strict=True)
        ).items():
            pairs += _layer_kernels(block, work, features[: block.n_sources], _HIDDEN)
        trials += [
            KernelTrial(run, graph=job.graph.name, width=width, kernel=k) for k, run in pairs
        ]
    return trials


def launch_trials() -> list[Trial]:
    """Return trials of the kernels on one edge and one value, to measure a launch's cost."""
    ends = np.array([1], np.int32), np.array([0], np.int32)
    block = Block(np.arange(2, dtype=np.int32), 1, *ends)
    kernels = _layer_kernels(block, LayerWork(2, 1, *ends), _random_rows(2, 1), hidden=1)
    return [Trial(run) for _, run in kernels]


def sampler_trial(job: TrainingJob) -> Trial:
    return Trial(partial(sample_batches, job.graph, job.workload, job.seed))


def step_trials(job: TrainingJob) -> list[Trial]:
    """Return a trial of one whole training step for each batch."""
    needed = job.feature_bytes(VALUE_BYTES)
    needed += sum(job.working_bytes(work, VALUE_BYTES) for work in job.works)
    require_half_of_memory(job, needed)
    features = _random_rows(job.graph.n_vertices, job.features)
    return [Trial(ExecutedStep(job, batch, features)) for batch in job.batches]


def require_half_of_memory(job: TrainingJob, needed_bytes: int) -> None:
    if needed_bytes > 0.5 * describe_core().memory_gb * 1e9:
        raise InputError(
            f"{job.graph.name}: executing its steps needs {needed_bytes / 1e9:,.3g} GB, over half "
            "of this machine's memory; lower graph.features, sampler.batch or training.batches"
        )


def _layer_kernels(
    block: Block, work: LayerWork, rows: np.ndarray, hidden: int
) -> Iterator[tuple[Kernel, _Run]]:
    width, n_outputs = rows.shape[1], block.n_destinations
    mean, outputs = mean_matrix(block, _VALUE), rows[:n_outputs]
    transposed = mean.T.tocsr()
    weights, gradient = _random_rows(width, hidden), _random_rows(n_outputs, hidden)

    def aggregation(reads: Reads, n_rows: int) -> Kernel:
        return aggregate_kernel(reads, n_rows, width, VALUE_BYTES)

    dense = dense_kernel(n_outputs, 2 * width * hidden, width + hidden, VALUE_BYTES)
    yield aggregation(work.forward_reads, n_outputs), lambda: mean @ rows
    yield aggregation(work.backward_reads, block.n_sources), lambda: transposed @ outputs
    yield dense, lambda: outputs @ weights
    yield dense, lambda: outputs.T @ gradient
    yield elementwise_kernel(outputs.size, 2, VALUE_BYTES), lambda: np.maximum(outputs, 0)


def _cpu_seconds(run: _Run) -> float:
    start, runs = time.process_time(), 0
    while (elapsed := time.process_time() - start) < _LEAST_TIMED_SECONDS or not runs:
        run()
        runs += 1
    return elapsed / runs


def _random_rows(n_rows: int, width: int) -> np.ndarray:
    return rng_for(0, "timed values").standard_normal((n_rows, width), _VALUE)
