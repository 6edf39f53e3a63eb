"""Dataflows, which say where each edge is computed. A new one is a file and a line below."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.plugins import Plugin, call_plugin, load_plugin, plugin_name
from nocsim.gnn.dataflows.at_one_end import DATA_PARALLEL, PULL, PUSH
from nocsim.gnn.dataflows.base import Dataflow, PlacedEdges
from nocsim.gnn.dataflows.cover import COVER
from nocsim.gnn.dataflows.row_column import ROW_COLUMN

__all__ = ["DATAFLOWS", "Dataflow", "PlacedEdges", "find_dataflow"]

_BUILT_IN = {
    "pull": PULL,
    "push": PUSH,
    "cover": COVER,
    "row-column": ROW_COLUMN,
    "data-parallel": DATA_PARALLEL,
}
DATAFLOWS = tuple(_BUILT_IN)


def find_dataflow(dataflow: Plugin) -> Dataflow:
    """Return the dataflow that a name, `file.py:function` or a function stands for."""
    if not callable(dataflow) and (dataflow := str(dataflow)) in _BUILT_IN:
        return _BUILT_IN[dataflow]
    function = load_plugin("dataflow", dataflow, _BUILT_IN)
    return Dataflow(partial(_checked_edge_tiles, f"dataflow {plugin_name(dataflow)}", function))


def _checked_edge_tiles(label: str, function: Callable[..., Any], edges: PlacedEdges) -> np.ndarray:
    """Call a user's dataflow on arrays that it may change, and check its answer."""
    own_edges = replace(edges, src_home=edges.src_home.copy(), dst_home=edges.dst_home.copy())
    tiles = np.asarray(call_plugin(label, function, own_edges))
    if tiles.shape != edges.src.shape or (tiles.size and tiles.dtype.kind not in "iu"):
        raise InputError(
            f"{label} gave {tiles.dtype} values of shape {tiles.shape}; return an array of whole "
            f"numbers, with a tile for each of the {len(edges.src):,} edges"
        )
    works = np.isin(tiles, edges.wafer.live_tiles)
    if not works.all():
        raise InputError(
            f"{label} put an edge on tile {tiles[works.argmin()]}, which does no work; choose "
            "from edges.wafer.live_tiles"
        )
    return tiles.astype(np.int32)
