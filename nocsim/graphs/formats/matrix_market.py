"""Matrix Market. Every listed entry is an edge, whatever its value.

SciPy parses the entries. The header is checked here first, because SciPy sets memory aside for
whatever it promises, and refuses the damaged banners that some collections publish.
"""

import io
import re
from typing import Any

import numpy as np

from nocsim.graphs.build import is_edge
from nocsim.graphs.formats import counted
from nocsim.graphs.graph import Graph
from nocsim.io import HEAD_BYTES, RowReader, Text

_BANNER = re.compile(rb"(?im)^[ \t]*%+[ \t]*MatrixMarket\b(.*)")
_SIZE_COMMENT = re.compile(rb"(?m)^% *(\d+) +\1 +(\d+) *$")
_SYMMETRIES = "symmetric", "skew-symmetric", "hermitian"


def read_matrix_market(text: Text) -> Graph:
    banner = _BANNER.search(text.data[:1000])
    words = banner[1].decode("ascii", "replace").lower().split() if banner else []
    symmetry = next((word for word in words if word in _SYMMETRIES), "general")
    line, cells = _size_line(text)
    form = "ROWS COLUMNS" if "array" in words else "ROWS COLUMNS ENTRIES"
    if len(cells) != len(form.split()):
        raise text.error(line, f"'{' '.join(cells):.80}' should be the counts {form}; correct it")
    size, n_columns, *n_entries = counted.read_counts(text, line, cells, form)
    if size != n_columns:
        raise text.error(line, f"the matrix is {size:,} x {n_columns:,}; give a square one")
    counted.check_declared(text, line, size, *n_entries)
    if n_entries:
        ends = _coordinates(text, line, size, n_entries[0])
    else:
        ends = _dense_entries(text, line, size, symmetry, "complex" in words)
    notes = [f"Matrix Market, {symmetry}", "row u, column v is an edge from u to v"]
    return counted.counted_from_one(text, ends, size, notes, both_ways=symmetry != "general")


def _size_line(text: Text) -> tuple[int, list[str]]:
    """Return the line and cells of the sizes. Some copies have them in the last comment."""
    line, cells = counted.first_row(text)
    comment = _SIZE_COMMENT.search(text.data[:HEAD_BYTES])
    is_sizes = len(cells) == 3 and cells[0] == cells[1]
    if comment and not is_sizes and text.line_at(comment.start()) == line - 1:
        return line - 1, [comment[1].decode(), comment[1].decode(), comment[2].decode()]
    return line, cells


def _coordinates(text: Text, line: int, size: int, n_entries: int) -> np.ndarray:
    """Return the row and column of each entry, counted from 0."""
    if text.ends_mid_line and n_entries > 1:
        first, n_lines = next(iter(RowReader(text, after_line=line)), None), text.data.count(b"\n")
        last = text.data[text.data.rfind(b"\n", 0, -1) :].split()
        if first and last and len(last) < len(first.cells):
            raise text.error(n_lines, "the entry is cut short; copy the file again")
    # As a pattern, the values are not read, so it does not matter if they are missing.
    header = "coordinate pattern general", f"{size} {size} {n_entries}"
    return np.stack(_read_with_scipy(text, line, *header, n_entries).coords, axis=1)


def _dense_entries(text: Text, line: int, size: int, symmetry: str, is_complex: bool) -> np.ndarray:
    """Return the row and column of each value that is not zero, without its mirror image."""
    below, diagonal = size * (size - 1) // 2, size * (symmetry != "skew-symmetric")
    n_values = size * size if symmetry == "general" else below + diagonal
    kind = f"array {'complex' if is_complex else 'real'} {symmetry}"
    matrix = is_edge(_read_with_scipy(text, line, kind, f"{size} {size}", n_values))
    return np.argwhere(matrix if symmetry == "general" else np.tril(matrix))


def _read_with_scipy(text: Text, line: int, kind: str, sizes: str, n_entries: int) -> Any:
    """Parse what follows a line, under a header of our own."""
    from scipy.io import mmread

    body = text.data.split(b"\n", line)[-1]
    if any(mark in body for mark in b"%#`"):
        body = re.sub(rb"(?m)^[ \t]*[%#`].*", b"", body)
    if n_entries > body.count(b"\n"):
        counted.check_count(text, line, n_entries, len(re.findall(rb"\S.*", body)), "entries")
    try:
        return mmread(io.BytesIO(f"%%MatrixMarket matrix {kind}\n{sizes}\n".encode() + body))
    except (ValueError, OverflowError) as error:
        found = re.match(r"Line (\d+): (.*)", str(error))
        line, fault = (line + int(found[1]) - 2, found[2]) if found else (line, str(error))
        raise text.error(line, f"{fault.rstrip('.')}; correct it or the header") from None
