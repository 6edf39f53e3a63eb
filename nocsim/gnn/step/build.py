"""Turning batches into the trace of a training step, and counting what is in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nocsim.base.errors import InputError
from nocsim.gnn.layers import LayerCost
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.placement import Placement
from nocsim.gnn.step.writer import StepWriter
from nocsim.gnn.strategy.groups import working_wafer
from nocsim.gnn.workload import Workload
from nocsim.trace.builder import Role, TraceBuilder
from nocsim.trace.tables import NO_GROUP, Kind, Messages, Trace
from nocsim.wafer import Wafer


@dataclass(frozen=True, eq=False)
class Step:
    """A training step as a trace, with the totals that energy is priced from."""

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
    compute_cycles: np.ndarray
    """By tile, the time that it computes, without the all-reduce and the update."""


def build_step(
    batch: Minibatch | Sequence[Minibatch],
    placement: Placement,
    wafer: Wafer,
    layers: Sequence[LayerCost],
    workload: Workload,
) -> Step:
    """Turn a batch into tasks and messages, under the placement and the workload's strategy.

    With `training.steps` or `training.accumulate` the trace holds several batches. They are taken
    in turn from those given, starting again from the first if there are too few.
    """
    if not workload.training.feature_cache_mib:
        placement = replace(placement, cache=None)
    elif placement.cache is None:
        raise InputError(
            "the workload asks for a feature cache, and the placement has none; pass it through "
            "nocsim.mapping.place(placement, graph, wafer, workload), which fills one"
        )
    builder = TraceBuilder(working_wafer(wafer, workload))
    writer = StepWriter(builder, placement, layers, workload)
    writer.write([batch] if isinstance(batch, Minibatch) else batch)
    built = builder.finish()

    exchange = built.select(Role.EXCHANGE, Role.COMPUTE)
    tasks, exchange_bytes = exchange.tasks, int(exchange.messages.bytes.sum())
    dense_flops, sparse_flops, memory_bytes = map(float, built.total_work.amounts())
    return Step(
        trace=built.trace,
        exchange_trace=replace(exchange, tasks=replace(tasks, cycles=np.zeros_like(tasks.cycles))),
        byte_hops=_byte_hops(exchange.messages, wafer),
        exchange_bytes=exchange_bytes,
        all_reduce_bytes=int(built.trace.messages.bytes.sum()) - exchange_bytes,
        dense_flops=dense_flops,
        sparse_flops=sparse_flops,
        memory_bytes=memory_bytes,
        compute_cycles=np.bincount(tasks.tile, tasks.cycles, wafer.n_tiles),
    )


def _byte_hops(messages: Messages, wafer: Wafer) -> float:
    """Return bytes times links crossed. A multicast or a sum crosses each link of its tree once."""
    is_plain = (messages.multicast == NO_GROUP) & (messages.sum == NO_GROUP)
    holder = np.where(messages.kind == Kind.READ, messages.dst, messages.src)
    hops = wafer.hops_between(holder[is_plain], messages.ends_at[is_plain])
    total = float(messages.bytes[is_plain] @ hops.astype(np.float64))
    for group, links_of in (
        (messages.multicast, wafer.multicast_links),
        (messages.sum, wafer.sum_links),
    ):
        rows = np.flatnonzero(group != NO_GROUP)
        if len(rows):
            _, first, tree = np.unique(group[rows], return_index=True, return_inverse=True)
            links = links_of(tree, messages.src[rows], messages.dst[rows])
            total += float(messages.bytes[rows[first]] @ links.sum(axis=1))
    return total
