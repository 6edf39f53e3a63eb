"""Pajek: `*Vertices N`, optional labels, then sections of arcs or edges, or a matrix."""

import re
from dataclasses import replace

import numpy as np

from nocsim.graphs.build import from_named_edges, is_edge
from nocsim.graphs.formats import counted
from nocsim.graphs.formats.declared import name_vertices
from nocsim.graphs.graph import Graph
from nocsim.io import RowReader, Text

_SECTION = re.compile(rb"(?m)^[ \t]*\*(\w*)[ \t]*(\S*).*")
_EDGE_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")


def read_pajek(text: Text) -> Graph:
    marks = list(_SECTION.finditer(text.data))
    n_vertices, labels, parts = 0, {}, [np.empty((0, 2), np.int32)]
    for mark, stop in zip(marks, [*(mark.start() for mark in marks[1:]), None], strict=False):
        kind, line = mark[1].decode().lower(), text.line_at(mark.start())
        # Blank lines stand in for the earlier sections, so that lines keep their numbers.
        section = replace(text, data=b"\n" * (line - 1) + text.data[mark.end() : stop] + b"\n")
        if kind == "vertices" and not n_vertices:
            (n_vertices,) = counted.read_counts(text, line, [mark[2].decode()], "of vertices")
            counted.check_declared(text, line, n_vertices)
            labels = _labels(section, n_vertices)
        elif kind in _EDGE_SECTIONS and n_vertices:
            ends = _edges(section, line, n_vertices, kind)
            parts += [ends, ends[:, ::-1]] if kind.startswith("edges") else [ends]
        elif kind in ("partition", "vector") and n_vertices:
            break
        elif kind != "network":
            raise text.error(
                line, f"*{kind:.40} here; give *Vertices once, then *Arcs, *Edges or *Matrix"
            )
    if not n_vertices:
        raise text.error(1, "no '*Vertices N' in this Pajek file; add it")
    if len(parts) == 1:
        last = text.line_at(len(text.data) - 1)
        raise text.error(last, "the file ends before any *Arcs or *Edges; it may be truncated")
    ends = np.concatenate(parts)
    if len(labels) < n_vertices:
        return counted.counted_from_one(text, ends, n_vertices, ["Pajek"])
    keys = [str(vertex + 1) for vertex in range(n_vertices)]
    number, ids, naming = name_vertices(keys, [labels[vertex] for vertex in range(n_vertices)])
    return from_named_edges(text.name, number[ends], ids, ["Pajek", *text.notes, *naming])


def _labels(section: Text, n_vertices: int) -> dict[int, str]:
    numbers = RowReader(section).columns([0], ["vertex"])
    vertices = counted.vertex_numbers(numbers, n_vertices)[:, 0].tolist()
    labels = ("".join(row.cells[1:2]) for row in RowReader(section))
    return dict(zip(vertices, labels, strict=False))


def _edges(section: Text, line: int, n_vertices: int, kind: str) -> np.ndarray:
    if kind in ("arcs", "edges"):
        return counted.vertex_numbers(RowReader(section).columns([0, 1], counted.ENDS), n_vertices)
    cells, widths = RowReader(section).lists("value" if kind == "matrix" else "vertex")
    if kind == "matrix":
        counted.check_count(section, line, n_vertices**2, len(cells.codes), "values")
        return np.argwhere(is_edge(cells.reals()).reshape(n_vertices, n_vertices))
    return counted.list_edges(counted.vertex_numbers(cells, n_vertices), widths)
