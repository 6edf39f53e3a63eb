"""A table's cells, read as whole numbers, real numbers, labels or ids.

Each cell is kept as one int64, its code. A cell of plain digits has its value as its code. Any
other cell has the negative code ~i, where i is the index of its text in a list of distinct texts.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nocsim.base.errors import InputError
from nocsim.io.csv_writer import unprotect
from nocsim.io.tables import numbers
from nocsim.io.tables.ids import id_key, number_ids, order_ids
from nocsim.io.text import Text

UNKNOWN = -1  # What `look_up` gives for a cell that names no id.
SHEET_ERRORS = r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!)"

_WAITING_BYTES = 2**27
_INT64 = np.iinfo(np.int64)
_PLAIN = re.compile(r"0|[1-9][0-9]{0,17}")
# Ids whose spelling is part of them: words, and such as 007, +4930 and 12e3.
_SPELLED_ID = re.compile(r"-?0\d.*|\+.*|-0|\d+[eE]\d+|[.,].*|\d+,\d+,\d{1,2}|[^\W\d].*")


class CellCodes(dict[str, int]):
    """The code of every cell seen so far."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._waiting: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def __missing__(self, cell: str) -> int:
        code = self[cell] = int(cell) if _PLAIN.fullmatch(cell) else ~len(self.texts)
        if code < 0:
            self.texts.append(cell)
        return code

    def encode(self, cells: Iterable[str]) -> np.ndarray:
        self.flush()  # Texts are listed in order of appearance.
        return np.fromiter(map(self.__getitem__, cells), np.int64)

    def encode_later(self, cells: np.ndarray, codes: np.ndarray, columns: np.ndarray) -> None:
        """Have `flush` write the codes of these cells, an array of bytes, to `codes[:, columns]`.

        Among many cells at once most are repeats, which then need not become Python strings.
        """
        cells = cells.astype(f"S{np.strings.str_len(cells).max() // 8 * 8 + 8}")
        held = [cells, *(each for each, _, _ in self._waiting)]
        if sum(each.size for each in held) * max(each.itemsize for each in held) > _WAITING_BYTES:
            self.flush()
        self._waiting.append((cells, codes, columns))

    def flush(self) -> None:
        if not self._waiting:
            return
        import pandas as pd

        waiting, self._waiting = self._waiting, []
        cells = np.concatenate([each.ravel() for each, _, _ in waiting])
        words = pd.DataFrame(cells.view(np.int64).reshape(len(cells), -1), copy=False)
        index = words.groupby(list(words), sort=False).ngroup().to_numpy()
        distinct = np.empty(index.max() + 1, cells.dtype)
        distinct[index] = cells
        found = self.encode(map(bytes.decode, distinct.tolist()))[index]
        for each, codes, columns in waiting:
            codes[:, columns], found = found[: each.size].reshape(each.shape), found[each.size :]


