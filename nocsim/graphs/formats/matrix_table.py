"""An adjacency matrix written out as a table, with or without labels, or an edge_index."""

import re

import numpy as np

from nocsim.base.arrays import ranges
from nocsim.graphs.build import from_named_edges, is_edge
from nocsim.graphs.graph import Graph
from nocsim.io import Sample, order_ids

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
    cells, widths = sample.reader(sample.rows[0].line).lists("value")
    widths = widths[widths > 0].astype(np.int64)
    starts, n_rows = np.cumsum(widths) - widths, len(widths)
    n_columns = _count_columns(sample, widths)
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
    # Each cell's place in the matrix. Empty cells at the end of a row are not among the cells.
    row = np.repeat(np.arange(n_rows), widths) - has_top
    column = ranges(-int(has_side), widths)
    is_value = (row >= 0) & (column >= 0)
    ends = np.stack([row, column], axis=1)[is_value][is_edge(cells.take(is_value).reals(empty=0))]
    if has_top or has_side:
        number, ids = cells.take((row < 0) & (column >= 0) if has_top else starts).ids()
    else:
        number, ids = order_ids(range(size))
    if len(ids) < size:
        raise text.error(top.line, "two vertices have the same label; give each its own")
    notes = ["adjacency matrix", *text.notes, "row u, column v is an edge from u to v"]
    return from_named_edges(text.name, number[ends], ids, notes)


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
    cells, widths = sample.reader(sample.rows[-2].line).lists("vertex")
    widths = widths[widths > 0]
    if len(widths) != 2 or widths[0] != widths[1]:
        fault = f"{widths[-1]:,} targets under {widths[0]:,} sources"
        raise text.error(
            sample.rows[-1].line, f"{fault}; the file may be truncated, or needs graph.format"
        )
    number, ids = cells.take(ranges(0, widths.astype(np.int64)) >= has_index).ids()
    notes = ["edge_index: the sources in one row, and the targets in the next", *text.notes]
    return from_named_edges(text.name, number.reshape(2, -1).T, ids, notes)


def _count_columns(sample: Sample, widths: np.ndarray) -> int:
    """Return the width of the first row, and refuse a row of another width."""
    text, n_columns = sample.text, None
    if widths.min() == widths.max() and all(row.cells[-1] for row in sample.rows):
        return int(widths[0])
    for row in sample.reader(sample.rows[0].line):
        n_columns = n_columns or len(row.cells)
        if len(row.cells) != n_columns:
            raise text.error(
                row.line, f"the row does not have the {n_columns} cells of the first; correct it"
            )
    return n_columns or 0


def _is_mostly_zero(sample: Sample) -> bool:
    """Whether most cells are zero, also in the columns where an edge list has its ids."""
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
    is_whole = len(rest) == len(labels) or 10 < len(rest) < len(labels)
    return (
        is_whole
        and len(set(labels)) == len(labels)
        and (len(labels) > 3 or not top.cells[0])
        and [row.cells[0] for row in rest] == labels[: len(rest)]
    )
