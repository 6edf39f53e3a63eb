"""One layer's forward or backward pass, as stages on every tile and the messages between them.

The two mirror each other. Values *spread* from their homes to the tiles that compute edges, and
the results are *collected* at the homes of the edges' other ends. Forward, that is rows and then
partial sums; backward, the sums' gradients and then the rows'. Each tile goes through

    start    the work on its own vertices that the values to spread need
    early    edges whose input is at home and whose output is not
    local    edges with both ends at home, while the network is busy
    late     edges whose input had to arrive
    finish   adding up what was collected, and the work on the outputs

and skips a stage in which no tile has anything to do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.gnn.exchange import ExchangePlan, Leg, Transfer, pack_leg
from nocsim.gnn.layers import LayerCost
from nocsim.gnn.minibatch import Block
from nocsim.trace.builder import Stage, TraceBuilder, Work

MAX_MESSAGES = 50_000_000


@dataclass
class Totals:
    byte_hops: float = 0.0
    exchange_bytes: int = 0


class _InFlight(NamedTuple):
    """Sent, and not yet tied to the stage that waits for it."""

    transfer: Transfer
    after: np.ndarray  # a task by tile
    added_values: int  # per row, where it arrives


class PassWriter:
    """Appends passes to a trace, and keeps the totals."""

    def __init__(self, builder: TraceBuilder, value_bytes: int) -> None:
        self.totals = Totals()
        self._builder = builder
        self.latest: list[Stage] = []
        self._wafer = builder.wafer
        self._value_bytes = value_bytes

    def forward(self, block: Block, plan: ExchangePlan, cost: LayerCost) -> None:
        flops = cost.forward
        sources, destinations = self._vertex_counts(block, plan)
        early, local, late = self._edge_counts(plan, block.edge_src, block.edge_dst)

        self.stage(dense=flops.dense_per_source * sources)
        scores = self._relay(plan, _retraced(plan.sums), cost.score_width)
        rows = self._relay(plan, [plan.rows], cost.message_width)
        self.stage(sparse=flops.sparse_per_edge * early, waits_for=scores)
        sums = [] if plan.merges_in_routers else self._relay(plan, plan.sums, cost.sum_width)
        self.stage(sparse=flops.sparse_per_edge * local)
        self.stage(sparse=flops.sparse_per_edge * late, waits_for=rows)
        if plan.merges_in_routers:
            sums = self._relay(plan, plan.sums, cost.sum_width)
        self.stage(
            dense=flops.dense_per_destination * destinations,
            sparse=flops.sparse_per_destination * destinations,
            waits_for=sums,
        )

    def backward(self, block: Block, plan: ExchangePlan, cost: LayerCost) -> None:
        flops = cost.backward
        sources, destinations = self._vertex_counts(block, plan)
        self.stage(
            dense=flops.dense_per_destination * destinations,
            sparse=flops.sparse_per_destination * destinations,
        )
        collected = self._backward_edges(block, plan, cost) if cost.sends_backward else []
        self.stage(dense=flops.dense_per_source * sources, waits_for=collected)

    def _backward_edges(self, block: Block, plan: ExchangePlan, cost: LayerCost) -> list[_InFlight]:
        per_edge = cost.backward.sparse_per_edge
        early, local, late = self._edge_counts(plan, block.edge_dst, block.edge_src)
        rows_back = _retraced([plan.rows])

        sums = self._relay(plan, _retraced(plan.sums), cost.sum_width)
        self.stage(sparse=per_edge * early)
        rows = [] if plan.merges_in_routers else self._relay(plan, rows_back, cost.message_width)
        self.stage(sparse=per_edge * local)
        self.stage(sparse=per_edge * late, waits_for=sums)
        if plan.merges_in_routers:
            rows = self._relay(plan, rows_back, cost.message_width)
        return rows + self._relay(plan, plan.sums, cost.score_width)

    def stage(
        self,
        dense: np.ndarray | float = 0.0,
        sparse: np.ndarray | float = 0.0,
        waits_for: Sequence[_InFlight] = (),
    ) -> None:
        """Add a task of so many FLOPs to each tile."""
        wafer = self._wafer
        dense, sparse = np.zeros(wafer.n_tiles) + dense, np.zeros(wafer.n_tiles) + sparse
        for transfer, _, added_values in waits_for:
            sparse += added_values * np.bincount(transfer.dst, transfer.rows, wafer.n_tiles)
        if not (waits_for or dense.any() or sparse.any() or self._builder.n_tasks == 0):
            return
        tasks = self._builder.add_stage(Work(dense, sparse), self.latest)
        self.latest = [tasks]
        for transfer, after, _ in waits_for:
            self._deliver(transfer, after, tasks)

    def per_tile(self, tiles: np.ndarray) -> np.ndarray:
        return np.bincount(tiles, minlength=self._wafer.n_tiles).astype(np.float64)

    def _relay(self, plan: ExchangePlan, legs: Sequence[Leg], width: int) -> list[_InFlight]:
        """Send the legs one after another, and return the last, if there is one."""
        in_flight: list[_InFlight] = []
        for leg in filter(len, legs if width else ()):
            self.stage(waits_for=in_flight)
            transfer = pack_leg(leg, width * self._value_bytes, self._wafer, plan.merges_in_routers)
            in_flight = [_InFlight(transfer, self.latest[0], 0 if leg.fans_out else width)]
        return in_flight

    def _deliver(self, transfer: Transfer, after: np.ndarray, feeds: np.ndarray) -> None:
        n_messages = self._builder.n_messages + int(transfer.message_counts.sum())
        if n_messages > MAX_MESSAGES:
            raise InputError(
                f"this step needs {n_messages:,} messages or more, over the limit of "
                f"{MAX_MESSAGES:,}; sample smaller batches, or raise router.packet_flits"
            )
        src, dst, size = transfer.messages(self._wafer.n_tiles)
        self._builder.connect(after[src], feeds[dst], size)
        hops = self._wafer.hops[transfer.src, transfer.dst].astype(np.float64)
        self.totals.byte_hops += float((transfer.bytes * hops).sum())
        self.totals.exchange_bytes += int(transfer.bytes.sum())

    def _vertex_counts(self, block: Block, plan: ExchangePlan) -> tuple[np.ndarray, np.ndarray]:
        return self.per_tile(plan.home), self.per_tile(plan.home[: block.n_destinations])

    def _edge_counts(
        self, plan: ExchangePlan, input_end: np.ndarray, output_end: np.ndarray
    ) -> np.ndarray:
        """Return each tile's early, local and late edges."""
        tile = plan.edge_tile
        kind = np.where(tile == plan.home[input_end], tile == plan.home[output_end], np.int32(2))
        counts = np.bincount(tile * 3 + kind, minlength=3 * self._wafer.n_tiles)
        return counts.reshape(-1, 3).T.astype(np.float64)


def _retraced(legs: Sequence[Leg]) -> list[Leg]:
    return [leg.reversed() for leg in reversed(legs)]
