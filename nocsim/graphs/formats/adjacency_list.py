"""Adjacency lists: a vertex and its neighbours on one line, or on several as NetworkX can write."""

import re

import numpy as np

from nocsim.base.errors import InputError
from nocsim.graphs.build import from_named_edges
from nocsim.graphs.graph import Graph
from nocsim.graphs.spec import GraphSpec
from nocsim.io import (
    BLANKS,
    HEAD_BYTES,
    Cells,
    Encoder,
    Sample,
    Text,
    choose_separator,
    scan,
    unquote,
)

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
    if not sample.rows:
        raise InputError(f"{text.name}: has only comments and empty rows; add the data")
    encoder, parts = Encoder(sample.text), []
    after_line = sample.rows[0].line if spec.header else 0
    for rows in scan(sample.text, sample.separator, after_line=after_line):
        spans, row, position = rows.all_cells()
        parts.append(np.stack([encoder.encode(spans), rows.lines[row], position]))
    codes, lines, position = np.concatenate([np.empty((3, 0), np.int64), *parts], axis=1)
    if is_multiline:
        codes, lines, position = _join_lines(text, codes, lines, position)
    cells = Cells(text, codes, list(map(unquote, encoder.texts())), lines, ["vertex"])
    number, ids = cells.ids(spec.text_ids)
    ends = np.stack([number[np.arange(len(number)) - position], number], axis=1)[position > 0]
    notes = ["adjacency list", *text.notes, f"separated by {sample.separator_name}"]
    return from_named_edges(text.name, ends, ids, notes)


def _sample(text: Text, spec: GraphSpec) -> Sample:
    """The rows differ in length, so the spaces inside names can look the more regular."""
    sample = choose_separator(text, spec.separator, {}, ["vertex", "neighbour"])
    if spec.separator or sample.separator != BLANKS or sample.starts_with_numbers():
        return sample
    others = (Sample.of(text, mark) for mark in "\t;|,")
    return next((other for other in others if any(row.is_split for row in other.rows)), sample)


def _join_lines(
    text: Text, codes: np.ndarray, lines: np.ndarray, position: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A line `VERTEX COUNT` is followed by that many lines of one neighbour each."""
    is_id = position == 0
    counts = codes[position == 1]
    starts = np.cumsum(is_id)[position == 1] - 1
    long_lines, codes, lines = lines[position > 1], codes[is_id], lines[is_id]
    if len(long_lines) or not len(starts) or starts[0]:
        line = long_lines[0] if len(long_lines) else lines[0]
        raise text.error(int(line), "not a vertex and its count of neighbours; set graph.format")
    lengths = np.diff(starts, append=len(codes))
    if (wrong := lengths - 1 != counts).any():
        row = int(np.argmax(wrong))
        fault = f"this count is not that of the {lengths[row] - 1:,} neighbours that follow"
        raise text.error(int(lines[starts[row]]), f"{fault}; the file may be truncated")
    return codes, lines, np.arange(len(codes)) - np.repeat(starts, lengths)
