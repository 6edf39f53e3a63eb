"""Adjacency lists: a vertex and its neighbours on one line, or on several as NetworkX can write."""

import re
from dataclasses import replace

import numpy as np

from nocsim.graphs.build import from_named_edges
from nocsim.graphs.formats.counted import list_edges
from nocsim.graphs.graph import Graph
from nocsim.graphs.spec import GraphSpec
from nocsim.io import BLANKS, HEAD_BYTES, Cells, Sample, Text, is_number, sample_table

_ATTRIBUTES = rb"(?m)[ \t,;|]\{('.*)?\}$"
_COLON_ROW = re.compile(rb"\d+ *:[\d ,\t]*")


def has_colons(head: bytes) -> bool:
    """Whether the lines look like `1: 2 3`, and some have several neighbours."""
    lines = [line for line in head.split(b"\n")[:-1] if line]
    has_several = any(re.search(rb"\d[ ,\t]+\d", line) for line in lines)
    return has_several and all(map(_COLON_ROW.fullmatch, lines))


def read_adjacency_list(text: Text, spec: GraphSpec) -> Graph:
    head = re.sub(rb"(?m)^[#%].*\n", b"", text.data[:HEAD_BYTES])
    if is_multiline := bool(re.search(_ATTRIBUTES, head)):
        text = text.substitute(_ATTRIBUTES, b"")
    elif has_colons(head):
        text = text.substitute(rb"[:,]", b" ")
    sample = _sample(text, spec)
    cells, widths = sample.reader(sample.rows[0].line + bool(spec.header)).lists("vertex")
    if is_multiline:
        cells, widths = _join_lines(cells, widths[widths > 0].astype(np.int64))
    number, ids = cells.ids(spec.text_ids)
    notes = ["adjacency list", *text.notes, f"separated by {sample.separator_name}"]
    return from_named_edges(text.name, list_edges(number, widths), ids, notes)


def _sample(text: Text, spec: GraphSpec) -> Sample:
    """Return the first rows. Among names, any other separator wins over the spaces inside them."""
    sample = sample_table(text, spec.separator)
    if spec.separator or sample.separator != BLANKS or all(map(is_number, sample.rows[-1].cells)):
        return sample
    others = (Sample.of(text, mark) for mark in "\t;|,")
    return next((other for other in others if any(row.filled[1:] for row in other.rows)), sample)


def _join_lines(cells: Cells, widths: np.ndarray) -> tuple[Cells, np.ndarray]:
    """Join each line `VERTEX COUNT` with the lines of one neighbour each that follow it."""
    firsts, heads = np.cumsum(widths) - widths, np.flatnonzero(widths == 2)
    if len(widths) and (widths.max() > 2 or widths[0] != 2):
        line = int(cells.lines[firsts[np.argmax(widths > 2)]])
        raise cells.text.error(line, "not a vertex and its count of neighbours; set graph.format")
    counts, lengths = cells.take(firsts[heads] + 1), np.diff(heads, append=len(widths))
    fault = "is followed by another count of neighbours; the file may be truncated"
    replace(counts, columns=["the count"]).refuse(counts.codes != lengths - 1, fault)
    return cells.take(firsts), lengths
