"""The names that headers give their columns."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

Columns = Mapping[str, Sequence[str]]
"""The columns to read, in their usual order, each with its other names, best first."""

_SOURCES = """src source from sender origin start head parent citing follower subject
    quelle von origen desde origem origine de источник откуда 源 起点 始点 출발"""
_TARGETS = """dst target to dest destination tgt trg receiver recipient sink end tail child cited
    followee object ziel nach destino hasta para destinazione cible vers цель куда 目标 终点 終点
    도착"""
_NOUNS = "id", "node", "nodeid", "nid", "vertex", "tile", "router", "name"
_LETTERS = ("u", "v"), ("i", "j"), ("row", "col")


def _with_nouns(words: str) -> list[str]:
    plain = words.split()
    return plain + [name for w in plain[:7] for noun in _NOUNS for name in (w + noun, noun + w)]


SOURCE_NAMES = (*_with_nouns(_SOURCES), *(source for source, _ in _LETTERS))
TARGET_NAMES = (*_with_nouns(_TARGETS), *(target for _, target in _LETTERS))

_WEIGHTS = "weight", "value", "cost", "distance", "length", "rating", "time", "timestamp", "type"
_HARMLESS_UNIT = re.compile(r"[(\[]\s*(cycles?|bytes?|b|id|int|#|-)\s*[)\]]$")
_ROW_COUNTER = re.compile(r"(unnamed\d+|index|idx|level0|row|rowid|n[or]|edge|edgeid|eid|id)?")


def simplify(name: str) -> str:
    """Drop what does not tell names apart: case, width, punctuation and a unit such as (bytes)."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"[\W_]+", "", _HARMLESS_UNIT.sub("", folded))


def find_columns(header: Sequence[str], columns: Columns) -> dict[str, int]:
    """Return the positions of those columns that the header names."""
    cells = [simplify(cell) for cell in header]
    positions = {cell: position for position, cell in reversed(list(enumerate(cells)))}
    found: dict[str, int] = {}
    for column, others in columns.items():
        name = next((name for name in (simplify(column), *others) if name in positions), None)
        if name is not None and positions[name] not in found.values():
            found[column] = positions[name]
    return found


def names_row_counter(name: str) -> bool:
    """Whether this is what pandas, R or a person calls a column that numbers the rows."""
    return bool(_ROW_COUNTER.fullmatch(simplify(name)))


def names_weight(name: str) -> bool:
    """Whether this column describes an edge, and so cannot be one of its ends."""
    return simplify(name) in _WEIGHTS


def numbered_pair(first: str, second: str) -> str | None:
    """Return the stem of two names such as protein1 and protein2, or Node A and Node B."""
    first, second = simplify(first), simplify(second)
    if len(first) > 2 and first[:-1] == second[:-1]:
        ends = first[-1] + second[-1]
        return first[:-1] if ends in ("12", "01", "ab", "ij", "uv", "xy") else None
    return None
