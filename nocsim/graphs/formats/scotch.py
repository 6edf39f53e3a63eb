"""Scotch's source graphs (.grf).

The header is three lines: `0`, then `VERTICES ARCS`, then `BASE FLAGS`. Each vertex then has a line
`[LABEL] [WEIGHT] DEGREE` and its neighbours, each after its edge's weight if the flags say so.
"""

from itertools import islice

import numpy as np

from nocsim.base.arrays import ranges
from nocsim.graphs.build import from_named_edges
from nocsim.graphs.formats import counted
from nocsim.graphs.graph import Graph
from nocsim.io import UNKNOWN, RowReader, Text

OPENING = rb"0\s*\n\s*\d+[ \t]+\d+\s*\n\s*[01][ \t]+[01]{1,3}\s*\n"

_FORM = "0, VERTICES ARCS and BASE FLAGS, on three lines"


def read_scotch(text: Text) -> Graph:
    header = list(islice(RowReader(text), 3))
    if [len(row.cells) for row in header] != [1, 2, 2] or header[2].cells[1].strip("01"):
        raise text.error(1, f"a Scotch file starts with {_FORM}; correct it")
    line, words = header[1].line, header[1].cells + header[2].cells
    n_vertices, n_arcs, base, flags = counted.read_counts(text, line, words, _FORM)
    counted.check_declared(text, line, n_vertices, n_arcs)
    has_labels, has_edge_weights, has_weights = map(int, f"{flags:03}"[-3:])
    cells, widths = RowReader(text, after_line=header[2].line).lists("number")
    widths = widths[widths > 0].astype(np.int64)
    counted.check_count(text, line, n_vertices, len(widths), "vertices")
    starts, n_leading, stride = (
        np.cumsum(widths) - widths,
        has_labels + has_weights + 1,
        1 + has_edge_weights,
    )
    degrees = cells.wholes().take(starts + n_leading - 1, mode="clip")
    is_wrong = (degrees < 0) | (widths != n_leading + stride * degrees)
    if is_wrong.any():
        fault = "the line does not list as many neighbours as its degree says; correct it"
        raise text.error(int(cells.lines[starts[np.argmax(is_wrong)]]), fault)
    counted.check_count(text, line, n_arcs, int(degrees.sum()), "arcs")
    if has_labels:
        number, ids = cells.take(starts).ids()
        counted.check_count(text, line, n_vertices, len(ids), "distinct labels")
    else:
        number, ids = np.arange(n_vertices), min(base, 1) + np.arange(n_vertices)
    neighbours = cells.take(
        np.repeat(starts + n_leading - 1, degrees) + stride * ranges(1, degrees)
    )
    targets = neighbours.look_up(ids)
    neighbours.refuse(targets == UNKNOWN, "is not a vertex; correct it")
    ends = np.stack([np.repeat(number, degrees), targets], axis=1)
    return from_named_edges(text.name, ends, ids, ["Scotch", *text.notes])
