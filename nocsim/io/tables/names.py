"""The names that headers give their columns."""

import fnmatch
import re
import unicodedata
from collections.abc import Mapping, Sequence

Columns = Mapping[str, Sequence[str]]
"""The columns to read, in their usual order, each with its other names, best first. A name with a
* in it counts if it matches exactly one column."""

_NOUNS = "id", "node", "nodeid", "nid", "vertex", "tile", "router", "name", "user", "address"


def _names(english: str, others: str) -> tuple[str, ...]:
    words = english.split()
    compounds = (name for word in words for noun in _NOUNS for name in (word + noun, noun + word))
    return (*words, *others.split(), *compounds)


SOURCE_NAMES = _names(
    "src source from sender origin start",
    "quelle von origen desde origem origine источник откуда 源 起点 始点 출발",
)
TARGET_NAMES = _names(
    "dst target to dest destination tgt trg receiver recipient sink end",
    "ziel nach destino hasta destinazione cible vers цель куда 目标 终点 終点 도착",
)

_WEIGHTS = re.compile(r"weight|value|cost|distance|length|rating|time(stamp)?|date|year|type|label")
_HARMLESS_UNIT = re.compile(r"[(\[]\s*(cycles?|bytes?|b|id|int|#|-)\s*[)\]]$")
_ROW_COUNTER = re.compile(r"(unnamed\d+|index|idx|level0|row(id)?|n[or]?|edge(id)?|e?id|序号)?")


def simplify(name: str) -> str:
    """Drop what does not tell names apart: case, width, punctuation and a unit such as (bytes)."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"[\W_]+", "", _HARMLESS_UNIT.sub("", folded))


def find_columns(header: Sequence[str], columns: Columns) -> dict[str, int]:
    """Return the positions of those columns that the header names."""
    cells = [simplify(cell[:200]) for cell in header]
    found: dict[str, int] = {}
    for column, others in columns.items():
        name = next(filter(set(cells).__contains__, (simplify(column), *others)), None)
        matches = (fnmatch.filter(cells, pattern) for pattern in others if "*" in pattern)
        name = name or next((match[0] for match in matches if len(match) == 1), None)
        if name and cells.index(name) not in found.values():
            found[column] = cells.index(name)
    return found


def names_row_counter(name: str) -> bool:
    """Whether this is what pandas, R or a person calls a column that numbers the rows."""
    return bool(_ROW_COUNTER.fullmatch(simplify(name)))


def names_weight(name: str) -> bool:
    """Whether this column describes an edge, and so cannot be one of its ends."""
    return bool(_WEIGHTS.fullmatch(simplify(name)))
