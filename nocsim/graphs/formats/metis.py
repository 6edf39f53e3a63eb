"""METIS and Chaco: a header `VERTICES EDGES [FMT [NCON]]`, then one line of neighbours a vertex."""

import re

import numpy as np

from nocsim.base.errors import InputError
from nocsim.graphs.formats import counted
from nocsim.graphs.graph import Graph
from nocsim.io import Cells, Encoder, Rows, Text, scan, scan_with_progress

_SUFFIXES = (".graph", ".mgraph", ".metis", ".chaco")
_FORM = "VERTICES EDGES [FMT [NCON]]"
_HEADER = re.compile(r"\d{1,99} \d{1,99}( 0*[01]{1,3}( \d{1,9})?)?", re.ASCII)
_SAMPLE_ROWS = 200


def try_metis(text: Text, suffix: str) -> Graph | None:
    """Return the graph if the text is METIS, which has no mark of its own, or else None.

    A text that can be nothing else is refused for its faults as METIS.
    """
    sample = next(scan(text, block_rows=_SAMPLE_ROWS), None)
    if sample is None or not _HEADER.fullmatch(" ".join(sample.cells(0, at_most=5))):
        return None
    n_vertices, n_edges = map(int, sample.cells(0)[:2])
    widths = set(sample.widths[1:].tolist())
    is_uneven = len(widths) > 3 or (1 in widths and len(widths) > 2)
    must_be = is_uneven and len(sample) <= n_vertices + 1
    n_lines = text.data.count(b"\n") - int(sample.lines[0])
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
            mend = "if it is not METIS, set graph.format to edgelist or adjlist"
            raise InputError(f"{error} ({mend})") from None
    return None


def _is_edge_list(sample: Rows) -> bool:
    """In METIS only a ring has two neighbours on each line, and it has an edge a vertex."""
    if len(sample) < 2 or set(sample.widths.tolist()) != {2}:
        return False
    n_vertices, n_edges = map(int, sample.cells(0))
    if len(sample) == _SAMPLE_ROWS:
        return n_vertices != n_edges or n_vertices == 0
    ids = Encoder(sample.text).encode(sample.columns([0, 1]))[2:]
    return n_vertices == 0 or (n_vertices != n_edges and max(n_vertices, n_edges) <= ids.max())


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
    ends = np.stack([owner, counted.vertex_numbers(neighbours, n_vertices)], axis=1)
    graph = counted.counted_from_one(text, ends, n_vertices, ["METIS"])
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
    encoder, n_rows = Encoder(text), 0
    parts = [np.empty((3, 0), np.int64)]
    for rows in scan_with_progress(text, scan(text, after_line=header_line, keep_blank=True)):
        filled = np.flatnonzero(rows.widths)
        if len(beyond := filled[n_rows + filled >= n_vertices]):
            raise text.error(
                int(rows.lines[beyond[0]]),
                f"more lines than the header's {n_vertices:,} vertices; correct the header",
            )
        if len(odd := filled[(rows.widths[filled] - n_leading) % stride != 0]):
            raise text.error(
                int(rows.lines[odd[0]]), "a neighbour lacks the weight that FMT promises; add it"
            )
        spans, row, position = rows.all_cells()
        kept = (position >= n_leading) & ((position - n_leading) % stride == 0)
        row = row[kept]
        parts.append(np.stack([n_rows + row, encoder.encode(spans[:, kept]), rows.lines[row]]))
        n_rows += len(rows)
    owner, codes, lines = np.concatenate(parts, axis=1)
    return owner, Cells(text, codes, encoder.texts(), lines, ["neighbour"]), n_rows
