"""The training job that every platform is given, and the part of a batch that one device gets."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.base.seeds import rng_for
from nocsim.gnn import (
    Block,
    LayerCost,
    Minibatch,
    TrafficProfile,
    Workload,
    layer_costs,
    sample_batches,
    traffic_profile,
)
from nocsim.gnn.sampling.external import as_minibatches
from nocsim.graphs import Graph, load_graph
from nocsim.platforms.reuse import cache_misses

INDEX_BYTES = 4
EDGE_BYTES = 2 * INDEX_BYTES  # Two ends, or one end and a weight.
_TRAINING_WEIGHT_COPIES = 2  # The weights and their gradients.


@dataclass(frozen=True, eq=False)
class Reads:
    """The source rows that a layer reads when it adds up each vertex's neighbours, in order."""

    rows: np.ndarray
    n_outputs: int
    longest: int
    """The most reads for one output row."""
    _misses: dict[int, int] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: np.ndarray, outputs: np.ndarray) -> "Reads":
        """Edge i adds `rows[i]` to `outputs[i]`. The outputs are made one after another."""
        if not len(rows):
            return cls(rows, 0, 0)
        matrix = sparse.csr_array((np.ones(len(rows), bool), (outputs, rows)))
        lengths = np.diff(matrix.indptr)
        return cls(matrix.indices, int(np.count_nonzero(lengths)), int(lengths.max()))

    def misses(self, cache_rows: int) -> int:
        if cache_rows not in self._misses:
            self._misses[cache_rows] = cache_misses(self.rows, cache_rows)
        return self._misses[cache_rows]


@dataclass(frozen=True, eq=False)
class LayerWork:
    """One device's part of one layer of a batch: the vertices that it holds, and its edges."""

    n_sources: int
    n_destinations: int
    edge_src: np.ndarray
    edge_dst: np.ndarray

    @property
    def n_edges(self) -> int:
        return len(self.edge_src)

    @cached_property
    def forward_reads(self) -> Reads:
        return Reads.of(self.edge_src, self.edge_dst)

    @cached_property
    def backward_reads(self) -> Reads:
        return Reads.of(self.edge_dst, self.edge_src)

    @cached_property
    def with_all_destinations(self) -> "LayerWork":
        """The same edges in a layer that makes an output row for every source."""
        if self.n_destinations == self.n_sources:
            return self
        return LayerWork(self.n_sources, self.n_sources, self.edge_src, self.edge_dst)


@dataclass(frozen=True, eq=False)
class BatchWork:
    """One device's part of a batch."""

    layers: tuple[LayerWork, ...]
    inputs: np.ndarray
    n_targets: int

    @classmethod
    def whole(cls, batch: Minibatch) -> "BatchWork":
        works = {
            block: LayerWork(block.n_sources, block.n_destinations, block.edge_src, block.edge_dst)
            for block in batch.blocks
        }
        return cls(tuple(works[block] for block in batch.blocks), batch.inputs, len(batch.targets))

    @classmethod
    def for_targets(cls, batch: Minibatch, targets: np.ndarray) -> "BatchWork":
        """Keep only what the losses of these targets depend on."""
        needed = np.isin(batch.blocks[-1].destinations, targets)
        layers = []
        for block in reversed(batch.blocks):
            layer, needed = _prune(block, needed)
            layers.append(layer)
        return cls(tuple(reversed(layers)), batch.inputs[needed], len(targets))

    @property
    def structure_bytes(self) -> int:
        """The size of the batch's vertex numbers and edges. Edges that layers share count once."""
        n_edges = sum(layer.n_edges for layer in set(self.layers))
        return INDEX_BYTES * len(self.inputs) + EDGE_BYTES * n_edges


def _prune(block: Block, destinations: np.ndarray) -> tuple[LayerWork, np.ndarray]:
    """Keep only the edges into `destinations`, a mask. Also return the mask of their sources."""
    kept = destinations[block.edge_dst]
    edge_src, edge_dst = block.edge_src[kept], block.edge_dst[kept]
    sources = np.zeros(block.n_sources, bool)
    sources[: block.n_destinations] = destinations
    sources[edge_src] = True
    return LayerWork(int(sources.sum()), int(destinations.sum()), edge_src, edge_dst), sources


