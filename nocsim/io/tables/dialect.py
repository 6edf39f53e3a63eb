"""Telling from a table's first rows its separator, its header and where its data starts."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.io.source import HEAD_BYTES
from nocsim.io.tables.names import Columns, find_columns
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.scan import BLANKS, scan
from nocsim.io.text import Text

SAMPLE_ROWS = 120
MAX_COLUMNS = 2**12
_TITLE_ROWS = 50
_UNIT = "\x1f"  # Stands in for a separator of several bytes.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", BLANKS: "white space"}
_ARROWS = "->", " -- "
_RARE_SEPARATORS = *_ARROWS, "::", "\uff0c", "\xa0", ":"
_SPELLED = {"tab": "\t", "\\t": "\t", "space": BLANKS, "comma": ",", "semicolon": ";"}
_RULE = re.compile(r"[-=:+_ ]*")


class Row(NamedTuple):
    line: int
    cells: list[str]
    last_line: int
    is_quoted: bool = False
    """Its first cell is."""
    indent: int = 0

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_column_numbers(self) -> bool:
        """It is 0, 1, 2..., which pandas writes above columns that have no names."""
        return len(self.cells) > 1 and self.cells == list(map(str, range(len(self.cells))))

    @property
    def is_detail(self) -> bool:
        """A line such as `Exported: 2024`."""
        return self.filled[0].endswith(":")

    @property
    def is_split(self) -> bool:
        """Into two cells or more, and not in the middle of quoted text."""
        return len(self.filled) > 1 and not (
            self.cells[0][:1] == '"' and self.cells[0].count('"') == 1
        )

    @property
    def is_rule(self) -> bool:
        """A line of dashes, as under the header of a Markdown or SQL table."""
        return all(map(_RULE.fullmatch, self.cells))


@dataclass(frozen=True)
class Sample:
    """A text's first rows under one separator."""

    text: Text
    separator: str
    rows: list[Row]
    separator_name: str

    @classmethod
    def of(cls, text: Text, separator: str, after_line: int = 0) -> "Sample":
        name = _SEPARATORS.get(separator, f"'{separator}'")
        if len(separator.encode()) > 1:
            text = replace(text, data=text.data.replace(separator.encode(), _UNIT.encode()))
            separator = _UNIT
        rows = _first_rows(text, separator, after_line, tight_comments=True)
        if len(rows) < 2:  # The ids may all be hashtags.
            rows = _first_rows(text, separator, after_line, tight_comments=False) or rows
        return cls(text, separator, rows, name)

    @cached_property
    def width(self) -> int:
        """The commonest count of cells in a row; in a tie the later rows', as titles come first."""
        return _commonest([len(row.cells) for row in self.rows])

    def starts_with_numbers(self) -> int:
        """Count the rows whose first two cells are numbers."""
        return sum(sum(map(is_number, row.filled[:2])) == 2 for row in self.rows)


def choose_separator(
    text: Text, given: str | None, columns: Columns, required: list[str]
) -> Sample:
    """Return the sample under the separator that best explains the text."""
    declared = re.match(rb'"?sep=([^"\n])"?[,;\t]*\n', text.data, re.IGNORECASE)
    after_line = 1 if declared else 0
    if given:
        if set(given) & set('"\n\r\0') or any("\ud800" <= c <= "\udfff" for c in given):
            raise InputError(f"{text.name}: {given!r} cannot be a separator; give one such as ';'")
        return Sample.of(text, _SPELLED.get(given, given), after_line)
    if declared:
        return Sample.of(text, declared[1].decode(), after_line)
    head = re.sub(rb"(?m)^[#%] .*", b"", text.data[: 16 * HEAD_BYTES])[:HEAD_BYTES]
    samples = [Sample.of(text, mark) for mark in _SEPARATORS if mark.encode() in head + b" "]
    best = max(samples, key=lambda sample: _merit(sample, columns, required))
    if len(required) > 1 and 2 * best.starts_with_numbers() < len(best.rows):
        rare = None if named_header(best, columns, required) else _rare_separator(head, best)
        return Sample.of(text, rare) if rare else best
    return best


def _rare_separator(head: bytes, best: Sample) -> str | None:
    # A text is copied for a separator of several bytes, so these are tried on its start alone.
    start = Text(best.text.name, head.decode("utf-8", "ignore").encode() + b"\n")
    for mark in _RARE_SEPARATORS:
        if head.count(mark.encode()) > 1:
            trial = Sample.of(start, mark)
            splits = 2 * sum(row.is_split for row in trial.rows) > len(trial.rows)
            has_arrows = mark in _ARROWS and best.separator == BLANKS
            has_numbers = trial.starts_with_numbers() > 1
            if splits and (has_arrows or has_numbers or (best.width < 2 and mark != ":")):
                return mark
    return None


