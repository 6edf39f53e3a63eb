"""Placements as CSV files with the columns vertex and tile, in the user's own vertex ids."""

from pathlib import Path

import numpy as np

from nocsim.base.errors import InputError
from nocsim.gnn.placement import Placement
from nocsim.graphs import Graph
from nocsim.graphs.formats.arrays import NPY_MAGIC, read_array
from nocsim.io import (
    UNKNOWN,
    Cells,
    Source,
    TableOptions,
    Text,
    check_file_target,
    find_columns,
    is_number,
    read_table,
    read_text,
    sample_table,
    write_csv,
    writing_file,
)
from nocsim.trace.files import read_tiles

_HEADER = b"vertex,tile\n"
_COLUMNS = {
    "vertex": ("vertexid", "node", "nodeid", "vertices", "knoten", "sommet", "顶点"),
    "tile": ("tileid", "tiles", "part", "partition", "core", "kachel", "tuile"),
}


def read_placement(path: str | Path, graph: Graph, tile_alive: np.ndarray) -> Placement:
    """Read a file that gives every vertex of the graph one live tile.

    It is a table of vertices and tiles in any order, or the tiles alone in the order of the
    vertices: one a line, as METIS writes them, or as a .npy array.
    """
    text = _as_text(Source.of(path))
    if (in_order := _tiles_alone(text)) is not None:
        if len(in_order.codes) != graph.n_vertices:
            raise InputError(
                f"{path}: has {len(in_order.codes):,} tiles for the {graph.n_vertices:,} vertices "
                f"of {graph.name}; give one a vertex, or the columns vertex and tile"
            )
        return Placement(read_tiles(in_order, tile_alive)[:, 0])
    table = read_table(
        text, _COLUMNS, options=TableOptions(text_ids=graph.vertex_ids.dtype == object)
    )
    layout = table.layout
    if layout.n_spare and not layout.is_named:
        raise table.text.error(
            (layout.header or layout.body[0]).line,
            "more than two columns, and no header that tells them apart; name two vertex and tile",
        )
    vertex = table["vertex"].look_up(graph.vertex_ids)
    examples = ", ".join(f"{name!s:.40}" for name in graph.vertex_ids[:3])
    table["vertex"].refuse(
        vertex == UNKNOWN, f"is not in {graph.name}; use the graph's own ids ({examples}, ...)"
    )
    tiles = read_tiles(table["tile"], tile_alive)
    placed, first = np.unique(vertex, return_index=True)
    if len(placed) < len(vertex):
        row = int(np.setdiff1d(np.arange(len(vertex)), first)[0])
        earlier = table.lines[np.argmax(vertex == vertex[row])]
        raise table["vertex"].error(row, f"is on line {earlier} too; keep one of the rows")
    if len(placed) < graph.n_vertices:
        missing = graph.vertex_ids[np.setdiff1d(np.arange(graph.n_vertices), placed)]
        raise InputError(
            f"{path}: no row for {len(missing):,} of the {graph.n_vertices:,} vertices of "
            f"{graph.name}, the first being vertex {missing[0]}; give each a tile"
        )
    return Placement(tiles[first])


def _as_text(source: Source) -> Text:
    """Return a text file, or a .npy array of tiles as one tile a line."""
    if not source.head().startswith(NPY_MAGIC):
        return read_text(source)
    tiles = read_array(source)
    if tiles.dtype.kind not in "iuf" or tiles.size != max(tiles.shape, default=0) or not tiles.size:
        kind = f"an array of {tiles.dtype} and shape {tiles.shape}"
        raise InputError(f"{source.name}: {kind}; save one tile a vertex, in a flat array")
    return Text(source.name, "".join(f"{tile}\n" for tile in tiles.ravel().tolist()).encode())


def _tiles_alone(text: Text) -> Cells | None:
    """Return the tiles of a file with one number a line, perhaps under the header tile."""
    sample = sample_table(text, None)
    first, *rest = sample.rows
    has_header = bool(find_columns(first.cells, {"tile": _COLUMNS["tile"]}))
    rows = rest if has_header else sample.rows
    is_one_column = all(len(row.filled) == 1 for row in sample.rows)
    if not (rows and is_one_column and all(is_number(row.cells[0]) for row in rows)):
        return None
    cells = sample.reader(rows[0].line).columns([0], ["tile"])
    cells.refuse(cells.widths > 1, "has further cells beside it; give one tile a line")
    return cells


def check_placement_target(path: str | Path) -> None:
    """Refuse now, before long work, a file that is not an earlier output or has been edited."""
    check_file_target(path, _HEADER, marked=True)


def write_placement(path: str | Path, placement: Placement, graph: Graph) -> None:
    """Write one row a vertex. The file does not hold the dataflow.

    It replaces only a placement that nocsim wrote and nobody edited, or an identical one.
    """
    import pandas as pd

    if placement.tile_of.shape != (graph.n_vertices,):
        raise InputError(
            f"the placement has {placement.tile_of.size:,} vertices and {graph.name} has "
            f"{graph.n_vertices:,}; give the graph that was placed"
        )
    ids = graph.vertex_ids
    # Unquoted, these would be read as a comment, or without their outer spaces.
    quote_text = ids.dtype.kind not in "iu" and any(
        text != text.strip() or text.startswith(("#", "%", "//", "``"))
        for text in map(str, ids.tolist())
    )
    frame = pd.DataFrame({"vertex": pd.Series(ids, dtype=ids.dtype), "tile": placement.tile_of})
    with writing_file(path, _HEADER, marked=True) as scratch:
        write_csv(frame, scratch, quote_text=quote_text)
