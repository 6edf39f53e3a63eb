"""Placements as CSV files with the columns vertex and tile, in the user's own vertex ids."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from nocsim.base.errors import InputError
from nocsim.gnn.placement import Placement
from nocsim.graphs import Graph
from nocsim.io import UNKNOWN, cache_folder, check_file_target, read_table, write_csv, writing_file
from nocsim.trace.files import read_tiles

_HEADER = b"vertex,tile\n"
_COLUMNS = {
    "vertex": ("vertexid", "node", "nodeid", "vertices", "knoten", "sommet", "顶点"),
    "tile": ("tileid", "tiles", "part", "partition", "core", "kachel", "tuile"),
}


def read_placement(path: str | Path, graph: Graph, tile_alive: np.ndarray) -> Placement:
    """Read a file that gives every vertex of the graph one live tile, in any order of rows."""
    table = read_table(path, _COLUMNS)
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


def check_placement_target(path: str | Path) -> None:
    """Refuse now, before long work, a file that is not an earlier output.

    Where the cache can keep no marks, only the new content can show that the file is one, so the
    answer is left to `write_placement`.
    """
    check_file_target(path, _HEADER)
    if _is_unmarked(Path(path)) and _can_mark():
        raise _not_an_output(path)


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
    with writing_file(path, _HEADER) as scratch:
        write_csv(frame, scratch, quote_text=quote_text)
        mark = _mark_of(scratch)
        if _is_unmarked(Path(path)) and _mark_of(Path(path)) != mark:
            raise _not_an_output(path)
        with suppress(OSError):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()


def _marks_folder() -> Path:
    """People write placements with the same header, so an output is known by an empty file here,
    named after its SHA-256."""
    return cache_folder() / "placements"


def _mark_of(path: Path) -> Path:
    with path.open("rb") as file:
        return _marks_folder() / hashlib.file_digest(file, "sha256").hexdigest()


def _is_unmarked(path: Path) -> bool:
    if not path.exists() or not path.stat().st_size:
        return False
    try:
        return not _mark_of(path).exists()
    except OSError:
        return True


def _can_mark() -> bool:
    try:
        _marks_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=_marks_folder()).close()
    except OSError:
        return False
    return True


def _not_an_output(path: str | Path) -> InputError:
    return InputError(
        f"{path} exists and has been edited, or is not an earlier output that {_marks_folder()} "
        "records; move it, or choose another path"
    )
