"""The orders in which HP-GNN, an FPGA accelerator, can read a batch's edges from memory.

HP-GNN sorts the edges and renumbers the vertices so that more of its reads are sequential.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from nocsim.base.errors import InputError, suggest
from nocsim.gnn import Block, Minibatch

EdgeOrder = Literal["sampled", "sorted", "renumbered"]
EDGE_ORDERS: tuple[EdgeOrder, ...] = get_args(EdgeOrder)


class Accesses(NamedTuple):
    loads: float
    """Rows fetched. The kernel keeps only the row that it fetched last."""
    random_accesses: float
    """Loads of a row that does not lie directly after the one before."""


@dataclass(frozen=True, eq=False)
class EdgeStream:
    """A layer's edges in the order that the aggregate kernel takes them.

    Each destination has an edge from itself as well, since every model reads its own row.
    """

    address: np.ndarray
    """Where in memory each edge's source row lies, in rows."""
    destination: np.ndarray
    """Positions in the block's destinations, which are written in that order."""
    edge: np.ndarray
    """Positions in the block's edges; after those come the destinations' edges from themselves."""
    source_address: np.ndarray
    """Where each of the block's sources lies."""

    @property
    def accesses(self) -> Accesses:
        steps = np.diff(self.address)
        first = min(1, len(self.address))
        return Accesses(
            loads=first + int(np.count_nonzero(steps)),
            random_accesses=first + int(np.count_nonzero((steps != 0) & (steps != 1))),
        )


def lay_out(batch: Minibatch, layout: EdgeOrder = "renumbered") -> list[EdgeStream]:
    """Return each layer's edges, input layer first.

    "sampled" takes them destination by destination, with every row stored under its vertex's
    number. "sorted" orders them by source. "renumbered" also stores each hidden row in the order
    in which the layer before wrote it, and sorts by that; input rows stay where they are.
    """
    if layout not in EDGE_ORDERS:
        raise InputError(f"no layout '{layout}'; {suggest(str(layout), EDGE_ORDERS)}")
    return [
        _stream(block, by_source=layout != "sampled", renumber=layout == "renumbered" and index > 0)
        for index, block in enumerate(batch.blocks)
    ]


def count_accesses(batches: Sequence[Minibatch]) -> dict[str, Accesses]:
    """Return, by layout, the mean accesses of a batch's forward pass."""
    counts: dict[str, Accesses] = {}
    for layout in EDGE_ORDERS:
        of_batch = {
            batch: np.sum([stream.accesses for stream in lay_out(batch, layout)], axis=0)
            for batch in set(batches)
        }
        counts[layout] = Accesses(*np.mean([of_batch[b] for b in batches], axis=0).tolist())
    return counts


def _stream(block: Block, *, by_source: bool, renumber: bool) -> EdgeStream:
    own = np.arange(block.n_destinations, dtype=block.edge_src.dtype)
    source_address = np.arange(block.n_sources, dtype=np.int32) if renumber else block.sources
    address = source_address[np.concatenate([block.edge_src, own])]
    destination = np.concatenate([block.edge_dst, own])
    order = np.argsort(address if by_source else destination, kind="stable")
    return EdgeStream(address[order], destination[order], order, source_address)
