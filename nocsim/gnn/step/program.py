"""The stages that every tile runs one after another, and the rows that travel between them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.gnn.exchange.packing import Packing, Transfer, pack_leg
from nocsim.gnn.exchange.plan import Leg
from nocsim.trace.builder import MAX_MESSAGES, NO_WORK, Stage, TraceBuilder, Work, work_cycles

# A tile runs one task at a time, to its end. An all-reduce's small additions would wait behind a
# long task at every hop, so beside an all-reduce a stage is cut into pieces.
_PIECE_CYCLES = 64
_MAX_PIECES = 64


class Sent(NamedTuple):
    """Rows that have left their tiles, and that no stage waits for yet."""

    transfer: Transfer
    after: Stage
    is_summed: bool
    is_read: bool = False
    """If so, the transfer is that of the requests, and the rows come back the other way."""


class TileProgram:
    """Appends stages to a trace. Each follows the one before it, tile by tile, with no barrier."""

    def __init__(self, builder: TraceBuilder, value_bytes: int, is_idealised: bool) -> None:
        self.builder = builder
        self.value_bytes = value_bytes
        self.pending_updates: list[Stage] = []
        """The ends of the all-reduces that have begun, and that no stage has waited for."""
        self._is_idealised = is_idealised
        self._latest: list[Stage] = []

    @property
    def latest(self) -> Stage:
        return self._latest[0]

    def stage(
        self, work: Work = NO_WORK, arrivals: Sequence[Sent] = (), weights: Sequence[Stage] = ()
    ) -> None:
        """Add a stage that waits for `arrivals`, adds up those that are sums, and does `work`.

        It also waits for the stages `weights`, which update the weights that it reads. A stage
        that takes no time and waits for nothing is left out.
        """
        work = sum((self._adding(sent) for sent in arrivals), work)
        wafer, live = self.builder.wafer, self.builder.wafer.live_tiles
        cycles = work_cycles(work.of_tiles(live), wafer, live).max()
        if self._latest and not (arrivals or weights or cycles):
            self.builder.count_untimed(work)
            return
        self.pending_updates = [p for p in self.pending_updates if all(p is not w for w in weights)]
        n_pieces = 1
        if self.pending_updates:
            n_pieces = max(math.ceil(min(cycles / _PIECE_CYCLES, _MAX_PIECES)), 1)
        piece = work * (1 / n_pieces)
        self._latest = [self.builder.add_stage(piece, [*self._latest, *weights])]
        for sent in arrivals:
            self._deliver(sent, self.latest)
        for _ in range(n_pieces - 1):
            self._latest = [self.builder.add_stage(piece, self._latest)]

    def send(
        self, legs: Sequence[Leg], width: np.ndarray | int, *, routers_can_add: bool = True
    ) -> list[Sent]:
        """Send rows of `width` values over the legs in turn, and return the last leg, if any.

        `routers_can_add` is false for partial sums that need more than an addition to merge.
        """
        sent: list[Sent] = []
        for leg in filter(len, legs if np.any(width) else ()):
            self.stage(arrivals=sent)
            packing = self._packing(leg, routers_can_add)
            transfer = pack_leg(leg, width * self.value_bytes, self.builder.wafer, packing)
            sent = [Sent(transfer, self.latest, is_summed=not leg.fans_out)]
        return sent

    def read(self, leg: Leg, width: np.ndarray) -> list[Sent]:
        """Ask memory nodes for the rows of a leg. They lie scattered, so each takes a read."""
        if not len(leg):
            return []
        self.stage()
        row_bytes = width * self.value_bytes
        requests = pack_leg(leg.reversed(), row_bytes, self.builder.wafer, Packing.PAIRS)
        return [Sent(replace(requests, packet_bytes=0), self.latest, is_summed=False, is_read=True)]

    def _packing(self, leg: Leg, routers_can_add: bool) -> Packing:
        router = self.builder.wafer.router
        if self._is_idealised:
            return Packing.IDEALISED
        has_trees = router.multicast if leg.fans_out else router.reduce and routers_can_add
        return Packing.TREES if has_trees else Packing.PAIRS

    def _adding(self, sent: Sent) -> Work:
        """Return the work of adding arrived partial sums. Those that routers added come as one."""
        if not sent.is_summed:
            return NO_WORK
        transfer = sent.transfer
        values = transfer.rows * transfer.row_bytes / self.value_bytes / transfer.tree_sizes
        return Work(sparse_flops=np.bincount(transfer.dst, values, self.builder.wafer.n_tiles))

    def _deliver(self, sent: Sent, feeds: Stage) -> None:
        n_messages = self.builder.n_messages + int(sent.transfer.message_counts.sum())
        if n_messages > MAX_MESSAGES:
            raise InputError(
                f"this step needs {n_messages:,} messages or more, over the limit of "
                f"{MAX_MESSAGES:,}; sample smaller batches, or raise router.packet_flits"
            )
        src, dst, size_bytes, tree = sent.transfer.messages(self.builder.wafer.n_tiles)
        if sent.is_read:
            self.builder.read(sent.after[src], feeds[src], dst, size_bytes)
            return
        trees = {"sum" if sent.is_summed else "multicast": tree}
        self.builder.connect(sent.after[src], feeds[dst], size_bytes, **trees)
