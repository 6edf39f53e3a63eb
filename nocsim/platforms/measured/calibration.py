"""`calibrate`: time kernels on this machine, and fit the CPU model's speeds to those times."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.settings import Settings, split_settings
from nocsim.gnn import Workload, load_workload
from nocsim.platforms.devices import Cpu, CpuFile, check_device_target, load_cpu, write_device
from nocsim.platforms.measured.executed import check_executable, is_executable
from nocsim.platforms.measured.framework_fit import (
    FrameworkTimes,
    TimedStep,
    fit_framework,
    modelled_seconds,
    require_framework,
    time_framework,
)
from nocsim.platforms.measured.machine import describe_core
from nocsim.platforms.measured.trials import (
    VALUE_BYTES,
    KernelTrial,
    Trial,
    kernel_trials,
    launch_trials,
    sampler_trial,
    step_trials,
    time_trials,
)
from nocsim.platforms.roofline import Kernel, Roofline
from nocsim.platforms.work import TrainingJob

_COMMENT = """One core of a machine, as timed by nocsim calibrate.
Measured: tflops, memory_gb_per_second, the efficiencies, launch_us, sampled_edges_per_second.
From the system, if it tells: cache_mb, memory_gb. Assumed: idle_watts and the energies."""
_FRAMEWORK_COMMENT = "[cpu.framework] is fitted to real training steps, on one thread."


@dataclass(frozen=True)
class FittedTime:
    """A measured time beside the calibrated model's."""

    graph: str
    what: str
    """A kernel's kind, "step" or "framework step"."""
    width: int
    measured_seconds: float
    modelled_seconds: float

    @property
    def error(self) -> float:
        return self.modelled_seconds / self.measured_seconds - 1


@dataclass(frozen=True)
class Calibration:
    """A CPU description fitted to this machine, and how well it predicts the measured times."""

    cpu: Cpu
    kernels: tuple[FittedTime, ...]
    """The times that `cpu` was fitted to."""
    steps: tuple[FittedTime, ...]
    """Whole training steps, which the fit did not see."""
    framework_fit: tuple[FittedTime, ...] = ()
    """The framework's steps that `cpu.framework` was fitted to."""
    framework_steps: tuple[FittedTime, ...] = ()
    """The framework's steps on the graphs to check, which the fit did not see."""

    def save(self, path: str | Path) -> None:
        """Write a file that `--cpu` takes."""
        comment = f"{_COMMENT}\n{_FRAMEWORK_COMMENT}" if self.cpu.framework else _COMMENT
        write_device(path, CpuFile(cpu=self.cpu), comment)

    def to_dict(self) -> dict[str, Any]:
        """Return what `nocsim calibrate --json` prints."""
        document: dict[str, Any] = {"cpu": self.cpu.model_dump()}
        for name in ("kernels", "steps", "framework_fit", "framework_steps"):
            timings = getattr(self, name)
            document[f"median_{name.removesuffix('s')}_error"] = median_error(timings)
            document[name] = [{**asdict(each), "error": each.error} for each in timings]
        return document


def median_error(timings: Sequence[FittedTime]) -> float | None:
    return median(abs(timing.error) for timing in timings) if timings else None


def check_calibration_target(path: str | Path) -> None:
    check_device_target(path, _COMMENT.splitlines()[0])


