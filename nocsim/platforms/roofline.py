"""The time and energy of a training step on a CPU or GPU, by the roofline model.

A step is a list of kernels, such as a matrix product. In the roofline model, a kernel takes the
longer of two times: its arithmetic at the device's peak, and its bytes at the memory's bandwidth.
In full, it takes

    launch + max(
        FLOPs / (peak x efficiency) x skew,
        (bytes in order / stream efficiency + bytes missed / gather efficiency) / bandwidth,
    )

where the skew is above 1 only if one vertex has more than a core's share of the edges.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from nocsim.gnn import LayerCost
from nocsim.gnn.layers import LOSS_FLOPS_PER_CLASS
from nocsim.platforms.devices import Gpu, Processor
from nocsim.platforms.work import EDGE_BYTES, BatchWork, LayerWork, Reads, TrainingJob

KernelKind = Literal["gather", "aggregate", "dense", "elementwise"]

LINE_BYTES = 64  # Memory is read in whole lines, however narrow a row is.
_SINGLE_BYTES = 4
_HALF_BYTES = 2


class Cost(NamedTuple):
    seconds: float = 0.0
    joules: float = 0.0
    """The energy of the work itself, without idle power."""


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(math.fsum, zip(*costs, strict=True)))


@dataclass(frozen=True)
class Kernel:
    """One operation that a device launches, described by its arithmetic and its memory traffic."""

    kind: KernelKind
    flops: float = 0.0
    streamed_bytes: float = 0.0
    """Read or written once, in order."""
    row_bytes: float = 0.0
    """The size of a row that is read at random."""
    rows_once: int = 0
    """Reads of rows that are all different."""
    reads: Reads | None = None
    """Reads of rows that may repeat, and so may be found in the cache."""


@dataclass(frozen=True)
class Roofline:
    """Prices kernels on one processor, for values of `value_bytes` each."""

    device: Processor
    value_bytes: int

    @classmethod
    def of(cls, device: Processor, job: TrainingJob) -> "Roofline":
        """Use the workload's value size, widened if the device cannot compute in it."""
        has_halves = isinstance(device, Gpu) and device.half_tflops > 0
        narrowest = _HALF_BYTES if has_halves else _SINGLE_BYTES
        return cls(device, max(narrowest, job.workload.model.value_bytes))

    def on_cores(self, cores: int) -> "Roofline":
        """Return the roofline of some cores, with their share of arithmetic and all the memory."""
        tflops = self.device.tflops * cores / self.device.cores
        return replace(
            self, device=self.device.model_copy(update={"cores": cores, "tflops": tflops})
        )

    def cost(self, kernel: Kernel) -> Cost:
        """Return a kernel's time, launch included, and its energy."""
        device = self.device
        flops_per_second, pj_per_flop = self.arithmetic(kernel.kind)
        compute_seconds = kernel.flops / flops_per_second
        line_bytes = LINE_BYTES * math.ceil(kernel.row_bytes / LINE_BYTES)
        missed_rows = kernel.rows_once
        if kernel.reads is not None and len(kernel.reads.rows):
            missed_rows += kernel.reads.misses(int(1e6 * device.cache_mb / line_bytes))
            # One core makes a whole output row, so the longest can outlast all the others.
            compute_seconds *= max(1, device.cores * kernel.reads.longest / len(kernel.reads.rows))
        random_bytes = missed_rows * line_bytes
        memory_seconds = (
            kernel.streamed_bytes / device.stream_efficiency
            + random_bytes / device.gather_efficiency
        ) / (1e9 * device.memory_gb_per_second)
        memory_pj = (kernel.streamed_bytes + random_bytes) * device.memory_pj_per_byte
        return Cost(
            seconds=1e-6 * device.launch_us + max(compute_seconds, memory_seconds),
            joules=1e-12 * (kernel.flops * pj_per_flop + memory_pj),
        )

    def gather(self, n_rows: int, width: int) -> Cost:
        return self.cost(gather_kernel(n_rows, width * self.value_bytes)) if n_rows else Cost()

    def train(self, job: TrainingJob, work: BatchWork) -> Cost:
        """Return the cost of a whole step, apart from gathering its input features."""
        phases = step_phases(job, work, self.value_bytes)
        return total(self.cost(kernel) for phase in phases for kernel in phase)

    def seconds_by_kind(self, job: TrainingJob, works: Sequence[BatchWork]) -> dict[str, float]:
        """Split the time of `train` by kind of kernel, as a mean over the batches."""
        seconds = dict.fromkeys(("aggregate", "dense", "elementwise"), 0.0)
        for work in works:
            for phase in step_phases(job, work, self.value_bytes):
                for kernel in phase:
                    seconds[kernel.kind] += self.cost(kernel).seconds / len(works)
        return seconds

    def launch_seconds(self, job: TrainingJob, work: BatchWork) -> float:
        """Return the part of the time of `train` that goes on launching kernels."""
        n_kernels = sum(map(len, step_phases(job, work, self.value_bytes)))
        return 1e-6 * self.device.launch_us * n_kernels

    def arithmetic(self, kind: KernelKind) -> tuple[float, float]:
        """Return the FLOPs a second that a kind of kernel reaches, and the picojoules of each."""
        device = self.device
        widening = max(1.0, self.value_bytes / _SINGLE_BYTES)
        tflops, pj_per_flop = device.tflops / widening, device.pj_per_flop * widening
        if kind == "dense" and isinstance(device, Gpu) and self.value_bytes <= _HALF_BYTES:
            tflops, pj_per_flop = device.half_tflops, device.half_pj_per_flop
        efficiency = device.dense_efficiency if kind == "dense" else device.sparse_efficiency
        return 1e12 * tflops * efficiency, pj_per_flop


