"""Writing training steps one after another: forward, loss, backward, all-reduce and update.

There is no barrier. A tile goes on as soon as its own inputs have arrived.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nocsim.collectives import write_all_reduce
from nocsim.gnn.dataflows import find_dataflow
from nocsim.gnn.layers import LOSS_FLOPS_PER_CLASS, LayerCost
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.placement import Placement
from nocsim.gnn.step.passes import LayerPasses
from nocsim.gnn.step.products import InputProducts
from nocsim.gnn.step.program import TileProgram
from nocsim.gnn.strategy.groups import TileGroups
from nocsim.gnn.strategy.layers import place_layers
from nocsim.gnn.workload import Workload
from nocsim.trace.builder import Role, Stage, TraceBuilder, Work

_VALUES_TOUCHED_PER_UPDATE = 3  # It reads a weight and its gradient, and writes the weight.
_MAX_CHUNKS = 4
_LEAST_PACKETS_PER_TILE = 4  # Of a chunk. With fewer, its all-reduce is mostly latency.


@dataclass
class _Updates:
    """The stages that end one step's updates, which the next step waits for."""

    by_layer: dict[int, Stage] = field(default_factory=dict)
    by_chunk: list[Stage] = field(default_factory=list)
    """Of the first layer's input products, where those have stages of their own."""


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

    def write_step(self, batches: Sequence[Minibatch]) -> None:
        """Add up the gradients of the batches, and then update the weights once."""
        for number, batch in enumerate(batches, 1):
            self._write_batch(batch, updates_weights=number == len(batches))

    def _write_batch(self, batch: Minibatch, updates_weights: bool) -> None:
        program, training = self._program, self._training
        layers = place_layers(
            batch, self._placement, self._builder.wafer, self._costs, self._workload
        )
        stands_apart = training.feature_split > 1 or (training.overlap and not training.inference)
        apart = self._costs[0].input_products if stands_apart else ()
        products = [
            InputProducts(program, layer, () if index else apart)
            for index, layer in enumerate(layers)
        ]
        passes = [LayerPasses(program, *pair) for pair in zip(layers, products, strict=True)]
        self._forward(passes)
        if training.inference:
            return
        self._builder.enter_phase("loss", Role.COMPUTE)
        targets = layers[-1].per_tile(self._placement.tile_of[batch.targets].astype(np.int64))
        program.stage(Work(0, targets * (LOSS_FLOPS_PER_CLASS * self._costs[-1].out_width)))
        self._backward(passes, products, layers[0].groups, updates_weights)

    def _forward(self, passes: Sequence[LayerPasses]) -> None:
        updates, self._updates = self._updates, _Updates()
        for index, layer in enumerate(passes):
            self._builder.enter_phase(f"forward {index + 1}", Role.EXCHANGE)
            weights = [updates.by_layer[index]] if index in updates.by_layer else []
            layer.forward(weights, updates.by_chunk)
        self._program.runs_beside_all_reduce = False

    def _backward(
        self,
        passes: Sequence[LayerPasses],
        products: Sequence[InputProducts],
        groups: TileGroups,
        updates_weights: bool,
    ) -> None:
        overlaps = updates_weights and self._training.overlap
        # These are the weights that every tile holds whole, and that one all-reduce can sum.
        whole = [
            cost.weights - own.n_weights for cost, own in zip(self._costs, products, strict=True)
        ]
        for index in reversed(range(len(passes))):
            self._builder.enter_phase(f"backward {index + 1}", Role.EXCHANGE)
            passes[index].backward()
            if overlaps:
                self._update_layers([index], whole[index])

        columns = groups.columns(self._costs[0].in_width)[groups.members[0]]
        slice_weights = columns * products[0].weights_per_column
        n_chunks = self._count_chunks(int(slice_weights.min()), groups) if overlaps else 1
        self._builder.enter_phase("backward 1", Role.EXCHANGE)
        for chunk, computed in enumerate(products[0].gradient_chunks(n_chunks)):
            if updates_weights:
                n_weights = (slice_weights + chunk) // n_chunks
                updated = self._update(list(groups.members.T), n_weights, computed)
                self._updates.by_chunk.append(updated)
                self._builder.enter_phase("backward 1", Role.EXCHANGE)
        if updates_weights and not overlaps:
            self._update_layers(range(len(passes)), sum(whole))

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
        self._program.runs_beside_all_reduce = True
        builder.enter_phase("all-reduce", Role.WEIGHTS)
        sharded_flops = training.update_flops if training.shard_update else 0
        summed = write_all_reduce(
            builder, tile_sets, n_weights.tolist(), value_bytes, after, training.all_reduce,
            sharded_flops,
        )  # fmt: skip
        if training.shard_update:
            return summed
        builder.enter_phase("update", Role.WEIGHTS)
        weights_by_tile = np.zeros(builder.wafer.n_tiles)
        weights_by_tile[np.array(tile_sets)] = n_weights[:, None]
        per_weight = Work(0, training.update_flops, _VALUES_TOUCHED_PER_UPDATE * value_bytes)
        return builder.add_stage(per_weight * weights_by_tile, [summed])
