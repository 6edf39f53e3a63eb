"""One training step as a trace: forward, loss, backward, all-reduce and update.

There is no barrier. A tile goes on as soon as its own inputs have arrived.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nocsim.collectives import write_all_reduce
from nocsim.gnn.exchange import ExchangePlan, plan_exchange
from nocsim.gnn.layers import LOSS_FLOPS_PER_CLASS, LayerCost
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.placement import Placement
from nocsim.gnn.step.passes import PassWriter
from nocsim.gnn.workload import Workload
from nocsim.trace.builder import Role, TraceBuilder, Work
from nocsim.trace.tables import Trace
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
        builder.enter_phase(f"forward {index + 1}", Role.EXCHANGE)
        writer.forward(batch.blocks[index], plans[index], layers[index])
    if trains:
        builder.enter_phase("loss", Role.COMPUTE)
        targets = writer.per_tile(placement.tile_of[batch.targets].astype(np.int64))
        writer.stage(sparse=targets * (LOSS_FLOPS_PER_CLASS * layers[-1].out_width))
        for index in reversed(range(len(layers))):
            builder.enter_phase(f"backward {index + 1}", Role.EXCHANGE)
            writer.backward(batch.blocks[index], plans[index], layers[index])

    n_weights = sum(layer.weights for layer in layers) if trains else 0
    if n_weights:
        builder.enter_phase("all-reduce", Role.WEIGHTS)
        tiles = [wafer.live_tiles]
        summed = write_all_reduce(builder, tiles, [n_weights], value_bytes, writer.latest[0])
        builder.enter_phase("update", Role.WEIGHTS)
        per_weight = Work(0, workload.training.update_flops, 3 * value_bytes)
        builder.add_stage(per_weight * n_weights, [summed])
    built, totals = builder.finish(), writer.totals
    dense_flops, sparse_flops, memory_bytes = (float(np.sum(x)) for x in built.work.amounts())
    exchange = built.select(Role.EXCHANGE, Role.COMPUTE)
    instant_tasks = replace(exchange.tasks, cycles=np.zeros_like(exchange.tasks.cycles))
    return Step(
        trace=built.trace,
        exchange_trace=replace(exchange, tasks=instant_tasks),
        byte_hops=totals.byte_hops,
        exchange_bytes=totals.exchange_bytes,
        all_reduce_bytes=int(built.trace.messages.bytes.sum()) - totals.exchange_bytes,
        dense_flops=dense_flops,
        sparse_flops=sparse_flops,
        memory_bytes=memory_bytes + value_bytes * _values_touched(batch, plans, layers, trains),
    )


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
