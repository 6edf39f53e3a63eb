"""A CPU that trains with PyTorch Geometric (PyG), where `cpu.py` models an ideal program.

PyG does more work than the ideal program. It runs every layer on all the hops of a batch, in the
layer's own order and on 4-byte values, and it stores a message for every edge. This module lists
that work as kernels, and prices them with the figures that `calibrate` measured.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from nocsim.base.errors import NotApplicableError
from nocsim.gnn import LayerCost, load_workload, sample_batches
from nocsim.platforms.cpu import best_division
from nocsim.platforms.devices import Framework
from nocsim.platforms.host import TRAIN, Host
from nocsim.platforms.results import FRAMEWORK, Platform
from nocsim.platforms.roofline import (
    Cost,
    Kernel,
    Roofline,
    elementwise_kernel,
    gather_kernel,
    step_phases,
    total,
)
from nocsim.platforms.work import BatchWork, LayerWork, TrainingJob

VALUE_BYTES = 4
_ADAM_ARRAYS = 15  # Arrays of the weights' size that Adam reads or writes, beyond plain descent.
_VERTEX_ARRAYS = 2  # Of each width, in each pass: a result, and the result scaled or added to.

# The GNU C library reuses the memory of smaller arrays. From this size on, it asks the operating
# system for new pages each time, which takes longer than filling them.
LARGE_ARRAY_BYTES = 32 * 2**20


class _Convolution(NamedTuple):
    """How one of PyG's layers computes, read from its source."""

    order: str
    self_loops: bool
    forward_arrays: int
    """How often a row for every edge is written or read, going forward."""
    backward_arrays: int


# All layers write the messages and read them to add them up. GCN and GAT also scale them, which
# reads and writes them again. Going back, GAT finds the gradient of the scales too.
_CONVOLUTIONS = {
    "sage": _Convolution("aggregate-first", False, 2, 2),
    "gin": _Convolution("aggregate-first", False, 2, 2),
    "gcn": _Convolution("transform-first", True, 4, 4),
    "gat": _Convolution("transform-first", True, 4, 8),
}


def as_pyg_runs(job: TrainingJob) -> TrainingJob:
    """Return the job as PyG does it. Neighbours of the same targets are sampled in PyG's way."""
    kind, sampler = job.workload.model.kind, job.workload.sampler
    if kind not in _CONVOLUTIONS:
        raise NotApplicableError(
            f"PyG has no layer for model.kind = {kind}; choose from {', '.join(_CONVOLUTIONS)}"
        )
    changes = {"model.order": _CONVOLUTIONS[kind].order, "model.value_bytes": VALUE_BYTES}
    if job.has_own_batches or sampler.kind != "neighbor" or sampler.convention == "pyg":
        return replace(job, workload=load_workload(job.workload, changes))
    workload = load_workload(job.workload, {**changes, "sampler.convention": "pyg"})
    return replace(job, workload=workload, batches=sample_batches(job.graph, workload, job.seed))


def training_kernels(job: TrainingJob, work: BatchWork) -> list[Kernel]:
    """List the kernels of PyG's step on one batch of a job from `as_pyg_runs`."""
    # A layer makes an output for each of its input rows, even for those that nothing reads.
    layers = tuple(part.with_all_destinations for part in work.layers)
    phases = step_phases(job, replace(work, layers=layers), VALUE_BYTES)
    kernels = [kernel for phase in phases for kernel in phase]
    for part, cost in zip(layers, job.layers, strict=True):
        kernels += _message_kernels(_CONVOLUTIONS[job.workload.model.kind], part, cost)
    if job.trains:
        kernels.append(elementwise_kernel(job.n_weights, _ADAM_ARRAYS, VALUE_BYTES))
    return kernels


def gathering_kernels(job: TrainingJob, work: BatchWork) -> list[Kernel]:
    """List the loader's kernels. A full batch needs no loader."""
    if job.is_full_batch:
        return []
    return [gather_kernel(len(work.inputs), job.features * VALUE_BYTES)]


