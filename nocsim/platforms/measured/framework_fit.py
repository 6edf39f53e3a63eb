"""Time real steps of a framework on this machine, and fit the framework model to those times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from statistics import fmean

import numpy as np

from nocsim.base.errors import InputError, suggest
from nocsim.base.progress import note
from nocsim.gnn import load_workload
from nocsim.graphs import Graph, GraphSpec
from nocsim.platforms.devices import Cpu, Framework
from nocsim.platforms.framework import (
    LARGE_ARRAY_BYTES,
    VALUE_BYTES,
    FrameworkRoofline,
    as_pyg_runs,
    gathering_kernels,
    new_memory_bytes,
    training_kernels,
    working_bytes,
)
from nocsim.platforms.measured.trials import WIDTHS, Trial, require_half_of_memory, time_trials
from nocsim.platforms.roofline import Roofline
from nocsim.platforms.work import TrainingJob

FRAMEWORKS = ("pyg",)

_BATCH_DIVISORS = (1, 8)
_TINY_VERTICES = 16
_FILLED_BYTES = 2 * LARGE_ARRAY_BYTES


@dataclass(frozen=True)
class TimedStep:
    """A job as the framework runs it, and the CPU time of one of its steps."""

    job: TrainingJob
    seconds: float


@dataclass(frozen=True)
class FrameworkTimes:
    """What was measured of a framework."""

    name: str
    sampler: str
    sampled_edges_per_second: float | None
    """None if no edge was sampled."""
    new_memory_gb_per_second: float
    fitted: Sequence[TimedStep]
    checked: Sequence[TimedStep]


def require_framework(name: object) -> None:
    """Refuse a framework that is unknown or not installed, without importing it."""
    if name not in FRAMEWORKS:
        raise InputError(f"no framework '{name}'; {suggest(str(name), FRAMEWORKS)}")
    if not (find_spec("torch") and find_spec("torch_geometric")):
        raise InputError(
            "timing PyG needs PyTorch and PyTorch Geometric; install PyTorch's CPU build, and "
            "then nocsim with its extra, as in pip install '.[pyg]' (see docs/platforms.md)"
        )


def time_framework(
    jobs: Sequence[TrainingJob], checked: Sequence[TrainingJob], rounds: int
) -> FrameworkTimes:
    """Time steps on `jobs` at several sizes, and on `checked` as they are."""
    jobs, checked = [as_pyg_runs(job) for job in jobs], [as_pyg_runs(job) for job in checked]
    fitted = [_tiny(jobs[0]), *(variant for job in jobs for variant in _variants(job))]
    stepped = [*fitted, *checked]
    held = sum(job.feature_bytes(VALUE_BYTES) for job in stepped)
    for job in stepped:
        require_half_of_memory(job, held + max(working_bytes(job, work) for work in job.works))

    from nocsim.platforms.measured import pyg_step

    sampler = pyg_step.sampler_name(jobs[0])
    if sampler == "nocsim":
        note(
            "nocsim's sampler feeds PyG's loader here, and the rest of each step is PyG's. PyG's "
            'own is timed for sampler.kind = "neighbor" if pyg-lib or torch-sparse is installed'
        )
    with pyg_step.on_one_thread(jobs[0].seed):
        steps = [Trial(pyg_step.PygStep(job)) for job in stepped]
        loaders = [pyg_step.endless_batches(job, with_features=False) for job in jobs]
        samplings = [Trial(partial(next, loader)) for loader in loaders]
        new, reused = map(Trial, pyg_step.fillers(_FILLED_BYTES))
        for trial in steps:
            trial.run()  # The first step also makes the optimiser's state.
        time_trials([*steps, *samplings, new, reused], rounds)
    rate = sum(map(_sampled_edges, jobs)) / sum(trial.seconds for trial in samplings)
    timed = [TimedStep(job, trial.seconds) for job, trial in zip(stepped, steps, strict=True)]
    return FrameworkTimes(
        name=pyg_step.VERSIONS,
        sampler=sampler,
        sampled_edges_per_second=rate or None,
        # An allocator that keeps large arrays makes the two times equal, apart from noise.
        new_memory_gb_per_second=1e-9 * _FILLED_BYTES / max(new.seconds - reused.seconds, 1e-6),
        fitted=timed[: len(fitted)],
        checked=timed[len(fitted) :],
    )


def fit_framework(cpu: Cpu, times: FrameworkTimes) -> Framework:
    """Fit the cost of a batch and the two efficiencies to the steps in `times.fitted`.

    The fit minimises the logarithm of modelled over measured time, so all steps weigh alike.
    """
    from scipy.optimize import least_squares

    rate = times.sampled_edges_per_second or cpu.sampled_edges_per_second

    def known_seconds(job: TrainingJob) -> float:
        new_gb = 1e-9 * fmean(new_memory_bytes(job, work) for work in job.works)
        return _sampled_edges(job) / rate + new_gb / times.new_memory_gb_per_second

    measured = np.array([step.seconds for step in times.fitted])
    known = np.array([known_seconds(step.job) for step in times.fitted])
    ideal = np.array([_ideal_seconds(cpu, step.job) for step in times.fitted])

    def misfit(logs: np.ndarray) -> np.ndarray:
        return np.log((known + np.exp(logs[0]) + ideal @ np.exp(-logs[1:])) / measured)

    guess = np.log([measured.min(), 1, 1])
    reach = np.log([1000, 100, 100])
    fit = least_squares(
        misfit, guess, bounds=(guess - reach, guess + reach), loss="soft_l1", f_scale=0.2
    )
    batch_seconds, dense_efficiency, efficiency = np.exp(fit.x)
    figures = {
        "batch_us": 1e6 * batch_seconds,
        "efficiency": efficiency,
        "dense_efficiency": dense_efficiency,
        "sampled_edges_per_second": rate,
        "new_memory_gb_per_second": times.new_memory_gb_per_second,
    }
    rounded = {key: float(f"{value:.4g}") for key, value in figures.items()}
    return Framework(name=times.name, sampler=times.sampler, **rounded)


def modelled_seconds(cpu: Cpu, framework: Framework, job: TrainingJob) -> float:
    """Return the modelled time of a step on one core, which samples, gathers and trains in turn."""
    roofline = FrameworkRoofline(Roofline(cpu, VALUE_BYTES), framework)
    return _sampled_edges(job) / framework.sampled_edges_per_second + fmean(
        roofline.gather(job, work).seconds + roofline.train(job, work).seconds for work in job.works
    )


def _ideal_seconds(cpu: Cpu, job: TrainingJob) -> tuple[float, float]:
    """Return the ideal time of a step's matrix products, and that of all its other kernels."""
    roofline, seconds = Roofline(cpu, VALUE_BYTES), {True: 0.0, False: 0.0}
    for work in job.works:
        for kernel in gathering_kernels(job, work) + training_kernels(job, work):
            seconds[kernel.kind == "dense"] += roofline.cost(kernel).seconds / len(job.works)
    return seconds[True], seconds[False]


def _sampled_edges(job: TrainingJob) -> float:
    return 0 if job.is_full_batch else fmean(batch.n_sampled_edges for batch in job.batches)


def _variants(job: TrainingJob) -> list[TrainingJob]:
    """Vary the features and the batch, so that the fit can tell its three figures apart."""
    sampler, variants = job.workload.sampler, []
    has_batch = sampler.kind not in ("full", "cluster")
    for divisor in _BATCH_DIVISORS if has_batch else [1]:
        smaller = load_workload(job.workload, {"sampler.batch": max(1, sampler.batch // divisor)})
        sized = TrainingJob.load(job.graph, smaller, job.seed)
        variants += [
            replace(sized, workload=load_workload(smaller, {"graph.features": width}))
            for width in WIDTHS
        ]
    return variants


def _tiny(job: TrainingJob) -> TrainingJob:
    """Return the job on a small ring, where the cost of a batch is nearly the whole step."""
    vertices = np.arange(_TINY_VERTICES)
    ring = Graph.from_edges(vertices, np.roll(vertices, 1), _TINY_VERTICES, name="a small ring")
    workload = job.workload.model_copy(update={"graph": GraphSpec(features=1, undirected=True)})
    return TrainingJob.load(ring, workload, job.seed)
