"""ScalaGraph's `row-column` dataflow.

A source's row travels along its home's row of tiles. The edge is computed where that meets the
column of the destination's home, and the partial sum travels along that column.
"""

from functools import partial

import numpy as np

from nocsim.base.errors import NotApplicableError
from nocsim.gnn.dataflows.base import Dataflow, PlacedEdges, Stopover
from nocsim.wafer import Grid, Wafer


def _edge_tiles(edges: PlacedEdges) -> np.ndarray:
    """Return the tile in the source's row and the destination's column.

    If that tile does no work, the opposite corner serves, and failing that the destination's home.
    """
    wafer, src_home, dst_home = edges.wafer, edges.src_home, edges.dst_home
    last_axis = len(grid_of(wafer).shape) - 1
    opposite = _corner(wafer, last_axis, src_home, dst_home, otherwise=dst_home)
    return _corner(wafer, 0, src_home, dst_home, otherwise=opposite)


def _stopovers(wafer: Wafer) -> list[Stopover]:
    """Return a stopover for each dimension past the second, where a sum turns a corner."""

    def next_corner(axis: int, tile: np.ndarray, home: np.ndarray) -> np.ndarray:
        return _corner(wafer, axis, tile, home, otherwise=tile)

    return [partial(next_corner, axis) for axis in range(1, len(grid_of(wafer).shape) - 1)]


ROW_COLUMN = Dataflow(_edge_tiles, _stopovers, follows_lines=True)


def grid_of(wafer: Wafer) -> Grid:
    """Return the wafer's rows and columns, and refuse a wafer that has none."""
    if wafer.grid is None:
        raise NotApplicableError(
            f"the row-column dataflow needs full rows and columns of tiles, which {wafer.name} "
            "does not have; set training.dataflow to pull, or use another mapper"
        )
    return wafer.grid


def _corner(
    wafer: Wafer, axis: int, tile: np.ndarray, goal: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """Move along one axis until level with the goal. Give `otherwise` if no tile works there."""
    grid = grid_of(wafer)
    along = grid.coordinates[:, axis].astype(np.int32)
    corner = tile + (along[goal] - along[tile]) * int(np.prod(grid.shape[:axis]))
    return np.where(np.isin(corner, wafer.live_tiles), corner, otherwise)
