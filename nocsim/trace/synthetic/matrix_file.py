"""Reading a user's traffic matrix: a square of weights, or a table of flows."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.io import (
    SOURCE_NAMES,
    TARGET_NAMES,
    Cells,
    Row,
    Sample,
    TableOptions,
    Text,
    is_number,
    read_table,
    read_text,
    sample_table,
)

_ENDS = {"src": SOURCE_NAMES, "dst": TARGET_NAMES}
_COLUMNS = {**_ENDS, "weight": ("rate", "load", "traffic", "bytes", "flits", "value", "pir")}
_MOST_FLOW_COLUMNS = 7  # Noxim's tables have this many.
_TOTAL_TOLERANCE = 0.02  # A spreadsheet saves its cells rounded.


def read_matrix(path: str | Path, n_tiles: int) -> np.ndarray:
    """Read a .npy file, a square of numbers, or a table with columns src, dst and weight."""
    if Path(path).suffix.lower() == ".npy":
        try:
            return np.lib.format.open_memmap(path, "r")  # Never unpickles, and allocates nothing.
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: not a NumPy array of numbers: {error}") from None
    text = read_text(path)
    sample = sample_table(text, None)
    header = sample.named_header(_ENDS, list(_ENDS))
    if sample.width >= n_tiles and (header is None or re.search(r"\d", header.raw)):
        rows = list(islice(sample.reader(sample.rows[0].line), n_tiles + len(sample.rows) + 1))
        for totals in (False, False), (True, True), (True, False), (False, True):
            if (square := _read_square(sample, rows, n_tiles, *totals)) is not None:
                return square
    return _read_flows(text, n_tiles)


def _read_flows(text: Text, n_tiles: int) -> np.ndarray:
    """Read a row for each flow. Without a column of weights, all flows weigh the same."""
    table = read_table(text, _COLUMNS, optional=["weight"])
    layout, width = table.layout, int(table.cells.widths.max(initial=0))
    is_square = abs(len(table) - width) <= 1 or n_tiles <= width <= n_tiles + 2
    if (
        layout.n_spare
        and width > 3
        and not layout.is_named
        and (is_square or width > _MOST_FLOW_COLUMNS)
    ):
        raise InputError(
            f"{text.name}: give {n_tiles} rows of {n_tiles} numbers, without totals and with the "
            "tiles' ids as labels or no labels, or a table with the columns src, dst and weight"
        )
    if "weight" not in table and layout.n_spare:
        if layout.is_named:
            raise table.error(0, "no column 'weight' among the others; name one so, or remove them")
        third = layout.positions["dst"] + 2
        options = TableOptions(columns=(layout.positions["src"] + 1, third - 1, third))
        table = read_table(text, _COLUMNS, options=options)
    if table.layout.n_spare:
        read = table.layout.positions.values()
        names = layout.header.cells if layout.header else map(str, range(1, width + 1))
        others = ", ".join(name for place, name in enumerate(names) if name and place not in read)
        warn(f"{text.name}: only src, dst and weight count; these columns are ignored: {others}")
    src, dst = (_tiles(table[end], n_tiles) for end in _ENDS)
    matrix = np.zeros((n_tiles, n_tiles))
    np.add.at(matrix, (src, dst), _weights(table["weight"]) if "weight" in table else 1)
    return matrix


def _read_square(
    sample: Sample, rows: list[Row], n_tiles: int, has_total_row: bool, has_total_column: bool
) -> np.ndarray | None:
    """Read a row for each source, below any titles and labels; None if that is not the shape."""
    n_rows, n_columns = n_tiles + has_total_row, n_tiles + has_total_column
    above, body = rows[:-n_rows], rows[-n_rows:]
    labels = above[-1].filled[-n_columns:] if above else []
    dst = _labelled_tiles(labels[:n_tiles], n_tiles) if len(labels) == n_columns else None
    titles = above if dst is None else above[:-1]
    if dst is None and (has_total_row or has_total_column):
        return None  # Without labels, this may as well be the matrix of a larger wafer.
    if len(body) < n_rows or any(len(r.filled) > 2 or is_number(r.filled[0]) for r in titles):
        return None
    has_side = dst is not None and any(any(row.cells[n_columns:]) for row in body)
    src = _labelled_tiles([row.cells[0] for row in body[:n_tiles]], n_tiles) if has_side else None
    first = int(src is not None)
    stop = first + n_columns
    if any(len(row.cells) < stop or any(row.cells[stop:]) for row in body[:n_tiles]):
        return None
    cells = sample.reader(body[0].line).columns(range(first, stop), ["weight"] * n_columns)
    values = _weights(cells, empty=0)
    weights = values[:n_tiles, :n_tiles]
    for totals, axis in (values[n_tiles:, :n_tiles], 0), (values[:n_tiles, n_tiles:].T, 1):
        if not np.allclose(totals, weights.sum(axis), rtol=_TOTAL_TOLERANCE):
            return None
    if has_total_row or has_total_column:
        warn(f"{sample.text.name}: the totals beside the matrix were left out")
    weights = weights if src is None else weights[np.argsort(src)]
    return weights if dst is None else weights[:, np.argsort(dst)]


def _labelled_tiles(labels: list[str], n_tiles: int) -> np.ndarray | None:
    """Return the tiles that labels such as 3 or "tile 3" stand for, if they name each once."""
    found = [re.fullmatch(r"[^\d.,-]*(\d{1,9})", label) for label in labels]
    tiles = [int(match[1]) for match in found if match]
    return np.array(tiles) if sorted(tiles) == list(range(n_tiles)) else None


def _tiles(cells: Cells, n_tiles: int) -> np.ndarray:
    tiles = cells.wholes()
    cells.refuse((tiles < 0) | (tiles >= n_tiles), f"is not 0 to {n_tiles - 1}")
    return tiles


def _weights(cells: Cells, empty: float | None = None) -> np.ndarray:
    weights = cells.reals(empty)
    cells.refuse(~np.isfinite(weights) | (weights < 0), "should be 0 or more")
    return weights
