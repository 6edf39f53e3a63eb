"""Numbers as programs and spreadsheets spell them: 12.0, 1.2e+01, 0,5, 1,200 or 1 200."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

_MAX_CHARACTERS = 100
_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", re.ASCII)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_LONG_POWER = re.compile(r"[+-]?\d[.,](\d{5,}|\d{4}(?=E))[eE]\+?(\d+)")


def is_number(cell: str) -> bool:
    cell = _tidy(cell)
    return bool(_DECIMAL.fullmatch(cell) or _GROUPED.fullmatch(cell))


def read_number(cell: str, thousands_mark: str) -> Decimal | None:
    """Return a cell's exact value, or None. 1.500 is 1500 only if `thousands_mark` is a point."""
    cell = _tidy(cell)
    grouped = _GROUPED.fullmatch(cell)
    if grouped and (grouped[1] == thousands_mark or not _AMBIGUOUS.fullmatch(cell)):
        cell = cell.replace(grouped[1], "")
    return Decimal(cell.replace(",", ".")) if _DECIMAL.fullmatch(cell) else None


def is_ambiguous(cell: str) -> bool:
    """Whether the cell's mark could group thousands or start the decimals, as in 1.500."""
    return bool(_AMBIGUOUS.fullmatch(_tidy(cell)))


def shown_thousands_mark(cells: Sequence[str]) -> str | None:
    """Return the thousands mark that cells imply: a comma for 0.5, and a point for 1.000.000."""
    for cell in map(_tidy, cells):
        if is_number(cell) and not is_ambiguous(cell) and (marks := re.findall("[.,]", cell)):
            return marks[0] if marks[1:] else ".,".replace(marks[0], "")
    return None


def was_rounded(cell: str, value: Decimal) -> bool:
    """Whether a power such as 1.23457e+06 has fewer digits than the number that it stood for."""
    power = _LONG_POWER.fullmatch(cell)
    if power is None:
        return False
    is_full = int(power[2]) > len(power[1]) and (power[1][-1] != "0" or int(power[2]) > 10)
    return is_full or abs(value) > 2**53


def _tidy(cell: str) -> str:
    """Drop a remark and outer spaces, and turn typographic digits and signs into plain ones."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2019", "'")
    return cell.partition(" #")[0].strip() if len(cell) <= _MAX_CHARACTERS else ""
