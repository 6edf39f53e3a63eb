"""Reading a table of edges, and checking from its ids that it was not misread."""

import re
from dataclasses import dataclass, replace

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.io.source import HEAD_BYTES
from nocsim.io.tables.header import LEAST_COUNTED_ROWS, TableOptions
from nocsim.io.tables.names import SOURCE_NAMES, TARGET_NAMES, Columns
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.rows import BLANKS
from nocsim.io.tables.table import Table, read_table
from nocsim.io.text import Text

_ENDS = {
    "source": (*SOURCE_NAMES, "source*", "src*", "*source"),
    "target": (*TARGET_NAMES, "target*", "dst*", "destination*", "*target"),
}
_NAME = re.compile(r"\D+[012]?")
_WHOLE = re.compile(r"[+-]?\d+([.,]0+)?")
_PUNCTUATED = re.compile(r"[\[({]+['\w]+,?|['\w]+[\])};]+,?|\d+:")
_FRACTION = re.compile(r"[+-]?(0|[1-9]\d*)?[.,]\d+([eE][+-]?\d+)?")


@dataclass(frozen=True, eq=False)
class EdgeTable:
    table: Table  # For lines, notes and any further columns.
    ends: np.ndarray  # int32[edge, 2]: source and target, as indices into `ids`.
    ids: np.ndarray

    @property
    def shared_ids(self) -> float:
        """The fraction of the ids that are both a source and a target."""
        is_end = np.zeros((2, len(self.ids)), bool)
        is_end[0, self.ends[:, 0]] = is_end[1, self.ends[:, 1]] = True
        return float(is_end.all(axis=0).mean())


def read_edges(
    text: Text, extra: Columns | None = None, options: TableOptions | None = None
) -> EdgeTable:
    """Read an edge list. The `extra` columns are optional, and follow the ends if not named."""
    text, options = _without_python_values(text), replace(options or TableOptions(), only_ids=True)
    edges = _read(text, extra or {}, options)
    if options.columns is None and not edges.table.layout.is_named:
        _check_third_column(edges, options)
    if options.header is None and edges.table.layout.header is None:
        _check_first_row(edges, options)
    if edges.ids.dtype == object and not options.text_ids:
        _check_text_ids(edges, options)
    return edges


def _read(text: Text, extra: Columns, options: TableOptions) -> EdgeTable:
    table = read_table(text, {**_ENDS, **extra}, optional=extra, options=options)
    if not len(table):
        fix = options.advice("header=false if its one row is an edge", "add some")
        raise InputError(f"{text.name}: the file has no edges; {fix}")
    ends = replace(table.cells, codes=table.cells.codes[:, :2])
    return EdgeTable(table, *ends.ids(options.text_ids))


def _without_python_values(text: Text) -> Text:
    """Drop the dictionary that NetworkX ends each line with, and quote ids that are tuples."""
    head = text.data[:HEAD_BYTES]
    if re.search(rb"(?m)^[^#%\"{\n]*[ \t,;|]\{('.*)?\}[ \t]*$", head):
        text = text.substitute(rb"(?m)\{(?:'.*|\}[ \t]*$)", b"")
    pair = rb"(?m)^(\([^()\"\n]*\))([ \t,;|]+)(\([^()\"\n]*\))"
    return text.substitute(pair, rb'"\1"\2"\3"') if re.search(pair, head) else text


