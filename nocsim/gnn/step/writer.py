"""Writing training steps one after another: forward, loss, backward, all-reduce and update.

There is no barrier. A tile goes on as soon as its own inputs have arrived.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

import numpy as np

from nocsim.collectives import write_all_reduce
from nocsim.collectives.in_traces import update_work
from nocsim.gnn.dataflows import find_dataflow
from nocsim.gnn.layers import LOSS_FLOPS_PER_CLASS, LayerCost
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.placement import Placement
from nocsim.gnn.step.passes import LayerPasses
from nocsim.gnn.step.program import TileProgram
from nocsim.gnn.strategy.groups import TileGroups
from nocsim.gnn.strategy.layers import place_layers
from nocsim.gnn.workload import Workload
from nocsim.trace.builder import Role, Stage, TraceBuilder, Work

_MAX_CHUNKS = 8
_LEAST_PACKETS_PER_TILE = 2  # Of a chunk, since a ring cuts it into two slices for each tile.


@dataclass
class _Updates:
    """The stages that end one step's updates, which the next step waits for."""

    by_layer: dict[int, Stage] = field(default_factory=dict)
    by_chunk: list[Stage] = field(default_factory=list)
    """Of the first layer's input products, where those have stages of their own."""


class _BatchPasses(NamedTuple):
    layers: list[LayerPasses]
    targets_by_tile: np.ndarray


class StepWriter:
    """Appends steps to the trace of a builder, whose wafer is the working wafer."""

    def __init__(
        self,
        builder: TraceBuilder,
        placement: Placement,
        costs: Sequence[LayerCost],
        workload: Workload,
    ) -> None:
        self._builder = builder
        self._placement = placement
        self._costs = costs
        self._workload = workload
        self._training = workload.training
        is_idealised = find_dataflow(placement.dataflow).is_idealised_on(builder.wafer)
        self._program = TileProgram(builder, workload.model.value_bytes, is_idealised)
        self._updates = _Updates()

    def write(self, batches: Sequence[Minibatch]) -> None:
        """Write the workload's steps, on the batches in turn."""
        training, upcoming = self._training, cycle(batches)
        n_batches = training.steps * training.batches_per_step
        passes = self._start_batch(next(upcoming))
        for number in range(1, n_batches + 1):
            current, ends_step = passes, number % training.batches_per_step == 0
            self._forward(current)
            if not training.inference:
                self._loss(current)
                self._backward_to_first_layer(current, ends_step)
            # The network is about to fall idle, so the next batch's first rows can travel now.
            if number < n_batches:
                passes = self._start_batch(next(upcoming))
            if not training.inference:
                self._backward_first_layer(current, ends_step)

    def _start_batch(self, batch: Minibatch) -> _BatchPasses:
        """Lay a batch out on the tiles, and send what its first layer can send without weights."""
        training, wafer = self._training, self._builder.wafer
        first, *later = place_layers(batch, self._placement, wafer, self._costs, self._workload)
        stand_apart = training.feature_split > 1 or (training.overlap and not training.inference)
        layers = [LayerPasses(self._program, first, first.cost.input_products * stand_apart)]
        layers += [LayerPasses(self._program, layer) for layer in later]
        self._builder.enter_phase("forward 1", Role.EXCHANGE)
        layers[0].start_forward()
        return _BatchPasses(layers, first.per_tile(self._placement.homes(batch.targets, wafer)))

    def _forward(self, passes: _BatchPasses) -> None:
        updates, self._updates = self._updates, _Updates()
        for index, layer in enumerate(passes.layers):
            self._builder.enter_phase(f"forward {index + 1}", Role.EXCHANGE)
            if index > 0:
                layer.start_forward()
            weights = [updates.by_layer[index]] if index in updates.by_layer else []
            layer.finish_forward(weights, updates.by_chunk)

    def _loss(self, passes: _BatchPasses) -> None:
        self._builder.enter_phase("loss", Role.COMPUTE)
        flops_per_target = LOSS_FLOPS_PER_CLASS * self._costs[-1].out_width
        self._program.stage(Work(sparse_flops=passes.targets_by_tile * flops_per_target))

    def _backward_to_first_layer(self, passes: _BatchPasses, ends_step: bool) -> None:
        for index in reversed(range(1, len(passes.layers))):
            self._builder.enter_phase(f"backward {index + 1}", Role.EXCHANGE)
            passes.layers[index].backward()
            if ends_step and self._training.overlap:
                self._update_layers([index], self._costs[index].weights)

    def _backward_first_layer(self, passes: _BatchPasses, ends_step: bool) -> None:
        """Finish the gradients and, at the end of a step, update all weights that are left."""
        first, overlaps = passes.layers[0], ends_step and self._training.overlap
        groups, products = first.layer.groups, first.products
        self._builder.enter_phase("backward 1", Role.EXCHANGE)
        first.backward()
        if overlaps:
            self._update_layers([0], self._costs[0].weights - products.n_weights)

        slice_weights = first.layer.columns[groups.members[0]] * products.weights_per_column
        n_chunks = self._count_chunks(int(slice_weights.min()), groups) if overlaps else 1
        self._builder.enter_phase("backward 1", Role.EXCHANGE)
        for chunk, computed in enumerate(products.gradient_chunks(n_chunks)):
            if ends_step:
                chunk_weights = (slice_weights + chunk) // n_chunks
                updated = self._update(list(groups.members.T), chunk_weights, computed)
                self._updates.by_chunk.append(updated)
                self._builder.enter_phase("backward 1", Role.EXCHANGE)
        if ends_step and not overlaps:
            n_weights = sum(cost.weights for cost in self._costs) - products.n_weights
            self._update_layers(range(len(self._costs)), n_weights)

    def _count_chunks(self, n_weights: int, groups: TileGroups) -> int:
        """Return how many chunks to cut a slice's gradient into."""
        router = self._builder.wafer.router
        packets = n_weights * self._program.value_bytes // (router.packet_flits * router.flit_bytes)
        most = packets // (_LEAST_PACKETS_PER_TILE * len(groups.members))
        return min(max(most, 1), _MAX_CHUNKS)

    def _update_layers(self, indices: Sequence[int], n_weights: int) -> None:
        """Update the weights that every tile holds of these layers."""
        if n_weights:
            all_tiles = [self._builder.wafer.live_tiles]
            updated = self._update(all_tiles, np.array([n_weights]), self._program.latest)
            self._updates.by_layer |= dict.fromkeys(indices, updated)

    def _update(self, tile_sets: list[np.ndarray], n_weights: np.ndarray, after: Stage) -> Stage:
        """All-reduce each set's gradients, and return the stage that has the new weights."""
        builder, training, value_bytes = self._builder, self._training, self._program.value_bytes
        builder.enter_phase("all-reduce", Role.WEIGHTS)
        sharded_flops = training.update_flops if training.shard_update else 0
        updated = write_all_reduce(
            builder, tile_sets, n_weights.tolist(), value_bytes, after, training.all_reduce,
            sharded_flops,
        )  # fmt: skip
        if not training.shard_update:
            builder.enter_phase("update", Role.WEIGHTS)
            weights_by_tile = np.zeros(builder.wafer.n_tiles)
            weights_by_tile[np.array(tile_sets)] = n_weights[:, None]
            per_weight = update_work(training.update_flops, value_bytes)
            updated = builder.add_stage(per_weight * weights_by_tile, [updated])
        self._program.pending_updates.append(updated)
        return updated
