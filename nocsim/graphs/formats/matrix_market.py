"""Matrix Market. Every listed entry is an edge, whatever its value.

SciPy's reader allocates for the header's sizes before it has seen an entry, and refuses the
damaged banners and missing values that some collections publish.
"""

import re
from collections.abc import Iterator

import numpy as np

from nocsim.graphs.build import is_edge
from nocsim.graphs.formats import counted
from nocsim.graphs.graph import Graph
from nocsim.io import HEAD_BYTES, Rows, Text, scan

_BANNER = re.compile(rb"(?im)^[ \t]*%+[ \t]*MatrixMarket\b(.*)")
_SIZE_COMMENT = re.compile(rb"(?m)^% *(\d+) +\1 +(\d+) *$")


def read_matrix_market(text: Text) -> Graph:
    banner = _BANNER.search(text.data[:1000])
    words = banner[1].decode("ascii", "replace").lower().split() if banner else []
    is_dense = "array" in words
    symmetry = next((w for w in words if w in ("symmetric", "skew-symmetric", "hermitian")), "")
    line, cells = _size_line(text)
    form = "ROWS COLUMNS" if is_dense else "ROWS COLUMNS ENTRIES"
    if len(cells) != len(form.split()):
        raise text.error(line, f"'{' '.join(cells):.80}' should be the counts {form}; correct it")
    n_rows, n_columns, *n_entries = counted.read_counts(text, line, cells, form)
    if n_rows != n_columns:
        raise text.error(
            line, f"the matrix is {n_rows:,} x {n_columns:,}; give a square adjacency matrix"
        )
    counted.check_declared(text, line, n_rows, *n_entries)
    if is_dense:
        ends = _dense_entries(text, line, n_rows, symmetry, "complex" in words)
    else:
        entries = counted.read_columns(text, _uncut(text, line), [0, 1], ("row", "column"))
        ends = counted.vertex_numbers(entries, n_rows)
        counted.check_count(text, line, n_entries[0], len(ends), "entries")
    notes = [f"Matrix Market, {symmetry or 'general'}", "row u, column v is an edge from u to v"]
    return counted.counted_from_one(text, ends, n_rows, notes, both_ways=bool(symmetry))


def _size_line(text: Text) -> tuple[int, list[str]]:
    """Some copies have their sizes in a comment, so that they pass as edge lists too."""
    line, cells = counted.first_row(text)
    comment = _SIZE_COMMENT.search(text.data[:HEAD_BYTES])
    is_sizes = len(cells) == 3 and cells[0] == cells[1]
    if comment and not is_sizes and text.line_at(comment.start()) == line - 1:
        return line - 1, [comment[1].decode(), comment[1].decode(), comment[2].decode()]
    return line, cells


def _uncut(text: Text, after_line: int) -> Iterator[Rows]:
    """A file cut in its last line has the right count of entries, but that one lacks a value."""
    width = None
    for rows in scan(text, after_line=after_line):
        width = width or rows.widths[0]
        if rows.widths[-1] < width and text.ends_mid_line:
            raise text.error(int(rows.lines[-1]), "the entry is cut short; copy the file again")
        yield rows


def _dense_entries(text: Text, line: int, size: int, symmetry: str, is_complex: bool) -> np.ndarray:
    """The values run down the columns; of a symmetric matrix, only below the diagonal."""
    parts = list(range(1 + is_complex))
    cells = counted.read_columns(text, scan(text, after_line=line), parts, ["value"] * len(parts))
    values = np.count_nonzero(is_edge(cells.reals()), axis=1)
    skipped = int(symmetry == "skew-symmetric")
    promised = size * (size + 1) // 2 - skipped * size if symmetry else size * size
    counted.check_count(text, line, promised, len(values), "values")
    if symmetry:
        column, row = np.triu_indices(size, skipped)
    else:
        column, row = np.divmod(np.arange(promised), size)
    return np.stack([row, column], axis=1)[values > 0]
