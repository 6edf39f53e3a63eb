"""The one reader of users' text tables."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.io.source import Source
from nocsim.io.tables.cells import Cells
from nocsim.io.tables.dialect import Sample, choose_separator
from nocsim.io.tables.header import Layout, TableOptions, find_layout
from nocsim.io.tables.names import Columns, names_row_counter
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.scan import BLANKS, Encoder, Rows, scan, scan_with_progress, unquote
from nocsim.io.text import Text, read_text

_SHEET_ERROR = rb"(#(?<![^\n]#)(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!))"


@dataclass(frozen=True, eq=False)
class Table:
    text: Text
    layout: Layout
    separator: str
    codes: np.ndarray
    """int64[row, column], as `Encoder` gives them."""
    texts: list[str]
    lines: np.ndarray
    """The line of the file on which each row starts."""
    widths: np.ndarray
    notes: tuple[str, ...]
    """How the file was read, in words."""

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.layout.positions

    def __getitem__(self, columns: str | Sequence[str]) -> Cells:
        """The cells of one column, or of several, as [row, column]."""
        order = list(self.layout.positions)
        names = [columns] if isinstance(columns, str) else list(columns)
        codes = self.codes if names == order else self.codes[:, [order.index(n) for n in names]]
        codes = codes[:, 0] if isinstance(columns, str) else codes
        return Cells(self.text, codes, self.texts, self.lines, names, self.separator)

    def error(self, row: int, message: str) -> InputError:
        return self.text.error(int(self.lines[row]), message)

    def warn_of_ignored_columns(self, advice: str) -> None:
        """Warn of the header's other columns, which may be misspelt or expected to count."""
        header, read = self.layout.header, self.layout.positions.values()
        for place, name in enumerate(header.cells if header else ()):
            if place not in read and not names_row_counter(name):
                warn(f"{self.text.name}: column '{name}' is ignored; {advice}")

    def take(self, rows: np.ndarray | slice) -> "Table":
        return replace(
            self, codes=self.codes[rows], lines=self.lines[rows], widths=self.widths[rows]
        )


def read_table(
    path: "str | os.PathLike[str] | Source | Text",
    columns: Columns,
    *,
    optional: Collection[str] = (),
    options: TableOptions | None = None,
) -> Table:
    """Read the given columns of a table, however it was saved, and ignore the others.

    Columns are found by name. Where no header names them they are taken in the order given, and
    `table.layout.is_named` is false.
    """
    options = options or TableOptions()
    text = path if isinstance(path, Text) else read_text(path, options.encoding)
    required = [name for name in columns if name not in optional]
    sample = choose_separator(text, options.separator, columns, required)
    layout = find_layout(sample, columns, required, options)
    is_numeric = all(_holds_numbers(layout, name) for name in required)
    # Where the ids are text, #python is an id, unless the format has no other way with comments.
    tight_comments = is_numeric or sample.separator == BLANKS
    if tight_comments:
        _refuse_sheet_errors(text)
    table = _read_body(sample, layout, tight_comments, is_numeric, options)
    table = _drop_repeated_headers(table)
    _refuse_cut_row(table)
    return table


def _holds_numbers(layout: Layout, column: str) -> bool:
    place = layout.positions[column]
    cells = [row.cells[place] for row in layout.body if place < len(row.cells)]
    return 2 * sum(map(is_number, cells)) > len(cells)


def _refuse_sheet_errors(text: Text) -> None:
    """At the start of a line, these would pass for comments."""
    start = text.data.find(b"#")
    if start >= 0 and (found := re.compile(_SHEET_ERROR).search(text.data, start)):
        raise text.error(
            text.line_at(found.end()),
            f"{found[1].decode()} is a spreadsheet error; correct the cell",
        )


