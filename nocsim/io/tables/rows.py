"""Splitting a text into rows and cells, a block of lines at a time.

pandas parses a block of a table in which each line is one row. Python's `csv` module parses the
rest: comments, quoted cells of several lines, and rows of many lengths.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from nocsim.io.tables.cells import SHEET_ERRORS, CellCodes, Cells
from nocsim.io.text import Text

BLANKS = " "  # The separator that stands for any run of spaces and tabs.
MAX_ROW_CELLS = 2**24

_BLOCK_BYTES = 2**21
_MOST_PANDAS_COLUMNS = 64  # pandas is slow on wide tables.
_MOST_RAGGED = 16  # Longest line over mean line. pandas pads every text to the longest line.
_STAND_IN = "\x1f"  # Replaces a separator of several bytes, which the parsers cannot take.
# Maps a block to an outline, in which every gap is a space and every digit but 0 is a 1.
_OUTLINE = bytes.maketrans(b'\t\n",;|\x1f23456789', b"       11111111")


class Row(NamedTuple):
    line: int
    cells: list[str]
    raw: str  # As it stands in the file.
    indent: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_column_numbers(self) -> bool:
        """Whether it is 0, 1, 2..., which pandas writes above columns that have no names."""
        return len(self.cells) > 1 and self.cells == list(map(str, range(len(self.cells))))


class RowReader:
    """Reads the rows of a text after a line, once: by iterating, or by `columns` or `lists`.

    A line that starts with # or % is a comment; with `hashtags`, only if a space follows.
    """

    def __init__(
        self, text: Text, separator: str = BLANKS, after_line: int = 0, hashtags: bool = False
    ) -> None:
        self._text, self._separator = text, separator
        self._delimiter = separator if len(separator.encode()) == 1 else _STAND_IN
        mark = r"[#%][\s#%]" if hashtags else f"(?!{SHEET_ERRORS})[#%]"
        self._comment = rf"(?:{mark}|//\s|``)"
        self._stream, self._line = io.BytesIO(text.data), after_line
        self._codes, self._most_cells = CellCodes(), 0
        for _ in range(after_line):
            self._stream.readline()

    def __iter__(self) -> Iterator[Row]:
        """Yield the rows that are not blank, without the spaces around their cells."""
        for row in self._by_csv(len(self._text.data)):
            if any(cells := [cell.strip() for cell in row.cells]):
                yield row._replace(cells=cells)

    def columns(self, positions: Sequence[int], names: Sequence[str], exact: bool = False) -> Cells:
        """Return these columns of the rows that are not blank. `exact` keeps 7.0 apart from 7."""
        codes, widths, lines = self._read(list(positions), exact)
        codes = codes.reshape(-1, len(positions))
        cells = Cells(self._text, self._separator, names, self._codes.texts, codes, lines, widths)
        return cells if widths.all() else cells.take(widths > 0)

    def lists(self, name: str) -> tuple[Cells, np.ndarray]:
        """Return the cells of all rows in one run, and each row's width. Blank rows count too."""
        codes, widths, lines = self._read([], exact=True)
        rows = np.repeat(lines, widths), np.repeat(widths, widths)
        return Cells(self._text, self._separator, [name], self._codes.texts, codes, *rows), widths

    def _read(self, positions: list[int], exact: bool) -> list[np.ndarray]:
        """Return the codes of these cells of each row, or of all, and the widths and lines."""
        data, parts = self._text.data, [(np.empty(0, np.int64), *np.empty((2, 0), np.uint32))]
        while (start := self._stream.tell()) < len(data):
            stop = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
            if positions and (parsed := self._by_pandas(data[start:stop], positions, exact)):
                codes, widths = parsed
                lines = self._line + 1 + np.arange(len(widths))
                self._line += len(widths)
                self._stream.seek(stop)
            else:
                rows = list(self._by_csv(stop))
                codes = self._codes.encode(c for row in rows for c in _pick(row, positions))
                widths = np.array([len(_pick(row, [])) for row in rows])
                lines = np.array([row.line for row in rows])
            parts.append((codes.ravel(), widths.astype(np.uint32), lines.astype(np.uint32)))
        self._codes.flush()
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    def _by_pandas(self, block: bytes, places: list[int], exact: bool) -> list[np.ndarray] | None:
        """Return a block's codes and widths, or None if it is one for the `csv` module."""
        import pandas as pd

        delimiter = self._delimiter.encode()
        block = b"\n" + block.replace(self._separator.encode(), delimiter)
        first_row = block[: block.index(b"\n", 1)].split(delimiter.strip(b" ") or None)
        width = max(self._most_cells, len(first_row), max(places) + 1)
        has_marks = any(mark in block for mark in b"#%/`")
        has_comments = has_marks and re.search(rb"\s" + self._comment.encode(), block)
        has_padding = b'"" ' in block or (b"\t" in block and delimiter not in b" \t")
        line_bytes = np.diff(np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        is_ragged = line_bytes.max() > _MOST_RAGGED * line_bytes.mean()
        if has_comments or has_padding or is_ragged or width > _MOST_PANDAS_COLUMNS:
            return None
        # Words need no first try as numbers.
        exact = exact or all(b"".join(first_row[p : p + 1]).strip()[:1].isalpha() for p in places)
        outline = block.translate(_OUTLINE)
        exact = exact or any(start in outline for start in (b" 00", b" 01", b" +"))  # 007 is no 7.
        if not exact and b"." in block and not outline.replace(b".0 ", b"").translate(None, b"01 "):
            block = block.replace(b".0", b"")  # Whole numbers that were saved as floats.
        block = delimiter.join([b"0"] * width) + block  # This first row sets the count of columns.
        parse = partial(
            pd.read_csv, sep=self._delimiter.replace(" ", r"\s+"), header=None, na_filter=False,
            skip_blank_lines=False, skipinitialspace=True, low_memory=False,
        )  # fmt: skip
        as_bytes = {p: f"S{line_bytes.max() if p in places else 1}" for p in range(width)}
        try:
            frame = parse(io.BytesIO(block), dtype=as_bytes if exact else None)[1:]
        except (pd.errors.ParserError, OverflowError):
            return None
        if len(frame) != block.count(b"\n") - 1:
            return None
        is_text = np.array([frame[p].dtype != np.int64 or frame[p].min() < 0 for p in places])
        codes = np.zeros((len(frame), len(places)), np.int64)
        codes[:, ~is_text] = frame[np.array(places)[~is_text]]
        if is_text.any():
            texts = frame if exact else parse(io.BytesIO(block), dtype=as_bytes)[1:]
            cells = [np.asarray(texts[p], bytes) for p in np.array(places)[is_text]]
            self._codes.encode_later(np.stack(cells, axis=1), codes, is_text)
        is_filled = [frame[p].to_numpy() != (b"" if exact else "") for p in frame]
        return [codes, (np.transpose(is_filled) * np.arange(1, width + 1)).max(axis=1)]

    def _by_csv(self, stop: int) -> Iterator[Row]:
        """Yield the rows that start before a position in the text, blank ones too."""
        held: list[str] = []  # The lines of the row that is being parsed.
        is_comment = re.compile(rf"\s*{self._comment}").match
        parse = partial(csv.reader, delimiter=self._delimiter, skipinitialspace=True)

        def lines() -> Iterator[str]:
            while (held or self._stream.tell() < stop) and (raw := self._stream.readline()):
                self._line += 1
                if held or not is_comment(raw.decode()):
                    held.append(raw.decode())
                    yield self._for_csv(held[-1])

        try:
            for cells in parse(lines()):
                if '"' in held[0] and "\n" in "".join(cells):  # A stray quote swallows rows.
                    list(parse(map(self._for_csv, held), strict=True))
                self._most_cells = max(self._most_cells, len(cells))
                indent = len(held[0]) - len(held[0].lstrip(" "))
                yield Row(self._line - len(held) + 1, cells, "".join(held), indent)
                held.clear()
        except csv.Error:
            fault = "the quote is never closed" if '"' in held[0] else "a cell is too long"
            raise self._text.error(self._line - len(held) + 1, f"{fault}; correct it") from None

    def _for_csv(self, raw: str) -> str:
        if self._separator == BLANKS:
            raw = raw.replace("\t", " ")
            raw = (raw if '"' in raw else raw.partition(" # ")[0]).strip(" \n") + "\n"
        if len(raw) > MAX_ROW_CELLS and raw.count(self._separator) >= MAX_ROW_CELLS:
            raise self._text.error(self._line, f"more than {MAX_ROW_CELLS:,} cells; break the line")
        return raw.replace(self._separator, self._delimiter)


def _pick(row: Row, positions: list[int]) -> list[str]:
    """Return these cells, with "" for one that the row lacks, or else all up to the last filled."""
    while not positions and row.cells and not row.cells[-1].strip():
        row.cells.pop()
    return [row.cells[p] if p < len(row.cells) else "" for p in positions] or row.cells