def calibrate(
    graphs: Sequence[Any],
    workload: Any = None,
    *,
    check: Sequence[Any] = (),
    settings: Settings | None = None,
    repeats: int = 7,
    seed: int = 0,
    framework: str | None = None,
) -> Calibration:
    """Fit a CPU to kernels timed on batches of `graphs`, and try it on whole steps of `check`.

    Everything runs on one thread and is timed in CPU time, so the result describes one core.
    Settings of `[cpu]` replace what is measured or assumed. With `framework="pyg"`, real steps of
    PyTorch Geometric are timed too, and `cpu.framework` is fitted to them.
    """
    workload_settings, cpu_settings = split_settings(settings, Workload, CpuFile)
    workload, core = load_workload(workload, workload_settings), describe_core()
    core = load_cpu(core, cpu_settings)
    if not isinstance(graphs, list | tuple) or not isinstance(check, list | tuple) or not graphs:
        raise InputError("graphs and check are lists, and graphs needs one graph or more")
    if isinstance(repeats, bool) or not isinstance(repeats, int) or repeats < 1:
        raise InputError(f"repeats must be a whole number, 1 or more, not {repeats!r}")
    kind, trains = workload.model.kind, not workload.training.inference
    if framework is not None:
        require_framework(framework)
    elif check:
        check_executable(kind, trains=trains)
    jobs, checked = (
        [TrainingJob.load(graph, workload, seed) for graph in each] for each in (graphs, check)
    )
    kernels = [trial for job in jobs for trial in kernel_trials(job)]
    launches, samplers = launch_trials(), [sampler_trial(job) for job in jobs]
    executed = checked if is_executable(kind, trains=trains) else []
    steps = [step_trials(job) for job in executed]
    framework_times = None if framework is None else time_framework(jobs, checked, repeats)
    time_trials([*kernels, *launches, *samplers, *itertools.chain(*steps)], repeats)

    figures = {"launch_us": 1e6 * fmean(trial.seconds for trial in launches)}
    edges = sum(batch.n_sampled_edges for job in jobs for batch in job.batches)
    if edges and not jobs[0].is_full_batch:
        figures["sampled_edges_per_second"] = edges / sum(trial.seconds for trial in samplers)
    timed = [(trial.kernel, trial.seconds) for trial in kernels]
    cpu = load_cpu(fit_roofline(core.model_copy(update=figures), timed), cpu_settings)
    roofline = Roofline(cpu, VALUE_BYTES)
    calibration = Calibration(
        cpu,
        tuple(_kernel_timing(roofline, trial) for trial in kernels),
        tuple(_step_timing(roofline, *each) for each in zip(executed, steps, strict=True)),
    )
    return calibration if framework_times is None else _with_framework(calibration, framework_times)


def fit_roofline(start: Cpu, timed: Sequence[tuple[Kernel, float]]) -> Cpu:
    """Fit the dense, sparse, streaming and gathering rates to the kernels' measured seconds.

    The fit minimises the logarithm of modelled over measured time, so all kernels weigh alike.
    """
    from scipy.optimize import least_squares

    def device(logs: np.ndarray) -> Cpu:
        dense, sparse, stream, gather_share = np.exp(logs).tolist()
        tflops = max(dense, sparse)
        figures = {
            "tflops": tflops,
            "dense_efficiency": dense / tflops,
            "sparse_efficiency": sparse / tflops,
            "memory_gb_per_second": stream,
            "stream_efficiency": 1.0,
            "gather_efficiency": gather_share,
        }
        return start.model_copy(update=figures)

    def misfit(logs: np.ndarray) -> np.ndarray:
        roofline = Roofline(device(logs), VALUE_BYTES)
        return np.log([roofline.cost(kernel).seconds / seconds for kernel, seconds in timed])

    def reached(kind: str, amount: Callable[[Kernel], float], otherwise: float) -> float:
        rates = [amount(kernel) / seconds for kernel, seconds in timed if kernel.kind == kind]
        return median([rate for rate in rates if rate] or [otherwise])

    # Start from the measured rates. The fit cannot move a rate so high that it limits no kernel.
    guess = np.log(
        [
            reached("dense", lambda kernel: kernel.flops / 1e12, start.tflops),
            reached("aggregate", lambda kernel: kernel.flops / 1e12, start.tflops),
            reached("elementwise", lambda kernel: kernel.streamed_bytes / 1e9, 10),
            0.5,
        ]
    )
    bounds = guess - np.log(10), guess + np.log([10, 10, 10, 2])
    fit = least_squares(misfit, guess, bounds=bounds, loss="soft_l1", f_scale=0.2)
    figures = device(fit.x).model_dump()
    return Cpu(**{k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in figures.items()})


def _with_framework(calibration: Calibration, times: FrameworkTimes) -> Calibration:
    framework = fit_framework(calibration.cpu, times)
    cpu = calibration.cpu.model_copy(update={"framework": framework})

    def timing(step: TimedStep) -> FittedTime:
        job, modelled = step.job, modelled_seconds(cpu, framework, step.job)
        return FittedTime(job.graph.name, "framework step", job.features, step.seconds, modelled)

    return replace(
        calibration,
        cpu=cpu,
        framework_fit=tuple(map(timing, times.fitted)),
        framework_steps=tuple(map(timing, times.checked)),
    )


def _kernel_timing(roofline: Roofline, trial: KernelTrial) -> FittedTime:
    modelled = roofline.cost(trial.kernel).seconds
    return FittedTime(trial.graph, trial.kernel.kind, trial.width, trial.seconds, modelled)


def _step_timing(roofline: Roofline, job: TrainingJob, trials: Sequence[Trial]) -> FittedTime:
    modelled = fmean(
        roofline.gather(0 if job.is_full_batch else len(work.inputs), job.features).seconds
        + roofline.train(job, work).seconds
        for work in job.works
    )
    measured = fmean(trial.seconds for trial in trials)
    return FittedTime(job.graph.name, "step", job.features, measured, modelled)
