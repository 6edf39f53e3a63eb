"""What the formats share that declare their sizes and count their vertices from 1."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nocsim.graphs.build import check_size, from_numbered_edges
from nocsim.graphs.graph import Graph
from nocsim.io import Cells, Encoder, Rows, Text, scan, scan_with_progress, unquote

ENDS = ("vertex", "vertex")


def first_row(text: Text) -> tuple[int, list[str]]:
    """Return the line and the first few cells of the first row that is not a comment."""
    for rows in scan(text, block_rows=1):
        return int(rows.lines[0]), rows.cells(0, at_most=8)
    raise text.error(text.line_at(len(text.data) - 1), "the file has only comments; add the data")


def read_counts(text: Text, line: int, cells: Sequence[str], form: str) -> list[int]:
    """Return the counts on a header line, which should look like `form`."""
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 100 for cell in cells):
        raise text.error(line, f"'{' '.join(cells):.80}' should be the counts {form}; correct it")
    return list(map(int, cells))


def check_declared(text: Text, line: int, n_vertices: int, n_edges: int = 0) -> None:
    check_size(f"{text.name}, line {line}", n_vertices, n_edges)


def read_columns(
    text: Text, blocks: Iterable[Rows], positions: list[int], names: Sequence[str] = ENDS
) -> Cells:
    encoder = Encoder(text)
    codes, lines = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for rows in scan_with_progress(text, iter(blocks)):
        codes.append(encoder.encode(rows.columns(positions)))
        lines.append(rows.lines.copy())
    table = np.concatenate(codes).reshape(-1, len(positions))
    return Cells(text, table, list(map(unquote, encoder.texts())), np.concatenate(lines), names)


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
    src, dst = ends.T
    ids = np.arange(1, n_vertices + 1)
    return from_numbered_edges(
        text.name, src, dst, n_vertices, [*notes, *text.notes], ids=ids, **fields
    )
