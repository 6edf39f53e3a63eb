"""Finding a table's header, its first row of data and the columns to read.

A row above the data is skipped in silence only if it is the header or cannot be data.
"""

import re
from dataclasses import dataclass
from itertools import dropwhile
from typing import NamedTuple

from nocsim.base.errors import InputError, suggest, warn
from nocsim.io.tables.names import Columns, find_columns, names_row_counter, names_weight, simplify
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.rows import BLANKS, Row
from nocsim.io.tables.sample import Sample

LEAST_COUNTED_ROWS = 8  # In fewer rows, a column of 0, 1, 2... may well be data.
_MOST_TITLES = 8
_UNIT = re.compile(r"(?i)[(\[].*[)\]]|\W*|(node|vertex|tile)?.?(id|index|int(eger)?|number|no\.?)")


@dataclass(frozen=True)
class TableOptions:
    """What settles a file that could be read in two ways. None: tell from the text."""

    header: bool | None = None
    separator: str | None = None
    columns: tuple[int | str, ...] | None = None  # The required ones, by name or counted from 1.
    text_ids: bool = False
    section: str | None = None  # The settings section of the options above, if users have one.
    only_ids: bool = False  # Every required column holds ids, so a row of words may be data.

    def advice(self, setting: str, otherwise: str) -> str:
        """Return the advice to set an option or, where users cannot, the other advice."""
        return f"set {self.section}.{setting}" if self.section else otherwise


class Layout(NamedTuple):
    header: Row | None
    is_named: bool  # The header names the columns, so they are not taken by position.
    positions: dict[str, int]
    body: list[Row]  # The sampled rows of data.
    n_spare: int  # The count of filled columns that are not read.


def find_layout(
    sample: Sample, columns: Columns, required: list[str], options: TableOptions
) -> Layout:
    """Find the header, the data and the columns in a table's first rows."""
    chosen = dict(zip(required, options.columns or (), strict=False))
    names = {column: name for column, name in chosen.items() if isinstance(name, str)}
    known, wanted = dict.fromkeys(names.values(), ()) or columns, list(names.values()) or required
    header = None if options.header is False else sample.named_header(known, wanted)
    is_named, body = header is not None, sample.rows
    if names and not is_named:
        raise _missing_columns(sample, known, wanted, options)
    if not is_named:
        header, body = _unnamed_header(sample, len(required), options)
    if header:
        below = (row for row in body if row.line > header.line)
        body = list(dropwhile(_is_rule if is_named else _is_decoration, below))
    for row in sample.rows if options.only_ids else ():
        if row.line < (header or body[0]).line and not _is_title(row, sample, len(required)):
            fix = options.advice("header=false if it is data", "move it down if it is data")
            warn(str(sample.text.error(row.line, f"this row was skipped as a title; {fix}")))
    cells = _header_cells(header, body, sample.separator) if header else []
    if sample.separator == BLANKS and not is_named and len(cells) > sample.width:
        cells = []  # Names with spaces in them cannot be matched to the columns.
    filled = _filled_columns(cells, body)
    found = find_columns(cells, known)
    for place in found.values():
        if header and list(map(simplify, cells)).count(simplify(cells[place])) > 1:
            raise sample.text.error(header.line, f"two columns are called '{cells[place]}'")
    positions = {column: found[name] for column, name in names.items()} or found
    if not is_named and not chosen:
        # The columns are in their usual order, unless the header speaks against that.
        positions = dict(zip(required if header else columns, filled, strict=False))
        positions |= {name: place for name, place in found.items() if name not in required}
        agrees = found.items() <= positions.items() and 2 * len(found) <= len(columns)
        has_weight = any(names_weight(name) for p, name in enumerate(cells) if p in filled[:2])
        if (has_weight and options.only_ids) or not agrees or not positions.keys() >= set(required):
            raise _missing_columns(sample, columns, required, options)
    positions |= {column: place - 1 for column, place in chosen.items() if isinstance(place, int)}
    if header and _starts_with_units(body, [positions[name] for name in required], options):
        body = body[1:]
    header = header._replace(cells=cells) if header and cells else header
    positions = {name: positions[name] for name in columns if name in positions}
    return Layout(header, is_named, positions, body, len(set(filled) - set(positions.values())))


def _is_rule(row: Row) -> bool:
    return not "".join(row.cells).strip("-=:+_ ")


def _is_decoration(row: Row) -> bool:
    """Whether a row is a line of dashes, or a detail such as `Exported: 2024`."""
    return _is_rule(row) or bool(re.fullmatch(r"\D{3,}:", row.filled[0]))


