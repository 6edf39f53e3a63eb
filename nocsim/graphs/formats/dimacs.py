"""DIMACS: `p KIND VERTICES EDGES`, then `a U V ...` for an arc or `e U V` for an edge."""

import re
from collections.abc import Iterator

import numpy as np

from nocsim.graphs.formats import counted
from nocsim.graphs.graph import Graph
from nocsim.io import Rows, Text, scan

_PROBLEM = re.compile(rb"(?m)^[ \t]*p[ \t]+\S+[ \t]+(\S+)[ \t]+(\S+)")
_FORM = "p KIND VERTICES EDGES"
_EDGE_STARTS = np.frombuffer(b"ae0123456789", np.uint8)
_OTHER_STARTS = np.frombuffer(b"cndvxts", np.uint8)  # Comments, and data about vertices.


def read_dimacs(text: Text) -> Graph:
    problem = _PROBLEM.search(text.data)
    if problem is None:
        raise text.error(1, f"no line '{_FORM}' in this DIMACS file; add it")
    line = text.line_at(problem.start())
    counts = [problem[1].decode(), problem[2].decode()]
    n_vertices, n_edges = counted.read_counts(text, line, counts, f"of '{_FORM}'")
    counted.check_declared(text, line, n_vertices, n_edges)
    cells = counted.read_columns(text, _edge_rows(text, line), [0, 1])
    ends = counted.vertex_numbers(cells, n_vertices)
    has_arcs = bool(re.search(rb"\n[ \t]*a[ \t]", text.data))
    if has_arcs and (edge := re.search(rb"\n[ \t]*e[ \t]", text.data)):
        raise text.error(text.line_at(edge.end()), "an edge among arcs; write it as two 'a' lines")
    if has_arcs or len(ends) < n_edges / 2:  # Before any memory is set aside for the vertices.
        counted.check_count(text, line, n_edges, len(ends), "edges")
    notes = ["DIMACS, directed arcs" if has_arcs else "DIMACS, undirected edges"]
    graph = counted.counted_from_one(text, ends, n_vertices, notes, both_ways=not has_arcs)
    # The colouring benchmarks differ in whether they list, and count, an edge once or twice.
    if graph.n_edges not in (n_edges, 2 * n_edges):
        counted.check_count(text, line, n_edges, len(ends), "edges")
    return graph


def _edge_rows(text: Text, after_line: int) -> Iterator[Rows]:
    """Give the rows of edges without their letter, which the PACE challenge's files leave out."""
    data = np.frombuffer(text.data, np.uint8)
    for rows in scan(text, after_line=after_line):
        letter = data[rows.spans[0, rows.first]]
        is_edge = np.isin(letter, _EDGE_STARTS)
        if (unknown := ~is_edge & ~np.isin(letter, _OTHER_STARTS)).any():
            row = int(np.argmax(unknown))
            raise text.error(
                int(rows.lines[row]),
                f"a line starts with '{rows.cells(row, 1)[0]:.20}'; start it with a, e, n or c",
            )
        skipped = letter > ord("9")
        yield Rows(
            text, rows.spans, rows.lines, rows.first + skipped, rows.counts - skipped, rows.widths
        ).take(is_edge)
