"""What the formats share that declare their sizes and count their vertices from 1."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nocsim.graphs.build import check_size, from_numbered_edges
from nocsim.graphs.graph import Graph
from nocsim.io import Cells, RowReader, Text

ENDS = ("vertex", "vertex")
_LARGEST_PLAIN_NUMBER = 10**18  # NumPy silently caps a number that does not fit 64 bits.


def first_row(text: Text) -> tuple[int, list[str]]:
    """Return the line and the first few cells of the first row that is not a comment."""
    for row in RowReader(text):
        return row.line, row.cells[:8]
    raise text.error(text.line_at(len(text.data) - 1), "the file has only comments; add the data")


def read_counts(text: Text, line: int, cells: Sequence[str], form: str) -> list[int]:
    """Return the counts on a header line, which should look like `form`."""
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 100 for cell in cells):
        raise text.error(line, f"'{' '.join(cells):.80}' should be the counts {form}; correct it")
    return list(map(int, cells))


def check_declared(text: Text, line: int, n_vertices: int, n_edges: int = 0) -> None:
    check_size(f"{text.name}, line {line}", n_vertices, n_edges)


def read_number_lists(text: Text, after_line: int, name: str) -> tuple[Cells, np.ndarray]:
    """Return what `RowReader.lists` does, many times faster if there is nothing but digits."""
    body = text.data.split(b"\n", after_line)[-1]
    if body.endswith(b"\n") and not body.translate(None, b"0123456789 \t\n"):
        characters = np.frombuffer(body, np.uint8)
        is_digit = characters >= ord("0")
        cell_ends = np.flatnonzero(is_digit[:-1] > is_digit[1:])
        numbers = np.fromstring(body, np.int64, sep=" ")
        if len(numbers) == len(cell_ends) and numbers.max(initial=0) < _LARGEST_PLAIN_NUMBER:
            cells_so_far = np.searchsorted(cell_ends, np.flatnonzero(characters == ord("\n")))
            widths = np.diff(cells_so_far, prepend=0).astype(np.uint32)
            lines = np.arange(len(widths), dtype=np.uint32) + (after_line + 1)
            rows = np.repeat(lines, widths), np.repeat(widths, widths)
            return Cells(text, " ", [name], [], numbers, *rows), widths
    return RowReader(text, after_line=after_line).lists(name)


def list_edges(vertices: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return the edges of rows, given in one run, that each list a vertex and its neighbours."""
    owner = np.repeat(np.cumsum(widths, dtype=np.int64) - widths, widths)
    return np.stack([vertices[owner], vertices], axis=1)[owner != np.arange(len(owner))]


def vertex_numbers(cells: Cells, n_vertices: int, first: int = 1) -> np.ndarray:
    """Return the vertices that the cells name, counted from 0."""
    ids = cells.wholes()
    last = first + n_vertices - 1
    cells.refuse(
        (ids < first) | (ids > last),
        f"is outside the header's range of {first} to {last:,}; correct it or the header",
    )
    return (ids - first).astype(np.int32)


def check_count(text: Text, line: int, promised: int, found: int, what: str) -> None:
    """Refuse a file that has another count of something than its header promises."""
    if promised != found:
        cause = "copy the file again, as it may be truncated, or " if found < promised else ""
        raise text.error(
            line,
            f"the header promises {promised:,} {what}, but the file has {found:,}; "
            f"{cause}correct the header",
        )


def counted_from_one(
    text: Text, ends: np.ndarray, n_vertices: int, notes: list[str], **fields: Any
) -> Graph:
    """Build a graph whose ids are 1 to n from edges between vertices 0 to n - 1."""
    src, dst = ends.T
    ids = np.arange(1, n_vertices + 1)
    return from_numbered_edges(
        text.name, src, dst, n_vertices, [*notes, *text.notes], ids=ids, **fields
    )
