"""The host: the CPU that feeds a platform with batches.

Each platform is a pipeline of stages, such as sample, gather, transfer and train. `Host` prices the
stages that run on the CPU, and turns a list of stages into the platform's results.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from nocsim.base.errors import InputError
from nocsim.platforms.devices import Attached, Cpu, Device, Processor
from nocsim.platforms.pipeline import Stage, run_pipeline
from nocsim.platforms.results import Kind, Method, Platform, StageUse
from nocsim.platforms.roofline import LINE_BYTES, Cost, Roofline
from nocsim.platforms.settings import SystemSpec
from nocsim.platforms.work import TrainingJob

TRAIN = "train"
_JOULES_PER_KWH = 3.6e6
_CORES = "the host's cores"


@dataclass(frozen=True)
class StageCosts:
    """One stage of the pipeline, with the time and energy that each batch takes there."""

    name: str
    costs: Sequence[Cost]
    workers: int = 1
    unit: str | None = None

    @property
    def stage(self) -> Stage:
        return Stage(self.name, [cost.seconds for cost in self.costs], self.workers, self.unit)


class DoesNotFitError(Exception):
    """The workload is too large for a platform. The message says by how much."""


def require_memory(device: Device, needed_bytes: float, what: str) -> None:
    if needed_bytes > 1e9 * device.memory_gb:
        raise DoesNotFitError(
            f"does not fit: {what} need {needed_bytes / 1e9:,.4g} GB, "
            f"and {device.name} has {device.memory_gb:,.4g} GB"
        )


def sampling_cost(device: Processor, n_edges: float) -> Cost:
    """Return the cost of sampling edges. Each one reads one cache line from memory."""
    joules = 1e-12 * n_edges * LINE_BYTES * device.memory_pj_per_byte
    return Cost(n_edges / device.sampled_edges_per_second, joules)


def transfer_cost(link: Attached, n_bytes: float) -> Cost:
    return Cost(link.transfer_seconds(n_bytes), 1e-12 * n_bytes * link.link_pj_per_byte)


@dataclass(frozen=True, eq=False)
class Host:
    """A CPU working on a training job. Some cores sample; the others gather features or train."""

    cpu: Cpu
    job: TrainingJob
    system: SystemSpec

    def __post_init__(self) -> None:
        check_workers(self.cpu, self.system)

    @property
    def workers(self) -> int:
        return self.system.host.sampling_workers or max(1, self.cpu.cores // 2)

    def with_workers(self, count: int) -> "Host":
        host = self.system.host.model_copy(update={"sampling_workers": count})
        return replace(self, system=self.system.model_copy(update={"host": host}))

    @property
    def roofline(self) -> Roofline:
        """The speed of the cores that do not sample, or of all the cores if every one samples."""
        spare = 0 if self.job.is_full_batch else self.cpu.cores - self.workers
        return Roofline.of(self.cpu, self.job).on_cores(spare or self.cpu.cores)

    def require_graph(self, value_bytes: int, more_bytes: float = 0) -> None:
        graph_bytes = self.job.structure_bytes + self.job.feature_bytes(value_bytes)
        what = "the graph, its features and a step" if more_bytes else "the graph and its features"
        require_memory(self.cpu, graph_bytes + more_bytes, what)

    def sampling(self) -> StageCosts:
        costs = [sampling_cost(self.cpu, batch.n_sampled_edges) for batch in self.job.batches]
        if self.workers < self.cpu.cores:
            return StageCosts("sample", costs, self.workers)
        return self.on_cores("sample", [Cost(s / self.workers, joules) for s, joules in costs])

    def on_cores(self, name: str, costs: Sequence[Cost]) -> StageCosts:
        """Return a stage that takes turns with the others on the cores that do not sample."""
        return StageCosts(name, costs, unit=_CORES)

    def gathering(self, rows_by_batch: Iterable[int], value_bytes: int) -> StageCosts:
        """Return the stage that collects each batch's feature rows from memory."""
        roofline = Roofline(self.roofline.device, value_bytes)
        costs = [roofline.gather(n_rows, self.job.features) for n_rows in rows_by_batch]
        return self.on_cores("gather", costs)

    def assemble(
        self,
        name: str,
        kind: Kind,
        stage_costs: Sequence[StageCosts],
        idle_watts: float,
        details: Mapping[str, Any],
        method: Method = "modelled",
    ) -> Platform:
        """Run the stages as a pipeline, and return the platform's times, energy and carbon.

        `idle_watts` is the idle power of the host and the device together.
        """
        stages = [each.stage for each in stage_costs]
        stages = [stage for stage in stages if stage.mean_seconds or stage.name == TRAIN]
        pipeline = run_pipeline(stages, self.system.host.queue_batches)
        seconds, job = pipeline.step_seconds, self.job
        work_joules = sum(fmean(cost.joules for cost in each.costs) for each in stage_costs)
        joules = idle_watts * seconds + work_joules
        kwh_per_epoch = joules * job.steps_per_epoch / _JOULES_PER_KWH
        uses = {s.name: StageUse(s.mean_seconds, s.workers, pipeline.use[s.name]) for s in stages}
        return Platform(
            name=name,
            kind=kind,
            method=method,
            step_seconds=seconds,
            device_seconds=uses[TRAIN].seconds,
            vertices_per_second=job.vertices_per_step / seconds if seconds else None,
            joules=joules,
            epoch_seconds=seconds * job.steps_per_epoch,
            carbon_grams_per_epoch=kwh_per_epoch * self.system.carbon.grams_per_kwh,
            bottleneck=pipeline.bottleneck,
            stages=uses,
            details={"idle_joules": idle_watts * seconds, **details},
        )


def check_workers(cpu: Cpu, system: SystemSpec) -> None:
    workers = system.host.sampling_workers
    if workers and workers > cpu.cores:
        raise InputError(
            f"host.sampling_workers = {workers}, but {cpu.name} has cpu.cores = {cpu.cores}; "
            "lower it"
        )
