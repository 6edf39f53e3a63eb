"""From rows to messages, by one rule for every mapper and dataflow."""

from dataclasses import dataclass

import numpy as np

from nocsim.base.arrays import distinct, pair_keys, ranges, run_ends
from nocsim.gnn.exchange.plan import Leg
from nocsim.gnn.exchange.row_column import RowsAndColumns
from nocsim.wafer import Wafer


@dataclass(frozen=True, eq=False)
class Transfer:
    """How many rows each pair of tiles exchanges. With none, `dst` still waits for `src`."""

    src: np.ndarray
    dst: np.ndarray
    rows: np.ndarray
    row_bytes: int
    rows_per_message: int

    @property
    def bytes(self) -> np.ndarray:
        return self.rows * self.row_bytes

    @property
    def message_counts(self) -> np.ndarray:
        return np.maximum(-(-self.rows // self.rows_per_message), 1)

    def messages(self, n_tiles: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return src, dst and bytes, in the order of sending.

        A sender spreads each destination's messages evenly over its queue. Ties go round from
        its own id, so that the senders do not all begin with tile 0.
        """
        by_turn = np.argsort(pair_keys(self.src, (self.dst - self.src) % n_tiles, n_tiles))
        counts = self.message_counts[by_turn]
        pair, number = np.repeat(by_turn, counts), ranges(0, counts)
        place = self.src[pair] + (number + 0.5) / np.repeat(counts, counts)
        order = np.argsort(place, kind="stable")
        pair, number = pair[order], number[order]
        rows = np.minimum(self.rows[pair] - number * self.rows_per_message, self.rows_per_message)
        return self.src[pair], self.dst[pair], rows * self.row_bytes


def pack_leg(leg: Leg, row_bytes: int, wafer: Wafer, merges_in_routers: bool) -> Transfer:
    """Count a leg's rows by pair of tiles. A message is the whole rows that fit one packet."""
    keys = carried_keys = pair_keys(leg.src, leg.dst, wafer.n_tiles)
    if merges_in_routers:
        carried_keys = keys[
            RowsAndColumns(wafer).carried(leg.vertex, leg.src, leg.dst, leg.fans_out)
        ]
    ordered = np.sort(carried_keys)
    pairs = distinct(keys) if merges_in_routers else ordered[run_ends(ordered)]
    rows = np.diff(np.searchsorted(ordered, pairs, side="right"), prepend=0)
    src, dst = np.divmod(pairs, wafer.n_tiles)
    packet_bytes = wafer.router.packet_flits * wafer.router.flit_bytes
    return Transfer(src, dst, rows, row_bytes, max(packet_bytes // row_bytes, 1))
