"""An adjacency matrix written out as a table, with or without labels, or an edge_index."""

import re
from collections.abc import Iterator

import numpy as np

from nocsim.base.errors import InputError
from nocsim.graphs.build import from_named_edges, is_edge
from nocsim.graphs.formats import counted
from nocsim.graphs.graph import Graph
from nocsim.io import MAX_COLUMNS, Rows, Sample, order_ids, scan

_MOST_EDGE_COLUMNS = 8
_WHOLE = re.compile(r"\d+(\.0+)?|\d\.\d+e\+\d+")
_ZERO = re.compile(r"0([.,]0*)?(e[+-]0+)?|nan|", re.IGNORECASE)
_ONE = re.compile(r"1([.,]0*)?(e[+-]0+)?", re.IGNORECASE)


def looks_like_matrix(sample: Sample) -> bool:
    """Whether the text would make no sense as an edge list, but does as a matrix."""
    if sample.width > _MOST_EDGE_COLUMNS and len(sample.rows) > 2 and _is_mostly_zero(sample):
        return True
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


def read_matrix_table(sample: Sample) -> Graph:
    text = sample.text
    n_rows, n_columns = _shape(sample) if sample.rows else (0, 0)
    if not n_rows:
        raise InputError(f"{text.name}: has only comments and empty rows; add the data")
    top, side = sample.rows[0], [row.cells[0] for row in sample.rows]
    is_labelled = _is_labelled(sample)
    has_top = is_labelled or (n_rows == n_columns + 1 and _are_labels(top.cells))
    has_side = is_labelled or (n_columns == n_rows + 1 and _are_labels(side))
    size = n_columns - has_side
    if n_rows - has_top != size:
        shape = f"a matrix of {n_rows - has_top} x {size}"
        raise text.error(top.line, f"{shape}; make it square, or set graph.format=edgelist")
    if not has_top and not top.cells[0] and _are_labels(top.cells[1:]) and _are_labels(side[1:]):
        raise text.error(top.line, "the rows' labels are not the columns'; put both in one order")
    parts = [np.empty((0, 2), np.int64)]
    row_labels: list[str] = []
    for rows in _blocks(sample, top.last_line if has_top else top.line - 1):
        positions = list(range(has_side, n_columns))
        values = counted.read_columns(text, [rows], positions, ["value"] * size)
        parts.append(np.argwhere(is_edge(values.reals(empty=0))) + np.array([len(row_labels), 0]))
        row_labels += [rows.cells(row, 1)[0] for row in range(len(rows))]
    labels = next(_blocks(sample, top.line - 1)).cells(0)[has_side:] if has_top else row_labels
    number, ids = order_ids(labels if has_top or has_side else range(size))
    if len(ids) < size:
        raise text.error(top.line, "two vertices have the same label; give each its own")
    notes = ["adjacency matrix", *text.notes, "row u, column v is an edge from u to v"]
    return from_named_edges(text.name, number[np.concatenate(parts)], ids, notes)


def looks_like_edge_index(sample: Sample) -> bool:
    """Whether there are only two long rows of whole numbers, perhaps under pandas' header."""
    rows = sample.rows
    has_header = len(rows) == 3 and rows[0].filled == list(map(str, range(len(rows[0].filled))))
    return (
        len(rows) == 2 + has_header
        and min(len(row.filled) for row in rows) > 4
        and all(_WHOLE.fullmatch(cell) for row in rows[-2:] for cell in row.filled)
    )


def read_edge_index(sample: Sample) -> Graph:
    text, has_index = sample.text, len(sample.rows) == 3 and not sample.rows[0].cells[0]
    after_line = sample.rows[-2].line - 1
    widths = np.concatenate([rows.widths for rows in _blocks(sample, after_line)])
    if widths[0] != widths[1]:
        fault = f"{widths[1]:,} targets under {widths[0]:,} sources"
        raise text.error(
            sample.rows[-1].line, f"{fault}; the file may be truncated, or needs graph.format"
        )
    positions = list(range(has_index, widths[0]))
    blocks = _blocks(sample, after_line)
    number, ids = counted.read_columns(text, blocks, positions, ["vertex"] * len(positions)).ids()
    notes = ["edge_index: the sources in one row, and the targets in the next", *text.notes]
    return from_named_edges(text.name, number.T, ids, notes)


def _blocks(sample: Sample, after_line: int) -> Iterator[Rows]:
    return scan(sample.text, sample.separator, after_line=after_line, block_rows=2**10)


def _shape(sample: Sample) -> tuple[int, int]:
    n_rows = n_columns = 0
    for rows in _blocks(sample, sample.rows[0].line - 1):
        n_rows, n_columns = n_rows + len(rows), n_columns or int(rows.counts[0])
        if (uneven := rows.counts != n_columns).any():
            fault = f"the row does not have the {n_columns} cells of the first; mend it"
            raise sample.text.error(int(rows.lines[np.argmax(uneven)]), fault)
    return n_rows, n_columns


def _is_mostly_zero(sample: Sample) -> bool:
    """In an edge list the second or third column has ids, however many zeros follow."""
    rows = [row.cells[:200] for row in sample.rows if len(row.cells) == sample.width]
    is_zero = np.array([[bool(_ZERO.fullmatch(cell)) for cell in cells] for cells in rows])
    return bool(is_zero.mean() > 0.5 and is_zero[:, 1:3].mean(axis=0).min() > 0.5)


def _are_labels(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and not all(map(_is_binary, cells))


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
