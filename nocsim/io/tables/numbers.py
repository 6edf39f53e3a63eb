"""Whole numbers as programs and spreadsheets spell them: 12.0, 1.2e+01, 1,200 or 1 200."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

_MAX_CHARACTERS = 100
_DECIMAL = re.compile(r"([+-]?)(\d*)(?:[.,](\d*))?(?:[eE]([+-]?\d{1,2}))?", re.ASCII)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)(?!\2)(?:[.,](\d+))?", re.ASCII)
_POINT_ZERO = re.compile(r"-?\d{1,30}\.0", re.ASCII)
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])(\d{3})", re.ASCII)
_ROUNDED = re.compile(r"\d[.,]\d{4,5}E\+(1[1-9]|[2-9]\d)")
"""What a spreadsheet makes of a number of twelve digits or more."""


class AmbiguousNumberError(ValueError):
    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


@dataclass(frozen=True)
class Setting:
    """What the rest of a file says about a number such as 1.500."""

    separator: str
    largest_plain: int
    """Among the same columns' cells of digits alone; negative if there are none."""


def is_number(cell: str) -> bool:
    cell = _tidy(cell)
    decimal = _DECIMAL.fullmatch(cell)
    return bool((decimal and (decimal[2] or decimal[3])) or _GROUPED.fullmatch(cell))


def read_wholes(cells: Sequence[str], setting: Setting) -> list[int | None]:
    """Return each cell's value, or None where it is not a whole number."""
    if all(map(_POINT_ZERO.fullmatch, cells)):  # Much the commonest, so worth a short cut.
        return [int(cell[:-2]) for cell in cells]
    cells = [_tidy(cell) for cell in cells]
    grouping = _marks_thousands(cells, setting)
    for index, cell in enumerate(cells):
        if "E+" in cell and _ROUNDED.fullmatch(cell):
            raise AmbiguousNumberError(
                index,
                "has lost digits in a spreadsheet; format the column as text, and export again",
            )
    wholes = [_whole(cell, grouping) for cell in cells]
    for index, (cell, whole) in enumerate(zip(cells, wholes, strict=True)):
        if whole and abs(whole) >= 10**6 and _was_rounded(cell, whole):
            raise AmbiguousNumberError(
                index, "has lost digits as a float; save the column as whole numbers or text"
            )
    return wholes


def _was_rounded(cell: str, value: int) -> bool:
    """Whether a power has used up its digits, as 1.23457e+06 has, or is past a float's."""
    decimal = _DECIMAL.fullmatch(cell)
    if not decimal or not decimal[4] or len(fraction := decimal[3] or "") < 5:
        return False
    return abs(value) > 2**53 or (int(decimal[4]) > len(fraction) and fraction[-1] != "0")


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2019", "'")
    return cell.partition(" #")[0].strip() if len(cell) <= _MAX_CHARACTERS else ""


def _marks_thousands(cells: list[str], setting: Setting) -> bool:
    """Decide for all cells at once whether the mark in 1.500 or 1,500 groups thousands."""
    unclear = {i: found for i, cell in enumerate(cells) if (found := _EITHER_WAY.fullmatch(cell))}
    if not unclear:
        return False
    index, first = next(iter(unclear.items()))
    mark = first[1]
    as_decimal = re.compile(rf"[+-]?(\d{{4,}}|0)[{mark}]\d+|[+-]?\d+[{mark}](\d{{1,2}}|\d{{4,}})")
    if any(map(as_decimal.fullmatch, cells)):
        return False
    if any(cell.count(mark) > 1 and _GROUPED.fullmatch(cell) for cell in cells):
        return True
    all_whole = all(found[2] == "000" for found in unclear.values())
    if all_whole and setting.largest_plain < 0:
        return False
    # Semicolons separate the cells where the comma is the decimal mark.
    usual = {";": ".", ",": ","}.get(setting.separator, "," if not all_whole else "")
    if mark == usual and setting.largest_plain < 1000:
        return True
    if all_whole:
        raise AmbiguousNumberError(
            index,
            f"could mean {first[0][:-4]} or {first[0].replace(mark, '')}; "
            "write the numbers without decimals or thousands separators",
        )
    return False


def _whole(cell: str, grouping: bool) -> int | None:
    grouped = _GROUPED.fullmatch(cell)
    if grouped and (grouping or not _EITHER_WAY.fullmatch(cell)):
        return None if int(grouped[3] or 0) else int(grouped[1].replace(grouped[2], ""))
    decimal = _DECIMAL.fullmatch(cell)
    if not decimal or not (decimal[2] or decimal[3]):
        return None
    sign, digits, fraction, exponent = decimal.groups("")
    shift = int(exponent or 0) - len(fraction)
    value, rest = divmod(int(digits + fraction) * 10 ** max(shift, 0), 10 ** max(-shift, 0))
    return None if rest else -value if sign == "-" else value
