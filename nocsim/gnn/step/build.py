"""One training step as a trace: forward, loss, backward, all-reduce and update.

There is no barrier. A tile goes on as soon as its own inputs have arrived.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nocsim.collectives import AllReduce
from nocsim.gnn.exchange import ExchangePlan, plan_exchange
from nocsim.gnn.layers import LOSS_FLOPS_PER_CLASS, LayerCost
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.placement import Placement
from nocsim.gnn.step.passes import PassWriter
from nocsim.gnn.workload import Workload
from nocsim.trace.builder import TraceBuilder
from nocsim.trace.tables import Messages, Tasks, Trace
from nocsim.wafer import Wafer


@dataclass(frozen=True, eq=False)
class Step:
    trace: Trace
    exchange_trace: Trace
    """The same trace with no compute time and no all-reduce."""
    byte_hops: float
    """Of the exchange: bytes times the router-to-router links that they cross."""
    exchange_bytes: int
    all_reduce_bytes: int
    """Summed over its messages."""
    dense_flops: float
    sparse_flops: float
    memory_bytes: float
    """Read from and written to the tiles' memories."""


def build_step(
    batch: Minibatch,
    placement: Placement,
    wafer: Wafer,
    layers: Sequence[LayerCost],
    workload: Workload,
) -> Step:
    """Turn one batch into tasks and messages, under the placement's dataflow."""
    batch.require_layers(len(layers))
    value_bytes, trains = workload.model.value_bytes, not workload.training.inference
    plan_of = {
        block: plan_exchange(block, placement, wafer) for block in dict.fromkeys(batch.blocks)
    }
    plans = [plan_of[block] for block in batch.blocks]
    builder = TraceBuilder(wafer)
    writer = PassWriter(builder, value_bytes)

    for index in range(len(layers)):
        builder.begin_phase(f"forward {index + 1}")
        writer.forward(batch.blocks[index], plans[index], layers[index])
    if trains:
        builder.begin_phase("loss")
        targets = writer.per_tile(placement.tile_of[batch.targets].astype(np.int64))
        writer.stage(sparse=targets * (LOSS_FLOPS_PER_CLASS * layers[-1].out_width))
        for index in reversed(range(len(layers))):
            builder.begin_phase(f"backward {index + 1}")
            writer.backward(batch.blocks[index], plans[index], layers[index])
    exchange_size = builder.n_tasks, builder.n_messages

    n_weights = sum(layer.weights for layer in layers) if trains else 0
    all_reduce_bytes, weight_flops = _share_weights(builder, n_weights, workload)
    trace, totals = builder.trace(), writer.totals
    # A message is read and written once. An update reads a weight and its gradient, and writes.
    memory_bytes = 2 * (totals.exchange_bytes + all_reduce_bytes) + value_bytes * (
        _values_touched(batch, plans, layers, trains) + 3 * n_weights * len(wafer.live_tiles)
    )
    return Step(
        trace=trace,
        exchange_trace=_without_compute(trace, *exchange_size),
        byte_hops=totals.byte_hops,
        exchange_bytes=totals.exchange_bytes,
        all_reduce_bytes=all_reduce_bytes,
        dense_flops=totals.dense_flops,
        sparse_flops=totals.sparse_flops + weight_flops,
        memory_bytes=float(memory_bytes),
    )


def _share_weights(builder: TraceBuilder, n_weights: int, workload: Workload) -> tuple[int, float]:
    """Add the all-reduce and every tile's update, and return their bytes and FLOPs."""
    if n_weights == 0:
        return 0, 0.0
    builder.begin_phase("all-reduce")
    all_reduce = AllReduce(builder, n_weights, workload.model.value_bytes)
    all_reduce.write()
    builder.begin_phase("update")
    wafer, flops = builder.wafer, n_weights * workload.training.update_flops
    builder.add_stage(flops / wafer.sparse_flops_per_cycle)
    return all_reduce.sent_bytes, all_reduce.flops + flops * len(wafer.live_tiles)


def _values_touched(
    batch: Minibatch, plans: list[ExchangePlan], layers: Sequence[LayerCost], trains: bool
) -> int:
    """Each pass touches a row per source, edge and destination, and the weights on a busy tile."""
    values = 0
    for block, plan, layer in zip(batch.blocks, plans, layers, strict=True):
        busy_tiles = int(np.count_nonzero(np.bincount(plan.home)))
        per_vertex = block.n_sources * layer.in_width + block.n_destinations * layer.out_width
        values += (per_vertex + busy_tiles * layer.weights) * (1 + trains)
        values += block.n_edges * layer.message_width * (1 + layer.sends_backward)
    return values


def _without_compute(trace: Trace, n_tasks: int, n_messages: int) -> Trace:
    """Return the start of a trace, sharing its memory, with tasks that take no time."""
    tasks = Tasks(*(column[:n_tasks] for column in trace.tasks.columns().values()))
    messages = Messages(*(column[:n_messages] for column in trace.messages.columns().values()))
    phases = tuple(name for name in trace.phases if name not in ("all-reduce", "update"))
    return Trace(messages, replace(tasks, cycles=np.zeros(n_tasks, np.int64)), phases)
