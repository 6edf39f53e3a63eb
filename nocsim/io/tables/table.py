"""The one reader of users' text tables."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.io.tables.cells import Cells
from nocsim.io.tables.header import Layout, TableOptions, find_layout
from nocsim.io.tables.names import Columns, names_row_counter
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.rows import BLANKS
from nocsim.io.tables.sample import Sample, sample_table
from nocsim.io.text import Text, read_text


@dataclass(frozen=True, eq=False)
class Table:
    """The columns that were read from a file. Index it by a column's name to get its `Cells`."""

    text: Text
    layout: Layout
    cells: Cells
    notes: tuple[str, ...]  # How the file was read, in words.

    @property
    def lines(self) -> np.ndarray:
        return self.cells.lines

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.layout.positions

    def __getitem__(self, column: str) -> Cells:
        codes = self.cells.codes[:, list(self.layout.positions).index(column)]
        return replace(self.cells, columns=[column], codes=codes)

    def error(self, row: int, message: str) -> InputError:
        return self.text.error(int(self.lines[row]), message)

    def take(self, rows: np.ndarray | slice) -> "Table":
        return replace(self, cells=self.cells.take(rows))

    def warn_of_ignored_columns(self, advice: str) -> None:
        """Warn of the header's other columns, which may be misspelt or expected to count."""
        header, read = self.layout.header, self.layout.positions.values()
        for place, name in enumerate(header.cells if header else ()):
            if place not in read and not names_row_counter(name):
                warn(f"{self.text.name}: column '{name}' is ignored; {advice}")


def read_table(
    path: str | os.PathLike[str] | Text,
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
    text = path if isinstance(path, Text) else read_text(path)
    required = [name for name in columns if name not in optional]
    sample = sample_table(text, options.separator, {name: columns[name] for name in required})
    layout = find_layout(sample, columns, required, options)
    reader = sample.reader(layout.body[0].line if layout.body else text.data.count(b"\n") + 1)
    cells = reader.columns([*layout.positions.values()], [*layout.positions], options.text_ids)
    table = _without_repeated_headers(Table(text, layout, cells, _describe(sample, layout)))
    _refuse_odd_widths(table, sample, options)
    return table


def _without_repeated_headers(table: Table) -> Table:
    """Drop the copies of the header that joining files leaves in the middle."""
    header = table.layout.header
    rows = np.flatnonzero((table.cells.codes < 0).all(axis=1) if table.cells.texts else [])
    for column, place in table.layout.positions.items():
        names = [name.lower() for name in header.cells[place : place + 1]] if header else []
        rows = rows[table[column].take(rows).is_one_of(names)]
    return table.take(np.delete(np.arange(len(table)), rows)) if len(rows) else table


def _refuse_odd_widths(table: Table, sample: Sample, options: TableOptions) -> None:
    """Refuse a last row that was cut short, and a row in which a value holds the separator."""
    layout, widths, data = table.layout, table.cells.widths, table.text.data
    if table.text.ends_mid_line and len(table) > 3 and widths[-1] < widths[:-1].min():
        ends_with_empty_cell = data.endswith((b",\n", b";\n", b"\t\n", b'""\n'))
        if table.lines[-1] == data.count(b"\n") and not ends_with_empty_cell:
            fault = f"the file ends after {widths[-1]} of this row's {widths[0]} cells"
            raise table.error(-1, f"{fault}, so it looks truncated; copy it again")
    width = max(sample.width, len(layout.header.cells) if layout.header else 0)
    is_odd = widths > width
    last_read = max(layout.positions.values())
    spare = [cell for row in layout.body for cell in row.cells[last_read + 1 :] if cell]
    has_words = any(not is_number(cell) for row in layout.body for cell in row.filled[:2])
    if sample.separator == BLANKS and has_words and not options.columns:
        # An id with a space in it would pass for two. Further numbers are only weights.
        width = len(layout.header.cells) if layout.header and layout.is_named else width
        is_odd = (widths != width) & (not all(map(is_number, spare)))
    elif layout.header is None and (not has_words or all(map(is_number, spare))):
        return
    elif beyond := [cell for row in layout.body for cell in row.cells[width:] if cell]:
        is_odd &= has_words or any(map(is_number, beyond))  # Words after numbers are remarks.
    if is_odd.any():
        row, fix = int(np.argmax(is_odd)), options.advice("separator", "use another separator")
        fault = f"{widths[row]} cells where other rows have {width}"
        raise table.error(row, f"{fault}; quote values that hold {sample.separator_name}, or {fix}")


def _describe(sample: Sample, layout: Layout) -> tuple[str, ...]:
    header = layout.header
    named = header and f"header on line {header.line}: {', '.join(header.filled):.100}"
    notes = [*sample.text.notes, f"separated by {sample.separator_name}", named or "no header"]
    if layout.body and layout.body[0].line > (2 if header else 1):
        notes.append(f"data starts after line {layout.body[0].line - 1}")
    taken = ", ".join(f"{name} is column {place + 1}" for name, place in layout.positions.items())
    return (*notes, taken + (f"; {layout.n_spare} more ignored" if layout.n_spare else ""))