def new_memory_bytes(job: TrainingJob, work: BatchWork) -> int:
    """Return the total size of the large arrays that a step makes."""
    layer = _CONVOLUTIONS[job.workload.model.kind]
    sizes = [] if job.is_full_batch else [len(work.inputs) * job.features]
    for part, cost in zip(work.layers, job.layers, strict=True):
        # Every array of messages is written once and read once.
        n_arrays = (layer.forward_arrays + cost.sends_backward * layer.backward_arrays) // 2
        sizes += [_message_values(layer, part, cost)] * n_arrays
        sizes += [part.n_sources * cost.message_width] * _VERTEX_ARRAYS * (1 + cost.sends_backward)
        sizes += [part.n_sources * cost.out_width] * _VERTEX_ARRAYS * (1 + job.trains)
    return VALUE_BYTES * sum(size for size in sizes if size * VALUE_BYTES >= LARGE_ARRAY_BYTES)


def working_bytes(job: TrainingJob, work: BatchWork) -> int:
    """Return what PyG holds in a step: what the ideal program does, and one layer's messages."""
    messages = max(
        part.n_edges * cost.message_width
        for part, cost in zip(work.layers, job.layers, strict=True)
    )
    copies = _CONVOLUTIONS[job.workload.model.kind].forward_arrays // 2
    return job.working_bytes(work, VALUE_BYTES) + copies * messages * VALUE_BYTES


@dataclass(frozen=True)
class FrameworkRoofline:
    """Prices kernels as a framework runs them: at a share of the ideal program's speed."""

    ideal: Roofline
    framework: Framework

    def cost(self, kernels: list[Kernel]) -> Cost:
        return total([Cost(), *map(self._slowed, kernels)])

    def train(self, job: TrainingJob, work: BatchWork) -> Cost:
        rate = 1e9 * self.framework.new_memory_gb_per_second * self.ideal.device.cores
        overhead = Cost(1e-6 * self.framework.batch_us + new_memory_bytes(job, work) / rate)
        return total([overhead, self.cost(training_kernels(job, work))])

    def gather(self, job: TrainingJob, work: BatchWork) -> Cost:
        return self.cost(gathering_kernels(job, work))

    def _slowed(self, kernel: Kernel) -> Cost:
        framework, (seconds, joules) = self.framework, self.ideal.cost(kernel)
        is_dense = kernel.kind == "dense"
        return Cost(
            seconds / (framework.dense_efficiency if is_dense else framework.efficiency), joules
        )


def model_framework(name: str, host: Host, framework: Framework) -> Platform:
    """Model the CPU training with the framework, on the best division of its cores."""
    job = as_pyg_runs(host.job)
    rate = {"sampled_edges_per_second": framework.sampled_edges_per_second}
    # Results stay with the job that all platforms share, so that their throughputs compare.
    running = replace(host, cpu=host.cpu.model_copy(update=rate), job=job)
    needed = max(working_bytes(job, work) for work in job.works)
    running.require_graph(VALUE_BYTES, needed - job.is_full_batch * job.feature_bytes(VALUE_BYTES))
    details = {"value_bytes": VALUE_BYTES, "working_bytes": needed, "framework": framework.name}

    def platform(cores: Host) -> Platform:
        roofline = FrameworkRoofline(cores.roofline, framework)
        stages = [cores.on_cores(TRAIN, [roofline.train(job, work) for work in job.works])]
        if not job.is_full_batch:
            gathering = cores.on_cores("gather", [roofline.gather(job, w) for w in job.works])
            stages = [cores.sampling(), gathering, *stages]
        return host.assemble(name, "cpu", stages, host.cpu.idle_watts, details, FRAMEWORK)

    return best_division(running, platform)


def _message_values(layer: _Convolution, part: LayerWork, cost: LayerCost) -> int:
    return (part.n_edges + layer.self_loops * part.n_sources) * cost.message_width


def _message_kernels(layer: _Convolution, part: LayerWork, cost: LayerCost) -> Iterator[Kernel]:
    n_values = _message_values(layer, part, cost)
    yield elementwise_kernel(n_values, layer.forward_arrays, VALUE_BYTES)
    if cost.sends_backward:
        yield elementwise_kernel(n_values, layer.backward_arrays, VALUE_BYTES)
