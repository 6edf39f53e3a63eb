"""An adjacency matrix written out as a table, with or without labels."""

import re

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.tables import Text, order_ids
from nocsim.base.tables.layout import MAX_COLUMNS, Sample, choose_separator
from nocsim.base.tables.scan import scan
from nocsim.graphs.build import from_named_edges
from nocsim.graphs.formats import counted
from nocsim.graphs.graph import Graph
from nocsim.graphs.spec import GraphSpec

_ZERO = re.compile(r"0([.,]0*)?(e[+-]0+)?|", re.IGNORECASE)
_ONE = re.compile(r"1([.,]0*)?(e[+-]0+)?", re.IGNORECASE)


def looks_like_matrix(text: Text, spec: GraphSpec) -> bool:
    """Whether the text would make no sense as an edge list, but does as a matrix."""
    sample = _sample(text, spec)
    if sample.width < 3 or len(sample.rows) < 3 or len({len(r.cells) for r in sample.rows}) > 1:
        return False
    if _is_labelled(sample) or _has_column_labels(sample):
        return True
    if all(_is_binary(cell) for row in sample.rows for cell in row.cells):
        return len(sample.rows) <= sample.width + 1
    diagonal = [row.cells[i] for i, row in enumerate(sample.rows[: sample.width])]
    is_square = len(sample.rows) == sample.width or 10 < len(sample.rows) < sample.width
    return (
        is_square and sample.width > 3 and all(cell and _ZERO.fullmatch(cell) for cell in diagonal)
    )


def read_matrix_table(text: Text, spec: GraphSpec) -> Graph:
    sample = _sample(text, spec)
    above = sample.rows[0].line - 1 if sample.rows else 0
    first = next(scan(sample.text, sample.separator, after_line=above, block_rows=1), None)
    if first is None or not sample.rows:
        raise InputError(f"{text.name}: has only comments and empty rows; add the data")
    top = sample.rows[0]
    skipped = int(_is_labelled(sample))
    size = int(first.counts[0]) - skipped
    parts, n_rows = [np.empty((0, 2), np.int64)], 0
    has_labels = bool(skipped or spec.header or _has_column_labels(sample))
    after_line = top.line - 1 + has_labels
    for rows in scan(sample.text, sample.separator, after_line=after_line, block_rows=2**10):
        if (uneven := rows.counts != size + skipped).any():
            line = int(rows.lines[np.argmax(uneven)])
            raise text.error(line, f"the row does not have the {size} values of the first; mend it")
        positions = list(range(skipped, skipped + size))
        values = counted.read_columns(sample.text, [rows], positions, ["value"] * size)
        parts.append(np.argwhere(values.reals(empty=0) != 0) + np.array([n_rows, 0]))
        n_rows += len(rows)
    if n_rows != size:
        raise text.error(
            top.line, f"a matrix of {n_rows} x {size}; make it square, or set graph.format=edgelist"
        )
    number, ids = order_ids(first.cells(0)[skipped:] if has_labels else range(size))
    if len(ids) < size:
        raise text.error(top.line, "two columns have the same label; give each its own")
    notes = ["adjacency matrix", *text.notes, "row u, column v is an edge from u to v"]
    return from_named_edges(text.name, number[np.concatenate(parts)], ids, notes)


def _sample(text: Text, spec: GraphSpec) -> Sample:
    return choose_separator(text, spec.separator, {}, ["row", "column"])


def _is_binary(cell: str) -> bool:
    return bool(_ZERO.fullmatch(cell) or _ONE.fullmatch(cell))


def _has_column_labels(sample: Sample) -> bool:
    """Whether a row of distinct names stands above a square of zeros and ones."""
    top, *rest = sample.rows
    return (
        len(set(top.filled)) == len(top.cells) > 3
        and (len(rest) == len(top.cells) or 10 < len(rest) < len(top.cells))
        and all(cell and _is_binary(cell) for row in rest for cell in row.cells)
    )


def _is_labelled(sample: Sample) -> bool:
    """Whether the rows start with the names at the top of the columns."""
    top, *rest = sample.rows
    labels = top.cells[1:]
    is_whole = len(rest) == len(labels) or (10 < len(rest) < min(len(labels), MAX_COLUMNS))
    return (
        is_whole
        and len(set(labels)) == len(labels)
        and (len(labels) > 3 or not top.cells[0])
        and [row.cells[0] for row in rest] == labels[: len(rest)]
    )