@dataclass(frozen=True, eq=False)
class Cells:
    """One or several columns of a table. Errors about a cell name its line and column."""

    text: Text
    separator: str
    columns: Sequence[str]  # What messages call the columns.
    texts: Sequence[str]
    codes: np.ndarray  # int64[row] or int64[row, column].
    lines: np.ndarray  # The line on which each row starts.
    widths: np.ndarray  # Each row's count of cells in the file, up to the last that is filled.

    def take(self, rows: np.ndarray | slice) -> Self:
        kept = {name: getattr(self, name)[rows] for name in ("codes", "lines", "widths")}
        return replace(self, **kept)

    def error(self, cell: int, fault: str) -> InputError:
        """Return an error about one cell, counted row by row."""
        row, column = divmod(int(cell), self.codes[0].size)
        code = int(self.codes.flat[cell])
        value = str(code) if code >= 0 else self.texts[~code].strip()
        shown = f" {value!r:.80}" if code < 0 and value else f" {value}".rstrip()
        return self.text.error(int(self.lines[row]), f"{self.columns[column]}{shown} {fault}")

    def refuse(self, wrong: np.ndarray, fault: str) -> None:
        """Raise for the first cell that a mask marks."""
        if wrong.any():
            raise self.error(int(np.argmax(wrong)), fault)

    def is_one_of(self, words: Iterable[str]) -> np.ndarray:
        """Mark the cells that hold one of these words, given in lower case."""
        words = set(words)
        found = [~index for index, cell in self._used().items() if cell.lower() in words]
        return np.isin(self.codes, found)

    def wholes(self, empty: int | None = None) -> np.ndarray:
        """Return the cells as int64. An empty cell is refused unless `empty` gives its value."""
        used = self._used()
        values = self._wholes(used) | {index: empty for index, cell in used.items() if not cell}
        for index, value in values.items():
            if value is None:
                fault = "is not a whole number" if used[index] else "is missing"
                raise self._error_at(index, f"{fault}; correct it")
            if abs(value) > _INT64.max:
                raise self._error_at(index, f"is past the limit of {_INT64.max:,}; correct it")
        return self._with_values(values)

    def reals(self, empty: float | None = None) -> np.ndarray:
        """Return the cells as float64. An empty cell is refused unless `empty` gives its value."""
        used = self._used()
        has_only_points = self.separator != ";" and "," not in "".join(used.values())
        values = self._numbers(used, "" if has_only_points else None)
        for index, value in values.items():
            try:  # Python itself reads nan and inf.
                values[index] = float((used[index] or empty) if value is None else value)  # type: ignore[arg-type]
            except (ValueError, TypeError):
                raise self._error_at(index, "is not a number; correct it") from None
        return self._with_values(values, np.float64)

    def labels(self) -> tuple[np.ndarray, list[str]]:
        """Return each cell's index into a list of labels, which is in order of appearance."""
        index, spellings = self._spellings()
        labels: dict[str, int] = {}
        merged = [labels.setdefault(unprotect(text.strip()), len(labels)) for text in spellings]
        return np.array(merged, np.int64)[index], list(labels)

    def ids(self, as_text: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's index among the distinct ids, and those, as `order_ids` does."""
        used = self._used()
        for index, cell in used.items():
            if not cell or (cell[0] == "#" and re.fullmatch(SHEET_ERRORS, cell)):
                fault = "is a spreadsheet error" if cell else "is missing"
                raise self._error_at(index, f"{fault}; correct it, or remove the row")
        values = used | ({} if as_text else self._whole_ids(used))
        if all(isinstance(value, int) and abs(value) <= _INT64.max for value in values.values()):
            return number_ids(self._with_values(values))
        index_of_code, codes = number_ids(self.codes)
        # Texts come in order of appearance, which is that of falling codes.
        order, ids = order_ids([values.get(~code, code) for code in codes[::-1].tolist()])
        return order[::-1][index_of_code], ids

    def look_up(self, ids: np.ndarray) -> np.ndarray:
        """Return each cell's index in `ids`, or UNKNOWN. 7.0 finds 7, if there is no id 7.0."""
        if ids.dtype.kind == "i" and len(ids):
            wholes = self._wholes(self._used()).items()
            values = {i: _INT64.min if v is None or abs(v) > _INT64.max else v for i, v in wholes}
            cells, order = self._with_values(values), np.argsort(ids, kind="stable")
            found = order[np.minimum(np.searchsorted(ids, cells, sorter=order), len(ids) - 1)]
            return np.where(ids[found] == cells, found, UNKNOWN)
        exact = {str(name): place for place, name in enumerate(ids.tolist())}
        loose: dict[object, int] = {}
        for name, place in exact.items():
            key = _loose_key(name)
            loose[key] = UNKNOWN if key in loose else place
        index, texts = self._spellings()
        places = [exact.get(unprotect(t), loose.get(_loose_key(t), UNKNOWN)) for t in texts]
        return np.array(places, np.int64)[index]

    def _whole_ids(self, used: dict[int, str]) -> dict[int, Any]:
        """Return the values of those texts that stand for a whole number, such as 12.0."""
        used = {index: cell for index, cell in used.items() if not _SPELLED_ID.fullmatch(cell)}
        wholes = {index: whole for index, whole in self._wholes(used).items() if whole is not None}
        has_fractions = any(numbers.is_number(used[index]) for index in used.keys() - wholes)
        return {} if has_fractions else wholes  # Beside 1.5, 1.0 is an id of its own.

    def _wholes(self, used: dict[int, str]) -> dict[int, Any]:
        """Return each text's value, or None where it is not a whole number."""
        # Semicolons separate the cells where the comma is the decimal mark.
        usual, largest = "." if self.separator == ";" else ",", self.codes.max(initial=-1)
        mark: str | None = usual if largest < 1000 else ""
        unclear = list(filter(numbers.is_ambiguous, used.values()))
        if unclear and all(cell.endswith("000") for cell in unclear):  # Whole either way.
            is_usual = self.separator in ",;" and unclear[0][-4] == mark
            mark = "" if largest < 0 else mark if is_usual else None
        values = self._numbers(used, mark)
        for index, value in values.items():
            if value and numbers.was_rounded(used[index], value):
                raise self._error_at(index, "has lost digits as a float; save the column as text")
        return {i: None if v is None or v != int(v) else int(v) for i, v in values.items()}

    def _numbers(self, used: dict[int, str], thousands_mark: str | None) -> dict[int, Any]:
        """Return each text's exact value, or None. The mark counts where no cell shows another."""
        if unclear := [index for index, cell in used.items() if numbers.is_ambiguous(cell)]:
            thousands_mark = numbers.shown_thousands_mark(list(used.values())) or thousands_mark
            if thousands_mark is None:
                small, large = (re.sub("[.,]", mark, used[unclear[0]]) for mark in (".", ""))
                fix = "write the numbers without thousands separators, or with fewer decimals"
                raise self._error_at(unclear[0], f"could mean {small} or {large}; {fix}")
        return {i: numbers.read_number(cell, thousands_mark or "") for i, cell in used.items()}

    def _used(self) -> dict[int, str]:
        """Return the texts that these cells hold, without outer spaces, by their index."""
        is_used = np.zeros(len(self.texts), bool)
        if len(is_used):
            is_used[~self.codes[self.codes < 0]] = True
        return {index: self.texts[index].strip() for index in np.flatnonzero(is_used).tolist()}

    def _with_values(self, values: dict[int, Any], dtype: type = np.int64) -> np.ndarray:
        """Return the codes, with each text's code replaced by its value."""
        if not values:
            return np.ascontiguousarray(self.codes, dtype)
        of_text: np.ndarray = np.zeros(len(self.texts), dtype)
        of_text[list(values)] = list(values.values())
        return np.where(self.codes < 0, of_text.take(~self.codes, mode="clip"), self.codes)

    def _spellings(self) -> tuple[np.ndarray, list[str]]:
        """Return each cell's index among the distinct cells, and those in order of appearance."""
        import pandas as pd

        index, codes = pd.factorize(self.codes)
        return index, [str(code) if code >= 0 else self.texts[~code] for code in codes.tolist()]

    def _error_at(self, text_index: int, fault: str) -> InputError:
        return self.error(int(np.argmax(self.codes == ~text_index)), fault)


def _loose_key(cell: str) -> object:
    """Return what is left of an id once a spreadsheet has reformatted it."""
    value = numbers.read_number(cell, "")
    return id_key(" ".join(unprotect(cell.strip()).split())) if value is None else value
