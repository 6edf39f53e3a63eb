"""Packing rows into messages, by one rule for every mapper and dataflow.

A message holds the whole rows that fit one packet, and at least one. Rows share a message only if
they go the same way: between the same two tiles or, on routers that copy or add, between one tile
and the same set of others. The rows that go one way are a *bundle*.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from nocsim.base.arrays import distinct, pair_keys, ranges, run_ends
from nocsim.gnn.exchange.idealised import needs_message
from nocsim.gnn.exchange.plan import Leg
from nocsim.trace.tables import NO_GROUP
from nocsim.wafer import Wafer

_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Packing(Enum):
    PAIRS = auto()
    """Every tile gets its own copy of a row, or sends its own partial sum."""
    TREES = auto()
    """Routers copy a row that several tiles want, or add up the partial sums for one vertex."""
    IDEALISED = auto()
    """Tiles in a line share one message, although the routers cannot copy or add."""


class PackedMessages(NamedTuple):
    src: np.ndarray
    dst: np.ndarray
    bytes: np.ndarray
    tree: np.ndarray
    """Equal for the messages of one multicast or one sum, and NO_GROUP for plain messages."""


@dataclass(frozen=True, eq=False)
class Transfer:
    """How many rows go from each `src` to each `dst`. With no rows, `dst` still waits for `src`."""

    src: np.ndarray
    dst: np.ndarray
    rows: np.ndarray
    row_bytes: np.ndarray
    bundle: np.ndarray
    """Numbered from 0. Several entries share a bundle if routers copy or add its rows."""
    packet_bytes: int

    @property
    def rows_per_message(self) -> np.ndarray:
        return np.maximum(self.packet_bytes // self.row_bytes, 1)

    @property
    def message_counts(self) -> np.ndarray:
        return np.maximum(-(-self.rows // self.rows_per_message), 1)

    @property
    def tree_sizes(self) -> np.ndarray:
        """For each entry, how many entries share its bundle."""
        return np.bincount(self.bundle)[self.bundle]

    def messages(self, n_tiles: int) -> PackedMessages:
        """Return the messages, in the order of sending.

        A sender spreads each bundle's messages evenly over its queue. Ties go round from its own
        id, so that the senders do not all begin with tile 0.
        """
        keys = pair_keys(self.src, (self.dst - self.src) % n_tiles, n_tiles)
        in_turn = np.argsort(keys, kind="stable")
        counts, is_tree = self.message_counts, self.tree_sizes > 1
        entry, number = np.repeat(in_turn, counts[in_turn]), ranges(0, counts[in_turn])
        # Most trees have one message, so they are scattered over the queue by their number. That
        # also makes the parts of a sum leave their tiles at about the same time.
        offset = np.where(is_tree, self.bundle * _GOLDEN_RATIO % 1, 0.5)
        queue_place = self.src[entry] + (number + offset[entry]) / counts[entry]
        order = np.argsort(queue_place, kind="stable")
        entry, number = entry[order], number[order]
        most_rows = self.rows_per_message[entry]
        rows = np.minimum(self.rows[entry] - number * most_rows, most_rows)
        tree = np.where(is_tree[entry], self.bundle[entry] * counts.max() + number, NO_GROUP)
        return PackedMessages(self.src[entry], self.dst[entry], rows * self.row_bytes[entry], tree)


def pack_leg(leg: Leg, row_bytes: np.ndarray | int, wafer: Wafer, packing: Packing) -> Transfer:
    """Gather a leg's rows into bundles. `row_bytes` is one size, or a size for each sender."""
    if packing is Packing.TREES:
        src, dst, rows, bundle = _bundles_by_tile_set(leg, wafer.n_tiles)
    else:
        keys = pair_keys(leg.src, leg.dst, wafer.n_tiles)
        is_idealised = packing is Packing.IDEALISED
        sent = np.sort(keys[needs_message(leg, wafer)] if is_idealised else keys)
        pairs = distinct(keys) if is_idealised else sent[run_ends(sent)]
        rows = np.diff(np.searchsorted(sent, pairs, side="right"), prepend=0)
        (src, dst), bundle = np.divmod(pairs, wafer.n_tiles), np.arange(len(pairs))
    row_bytes = np.broadcast_to(row_bytes, wafer.n_tiles)[src]
    return Transfer(src, dst, rows, row_bytes, bundle, wafer.router.packet_bytes)


def _bundles_by_tile_set(leg: Leg, n_tiles: int) -> tuple[np.ndarray, ...]:
    """Bundle the rows that have the same hub and the same stops. Return src, dst, rows, bundle."""
    row_keys = pair_keys(leg.vertex, leg.hub, n_tiles)
    order = np.argsort(row_keys, kind="stable")
    ends = np.flatnonzero(run_ends(row_keys[order])) + 1
    n_stops = np.diff(ends, prepend=0)
    starts = ends - n_stops
    # Summing a random 64-bit code for each tile tells sets of tiles apart without sorting them.
    hub_code, stop_code = np.random.default_rng(0).integers(2**64, size=(2, n_tiles), dtype="u8")
    code = hub_code[leg.hub[order[starts]]] + np.add.reduceat(stop_code[leg.stop[order]], starts)
    _, example, rows = np.unique(code, return_index=True, return_counts=True)
    entries = order[ranges(starts[example], n_stops[example])]
    bundle = np.repeat(np.arange(len(example)), n_stops[example])
    return leg.src[entries], leg.dst[entries], rows[bundle], bundle
