"""One GPU as a platform, and the ways in which it can share the work with its host CPU."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nocsim.base.seeds import rng_for
from nocsim.platforms.devices import Gpu
from nocsim.platforms.host import (
    TRAIN,
    DoesNotFitError,
    Host,
    StageCosts,
    require_memory,
    sampling_cost,
    transfer_cost,
)
from nocsim.platforms.results import Platform
from nocsim.platforms.roofline import Roofline, total
from nocsim.platforms.settings import OffloadSpec
from nocsim.platforms.work import BatchWork, TrainingJob

GPU_UNIT = "the GPU"
_CPU_SHARES_TRIED = (0, 1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2)


def model_gpu(name: str, host: Host, gpu: Gpu, offload: OffloadSpec) -> Platform:
    """Model a GPU that does all the training, fed with batches by the host."""
    return _HostAndGpu(host, gpu, offload, host.job.works).platform(name)


def model_split(name: str, host: Host, gpu: Gpu, offload: OffloadSpec) -> Platform:
    """Model a CPU and a GPU that each train on a share of a batch's targets, and add gradients."""
    shares = _CPU_SHARES_TRIED if offload.cpu_share is None else (offload.cpu_share,)
    candidates, refusals = [], []
    for share in shares:
        try:
            platform = _split(host, gpu, offload, share).platform(name)
        except DoesNotFitError as refusal:
            refusals.append(refusal)
        else:
            candidates.append(replace(platform, details={**platform.details, "cpu_share": share}))
    if not candidates:
        raise refusals[0]
    return min(candidates, key=lambda platform: platform.step_seconds or 0.0)


def choose_cached(job: TrainingJob, policy: Literal["degree", "chance"], n_rows: int) -> np.ndarray:
    """Return bool[vertex]: the `n_rows` vertices whose features are kept on the GPU.

    They are those with most out-edges ("degree") or those most likely to be sampled ("chance"). The
    timed batches are not looked at.
    """
    cached = np.full(job.graph.n_vertices, n_rows >= job.graph.n_vertices)
    if 0 < n_rows < job.graph.n_vertices:
        by_degree = policy == "degree"
        worth = job.graph.out_degrees if by_degree else job.profile.layers[0].source_probability
        cached[np.argsort(-worth, kind="stable")[:n_rows]] = True
    return cached


@dataclass(frozen=True)
class _HostAndGpu:
    """A host and a GPU, with the part of each batch that each of them trains on."""

    host: Host
    gpu: Gpu
    offload: OffloadSpec
    works: Sequence[BatchWork]
    """The GPU's part of each batch."""
    cpu_works: Sequence[BatchWork] = ()

    def platform(self, name: str) -> Platform:
        host, job = self.host, self.host.job
        roofline = Roofline.of(self.gpu, job)
        value_bytes = roofline.value_bytes
        used_bytes = self._require_memory(value_bytes)
        cached = self._cached(value_bytes, free_bytes=1e9 * self.gpu.memory_gb - used_bytes)
        hits = [int(np.count_nonzero(cached[work.inputs])) for work in self.works]
        stage_costs = [] if job.is_full_batch else self._feeding(hits, value_bytes)
        stage_costs += self._training(roofline, hits)
        details = {
            "value_bytes": value_bytes,
            "working_bytes": used_bytes,
            "cached_vertices": int(cached.sum()),
            "cache_hit_rate": sum(hits) / max(1, sum(len(work.inputs) for work in self.works)),
            "kernel_seconds": roofline.seconds_by_kind(job, self.works),
            "launch_seconds": roofline.launch_seconds(job, self.works[0]),
        }
        idle_watts = host.cpu.idle_watts + self.gpu.idle_watts
        return host.assemble(name, "gpu", stage_costs, idle_watts, details)

    @property
    def _samples_on_gpu(self) -> bool:
        return self.offload.sampling == "device" and not self.host.job.is_full_batch

    def _require_memory(self, value_bytes: int) -> int:
        """Return the bytes that a step needs on the GPU, or raise `DoesNotFitError`."""
        job, cpu_value_bytes = self.host.job, self.host.roofline.value_bytes
        cpu_bytes = [job.working_bytes(work, cpu_value_bytes) for work in self.cpu_works]
        self.host.require_graph(value_bytes, max(cpu_bytes, default=0))
        needed, what = max(job.working_bytes(work, value_bytes) for work in self.works), "a step's"
        if self._samples_on_gpu:
            needed, what = needed + job.structure_bytes, "the graph's edges and a step's"
        require_memory(self.gpu, needed, f"{what} inputs, activations and weights")
        return needed

    def _cached(self, value_bytes: int, free_bytes: float) -> np.ndarray:
        job, offload = self.host.job, self.offload
        if offload.cache == "none" or job.is_full_batch:
            return np.zeros(job.graph.n_vertices, bool)
        wanted = round(offload.cache_share * job.graph.n_vertices)
        room = int(free_bytes // (job.features * value_bytes))
        return choose_cached(job, offload.cache, min(wanted, room))

    def _feeding(self, hits: Sequence[int], value_bytes: int) -> list[StageCosts]:
        """Return the stages that bring a batch to the GPU. `hits` counts its cached rows."""
        host, job = self.host, self.host.job
        misses = [len(work.inputs) - n for work, n in zip(self.works, hits, strict=True)]
        sent_bytes = [n_rows * job.features * value_bytes for n_rows in misses]
        if self._samples_on_gpu:
            costs = [sampling_cost(self.gpu, batch.n_sampled_edges) for batch in job.batches]
            sampling, edges_sent = StageCosts("sample", costs, unit=GPU_UNIT), self.cpu_works
        else:
            sampling, edges_sent = host.sampling(), self.works
        for index, work in enumerate(edges_sent):
            sent_bytes[index] += work.structure_bytes
        transfer = StageCosts("transfer", [transfer_cost(self.gpu, n) for n in sent_bytes])
        return [sampling, host.gathering(misses, value_bytes), transfer]

    def _training(self, roofline: Roofline, hits: Sequence[int]) -> list[StageCosts]:
        host, job, cpu = self.host, self.host.job, self.host.roofline
        costs = [
            total([roofline.gather(n_hits, job.features), roofline.train(job, work)])
            for work, n_hits in zip(self.works, hits, strict=True)
        ]
        if not self.cpu_works:
            return [StageCosts(TRAIN, costs, unit=GPU_UNIT)]
        one_way = transfer_cost(self.gpu, job.n_weights * roofline.value_bytes * job.trains)
        cpu_costs = [
            total([cpu.gather(len(work.inputs), job.features), cpu.train(job, work), one_way])
            for work in self.cpu_works
        ]
        # The two train side by side. Two stages model that, since the slower sets the rate.
        return [
            host.on_cores("train on host", cpu_costs),
            StageCosts(TRAIN, [total([cost, one_way]) for cost in costs], unit=GPU_UNIT),
        ]


def _split(host: Host, gpu: Gpu, offload: OffloadSpec, cpu_share: float) -> _HostAndGpu:
    job = host.job
    if not cpu_share:
        return _HostAndGpu(host, gpu, offload, job.works)
    parts = {}
    for index, batch in enumerate(dict.fromkeys(job.batches)):
        targets = rng_for(job.seed, "split", index).permutation(batch.targets)
        on_cpu, on_gpu = np.split(targets, [round(cpu_share * len(targets))])
        parts[batch] = BatchWork.for_targets(batch, on_gpu), BatchWork.for_targets(batch, on_cpu)
    works, cpu_works = zip(*(parts[batch] for batch in job.batches), strict=True)
    return _HostAndGpu(host, gpu, offload, works, cpu_works)