@dataclass(frozen=True, eq=False)
class TrainingJob:
    """A graph, a model and its minibatches. For one seed, all platforms get the same batches."""

    graph: Graph
    workload: Workload
    batches: Sequence[Minibatch]
    seed: int = 0
    has_own_batches: bool = False
    """Whether the user brought the batches."""

    @classmethod
    def load(
        cls, source: Any, workload: Workload, seed: int = 0, batches: Iterable[Any] | None = None
    ) -> "TrainingJob":
        """Load the graph, and sample it unless the user brings batches."""
        graph = load_graph(source, workload.graph, seed=seed)
        if batches is None:
            timed = sample_batches(graph, workload, seed)
        else:
            timed = as_minibatches(batches, graph, workload)
        if not any(len(batch.inputs) for batch in timed):
            raise InputError(
                f"{graph.name}: every batch is empty, so there is nothing to compare; raise "
                "sampler.batch, or choose another sampler.kind"
            )
        return cls(graph, workload, timed, seed, has_own_batches=batches is not None)

    @cached_property
    def layers(self) -> tuple[LayerCost, ...]:
        return layer_costs(self.graph, self.workload)

    @cached_property
    def works(self) -> list[BatchWork]:
        works = {batch: BatchWork.whole(batch) for batch in self.batches}
        return [works[batch] for batch in self.batches]

    @cached_property
    def profile(self) -> TrafficProfile:
        return traffic_profile(self.graph, self.workload, rng_for(self.seed, "profile"))

    @property
    def is_full_batch(self) -> bool:
        """Whether every step takes the whole graph, which then stays on the device."""
        return self.workload.sampler.kind == "full"

    @property
    def trains(self) -> bool:
        return not self.workload.training.inference

    @property
    def features(self) -> int:
        return self.layers[0].in_width

    @property
    def n_weights(self) -> int:
        return sum(layer.weights for layer in self.layers)

    @property
    def structure_bytes(self) -> int:
        """The size of the whole graph's edges, as a compressed sparse row matrix."""
        return INDEX_BYTES * (self.graph.n_edges + self.graph.n_vertices)

    def feature_bytes(self, value_bytes: int) -> int:
        """Return the size of the whole graph's input features."""
        return self.graph.n_vertices * self.features * value_bytes

    def working_bytes(self, work: BatchWork, value_bytes: int) -> int:
        """Return what a device holds in a step: weights, edges, inputs and activations."""
        values = len(work.inputs) * self.features
        gradients = [0]
        for part, cost in zip(work.layers, self.layers, strict=True):
            transformed = part.n_sources * cost.message_width * cost.transform_first
            made = transformed + part.n_destinations * (cost.message_width + cost.out_width)
            values += made
            gradients.append(made * self.trains)
        values += max(gradients)  # One layer's gradients are alive at a time.
        values += self.n_weights * (_TRAINING_WEIGHT_COPIES if self.trains else 1)
        return values * value_bytes + work.structure_bytes

    @property
    def vertices_per_step(self) -> float:
        """The mean count of a batch's inputs plus every layer's outputs, as in HP-GNN's paper."""
        levels = [
            len(batch.inputs) + sum(block.n_destinations for block in batch.blocks)
            for batch in self.batches
        ]
        return float(np.mean(levels))

    @property
    def steps_per_epoch(self) -> int:
        """The number of steps whose targets add up to the number of training vertices."""
        sampler, train = self.workload.sampler, self.graph.train_vertices
        if sampler.kind == "cluster":
            n_clusters = min(sampler.clusters, self.graph.n_vertices)
            return math.ceil(n_clusters / sampler.clusters_per_batch)
        n_train = self.graph.n_vertices if train is None else len(train)
        targets = float(np.mean([len(batch.targets) for batch in self.batches]))
        return math.ceil(n_train / max(1.0, targets))
