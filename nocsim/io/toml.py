"""Reading TOML files."""

import codecs
import tomllib
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError, warn

MAX_TOML_BYTES = 16 * 2**20
_PLAIN_PUNCTUATION = str.maketrans("\u00a0\u201c\u201d", ' ""')


def read_toml(path: str | Path) -> dict[str, Any]:
    """Read a TOML file, also as Windows editors save it."""
    try:
        with Path(path).open("rb") as file:
            raw = file.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    if len(raw) > MAX_TOML_BYTES:
        raise InputError(f"{path}: larger than the {MAX_TOML_BYTES >> 20} MiB limit for TOML")
    try:
        text = _decode(raw).replace("\r\n", "\n").replace("\r", "\n")
        try:
            data = tomllib.loads(text)
        except tomllib.TOMLDecodeError:  # Perhaps pasted from a web page or a word processor.
            data = tomllib.loads(text.translate(_PLAIN_PUNCTUATION))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    if not data:  # Perhaps it was never saved, and the defaults would pass for its results.
        warn(f"{path}: the file sets nothing, so the defaults are used")
    return data


def _decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252")
