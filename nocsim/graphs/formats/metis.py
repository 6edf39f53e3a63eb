"""METIS and Chaco: a header `VERTICES EDGES [FMT [NCON]]`, then one line of neighbours a vertex.

METIS counts the vertices from 1. Files of this form that count from 0 are read too.
"""

import re
from itertools import islice

import numpy as np

from nocsim.base.arrays import ranges
from nocsim.base.errors import InputError
from nocsim.graphs.build import from_named_edges
from nocsim.graphs.formats import counted
from nocsim.graphs.graph import Graph
from nocsim.io import Cells, Row, RowReader, Text

_SUFFIXES = (".graph", ".mgraph", ".metis", ".chaco")
_FORM = "VERTICES EDGES [FMT [NCON]]"
_HEADER = re.compile(r"\d{1,99} \d{1,99}( 0*[01]{1,3}( \d{1,9})?)?", re.ASCII)
_OPENING = re.compile(rb"(?:\s*+[#%`].*+\n)*+\s*+\d+[ \t]+\d[\d \t]*\n")
_ID = re.compile(r"\d{1,18}", re.ASCII)
_SAMPLE_ROWS = 200


def try_metis(text: Text, suffix: str, otherwise: str) -> Graph | None:
    """Return the graph if the text is METIS, which has no mark of its own, or else None.

    A text that can be nothing else is refused for its faults as METIS, with the advice `otherwise`.
    """
    if not _OPENING.match(text.data):
        return None
    sample = list(islice(RowReader(text), _SAMPLE_ROWS))
    if not sample or not _HEADER.fullmatch(" ".join(sample[0].cells[:5])):
        return None
    n_vertices, n_edges = map(int, sample[0].cells[:2])
    widths = {len(row.cells) for row in sample[1:]}
    n_lines = text.data.count(b"\n") - sample[0].line
    is_uneven = len(widths) > 3 or (1 in widths and len(widths) > 2)
    # A line a vertex, under counts that are too few cells to be an edge like those below.
    has_counts = n_edges != n_lines == n_vertices > 3 and min(widths, default=0) > len(
        sample[0].cells
    )
    must_be = (is_uneven and len(sample) <= n_vertices + 1) or has_counts
    if suffix in _SUFFIXES:
        must_be = n_lines == n_vertices > 2 or not _is_edge_list(sample)
    if not must_be and not (len(sample) - 1 <= n_vertices <= n_lines + 1 and n_edges):
        return None
    # Where all rows are as wide, the counts alone say whether it is worth a pass.
    if not must_be and len(widths) == 1 and n_lines > 2 * n_vertices + _SAMPLE_ROWS:
        return None
    try:
        return read_metis(text)
    except InputError as error:
        if must_be:
            raise InputError(f"{error} (if it does not list neighbours, {otherwise})") from None
    return None


def _is_edge_list(sample: list[Row]) -> bool:
    """Whether rows of two numbers are edges. As METIS they must be rings, with an edge a vertex."""
    if len(sample) < 2 or {len(row.cells) for row in sample} != {2}:
        return False
    n_vertices, n_edges = map(int, sample[0].cells)
    if len(sample) == _SAMPLE_ROWS:
        return n_vertices != n_edges or n_vertices == 0
    ids = [int(cell) for row in sample[1:] for cell in row.cells if _ID.fullmatch(cell)]
    return n_vertices == 0 or (
        n_vertices != n_edges and max(n_vertices, n_edges) <= max(ids, default=0)
    )


def read_metis(text: Text) -> Graph:
    line, cells = counted.first_row(text)
    if not _HEADER.fullmatch(" ".join(cells)):
        raise text.error(line, f"'{' '.join(cells):.80}' should be the counts {_FORM}; correct it")
    n_vertices, n_edges, fmt, n_constraints = [*map(int, cells), 0, 0][:4]
    counted.check_declared(text, line, n_vertices, 2 * n_edges)
    has_sizes, has_vertex_weights, has_edge_weights = map(int, f"{fmt:03}")
    n_leading = has_sizes + has_vertex_weights * max(n_constraints, 1)
    owner, neighbours, n_rows = _read_lists(text, line, n_vertices, n_leading, 1 + has_edge_weights)
    # An editor may drop the blank lines at the end, which stand for isolated vertices.
    if n_rows < n_vertices and (len(owner) != 2 * n_edges or n_vertices > 2 * n_rows):
        counted.check_count(text, line, n_vertices, n_rows, "lines of neighbours")
    first = int(not (neighbours.codes == 0).any() or (neighbours.codes == n_vertices).any())
    ends = np.stack([owner, counted.vertex_numbers(neighbours, n_vertices, first)], axis=1)
    notes = ["METIS" if first else "METIS, but with the vertices counted from 0", *text.notes]
    graph = from_named_edges(text.name, ends, first + np.arange(n_vertices), notes)
    if graph.is_directed:
        one_way = graph.in_edges[ends[:, 0], ends[:, 1]] < (ends[:, 0] != ends[:, 1])
        neighbours.refuse(one_way, "does not list this vertex in turn; list each edge at both ends")
    if 2 * n_edges != len(ends):  # Some files count a self loop, which is listed once.
        loops = int(np.count_nonzero(ends[:, 0] == ends[:, 1]))
        counted.check_count(text, line, n_edges, (len(ends) + loops) // 2, "edges")
    return graph


def _read_lists(
    text: Text, header_line: int, n_vertices: int, n_leading: int, stride: int
) -> tuple[np.ndarray, Cells, int]:
    """Return each listed neighbour's vertex, the neighbours, and the count of lines."""
    cells, widths = counted.read_number_lists(text, header_line, "neighbour")
    row = np.repeat(np.arange(len(widths), dtype=np.int32), widths)
    if (is_beyond := row >= n_vertices).any():
        fault = f"more lines than the header's {n_vertices:,} vertices; correct the header"
        raise text.error(int(cells.lines[np.argmax(is_beyond)]), fault)
    if stride > 1 and (is_odd := (cells.widths.astype(np.int64) - n_leading) % stride != 0).any():
        fault = "a neighbour lacks the weight that FMT promises; add it"
        raise text.error(int(cells.lines[np.argmax(is_odd)]), fault)
    place = ranges(-n_leading, widths.astype(np.int64))
    is_neighbour = (place >= 0) & (place % stride == 0)
    return row[is_neighbour], cells.take(is_neighbour), len(widths)