def _unnamed_header(
    sample: Sample, n_required: int, options: TableOptions
) -> tuple[Row | None, list[Row]]:
    """Return a header in words that we do not know, if there is one, and the rows after titles."""
    rows = list(dropwhile(lambda r: _is_title(r, sample, n_required), sample.rows)) or sample.rows
    if options.header is not None or _is_pandas_header(rows):
        return None if options.header is False else rows[0], rows
    tail = rows[len(rows) // 2 :]
    counts = [sum(_has_number(row, column) for row in tail) for column in range(sample.width)]
    numeric = [column for column, count in enumerate(counts) if 2 * count >= len(tail)]
    # The header, and further titles, are among the few rows above the first with all its numbers.
    is_data = [all(_has_number(row, column) for column in numeric) for row in rows[:_MOST_TITLES]]
    n_top = is_data.index(True) if any(is_data) else 0
    header = next((row for row in rows[:n_top][::-1] if _is_names(row, rows, n_required)), None)
    after_gaps = [i for i in range(1, n_top + 1) if rows[i].line > rows[i - 1].line + 1]
    return header, rows if header else rows[max(after_gaps, default=0) :]


def _is_title(row: Row, sample: Sample, n_required: int) -> bool:
    """Whether a row at the top cannot be data: it is too short, or a sentence above numbers."""
    if len(row.filled) < n_required:
        return not (is_number(row.filled[0]) and len(row.cells) > 1)
    has_more_words = not all(map(is_number, filter(None, row.cells[sample.width :])))
    is_sentence = has_more_words and not any(map(is_number, row.filled[:2]))
    return _is_decoration(row) or (is_sentence and all(map(is_number, sample.rows[-1].filled[:2])))


def _is_names(row: Row, rows: list[Row], n_required: int) -> bool:
    """Whether a row is words alone, is no row of units, and shares no id with another row."""
    names = set(row.filled[:n_required])
    is_units = row != rows[0] and len([*filter(_UNIT.fullmatch, row.filled)]) >= n_required
    return (
        len(row.filled) >= n_required
        and not (any(map(is_number, row.filled)) or _is_decoration(row) or is_units)
        and all(names.isdisjoint(other.cells) for other in rows if other.cells != row.cells)
    )


def _is_pandas_header(rows: list[Row]) -> bool:
    """Whether the first row has no name for an index, or is 0, 1... above ids of another kind."""
    top, second = rows[0], rows[min(1, len(rows) - 1)]
    if top.is_column_numbers and len(rows) > 2 and len(top.cells) == len(second.cells):
        return not any(cell.lstrip("-").isdigit() for row in rows[1:] for cell in row.cells[:2])
    has_names = top.filled[:2] == ["0", "1"] or not any(map(is_number, top.cells))
    is_shifted = top.cells.index(top.filled[0]) > second.cells.index(second.filled[0])
    is_shifted = is_shifted or top.indent > second.indent
    return has_names and is_shifted and len(second.filled) > len(top.filled) > 1


def _has_number(row: Row, column: int) -> bool:
    return column < len(row.cells) and is_number(row.cells[column])


def _starts_with_units(body: list[Row], positions: list[int], options: TableOptions) -> bool:
    """Whether the first row is words above numbers. Above ids, they must look like units."""
    if len(body) < 2 or not any(_has_number(body[1], column) for column in positions):
        return False
    cells = [cell for column, cell in enumerate(body[0].cells) if column in positions]
    has_values = any(re.search(r"\d|^#.|^(NA|NaN|nan|n/a)$", cell) for cell in cells)
    return not has_values and (not options.only_ids or all(map(_UNIT.fullmatch, cells)))


def _header_cells(header: Row, body: list[Row], separator: str) -> list[str]:
    """Return the header's cells, with an empty one in front if the rows start with an index.

    R gives its row names no header cell, but a column without a name may also be a last weight.
    """
    if not body or any(len(row.filled) != len(header.cells) + 1 for row in body):
        return header.cells
    counter = [str(row + (body[0].cells[0] == "1")) for row in range(len(body) + 1)]
    counts_rows = len(body) >= LEAST_COUNTED_ROWS and [r.cells[0] for r in body] == counter[:-1]
    is_chain = 2 * sum(r.cells[1] == n for r, n in zip(body, counter[1:], strict=True)) >= len(body)
    has_index = (
        len({row.cells[0] for row in body if re.match(r'"\d+"', row.raw)}) == len(body) > 1
        or (separator == BLANKS and header.indent > body[0].indent)
        or (counts_rows and not is_chain)
    )
    return ["", *header.cells] if has_index else header.cells


def _filled_columns(header: list[str], body: list[Row]) -> list[int]:
    """Return the columns that hold data, without those at the left that only count the rows."""
    rows = [header, *(row.cells for row in body)]
    filled = sorted({column for cells in rows for column, cell in enumerate(cells) if cell})
    while len(filled) > 2 and filled[0] < len(header) and names_row_counter(header[filled[0]]):
        values = [row.cells[filled[0]] for row in body if filled[0] < len(row.cells)]
        repeats = header[filled[0]] and len(set(values)) < len(values)
        if repeats or (filled[2] < len(header) and names_weight(header[filled[2]])):
            break
        del filled[0]
    return filled


def _missing_columns(
    sample: Sample, columns: Columns, required: list[str], options: TableOptions
) -> InputError:
    row = max(sample.rows, key=lambda row: len(find_columns(row.cells, columns)))
    found = find_columns(row.cells, columns)
    missing = [name for name in required if name not in found] or required
    near = suggest(missing[0], (c for i, c in enumerate(row.cells) if i not in found.values()))
    fault = f"no column '{', '.join(missing)}' among {', '.join(row.filled[:12]):.200}"
    fault += f" ({near})" if near.startswith("did") else ""
    setting = "columns to two of them" if row.filled[1:] else "separator to what divides the ids"
    fix = options.advice(setting, f"name the columns {', '.join(required)}")
    return sample.text.error(row.line, f"{fault}; {fix}")