def _check_third_column(edges: EdgeTable, options: TableOptions) -> None:
    """Refuse a table whose third column looks more like vertex ids than its first or second."""
    table, sources = edges.table, edges.table["source"].codes
    first, second = (table.layout.positions[end] + 1 for end in _ENDS)
    if table.cells.widths.max() <= second:
        return
    counts_rows = len(sources) > 1 and sources[0] in (0, 1) and (np.diff(sources) == 1).all()
    is_index = counts_rows and np.mean(np.abs(np.subtract(*edges.ends.T)) == 1) <= 0.5  # No chain.
    for column in (second, first) if edges.shared_ids <= 0.05 else (second,) if is_index else ():
        try:
            other = _read(table.text, {}, replace(options, columns=(column, second + 1)))
        except InputError:
            continue
        are_words = not any(is_number(str(name)) for name in other.ids[:100])
        least = 0 if are_words else 0.15 if is_index and len(sources) >= LEAST_COUNTED_ROWS else 0.5
        if other.shared_ids > least and (are_words or (len(other.ids) > 3 and len(sources) > 5)):
            pair = f"[{column},{second + 1}]"
            fix = options.advice(f"columns=[{first},{second}] or {pair}", "add a header")
            raise table.error(0, f"the edges may be the columns {pair}; {fix}")
    words = table.layout.body[0].cells
    is_prose = table.cells.separator == BLANKS and words[2:] and not any(map(is_number, words))
    if is_prose and not edges.shared_ids:
        fix = options.advice("columns=[1,2] if it is an edge", "add a header")
        raise table.error(0, f"{len(words)} words, not two ids; {fix}")


def _check_first_row(edges: EdgeTable, options: TableOptions) -> None:
    """Refuse, or warn of, a first edge that may be a header: words, or pandas' 0,1."""
    top = edges.table.layout.body[0]
    names = [str(name) for name in edges.ids[edges.ends[:50]].ravel()]
    # Above node3 and node4, node1 and node2 are ids; so are i and j above other letters.
    stems = [re.sub(r"\d+$|^.$", "", name) for name in names]
    are_words = names[2:] and stems[0] not in stems[2:] and all(map(_NAME.fullmatch, names[:2]))
    are_words = are_words and not any(map(is_number, top.cells))
    are_numbers = top.is_column_numbers and len(edges.ends) >= LEAST_COUNTED_ROWS
    degrees = np.bincount(edges.ends.ravel())
    is_alone = degrees[edges.ends[0]].max() == 1
    if (are_words and is_alone) or (are_numbers and (is_alone or top.raw.count(",") > 1)):
        fix = options.advice("header=true or false", "put the header source,target on top")
        doubt = f"'{names[0]:.40}' and '{names[1]:.40}' may be a header or an edge"
        if are_words and np.mean(degrees[edges.ends[1:]].max(axis=1) > 1) > 0.5:
            raise edges.table.error(0, f"{doubt}; {fix}")
        warn(str(edges.table.error(0, f"{doubt}, and were read as an edge; {fix}")))


def _check_text_ids(edges: EdgeTable, options: TableOptions) -> None:
    """Refuse ids such as '(1'. If most ids are whole numbers, refuse or warn of the others."""
    cells, ids = replace(edges.table.cells, codes=edges.table.cells.codes[:, :2]), edges.ids
    names = [str(name) for name in edges.ids[edges.ends[:100]].ravel()]
    marked = [place for place, name in enumerate(names) if _PUNCTUATED.fullmatch(name)]
    if 5 * len(marked) >= 2 * len(names):
        fix = options.advice("text_ids=true if that is part of the id", "rename it")
        raise cells.error(marked[0], f"has punctuation around it; remove it, or {fix}")
    if not isinstance(ids[0], str) or not (_WHOLE.fullmatch(ids[0]) or _FRACTION.fullmatch(ids[0])):
        return
    is_stray = np.array([not _WHOLE.fullmatch(text) for text in ids])
    is_fraction = is_stray & np.array([bool(_FRACTION.fullmatch(text)) for text in ids])
    fix = "correct it, or " + options.advice("text_ids=true if it is an id", "give it a letter")
    if 2 * is_stray.sum() < len(ids):
        cells.refuse(is_fraction[edges.ends], f"is not a whole number; {fix}")
    if is_fraction.any() or 0 < is_stray.sum() <= max(2, len(ids) / 20):
        fault = f"is not a whole number, so all ids were read as text; {fix}"
        warn(str(cells.error(int(np.argmax(is_stray[edges.ends])), fault)))