def _merit(sample: Sample, columns: Columns, required: list[str]) -> tuple[int, ...]:
    """Higher is better. In a tie the earlier separator wins, since ids hold it less often."""
    rows = sample.rows
    named = named_header(sample, columns, required)
    body = [row for row in rows if named is None or row.line > named.line]
    regular = sum(len(row.cells) == sample.width for row in body)
    splits = sample.width > 1 and 2 * sum(row.is_split for row in body) >= len(body)
    is_hard = sample.separator != BLANKS
    numeric = sample.starts_with_numbers()
    is_numeric = numeric > 0 and (2 * numeric >= len(body) or numeric > 2)
    # Tabs that only align the columns leave empty cells here and there.
    aligned = sample.separator == "\t" and len({len(row.filled) for row in body}) == 1
    aligned = aligned and len({len(row.cells) for row in body}) > 1 and named is None
    return (
        named is not None and is_hard and (splits or any(len(row.cells) > 1 for row in body)),
        numeric if is_numeric else 0,
        splits and is_hard and not (aligned and is_numeric),
        regular if splits else 0,
    )


def named_header(sample: Sample, columns: Columns, required: list[str]) -> Row | None:
    """Return the row near the top, or the comment above it, that names the required columns."""
    for row in [*sample.rows[:_TITLE_ROWS], *_comments_above(sample)]:
        # With white space between the cells, a title may well say "from" and "to".
        fits = sample.separator != BLANKS or len(row.cells) <= sample.width
        if fits and find_columns(row.cells, columns).keys() >= set(required):
            return None if has_data_above(sample, row, len(required)) else row
    return None


def has_data_above(sample: Sample, header: Row, n_required: int) -> bool:
    """If so, what looks like a header is a row whose ids happen to be such words."""
    below = {cell for row in sample.rows if row.line > header.line for cell in row.filled}
    return any(
        all(map(is_number, row.filled))
        or any(cell in below and not is_number(cell) for cell in row.filled[:n_required])
        for row in sample.rows
        if row.line < header.line
        and len(row.filled) == len(header.filled) > 1
        and not (row.is_rule or (sample.separator == BLANKS and len(row.filled) > 2))
    )


def _comments_above(sample: Sample) -> list[Row]:
    """The last comment lines before the data, nearest first. NumPy writes its header there."""
    lines = sample.text.data[:HEAD_BYTES].split(b"\n")[:-1]
    above = lines[: sample.rows[0].line - 1] if sample.rows else lines
    rows = []
    for number, line in list(enumerate(above, 1))[:-4:-1]:
        names = re.sub(rb"^\s*[#%]+ *", b"", line)
        # It is whatever the user typed, and may have commas above data that has spaces.
        names = names.replace(b",", b" ") if sample.separator == BLANKS else names
        uncommented = Text(sample.text.name, names + b"\n")
        for row in _first_rows(uncommented, sample.separator, 0, tight_comments=False):
            if len(row.cells) == sample.width or not sample.rows:
                rows.append(Row(number, row.cells, number))
    return rows


def _first_rows(text: Text, separator: str, after_line: int, tight_comments: bool) -> list[Row]:
    rows: list[Row] = []
    n_cells = 0
    for block in scan(
        text,
        separator,
        after_line=after_line,
        tight_comments=tight_comments,
        block_rows=SAMPLE_ROWS,
    ):
        for row in range(len(block)):
            cells, line = block.cells(row, MAX_COLUMNS), int(block.lines[row])
            start, stop = block.first[row], block.first[row] + block.counts[row] - 1
            breaks = text.data.count(b"\n", block.spans[0, start], block.spans[1, stop])
            if any(cells):
                is_quoted = text.data.startswith(b'"', block.spans[0, start])
                indent = (
                    block.spans[0, start] - text.data.rfind(b"\n", 0, block.spans[0, start]) - 1
                )
                rows.append(Row(line, cells, line + breaks, is_quoted, int(indent)))
            n_cells += len(cells)
            if len(rows) == SAMPLE_ROWS or n_cells > 16 * MAX_COLUMNS:
                return rows
    return rows


def _commonest(values: list[int]) -> int:
    return Counter(reversed(values)).most_common(1)[0][0] if values else 0
