"""Writing CSV files that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nocsim.io.outputs import check_file_target, writing_file

# Text that a spreadsheet would run as a formula; a signed number or an @handle cannot be one.
# Text that only looks protected is protected again, so that `unprotect` is exact.
_FORMULA = re.compile(r"'*(?![+-]\d+\.?\d*(?:[eE][+-]?\d+)?\Z|@\w+\Z|[+@-]\Z)[=+@\t\r-]")


def protect(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def check_csv_target(path: str | Path, columns: Iterable[str]) -> None:
    """Refuse now, before long work, a path that `write_csv` would refuse for these columns."""
    check_file_target(path, _header(columns))


def write_csv(frame: Any, path: str | Path, *, quote_text: bool = False) -> None:
    """Write a pandas table without its index, whole or not at all.

    The only file that it replaces is one with the same header. With `quote_text` every text cell
    is quoted, which keeps the spaces around it when nocsim reads it again.
    """
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biufcmM":
            safe.isetitem(position, column.map(protect))
    quoting = csv.QUOTE_NONNUMERIC if quote_text else csv.QUOTE_MINIMAL
    with writing_file(path, header := _header(frame.columns)) as scratch:
        scratch.write_bytes(header)
        safe.to_csv(
            scratch, mode="a", index=False, header=False, lineterminator="\n", quoting=quoting,
            errors="backslashreplace", compression=None,
        )  # fmt: skip


def _header(columns: Iterable[Any]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(protect, columns))
    return line.getvalue().encode("utf-8", "backslashreplace")