def _read_body(
    sample: Sample, layout: Layout, tight_comments: bool, is_numeric: bool, options: TableOptions
) -> Table:
    text, positions = sample.text, list(layout.positions.values())
    most_rows = text.data.count(b"\n")
    codes = np.empty((most_rows, len(positions)), np.int64)
    lines, widths = np.empty(most_rows, np.uint32), np.empty(most_rows, np.uint32)
    encoder, n_rows = Encoder(text), 0
    blocks = scan(
        text, sample.separator, after_line=layout.after_line, tight_comments=tight_comments
    )
    for rows in scan_with_progress(text, blocks):
        if layout.header or not is_numeric:
            _refuse_wide_rows(rows, sample, layout, is_numeric, options)
        block = slice(n_rows, n_rows + len(rows))
        codes[block] = encoder.encode(rows.columns(positions)).reshape(len(rows), -1)
        lines[block], widths[block] = rows.lines, rows.widths
        n_rows += len(rows)
    written = encoder.texts()
    has_quotes = b'"' in text.data
    texts = list(map(unquote, written)) if has_quotes else written
    table = Table(
        text, layout, sample.separator, codes, texts, lines, widths,
        _describe(sample, layout),
    ).take(slice(n_rows))  # fmt: skip
    for index, cell in enumerate(written if has_quotes else ()):
        if cell.startswith('"') and cell.count('"') % 2:
            row = int(np.argmax((table.codes == ~index).any(axis=1)))
            raise table.error(row, f"the quote in {cell:.60} is never closed; close or remove it")
    return table


def _refuse_wide_rows(
    rows: Rows, sample: Sample, layout: Layout, is_numeric: bool, options: TableOptions
) -> None:
    """A separator inside a value would shift the cells after it."""
    width = max(sample.width, len(layout.header.cells) if layout.header else 0)
    has_words = sample.separator == BLANKS and not is_numeric and not options.columns
    if has_words and layout.is_named and layout.header:
        width = len(layout.header.cells)
    uneven = rows.widths > width
    last_read = max(layout.positions.values())
    if has_words:
        spare = [cell for row in layout.body for cell in row.cells[last_read + 1 :]]
        uneven |= (rows.widths < width) & (not all(map(is_number, spare)))
    for row in np.flatnonzero(uneven)[:1000]:
        cells = rows.cells(row)
        beyond = [cell for cell in cells[last_read + 1 :] if cell]
        is_remark = is_numeric and not is_number(cells[rows.widths[row] - 1])
        has_weights = (has_words or not layout.header) and beyond and all(map(is_number, beyond))
        if not (is_remark or has_weights or len(cells) <= last_read):
            mend = options.mend("separator", "use another separator")
            raise rows.text.error(
                int(rows.lines[row]),
                f"{rows.widths[row]} cells where other rows have {width}; put quotes around "
                f"values that hold {sample.separator_name}, or {mend}",
            )


def _drop_repeated_headers(table: Table) -> Table:
    """Joining files leaves their headers in the middle, and some tables end with a rule."""
    header = table.layout.header
    if header is None or not table.texts:
        return table
    names = {cell.casefold() for cell in header.filled}
    texts = list(map(str.strip, table.texts))
    is_name = np.fromiter(map(names.__contains__, map(str.casefold, texts)), bool, len(texts))
    is_blank = np.fromiter([not text.strip("-=+") for text in texts], bool, len(texts))
    if not (is_name.any() or is_blank.any()):
        return table
    rows = np.flatnonzero((table.codes < 0).all(axis=1))
    cells = ~table.codes[rows]
    is_header = is_name[cells].all(axis=1) & (cells[:, 0] != cells[:, -1])
    is_rule = is_blank[cells].all(axis=1) & (table.widths[rows] == 1)
    is_rule &= np.array([bool(table.texts[index]) for index in cells[:, 0]], bool)
    return table.take(np.delete(np.arange(len(table)), rows[is_header | is_rule]))


def _refuse_cut_row(table: Table) -> None:
    widths = table.widths
    if table.text.ends_mid_line and len(table) > 3 and widths[-1] < widths[:-1].min():
        last_line = table.text.data[table.text.data.rfind(b"\n", 0, -1) + 1 :].decode()
        if table.lines[-1] == table.text.data.count(b"\n") and not last_line.endswith(
            (",\n", ";\n", "\t\n", '""\n')
        ):
            raise table.error(
                -1,
                f"the file ends after {widths[-1]} of this row's {widths[0]} cells, so it looks "
                "truncated; copy it again, or complete the row",
            )


def _describe(sample: Sample, layout: Layout) -> tuple[str, ...]:
    header = layout.header
    notes = [*sample.text.notes, f"separated by {sample.separator_name}"]
    if header:
        notes.append(f"header on line {header.line}: {', '.join(header.filled):.100}")
    else:
        notes.append("no header")
    if layout.after_line > (1 if header else 0):
        notes.append(f"data starts after line {layout.after_line}")
    taken = ", ".join(f"{name} is column {place + 1}" for name, place in layout.positions.items())
    others = f"; {layout.n_spare} more ignored" if layout.n_spare else ""
    return (*notes, taken + others)
