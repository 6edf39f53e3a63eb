"""Reading a user's traffic matrix."""

import re
from pathlib import Path

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.tables import SOURCE_NAMES, TARGET_NAMES, read_table, read_text

_COLUMNS = {
    "src": SOURCE_NAMES,
    "dst": TARGET_NAMES,
    "weight": ("rate", "load", "traffic", "bytes", "flits", "value"),
}


def read_matrix(path: str | Path, n_tiles: int) -> np.ndarray:
    """Read a .npy file, a bare square of numbers, or a table with columns src, dst and weight."""
    if Path(path).suffix.lower() == ".npy":
        try:
            return np.lib.format.open_memmap(path, "r")  # Never unpickles, and allocates nothing.
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: not a NumPy array of numbers: {error}") from None
    text = read_text(path)
    square = _bare_square(text.data.decode(), n_tiles)
    if square is not None:
        return square
    table = read_table(text, _COLUMNS)
    if table.layout.n_spare and not table.layout.is_named:
        raise InputError(
            f"{path}: give {n_tiles} rows of {n_tiles} numbers with no header or row labels, "
            "or a table with the columns src, dst and weight"
        )
    tiles = table[["src", "dst"]].wholes()
    table[["src", "dst"]].refuse((tiles < 0) | (tiles >= n_tiles), f"is not 0 to {n_tiles - 1}")
    weights = table["weight"].reals()
    table["weight"].refuse(~np.isfinite(weights) | (weights < 0), "should be 0 or more")
    matrix = np.zeros((n_tiles, n_tiles))
    np.add.at(matrix, tuple(tiles.T), weights)
    return matrix


def _bare_square(text: str, n_tiles: int) -> np.ndarray | None:
    if ";" in text or "\t" in text:
        text = text.replace(",", ".")
    lines = re.sub(r'#.*|[,;"]', " ", text).splitlines()
    lines = [line for line in lines if line.strip()]
    if len(lines) != n_tiles:
        return None
    try:
        square = np.loadtxt(lines, ndmin=2)
    except ValueError:
        return None
    return square if square.shape == (n_tiles, n_tiles) else None
