"""Reading TOML files."""

import tomllib
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError, warn
from nocsim.io.text import read_text

MAX_TOML_BYTES = 16 * 2**20
MAX_TOML_DEPTH = 32


def read_toml(path: str | Path) -> dict[str, Any]:
    """Read a TOML file, also as Windows editors save it."""
    text = read_text(path, max_bytes=MAX_TOML_BYTES, may_be_empty=True)
    try:
        data = tomllib.loads(text.data.decode())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    if _is_deeper(data, MAX_TOML_DEPTH):
        raise InputError(f"{path}: nested more than {MAX_TOML_DEPTH} deep; correct the names")
    if not data:  # Perhaps it was never saved, and the defaults would pass for its results.
        warn(f"{path}: the file sets nothing, so the defaults are used")
    return data


def _is_deeper(value: Any, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth < 0 or any(_is_deeper(each, depth - 1) for each in inner)
