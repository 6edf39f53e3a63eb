"""The exchange plan: where each edge of a block is computed, and which rows must travel for it."""

from dataclasses import dataclass

import numpy as np

from nocsim.base.arrays import distinct, pair_keys
from nocsim.base.errors import InputError
from nocsim.gnn.exchange.cover import covered_by_source
from nocsim.gnn.exchange.row_column import RowsAndColumns
from nocsim.gnn.minibatch import Block
from nocsim.gnn.placement import Placement
from nocsim.wafer import Wafer

MAX_BLOCK_EDGES = 2**28  # Planning needs about 50 bytes an edge.


@dataclass(frozen=True, eq=False)
class Leg:
    """One row per entry, from tile `src` to tile `dst`. No entry repeats."""

    vertex: np.ndarray
    """A position in the block's sources, which its destinations share."""
    src: np.ndarray
    dst: np.ndarray
    fans_out: bool
    """One tile's row is copied to many; otherwise many tiles' rows are added up on one."""

    def __len__(self) -> int:
        return len(self.vertex)

    def reversed(self) -> "Leg":
        return Leg(self.vertex, self.dst, self.src, not self.fans_out)


@dataclass(frozen=True, eq=False)
class ExchangePlan:
    """One layer's forward pass. The backward pass retraces it, last leg first.

    Sources' `rows` go from their homes to the tiles that compute their edges. Partial `sums` go
    from there to their destinations' homes, in one leg or, on a grid of three or more dimensions,
    in several. GAT's scores go out against the sums.
    """

    home: np.ndarray
    """The tile of each of the block's sources."""
    edge_tile: np.ndarray
    rows: Leg
    sums: tuple[Leg, ...]
    merges_in_routers: bool
    """Tiles in a line share one message, and compute edges of which they hold neither end."""


def plan_exchange(block: Block, placement: Placement, wafer: Wafer) -> ExchangePlan:
    """Apply the placement's dataflow to one block."""
    if block.n_edges > MAX_BLOCK_EDGES:
        raise InputError(
            f"a layer has {block.n_edges:,} edges, over the limit of {MAX_BLOCK_EDGES:,}; "
            "sample smaller batches"
        )
    home = _homes(block, placement, wafer)
    src_home, dst_home = home[block.edge_src], home[block.edge_dst]
    n_tiles, stopovers = wafer.n_tiles, []
    if placement.dataflow == "pull":
        edge_tile = dst_home
    elif placement.dataflow == "push":
        edge_tile = src_home
    elif placement.dataflow == "cover":
        edge_tile = _cover_tiles(block, src_home, dst_home, n_tiles)
    else:
        lines = RowsAndColumns(wafer)
        edge_tile, stopovers = lines.edge_tiles(src_home, dst_home), lines.stopovers()

    vertex, tile = _away_from_home(block.edge_src, edge_tile, src_home, n_tiles)
    rows = Leg(vertex, home[vertex], tile, fans_out=True)

    sums = []
    vertex, tile = _away_from_home(block.edge_dst, edge_tile, dst_home, n_tiles)
    for stopover in stopovers:
        next_tile = stopover(tile, home[vertex])
        moves = next_tile != tile
        sums.append(Leg(vertex[moves], tile[moves], next_tile[moves], fans_out=False))
        vertex, tile = _away_from_home(vertex, next_tile, home[vertex], n_tiles)
    sums.append(Leg(vertex, tile, home[vertex], fans_out=False))
    merges = placement.dataflow == "row-column"
    return ExchangePlan(home, edge_tile, rows, tuple(filter(len, sums)), merges)


def _homes(block: Block, placement: Placement, wafer: Wafer) -> np.ndarray:
    tile_of = placement.tile_of
    if tile_of.ndim != 1 or tile_of.dtype.kind not in "iu":
        raise InputError("a placement is one whole number, a tile, for each vertex")
    if block.sources.max(initial=-1) >= len(tile_of):
        raise InputError(
            f"the placement has {len(tile_of)} vertices, but the batch has vertex "
            f"{block.sources.max()}; make both from the same graph"
        )
    home = tile_of[block.sources]
    usable = (home >= 0) & (home < wafer.n_tiles)
    usable[usable] = wafer.network.tile_alive[home[usable]]
    if not usable.all():
        first = usable.argmin()
        raise InputError(
            f"the placement puts vertex {block.sources[first]} on tile {home[first]}, which is "
            f"not a live tile of {wafer.name}; make the placement for this wafer"
        )
    return home.astype(np.int32)


def _cover_tiles(
    block: Block, src_home: np.ndarray, dst_home: np.ndarray, n_tiles: int
) -> np.ndarray:
    cut = np.flatnonzero(src_home != dst_home)
    # A vertex and a foreign tile belong to one pair of tiles, so one cover serves all pairs.
    row_travels = covered_by_source(
        pair_keys(block.edge_src[cut], dst_home[cut], n_tiles),
        pair_keys(block.edge_dst[cut], src_home[cut], n_tiles),
    )
    edge_tile = src_home.copy()
    edge_tile[cut[row_travels]] = dst_home[cut[row_travels]]
    return edge_tile


def _away_from_home(
    vertex: np.ndarray, tile: np.ndarray, home: np.ndarray, n_tiles: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the different pairs (vertex, tile) in which the tile is not the vertex's home."""
    away = tile != home
    vertex, tile = np.divmod(distinct(pair_keys(vertex[away], tile[away], n_tiles)), n_tiles)
    return vertex.astype(np.int32), tile.astype(np.int32)
