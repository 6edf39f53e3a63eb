"""A table's first rows, and the separator that they show."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from statistics import mode

from nocsim.base.errors import InputError
from nocsim.io.source import HEAD_BYTES
from nocsim.io.tables.names import Columns, find_columns
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.rows import BLANKS, Row, RowReader
from nocsim.io.text import Text

_SAMPLE_ROWS = 120
_SAMPLE_CELLS = 2**16
_MOST_COLUMNS = 2**12
_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", BLANKS: "white space"}
_SEPARATORS = *_NAMES, "->", " -- ", "::", "\uff0c"  # In a tie the earlier one wins.
_USUAL_NAMES = {"source", "target", "src", "dst", "from", "to", "vertex", "tile"}
_SPELLED = {"tab": "\t", "\\t": "\t", "space": BLANKS, "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Sample:
    """A text's first rows under one separator."""

    text: Text
    separator: str
    hashtags: bool  # Whether #python at the start of a line is an id.
    rows: list[Row]

    @classmethod
    def of(cls, text: Text, separator: str, after_line: int = 0) -> "Sample":
        """Take the first rows. If they start with words, a comment needs a space after its #."""
        rows = _first_rows(RowReader(text, separator, after_line))
        n_words = sum(bool(row.cells[0]) and not is_number(row.cells[0]) for row in rows[1:])
        if hashtags := separator != BLANKS and 2 * n_words >= len(rows) - 1:
            rows = _first_rows(RowReader(text, separator, after_line, hashtags=True))
        return cls(text, separator, hashtags, rows)

    @property
    def separator_name(self) -> str:
        return _NAMES.get(self.separator, f"'{self.separator}'")

    @cached_property
    def width(self) -> int:
        """The commonest count of cells in a row; in a tie the later rows', as titles come first."""
        return mode(len(row.cells) for row in reversed(self.rows))

    def reader(self, from_line: int) -> RowReader:
        return RowReader(self.text, self.separator, from_line - 1, self.hashtags)

    def named_header(self, columns: Columns, required: list[str]) -> Row | None:
        """Return the row near the top, or the comment above it, that names the required columns."""
        top = takewhile(lambda r: not (r.filled[1:] and all(map(is_number, r.filled))), self.rows)
        for row in [*top, *self._last_comments()]:
            found = find_columns(row.cells, columns)
            # With white space between the cells, a title may well say "from" and "to".
            fits = self.separator != BLANKS or len(row.cells) <= self.width
            if fits and found.keys() >= set(required):
                # Where a rarer name such as "end" is also an id, the row is data.
                names = {row.cells[found[column]] for column in required}
                names = {name for name in names if name.lower() not in _USUAL_NAMES}
                others = (other.cells for other in self.rows if other.cells != row.cells)
                return row if all(map(names.isdisjoint, others)) else None
        return None

    def _last_comments(self) -> list[Row]:
        """Return the last comments before the data as rows. NumPy writes its header there."""
        above = self.text.data[:HEAD_BYTES].split(b"\n")[:-1][: self.rows[0].line - 1]
        names = re.sub(rb"(?m)^ *[#%]+ *", b"", b"\n".join(above[-3:]))
        # They are whatever the user typed, and may have commas above data that has spaces.
        names = names.replace(b",", b" ") if self.separator == BLANKS else names
        text = Text(self.text.name, b"\n" * len(above[:-3]) + names + b"\n")
        rows = reversed(_first_rows(RowReader(text, self.separator)))
        return [row for row in rows if any(len(row.cells) == len(r.cells) for r in self.rows)]


def sample_table(text: Text, separator: str | None, columns: Columns | None = None) -> Sample:
    """Return the first rows under the given separator, or else under the one that fits best."""
    declared = re.match(rb'"?sep=([^"\n])"?[,;\t]*\n', text.data, re.IGNORECASE)
    separator = separator or (declared[1].decode() if declared else None)
    if separator and re.search('["\n\r\0\ud800-\udfff]', separator):
        raise InputError(f"{text.name}: {separator!r} cannot be a separator; give one such as ';'")
    head = re.sub(rb"(?m)^[#%] .*", b"", text.data[: 16 * HEAD_BYTES])[:HEAD_BYTES] + b" "
    marks = [separator] if separator else [mark for mark in _SEPARATORS if mark.encode() in head]
    samples = [Sample.of(text, _SPELLED.get(mark, mark), bool(declared)) for mark in marks]
    if not (samples := [sample for sample in samples if sample.rows]):
        list(RowReader(text))  # This raises if the first row is at fault.
        raise InputError(f"{text.name}: has only comments and empty rows; add the data")
    return max(samples, key=lambda sample: _fit(sample, columns or {}))


def _fit(sample: Sample, columns: Columns) -> tuple[int, ...]:
    """Score a separator: by a known header, then by rows of numbers, then by rows of one width."""
    header = sample.named_header(columns, list(columns)) if columns else None
    body = [row for row in sample.rows if header is None or row.line > header.line]
    # A wrong separator also splits quoted cells, and leaves half of their quotes behind.
    n_split = sum(len(row.filled) > 1 and row.cells[-1].count('"') != 1 for row in body)
    splits = sample.width > 1 and 2 * n_split >= len(body)
    n_numeric = sum(sum(map(is_number, row.filled[:2])) == 2 for row in sample.rows)
    is_numeric = 2 * n_numeric >= len(body) or n_numeric > 2
    # Tabs that only align numbers leave gaps here and there, and count as white space.
    has_gaps = len({len(row.cells) for row in body}) > len({len(row.filled) for row in body}) == 1
    is_blank = sample.separator == BLANKS or (sample.separator == "\t" and is_numeric and has_gaps)
    is_named = header is not None and sample.separator != BLANKS and len(header.cells) > 1
    n_regular = sum(len(row.cells) == sample.width for row in body)
    return is_named, n_numeric * is_numeric, splits and not is_blank, splits * n_regular


def _first_rows(reader: RowReader) -> list[Row]:
    rows: list[Row] = []
    with suppress(InputError):  # The separator may be wrong. If not, the full reading says so.
        for row in islice(reader, _SAMPLE_ROWS):
            rows.append(row._replace(cells=row.cells[:_MOST_COLUMNS]))
            if len(rows) * len(rows[-1].cells) > _SAMPLE_CELLS:
                break
    return [row for row in rows if row.filled]