def gather_kernel(n_rows: int, row_bytes: int) -> Kernel:
    return Kernel(
        "gather", streamed_bytes=n_rows * row_bytes, row_bytes=row_bytes, rows_once=n_rows
    )


def aggregate_kernel(
    reads: Reads, n_outputs: int, width: int, value_bytes: int, flops: float = 0.0
) -> Kernel:
    n_edges, row_bytes = len(reads.rows), width * value_bytes
    return Kernel(
        "aggregate",
        # A sparse product multiplies by the edge's weight even where a bare add would do.
        flops=max(flops, 2 * n_edges * width),
        streamed_bytes=max(n_outputs, reads.n_outputs) * row_bytes + n_edges * EDGE_BYTES,
        row_bytes=row_bytes,
        reads=reads,
    )


def dense_kernel(
    n_rows: int, flops_per_row: float, values_per_row: float, value_bytes: int
) -> Kernel:
    """Return a product of rows with a weight matrix, which has one value per two FLOPs of a row."""
    values = n_rows * values_per_row + flops_per_row / 2
    return Kernel("dense", n_rows * flops_per_row, values * value_bytes)


def elementwise_kernel(n_values: int, arrays: int, value_bytes: int, flops: float = 0.0) -> Kernel:
    return Kernel("elementwise", flops, n_values * arrays * value_bytes)


def step_phases(job: TrainingJob, work: BatchWork, value_bytes: int) -> list[list[Kernel]]:
    """List the kernels of each layer forward, the loss, each layer backward, and the update."""
    last, has_own_matrix = len(job.layers) - 1, job.workload.model.kind == "sage"
    layers = [
        _Layer(cost, part, value_bytes, index == 0, index == last, has_own_matrix)
        for index, (cost, part) in enumerate(zip(job.layers, work.layers, strict=True))
    ]
    phases = [list(layer.forward()) for layer in layers]
    if job.trains:
        phases.append([loss_kernel(job, work, value_bytes)])
        phases += [list(layer.backward()) for layer in reversed(layers)]
        phases.append([update_kernel(job, value_bytes)])
    return phases


def loss_kernel(job: TrainingJob, work: BatchWork, value_bytes: int) -> Kernel:
    n_values = work.n_targets * job.layers[-1].out_width
    return elementwise_kernel(n_values, 2, value_bytes, LOSS_FLOPS_PER_CLASS * n_values)


def update_kernel(job: TrainingJob, value_bytes: int) -> Kernel:
    flops = job.workload.training.update_flops * job.n_weights
    return elementwise_kernel(job.n_weights, 3, value_bytes, flops)


@dataclass(frozen=True)
class _Layer:
    """Lists the kernels of one GNN layer, forward and backward."""

    cost: LayerCost
    work: LayerWork
    value_bytes: int
    is_first: bool
    is_last: bool
    has_own_matrix: bool
    """Whether a vertex's own row has separate weights, whose product one more kernel adds in."""

    def forward(self) -> Iterator[Kernel]:
        flops = self.cost.forward
        yield from self._on_sources(flops.dense_per_source)
        yield from self._aggregation(backward=False)
        yield from self._on_destinations(flops.dense_per_destination)
        if self.has_own_matrix:
            yield self._elementwise(self.cost.out_width, arrays=3)
        if not self.is_last:
            yield self._elementwise(self.cost.out_width, arrays=2)

    def backward(self) -> Iterator[Kernel]:
        flops = self.cost.backward
        if not self.is_last:
            yield self._elementwise(self.cost.out_width, arrays=3)
        yield from self._on_destinations(flops.dense_per_destination)
        yield from self._aggregation(backward=True)
        yield from self._on_sources(flops.dense_per_source)
        if self.has_own_matrix and not self.is_first:
            yield self._elementwise(self.cost.in_width, arrays=3)

    def _aggregation(self, *, backward: bool) -> Iterator[Kernel]:
        work, each = self.work, self.cost.backward if backward else self.cost.forward
        if each.sparse_per_edge or each.sparse_per_destination:
            yield aggregate_kernel(
                work.backward_reads if backward else work.forward_reads,
                work.n_sources if backward else work.n_destinations,
                self.cost.message_width,
                self.value_bytes,
                each.sparse_per_edge * work.n_edges
                + each.sparse_per_destination * work.n_destinations,
            )

    def _on_sources(self, flops_per_row: float) -> Iterator[Kernel]:
        cost = self.cost
        values = cost.in_width + cost.message_width
        return self._products(
            self.work.n_sources, flops_per_row, cost.forward.dense_per_source, values
        )

    def _on_destinations(self, flops_per_row: float) -> Iterator[Kernel]:
        cost, forward_flops = self.cost, self.cost.forward.dense_per_destination
        # The product reads the neighbours' sum, the vertex's own row, or both.
        read = min(forward_flops / (2 * cost.out_width), cost.message_width + cost.in_width)
        return self._products(
            self.work.n_destinations, flops_per_row, forward_flops, read + cost.out_width
        )

    def _products(
        self, n_rows: int, flops_per_row: float, forward_flops: float, values_per_row: float
    ) -> Iterator[Kernel]:
        """Yield the matrix products on some rows.

        Forward there is one. Backward there is one for the weights' gradient, and a second if the
        input needs a gradient too.
        """
        if flops_per_row:
            count = 2 if flops_per_row > 1.5 * forward_flops else 1
            for _ in range(count):
                yield dense_kernel(n_rows, flops_per_row / count, values_per_row, self.value_bytes)

    def _elementwise(self, width: int, arrays: int) -> Kernel:
        return elementwise_kernel(self.work.n_destinations * width, arrays, self.value_bytes)
