"""Numbering a user's ids, which may be whole numbers or text."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

_DIGITS = re.compile(r"-?\d{1,999}", re.ASCII)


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
    """Return each value's index (int32) among the distinct ids, and those ids. 7 and "7" are one.

    Numbers come first, sorted, and then other text in order of appearance. The ids are int64 if
    they all fit, or else objects: all whole numbers, or all text.
    """
    keys = list(map(id_key, values))
    spellings = dict(zip(reversed(keys), reversed(values), strict=True))  # The first of each.
    numbers = {key: int(key) for key in spellings if _DIGITS.fullmatch(str(key))}
    ids: list[Any] = sorted(dict.fromkeys(keys), key=lambda key: numbers.get(key, np.inf))
    places = {key: place for place, key in enumerate(ids)}
    index = np.fromiter(map(places.__getitem__, keys), np.int32)
    if all(isinstance(key, int) for key in ids):
        return index, np.array(ids, np.int64 if max(map(abs, ids), default=0) < 2**63 else object)
    return index, np.array([str(spellings[key]) for key in ids], object)


def id_key(value: int | str) -> int | str:
    """Return what all the spellings of one id have in common."""
    if isinstance(value, int):
        return value
    if not value.isascii():
        # One system stores é as one character, and another as two; web pages have no-break spaces.
        return unicodedata.normalize("NFC", value).replace("\xa0", " ")
    return int(value) if _DIGITS.fullmatch(value) and str(int(value)) == value else value
