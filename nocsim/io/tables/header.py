"""Finding a table's header, its first row of data and the columns to read."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from nocsim.base.errors import InputError, suggest
from nocsim.io.tables.dialect import Row, Sample, has_data_above, named_header
from nocsim.io.tables.names import (
    Columns,
    find_columns,
    find_pair,
    names_row_counter,
    names_weight,
    simplify,
)
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.scan import BLANKS

_NO_VALUE = ("NA", "NaN", "nan", "n/a")
_LEAST_COUNTED_ROWS = 8
_MOST_FULL_TITLES = 8


@dataclass(frozen=True)
class TableOptions:
    """What settles a file that could be read in two ways. None: tell from the text."""

    header: bool | None = None
    separator: str | None = None
    columns: tuple[int | str, ...] | None = None
    """Where the required columns are, by name or counted from 1."""
    encoding: str | None = None
    text_ids: bool = False
    section: str | None = None
    """The settings section that holds these, if users can set them."""

    def mend(self, setting: str, otherwise: str) -> str:
        return f"set {self.section}.{setting}" if self.section else otherwise


class Layout(NamedTuple):
    header: Row | None
    is_named: bool
    """The header names the columns, so they are not taken by position."""
    positions: dict[str, int]
    body: list[Row]
    """The sampled rows of data."""
    after_line: int
    n_spare: int
    """The filled columns that are not read."""


def find_layout(
    sample: Sample, columns: Columns, required: list[str], options: TableOptions
) -> Layout:
    chosen = dict(zip(required, options.columns or (), strict=False))
    names = {column: name for column, name in chosen.items() if isinstance(name, str)}
    known = dict.fromkeys(names.values(), ()) if names else columns
    header = None
    if options.header is not False:
        header = named_header(sample, known, list(names.values()) or required)
    is_named = header is not None
    if header is None and options.header is not False:
        header = _unnamed_header(sample, len(required), options)
    body = _rows_below(sample, header, len(required))
    cells = _header_cells(header, body, sample.separator)
    if sample.separator == BLANKS and not is_named and len(cells) > sample.width:
        cells = []  # Names with spaces in them cannot be matched to the columns.
    filled = _filled_columns(cells, body)
    if names and not is_named:
        raise _missing_columns(sample, known, list(names.values()), options)
    if is_named:
        found = find_columns(cells, known)
        _check_unique(sample, header, cells, found)
        positions = {column: found[name] for column, name in names.items()} if names else found
    else:
        positions = (
            {} if chosen else _by_position(sample, cells, filled, columns, required, options)
        )
    positions |= {column: place - 1 for column, place in chosen.items() if isinstance(place, int)}
    if header and len(body) > 1 and _is_units(body, [positions[name] for name in required]):
        after_line, body = body[0].last_line, body[1:]
    elif header and not _skips_rows(sample, header, body):
        after_line = header.last_line
    else:
        after_line = body[0].line - 1 if body else sample.text.data.count(b"\n")
    n_spare = len(set(filled) - set(positions.values()))
    header = header._replace(cells=cells) if header and cells else header
    return Layout(header, is_named, positions, body, after_line, n_spare)


def _skips_rows(sample: Sample, header: Row, body: list[Row]) -> bool:
    return sum(row.line > header.line for row in sample.rows) > len(body)


def _rows_below(sample: Sample, header: Row | None, n_required: int) -> list[Row]:
    rows = [row for row in sample.rows if header is None or row.line > header.line]
    for index, row in enumerate(rows):
        may_be_title = header is None or row.is_detail
        if not row.is_rule and not (may_be_title and _is_title(row, rows[index + 1 :], n_required)):
            return rows[index:]
    return [] if header else rows


def _is_title(row: Row, below: list[Row], n_required: int) -> bool:
    """Whether a row at the top has too few cells to be data, or is prose above numbers."""
    if not below:
        return False
    if len(row.filled) < n_required:
        return not (is_number(row.filled[0]) and len(row.cells) > 1)
    last = below[-1]
    stands_apart = row.is_detail or below[0].line > row.last_line + 1
    return (
        all(map(is_number, last.filled[:n_required]))
        and not is_number(row.filled[0])
        and (len(row.filled) != len(last.filled) or stands_apart)
        and not any(row.filled[0] in other.cells for other in below)
    )


def _unnamed_header(sample: Sample, n_required: int, options: TableOptions) -> Row | None:
    """Return a header whose names say nothing to us, such as one in another language."""
    body = _rows_below(sample, None, n_required)
    if options.header or (len(body) > 1 and _is_pandas_header(*body[:2])):
        return next(iter(body), None)
    if len(body) > 2 and body[0].is_column_numbers and _has_no_plain_ids(body[1:], n_required):
        return body[0]
    if header := _text_above_numbers(sample, n_required):
        return header
    pair = find_pair(body[0].cells) if len(body) > 1 else None
    if pair is None:
        return None
    # Above node3 and node4, node1 and node2 are ids; so are i and j above other letters.
    name = simplify(body[0].cells[pair[0]])
    below = [simplify(cell) for row in body[1:] for cell in row.filled[:2]]
    is_like = (cell.startswith(name[:-1]) if name[1:] else len(cell) == 1 for cell in below)
    return None if any(is_like) else body[0]


def _is_pandas_header(top: Row, second: Row) -> bool:
    """pandas gives its index no name, and numbers the other columns if nobody has named them."""
    is_default = top.filled == [str(number) for number in range(len(top.filled))]
    has_names = is_default or not any(map(is_number, top.filled))
    is_shifted = top.cells.index(top.filled[0]) > second.cells.index(second.filled[0])
    return (
        has_names
        and len(top.filled) > 1
        and (is_shifted or top.indent > second.indent == 0)
        and len(second.filled) > len(top.filled)
    )


def _has_no_plain_ids(rows: list[Row], n_required: int) -> bool:
    """Above words or floats, 0 and 1 are the names that pandas gives to columns."""
    cells = [cell for row in rows for cell in row.cells[:n_required]]
    return not any(cell.lstrip("-").isdigit() for cell in cells)


def _text_above_numbers(sample: Sample, n_required: int) -> Row | None:
    rows = sample.rows
    tail = rows[len(rows) // 2 :]
    numeric = [
        column
        for column in range(sample.width)
        if 2 * sum(_has_number(row, column) for row in tail) >= len(tail)
    ]
    first = next((i for i, row in enumerate(rows) if all(_has_number(row, c) for c in numeric)), 0)
    for index in reversed(range(first or min(1, len(numeric)))):
        row = rows[index]
        names = row.filled[:n_required]
        if len(names) < n_required or row.is_rule or row.is_detail or any(map(is_number, names)):
            continue
        ids = {
            cell for other in rows[index + 1 :] if other.cells != row.cells for cell in other.cells
        }
        if not any(_has_number(row, column) for column in numeric) and ids.isdisjoint(names):
            n_alike = sum(len(other.filled) == len(row.filled) for other in rows[:index])
            is_data = n_alike > _MOST_FULL_TITLES or has_data_above(sample, row, n_required)
            return None if is_data else row
    return None


def _has_number(row: Row, column: int) -> bool:
    return column < len(row.cells) and is_number(row.cells[column])


def _is_units(body: list[Row], positions: list[int]) -> bool:
    """Whether the first row below the header is all text, in columns that hold numbers."""
    first, rest = body[0], body[1:]
    numeric = [c for c in positions if all(_has_number(row, c) for row in rest)]
    if len(numeric) < min(2, len(positions)):
        return False
    cells = [cell for column, cell in enumerate(first.cells) if column in positions]
    return not any(re.search(r"\d|^#.", cell) or cell in _NO_VALUE for cell in cells)


def _header_cells(header: Row | None, body: list[Row], separator: str) -> list[str]:
    """Return the header over the columns it belongs to: R gives its row names no header cell."""
    if header is None:
        return []
    is_one_short = bool(body) and all(len(row.cells) == len(header.cells) + 1 for row in body)
    # With spaces between the cells, pandas' empty name for its index is only an indent.
    is_indented = separator == BLANKS and header.indent and not any(row.indent for row in body)
    has_index = is_one_short and (is_indented or _counts_rows(header, body))
    return ["", *header.cells] if has_index else header.cells


def _counts_rows(header: Row, body: list[Row]) -> bool:
    """Whether the column without a name is the first. It may also be a weight at the end."""
    firsts = {row.cells[0] for row in body if row.is_quoted and row.cells[0].isdigit()}
    if len(firsts) == len(body) > 2:
        return True  # As R writes it.
    start = int(body[0].cells[0] == "1")
    counter = [str(number) for number in range(start, start + len(body) + 1)]
    if [row.cells[0] for row in body] != counter[:-1] or not all(row.cells[-1] for row in body):
        return False
    if body[0].is_quoted or header.indent > body[0].indent:
        return True
    n_chained = sum(row.cells[1] == then for row, then in zip(body, counter[1:], strict=True))
    return len(body) >= _LEAST_COUNTED_ROWS and 2 * n_chained < len(body)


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


def _by_position(
    sample: Sample,
    header: list[str],
    filled: list[int],
    columns: Columns,
    required: list[str],
    options: TableOptions,
) -> dict[str, int]:
    """Take the columns in their usual order, unless the header speaks against that."""
    if len(required) == 2 < len(filled) and header:
        described = {place for place, name in enumerate(header) if names_weight(name)}
        # Further to the right, a pair is more likely the ends' coordinates than the ends.
        pair = find_pair(header)
        is_first = pair is not None and pair[0] <= filled[1]
        filled = list(pair) if pair and is_first else sorted(filled, key=described.__contains__)
    positions = dict(zip(required if header else columns, filled, strict=False))
    found = find_columns(header, columns)
    positions |= {name: place for name, place in found.items() if name not in required}
    agrees = all(positions.get(name) == place for name, place in found.items())
    if options.section and header:  # A table of vertices, such as Id and Label, is no edge list.
        ends = [place for place in filled[:2] if place < len(header)]
        agrees = agrees and not any(names_weight(header[place]) for place in ends)
    if not positions.keys() >= set(required) or not agrees or 2 * len(found) > len(columns):
        raise _missing_columns(sample, columns, required, options)
    return positions


def _check_unique(
    sample: Sample, header: Row | None, cells: list[str], found: dict[str, int]
) -> None:
    names = [simplify(cell) for cell in cells]
    for place in found.values():
        if header and names.count(names[place]) > 1:
            raise sample.text.error(
                header.line, f"two columns are called '{cells[place]}'; rename or remove one"
            )


def _missing_columns(
    sample: Sample, columns: Columns, required: list[str], options: TableOptions
) -> InputError:
    if not sample.rows:
        return InputError(f"{sample.text.name}: has only comments and empty rows; add the data")
    row = max(sample.rows, key=lambda row: len(find_columns(row.cells, columns)))
    found = find_columns(row.cells, columns)
    missing = [name for name in required if name not in found]
    if not found and len(row.filled) < len(required):
        mend = options.mend("separator if another character divides it", "add the others")
        return sample.text.error(
            row.line,
            f"'{' '.join(row.filled):.60}' is not {len(required)} columns "
            f"({', '.join(required)}); {mend}",
        )
    cells = ", ".join(row.filled[:12])
    unused = [cell for place, cell in enumerate(row.cells) if place not in found.values()]
    near = suggest(missing[0], unused) if missing else ""
    hint = f" ({near})" if near.startswith("did") else ""
    mend = options.mend("columns to two of them", f"name the columns {', '.join(required)}")
    return sample.text.error(
        row.line, f"no column '{', '.join(missing or required)}' among {cells:.200}{hint}; {mend}"
    )
