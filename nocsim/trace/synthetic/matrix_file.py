"""Reading a user's traffic matrix."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np

from nocsim.base.errors import InputError
from nocsim.io import (
    SOURCE_NAMES,
    TARGET_NAMES,
    Cells,
    Encoder,
    Text,
    choose_separator,
    is_number,
    read_table,
    read_text,
    scan,
    unquote,
)

_COLUMNS = {
    "src": SOURCE_NAMES,
    "dst": TARGET_NAMES,
    "weight": ("rate", "load", "traffic", "bytes", "flits", "value"),
}
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def read_matrix(path: str | Path, n_tiles: int) -> np.ndarray:
    """Read a .npy file, a square of numbers, or a table with columns src, dst and weight."""
    if Path(path).suffix.lower() == ".npy":
        try:
            return np.lib.format.open_memmap(path, "r")  # Never unpickles, and allocates nothing.
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: not a NumPy array of numbers: {error}") from None
    text = read_text(path)
    square = _read_square(text, n_tiles)
    return _read_flows(text, n_tiles) if square is None else square


def _read_flows(text: Text, n_tiles: int) -> np.ndarray:
    table = read_table(text, _COLUMNS)
    if table.layout.n_spare and not table.layout.is_named:
        raise InputError(
            f"{text.name}: give {n_tiles} rows of {n_tiles} numbers, with the tiles' ids as labels "
            "or no labels, or a table with the columns src, dst and weight"
        )
    tiles = table[["src", "dst"]].wholes()
    table[["src", "dst"]].refuse((tiles < 0) | (tiles >= n_tiles), f"is not 0 to {n_tiles - 1}")
    matrix = np.zeros((n_tiles, n_tiles))
    np.add.at(matrix, tuple(tiles.T), _weights(table["weight"]))
    return matrix


def _read_square(text: Text, n_tiles: int) -> np.ndarray | None:
    """Read a row for each source, below any titles and labels; None if that is not the shape."""
    sample = choose_separator(text, None, {}, ["row", "column"])
    if not sample.rows:
        return None
    blocks = list(scan(sample.text, sample.separator, after_line=sample.rows[0].line - 1))
    n_rows = sum(map(len, blocks))
    if not n_tiles <= n_rows < n_tiles + len(sample.rows):
        return None
    above = [row.filled for row in sample.rows[: n_rows - n_tiles]]
    dst = _labelled_tiles(above[-1][-n_tiles:], n_tiles) if above else None
    titles = above if dst is None else above[:-1]
    width = max(int(rows.counts.max()) for rows in blocks)
    if width > n_tiles + 2 or not all(map(_is_title, titles)):
        return None
    body = [rows.take(rows.lines >= sample.rows[len(above)].line) for rows in blocks]
    src = None
    if dst is not None and max(rows.widths.max(initial=0) for rows in body) > n_tiles:
        labels = [rows.cells(row, at_most=1)[0] for rows in body for row in range(len(rows))]
        src = _labelled_tiles(labels, n_tiles)
    first = int(src is not None)
    stop = first + n_tiles
    if any(((rows.counts < stop) | (rows.widths > stop)).any() for rows in body):
        return None
    encoder = Encoder(sample.text)
    codes = np.concatenate([encoder.encode(r.columns(list(range(first, stop)))) for r in body])
    cells = Cells(
        text,
        codes.reshape(n_tiles, n_tiles),
        list(map(unquote, encoder.texts())),
        np.concatenate([rows.lines for rows in body]),
        ["weight"] * n_tiles,
        sample.separator,
    )
    weights = _weights(cells, empty=0)
    weights = weights if src is None else weights[np.argsort(src)]
    return weights if dst is None else weights[:, np.argsort(dst)]


def _is_title(cells: list[str]) -> bool:
    return len(cells) <= 2 and not is_number(cells[0])


def _labelled_tiles(labels: list[str], n_tiles: int) -> np.ndarray | None:
    """Return the tiles that labels such as 3 or "tile 3" stand for, if they name each once."""
    found = [re.fullmatch(r"[^\d.,-]*(\d{1,9})", label) for label in labels]
    tiles = [int(match[1]) for match in found if match]
    return np.array(tiles) if sorted(tiles) == list(range(n_tiles)) else None


def _weights(cells: Cells, empty: float | None = None) -> np.ndarray:
    """Read numbers with either decimal mark, and with or without thousands separators."""
    used = np.unique(~cells.codes[cells.codes < 0]).tolist()
    texts = {index: unicodedata.normalize("NFKC", cells.texts[index]).strip() for index in used}
    clear = (_ungrouped(text) for text in texts.values() if not _EITHER_WAY.fullmatch(text))
    decimal_marks = {mark for text in clear for mark in ".," if mark in text}
    if not decimal_marks and cells.separator != ";":
        decimal_marks = {"."} if all("," not in text for text in texts.values()) else set()
    plain = list(cells.texts)
    for index, text in texts.items():
        unclear = _EITHER_WAY.fullmatch(text)
        if unclear and not decimal_marks:
            cells.refuse(
                cells.codes == ~index,
                f"could mean {text.replace(',', '.')} or {text.replace(unclear[1], '')}; "
                "write it without a thousands separator, or with another decimal",
            )
        plain[index] = text if unclear and unclear[1] in decimal_marks else _ungrouped(text)
    weights = replace(cells, texts=plain).reals(empty)
    cells.refuse(~np.isfinite(weights) | (weights < 0), "should be 0 or more")
    return weights


def _ungrouped(text: str) -> str:
    grouped = _GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped else text
