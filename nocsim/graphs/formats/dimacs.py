"""DIMACS: `p KIND VERTICES EDGES`, then `a U V ...` for an arc or `e U V` for an edge."""

import re
from dataclasses import replace

from nocsim.graphs.formats import counted
from nocsim.graphs.graph import Graph
from nocsim.io import Cells, RowReader, Text

_PROBLEM = re.compile(rb"(?m)^[ \t]*p[ \t]+\S+[ \t]+(\S+)[ \t]+(\S+)")
_FORM = "p KIND VERTICES EDGES"
_NO_EDGE = re.compile(rb"\n[ \t]*[cndvxts].*")  # Comments, and data about vertices.
_UNKNOWN = re.compile(rb"\n[ \t]*([^\sae\d%#`]\S*)")


def read_dimacs(text: Text) -> Graph:
    problem = _PROBLEM.search(text.data)
    if problem is None:
        raise text.error(1, f"no line '{_FORM}' in this DIMACS file; add it")
    line = text.line_at(problem.start())
    counts = [problem[1].decode(), problem[2].decode()]
    n_vertices, n_edges = counted.read_counts(text, line, counts, f"of '{_FORM}'")
    counted.check_declared(text, line, n_vertices, n_edges)
    cells = _edge_cells(text, line, problem.end())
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


def _edge_cells(text: Text, after_line: int, start: int) -> Cells:
    """Return the ends of the edges. The PACE challenge's files have no letter in front of them."""
    text = replace(text, data=text.data[:start] + _NO_EDGE.sub(b"\n", text.data[start:]))
    if unknown := _UNKNOWN.search(text.data, start):
        fault = f"a line starts with '{unknown[1].decode():.20}'; start it with a, e, n or c"
        raise text.error(text.line_at(unknown.end()), fault)
    first = int(bool(re.search(rb"\n[ \t]*[ae][ \t]", text.data)))
    return RowReader(text, after_line=after_line).columns([first, first + 1], counted.ENDS)
