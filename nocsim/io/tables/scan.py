"""Rows and cells of a text, a block at a time, with no Python object per cell."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nocsim.base.progress import progress
from nocsim.io.text import Text

BLANKS = " "
"""The separator that stands for any run of spaces and tabs."""

MAX_ROW_CELLS = 2**24

_BLOCK_ROWS = 2**18
_BAR_FROM_BYTES = 2**25


@dataclass(frozen=True)
class Rows:
    """Consecutive rows, without comments."""

    text: Text
    spans: np.ndarray
    """int64[2, cell]: where each cell starts and stops in the text, quotes included."""
    lines: np.ndarray
    first: np.ndarray
    """Each row's first cell."""
    counts: np.ndarray
    widths: np.ndarray
    """`counts` without the empty cells at the end."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray | slice) -> "Rows":
        columns = self.lines, self.first, self.counts, self.widths
        return Rows(self.text, self.spans, *(column[rows] for column in columns))

    def columns(self, positions: list[int]) -> np.ndarray:
        """Return the spans of these cells of every row, row by row. A missing cell is empty."""
        wanted = np.array(positions)
        present = (wanted < self.counts[:, None]).ravel()
        cells = (self.first[:, None] + wanted).ravel()
        return self.spans.take(cells, axis=1, mode="clip") * present

    def all_cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the spans of the filled part of every row, and each one's row and position."""
        row = np.repeat(np.arange(len(self)), self.widths)
        position = np.arange(len(row)) - (np.cumsum(self.widths) - self.widths)[row]
        return self.spans.take(self.first[row] + position, axis=1), row, position

    def cells(self, row: int, at_most: int | None = None) -> list[str]:
        spans = self.spans[:, self.first[row] : self.first[row] + self.counts[row]][:, :at_most]
        return [unquote(self.text.data[a:b].decode()).strip() for a, b in spans.T.tolist()]


def scan(
    text: Text,
    separator: str = BLANKS,
    *,
    after_line: int = 0,
    tight_comments: bool = True,
    keep_blank: bool = False,
    block_rows: int = _BLOCK_ROWS,
) -> Iterator[Rows]:
    """Split the text after a line into rows.

    A line that starts with # or % is a comment; without `tight_comments`, only if a space follows.
    """
    from nocsim.io.tables.kernels import split_rows

    data = np.frombuffer(text.data, np.uint8)
    at, line = _start_after(text.data, after_line), after_line + 1
    block_rows = min(block_rows, len(data))
    capacity = 8 * block_rows
    while at < len(data):
        cells, rows = np.zeros((2, capacity), np.int64), np.empty((4, block_rows), np.int64)
        n_rows, at, line = split_rows(
            data, at, line, ord(separator), tight_comments, keep_blank, cells, rows
        )
        if n_rows:
            yield Rows(text, cells, *rows[:, :n_rows])
        elif capacity < MAX_ROW_CELLS:
            capacity = min(4 * capacity, MAX_ROW_CELLS)
        elif at < len(data):
            raise text.error(line, f"more than {MAX_ROW_CELLS:,} cells; break the line into rows")


def scan_with_progress(text: Text, blocks: Iterator[Rows]) -> Iterator[Rows]:
    if len(text.data) < _BAR_FROM_BYTES:
        yield from blocks
        return
    with progress(f"Reading {text.name}", len(text.data)) as advance:
        done = 0
        for rows in blocks:
            yield rows
            position = max(done, int(rows.spans[1].max()))
            advance(position - done)
            done = position


class Encoder:
    """Turns cells into codes: a plain number is its own code, and any other cell is ~index of its
    text in `texts()`. Texts are in order of first appearance."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._n_known = 0
        self._known = np.empty((0, 2), np.int64)
        self._slots = np.empty((0, 3), np.int64)

    def encode(self, spans: np.ndarray) -> np.ndarray:
        if self._n_known + spans.shape[1] > len(self._known):
            known = self._known[: self._n_known].T
            capacity = 1 << (self._n_known + spans.shape[1]).bit_length()
            self._known = np.empty((capacity, 2), np.int64)
            self._slots = np.zeros((2 * capacity, 3), np.int64)
            self._n_known = 0
            self._encode(known)
        return self._encode(spans)

    def texts(self) -> list[str]:
        """The cells as written, quotes included."""
        starts, stops = self._known[: self._n_known].T.tolist()
        return [self._text.data[a:b].decode() for a, b in zip(starts, stops, strict=True)]

    def _encode(self, spans: np.ndarray) -> np.ndarray:
        from nocsim.io.tables.kernels import encode_cells

        starts, stops = np.ascontiguousarray(spans)
        codes, keys = np.empty(len(starts), np.int64), np.empty((len(starts), 3), np.int64)
        data = np.frombuffer(self._text.data, np.uint8)
        self._n_known = encode_cells(
            data, starts, stops, codes, keys, self._slots, self._known, self._n_known
        )
        return codes


def unquote(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        inside = cell[1:-1]
        if '"' not in inside.replace('""', ""):
            return inside.replace('""', '"')
    return cell


def _start_after(data: bytes, line: int) -> int:
    at = 0
    for _ in range(line):
        at = data.find(b"\n", at) + 1 or len(data)
    return at
