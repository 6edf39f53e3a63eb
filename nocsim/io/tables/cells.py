"""Cells read as whole numbers, as labels or as ids."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.io.csv_writer import unprotect
from nocsim.io.tables.numbers import AmbiguousNumberError, Setting, is_number, read_wholes
from nocsim.io.tables.scan import BLANKS
from nocsim.io.text import Text

UNKNOWN = -1
"""What `look_up` gives for a cell that names no id."""

_INT64 = np.iinfo(np.int64)
_SHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!)")
_PLAIN_FLOAT = re.compile(r"(?:0|[1-9][0-9]{0,29})\.0")
_POWER = re.compile(r"[1-9][\d.]*([eE]\+?\d\d?)?")
_ONLY_LOOKS_NUMERIC = re.compile(r"-?0\d.*|\+.*|-0|\d+[eE]\d+|[.,].*|\d+,\d+,\d{1,2}")
"""Ids such as 007, +4930 and 12e3, whose spelling is part of them."""


@dataclass(frozen=True, eq=False)
class Cells:
    text: Text
    codes: np.ndarray
    """int64[row] or [row, column]: a plain number, or ~index into `texts`."""
    texts: Sequence[str]
    lines: np.ndarray
    columns: Sequence[str]
    """What messages call the columns."""
    separator: str = BLANKS

    def error(self, cell: int, fault: str) -> InputError:
        """An error about one cell, counted row by row."""
        row, column = divmod(int(cell), len(self.columns))
        code = int(self.codes.flat[cell])
        value = str(code) if code >= 0 else self.texts[~code].strip()
        shown = f" {value!r:.80}" if code < 0 and value else f" {value}".rstrip()
        return self.text.error(int(self.lines[row]), f"{self.columns[column]}{shown} {fault}")

    def refuse(self, wrong: np.ndarray, fault: str) -> None:
        """Raise for the first cell that a mask marks."""
        if wrong.any():
            raise self.error(int(np.argmax(wrong)), fault)

    def is_one_of(self, words: Iterable[str]) -> np.ndarray:
        """Mark the cells that hold one of these words, in any case."""
        words = set(words)
        return self._marked([i for i in self._used() if self.texts[i].strip().lower() in words])

    def wholes(self, empty: int | None = None) -> np.ndarray:
        """Return the cells as int64. An empty cell is refused unless it has a value here."""
        used = self._used()
        values = self._read_wholes(used)
        for place, (index, value) in enumerate(zip(used, values, strict=True)):
            if not self.texts[index].strip():
                values[place] = empty
                if empty is None:
                    raise self._error_at(index, "is missing; fill it in")
            elif value is None:
                raise self._error_at(index, "is not a whole number; correct it")
            elif not _INT64.min < value <= _INT64.max:
                raise self._error_at(index, f"is past the limit of {_INT64.max:,}; correct it")
        return self._replace_texts(used, values)

    def reals(self, empty: float | None = None) -> np.ndarray:
        """Return the cells as float64, with a decimal point or comma."""
        values = np.zeros(len(self.texts) + 1)
        for index in self._used():
            cell = self.texts[index].strip()
            try:
                values[index] = float(cell.replace(",", ".")) if cell or empty is None else empty
            except ValueError:
                raise self._error_at(index, "is not a number; correct it") from None
        return np.where(self.codes < 0, values[~np.minimum(self.codes, -1)], self.codes)

    def labels(self) -> tuple[np.ndarray, list[str]]:
        """Return each cell's index into a list of labels, which is in order of appearance."""
        distinct, first, inverse = np.unique(self.codes, return_index=True, return_inverse=True)
        labels: dict[str, int] = {}
        index = np.empty(len(distinct), np.int64)
        for place in np.argsort(first):
            code = int(distinct[place])
            label = str(code) if code >= 0 else unprotect(self.texts[~code].strip())
            index[place] = labels.setdefault(label, len(labels))
        return index[inverse], list(labels)

    def ids(self, as_text: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's index (int32) into the distinct ids, and those ids.

        Numbers come first, sorted, and then other text in order of appearance. The ids are int64
        if they all fit, or else objects: all whole numbers, or all text.
        """
        used = self._used()
        values = self._id_values(used, as_text)
        if _fit_int64(values):
            return number_ids(self._replace_texts(used, values))
        is_plain = self.codes >= 0
        plain_index, plain = number_ids(self.codes[is_plain])
        index, ids = order_ids([*plain.tolist(), *values])
        of_text = np.zeros(len(self.texts), np.int32)
        of_text[used] = index[len(plain) :]
        numbers = of_text.take(~self.codes, mode="clip")
        numbers[is_plain] = index[plain_index]
        return numbers, ids

    def look_up(self, ids: np.ndarray) -> np.ndarray:
        """Return each cell's index in `ids`, or UNKNOWN. The same spelling wins over the same
        value, so 7.0 finds 7, and 7 finds 007 unless there is also a 7."""
        if ids.dtype.kind == "i" and len(ids):
            used = self._used()
            values = self._read_wholes(used)
            numbers = self._replace_texts(
                used, [_INT64.min if v is None or abs(v) > _INT64.max else v for v in values]
            )
            order = np.argsort(ids, kind="stable")
            found = order[np.minimum(np.searchsorted(ids, numbers, sorter=order), len(ids) - 1)]
            return np.where(ids[found] == numbers, found, UNKNOWN)
        index, distinct = number_ids(self.codes)
        cells = [str(code) if code >= 0 else self.texts[~code] for code in distinct.tolist()]
        return np.array(_match(cells, list(map(str, ids.tolist()))), np.int64)[index]

    def _id_values(self, used: list[int], as_text: bool) -> list[int | str]:
        cells = [self.texts[index].strip() for index in used]
        # Two short cuts for long lists: every id is a float such as 12.0, or is a word.
        if not as_text and all(map(_PLAIN_FLOAT.fullmatch, cells)):
            return [int(cell[:-2]) for cell in cells]
        if _start_with_letters(cells):
            return list(cells)
        for index, cell in zip(used, cells, strict=True):
            if not cell:
                raise self._error_at(index, "is missing; fill it in, or remove the row")
            if cell[0] == "#" and _SHEET_ERROR.fullmatch(cell):
                raise self._error_at(index, "is a spreadsheet error; correct the cell")
        values: list[int | str] = list(cells)
        places = [] if as_text else [place for place, cell in enumerate(cells) if _may_count(cell)]
        if len(places) < len(cells) and not as_text and all(map(_POWER.fullmatch, cells)):
            places = list(range(len(cells)))  # With no other text about, 1e3 is a thousand.
        wholes = self._read_wholes([used[place] for place in places])
        # Beside 1.5, 1.0 is an id of its own.
        if not any(w is None and is_number(cells[p]) for p, w in zip(places, wholes, strict=True)):
            for place, whole in zip(places, wholes, strict=True):
                values[place] = cells[place] if whole is None else whole
        return values

    def _used(self) -> list[int]:
        """The texts that these cells hold."""
        used = np.zeros(len(self.texts), bool)
        if len(used):
            used[~self.codes[self.codes < 0]] = True
        return np.flatnonzero(used).tolist()

    def _marked(self, indices: list[int]) -> np.ndarray:
        return np.isin(self.codes, ~np.array(indices, np.int64))

    def _read_wholes(self, indices: list[int]) -> list[int | None]:
        if not indices:
            return []
        setting = Setting(self.separator, int(self.codes.max()))
        try:
            return read_wholes([self.texts[index] for index in indices], setting)
        except AmbiguousNumberError as error:
            raise self._error_at(indices[error.index], str(error)) from None

    def _replace_texts(self, indices: list[int], values: Sequence[Any]) -> np.ndarray:
        if not indices:
            return np.ascontiguousarray(self.codes)
        of_text = np.zeros(len(self.texts), np.int64)
        of_text[indices] = values
        numbers = of_text.take(~self.codes, mode="clip")
        np.copyto(numbers, self.codes, where=self.codes >= 0)
        return numbers

    def _error_at(self, text_index: int, fault: str) -> InputError:
        return self.error(int(np.argmax(self.codes == ~text_index)), fault)


def number_ids(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each whole number's index (int32) among the sorted distinct ones, and those."""
    if values.size and values.min() >= 0 and values.max() < max(2**16, 4 * values.size):
        present = np.zeros(values.max() + 1, bool)
        present[values] = True
        return (np.cumsum(present, dtype=np.int32) - 1)[values], np.flatnonzero(present)
    import pandas as pd

    index, distinct = pd.factorize(values.ravel(), sort=True)
    return index.astype(np.int32).reshape(values.shape), distinct


def order_ids(values: Sequence[int | str]) -> tuple[np.ndarray, np.ndarray]:
    """As `Cells.ids`, for ids that are Python objects. 7 and "7" are one id."""
    if _are_distinct_words(values):
        return np.arange(len(values), dtype=np.int32), np.array(values, object)
    seen: dict[int | str, int] = {}
    appearance = np.array([seen.setdefault(_key(value), len(seen)) for value in values], np.int64)
    keys = list(seen)
    numbers = {i: int(key) for i, key in enumerate(keys) if isinstance(key, int) or _is_digits(key)}
    order = sorted(numbers, key=numbers.__getitem__)
    order += [i for i in range(len(keys)) if i not in numbers]
    index = np.argsort(order).astype(np.int32)[appearance]
    if all(isinstance(key, int) for key in keys):
        fits = max(map(abs, numbers.values()), default=0) <= _INT64.max
        return index, np.array(keys, np.int64 if fits else object)[order]
    first = np.unique(appearance, return_index=True)[1]
    return index, np.array([str(values[place]) for place in first[order].tolist()], object)


def _fit_int64(values: Sequence[Any]) -> bool:
    return set(map(type, values)) <= {int} and max(map(abs, values), default=0) <= _INT64.max


def _start_with_letters(texts: Sequence[str]) -> bool:
    return all(texts) and "".join([text[0] for text in texts]).isalpha()


def _are_distinct_words(values: Sequence[Any]) -> bool:
    return (
        set(map(type, values)) == {str}
        and all(map(str.isascii, values))
        and _start_with_letters(values)
        and len(set(values)) == len(values)
    )


def _is_digits(text: str) -> bool:
    return text.removeprefix("-").isdigit() and text.isascii() and len(text) < 1000


def _key(value: int | str) -> int | str:
    if isinstance(value, int):
        return value
    if not value.isascii():
        # One system stores é as one character, and another as two; web pages have no-break spaces.
        return unicodedata.normalize("NFC", value).replace("\xa0", " ")
    return int(value) if _is_digits(value) and str(int(value)) == value else value


def _may_count(cell: str) -> bool:
    return not cell[0].isalpha() and not _ONLY_LOOKS_NUMERIC.fullmatch(cell)


def _match(cells: list[str], ids: list[str]) -> list[int]:
    exact = {text: index for index, text in enumerate(ids)}
    found = [exact.get(unprotect(cell), exact.get(cell, UNKNOWN)) for cell in cells]
    for loosen in (_loose_spellings, _loose_values):
        missed = [place for place, index in enumerate(found) if index == UNKNOWN]
        if missed:
            loose: dict[object, int] = {}
            for index, key in enumerate(loosen(ids)):
                loose[key] = UNKNOWN if key in loose or key is None else index
            keys = loosen([unprotect(cells[place].strip()) for place in missed])
            for place, key in zip(missed, keys, strict=True):
                found[place] = loose.get(key, UNKNOWN)
    return found


def _loose_spellings(texts: list[str]) -> Sequence[object]:
    return [" ".join(unicodedata.normalize("NFC", text).split()) for text in texts]


def _loose_values(texts: list[str]) -> Sequence[object]:
    try:
        return read_wholes(texts, Setting(BLANKS, largest_plain=-1))
    except AmbiguousNumberError:
        return [None] * len(texts)
