"""The exchange plan: where each edge of a block is computed, and which rows must travel for it."""

from dataclasses import dataclass

import numpy as np

from nocsim.base.arrays import distinct, pair_keys
from nocsim.base.errors import InputError
from nocsim.gnn.dataflows import Dataflow, PlacedEdges, find_dataflow
from nocsim.gnn.minibatch import Block
from nocsim.gnn.placement import Placement
from nocsim.wafer import Wafer

MAX_BLOCK_EDGES = 2**28  # Planning needs about 50 bytes an edge.


@dataclass(frozen=True, eq=False)
class Leg:
    """Rows that travel together: one for each entry, from tile `src` to tile `dst`."""

    vertex: np.ndarray
    """A position in the block's sources, which its destinations share."""
    src: np.ndarray
    dst: np.ndarray
    fans_out: bool
    """One tile's row is copied to many; otherwise many tiles' rows are added up on one."""

    def __len__(self) -> int:
        return len(self.vertex)

    @property
    def hub(self) -> np.ndarray:
        """The tile from which a row is copied, or on which it is added up."""
        return self.src if self.fans_out else self.dst

    @property
    def stop(self) -> np.ndarray:
        """The entry's other tile."""
        return self.dst if self.fans_out else self.src

    def reversed(self) -> "Leg":
        return Leg(self.vertex, self.dst, self.src, not self.fans_out)


@dataclass(frozen=True, eq=False)
class ExchangePlan:
    """What travels in one layer's forward pass. The backward pass retraces it, last leg first.

    Sources' `rows` go from their homes to the tiles that compute their edges. Partial `sums` go
    from there to their destinations' homes, in one leg or, on a grid of three or more dimensions,
    in several. GAT's scores travel the sums' way in reverse.
    """

    home: np.ndarray
    """The tile of each of the block's sources."""
    edge_tile: np.ndarray
    rows: Leg
    sums: tuple[Leg, ...]
    sums_need_rows: bool
    """Tiles compute edges of which they hold neither end, so sums leave only once rows arrive."""


def plan_exchange(block: Block, placement: Placement, wafer: Wafer) -> ExchangePlan:
    """Apply the placement's dataflow to one block."""
    check_block_size(block.n_edges)
    home = placement.homes(block.sources, wafer)
    return plan_between(block, home, find_dataflow(placement.dataflow), wafer)


def check_block_size(n_edges: int) -> None:
    if n_edges > MAX_BLOCK_EDGES:
        raise InputError(
            f"a layer has {n_edges:,} edges, over the limit of {MAX_BLOCK_EDGES:,}; "
            "sample smaller batches"
        )


def plan_between(
    block: Block,
    home: np.ndarray,
    dataflow: Dataflow,
    wafer: Wafer,
    leader: np.ndarray | None = None,
) -> ExchangePlan:
    """Apply a dataflow to a block whose sources live on the tiles `home`.

    With `leader`, which gives the tile that stands for each tile's group, the plan is one between
    groups, and names only those tiles.
    """
    n_tiles = wafer.n_tiles
    leader = np.arange(n_tiles, dtype=np.int32) if leader is None else leader
    home = leader[home]
    src_home, dst_home = home[block.edge_src], home[block.edge_dst]
    src, dst = block.sources[block.edge_src], block.sources[block.edge_dst]
    edge_tile = leader[dataflow.edge_tiles(PlacedEdges(src, dst, src_home, dst_home, wafer))]

    vertex, tile = away_from_home(block.edge_src, edge_tile, src_home, n_tiles)
    rows = Leg(vertex, home[vertex], tile, fans_out=True)

    sums = []
    vertex, tile = away_from_home(block.edge_dst, edge_tile, dst_home, n_tiles)
    for stopover in dataflow.stopovers(wafer):
        next_tile = leader[stopover(tile, home[vertex])]
        moves = next_tile != tile
        sums.append(Leg(vertex[moves], tile[moves], next_tile[moves], fans_out=False))
        vertex, tile = away_from_home(vertex, next_tile, home[vertex], n_tiles)
    sums.append(Leg(vertex, tile, home[vertex], fans_out=False))
    holds_neither_end = (edge_tile != src_home) & (edge_tile != dst_home)
    sums_need_rows = dataflow.follows_lines or bool(holds_neither_end.any())
    return ExchangePlan(home, edge_tile, rows, tuple(filter(len, sums)), sums_need_rows)


def away_from_home(
    vertex: np.ndarray, tile: np.ndarray, home: np.ndarray, n_tiles: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the different pairs (vertex, tile) in which the tile is not the vertex's home."""
    away = tile != home
    vertex, tile = np.divmod(distinct(pair_keys(vertex[away], tile[away], n_tiles)), n_tiles)
    return vertex.astype(np.int32), tile.astype(np.int32)
