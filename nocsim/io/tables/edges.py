"""Tables of edges, where the ids themselves show whether the table was read rightly."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.io.source import HEAD_BYTES, Source
from nocsim.io.tables.header import TableOptions
from nocsim.io.tables.names import SOURCE_NAMES, TARGET_NAMES, Columns
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.scan import BLANKS
from nocsim.io.tables.table import Table, read_table
from nocsim.io.text import Text, read_text

ENDS = ("source", "target")
_COLUMNS = {
    "source": (*SOURCE_NAMES, "source*", "src*", "*source"),
    "target": (*TARGET_NAMES, "target*", "dst*", "destination*", "*target"),
}
_PLAIN_NAMES = {"source", "src", "from", "target", "dst", "to", "destination"}
_ROW_KINDS = set("acenptv")  # As in "v 7" for a vertex and "e 7 8" for an edge.
_LEAST_COUNTED_ROWS = 8
_SURELY_COUNTED_ROWS = 100
_WHOLE = re.compile(r"[+-]?\d+([.,]0+)?")
_PUNCTUATED = re.compile(r"[\[({]+['\w]+,?|['\w]+[\])};]+,?|\d+:")
_FRACTION = re.compile(r"[+-]?(0|[1-9]\d*)?[.,]\d+([eE][+-]?\d+)?")


@dataclass(frozen=True, eq=False)
class EdgeTable:
    table: Table
    """For lines, notes and any further columns."""
    ends: np.ndarray
    """int32[edge, 2]: source and target, as indices into `ids`."""
    ids: np.ndarray
    """As `Cells.ids` gives them."""


def read_edges(
    path: "str | os.PathLike[str] | Source | Text",
    extra: Columns | None = None,
    options: TableOptions | None = None,
) -> EdgeTable:
    """Read an edge list. The `extra` columns are optional, and follow the ends if not named."""
    options = options or TableOptions()
    text = path if isinstance(path, Text) else read_text(path, options.encoding)
    reader = _Reader(_without_python_values(text), extra or {})
    edges = reader.read(options)
    if options.header is None and _header_is_an_edge(edges):
        options = replace(options, header=False)
        edges = reader.read(options)
    if options.columns is None and not edges.table.layout.is_named:
        edges = _settle_columns(reader, edges, options)
        _refuse_prose(edges, options)
    if options.header is None and edges.table.layout.header is None:
        _check_first_row(edges, options)
        _check_column_numbers(edges, options)
    if edges.ids.dtype == object and not options.text_ids:
        _refuse_punctuation(edges, options)
        _check_strays(edges, options)
    return edges


@dataclass(frozen=True)
class _Reader:
    text: Text
    extra: Columns

    def read(self, options: TableOptions) -> EdgeTable:
        columns = {**_COLUMNS, **self.extra}
        table = read_table(self.text, columns, optional=self.extra, options=options)
        if not len(table):
            mend = options.mend("header=false if its one row is an edge", "add some")
            raise InputError(f"{self.text.name}: the file has no edges; {mend}")
        if options.section and (alone := table.widths == 1).any():
            mend = options.mend("format=adjlist if a line lists a vertex and its neighbours", "")
            raise table.error(int(np.argmax(alone)), f"target is missing; fill it in, or {mend}")
        return EdgeTable(table, *table[ENDS].ids(options.text_ids))


def _without_python_values(text: Text) -> Text:
    """NetworkX ends each line with a dictionary, and writes a grid's ids as tuples."""
    head = text.data[:HEAD_BYTES]
    if re.search(rb"(?m)^[^#%\"{\n]*[ \t,;|]\{('.*)?\}[ \t]*$", head):
        text = text.substitute(rb"(?m)\{(?:'.*|\}[ \t]*$)", b"")
        text = replace(text, notes=(*text.notes, "edge attributes in braces ignored"))
    pair = rb"(?m)^(\([^()\"\n]*\))([ \t,;|]+)(\([^()\"\n]*\))"
    return text.substitute(pair, rb'"\1"\2"\3"') if re.search(pair, head) else text


def _header_is_an_edge(edges: EdgeTable) -> bool:
    """Whether the names in the header turn up as ids. Plain names such as "source" may do both."""
    layout = edges.table.layout
    if layout.header is None or edges.ids.dtype != object or not layout.header.cells[0]:
        return False
    places = [layout.positions[end] for end in ENDS]
    names = [cell for place, cell in enumerate(layout.header.cells) if place in places]
    if _PLAIN_NAMES.issuperset(map(str.lower, names)):
        return False
    return not set(names).isdisjoint(edges.ids.tolist())


def _settle_columns(reader: _Reader, edges: EdgeTable, options: TableOptions) -> EdgeTable:
    """The first two columns are the ends, unless the third looks more like one."""
    table = edges.table
    first, second = (table.layout.positions[end] + 1 for end in ENDS)
    if table.widths.max() <= second or len(table) < 2 or second != first + 1:
        return edges

    def read_with_third(column: int) -> EdgeTable | None:
        try:
            return reader.read(replace(options, columns=(column, second + 1)))
        except InputError:
            return None

    def doubt(column: int, since: str) -> InputError:
        mend = options.mend(
            f"columns=[{first},{second}] or [{column},{second + 1}]", "add a header"
        )
        return table.error(
            0, f"the edges may be columns {column} and {second + 1}, since {since}; {mend}"
        )

    counter = table["source"].codes
    if counter[0] in (0, 1) and (np.diff(counter) == 1).all():
        return _settle_counter(
            edges, read_with_third(second), doubt(second, f"column {first} counts the rows")
        )
    if _overlap(edges) > 0.05:
        return edges
    if edges.ids.dtype == object and not _overlap(edges):
        kinds = edges.ids[np.unique(edges.ends[:, 0])]
        if _ROW_KINDS.issuperset(kinds) and 3 * len(kinds) < len(table):
            raise doubt(second, f"column {first} tells the kind of row")
        if (other := read_with_third(first)) and _overlap(other) and _are_words(other.ids):
            raise doubt(first, "they share ids")
    if (other := read_with_third(second)) and len(other.ids) > 10 and _overlap(other) > 0.5:
        warn(str(doubt(second, f"they share ids, but {first} and {second} were read")))
    return edges


def _settle_counter(edges: EdgeTable, other: EdgeTable | None, doubt: InputError) -> EdgeTable:
    """A first column of 0, 1, 2... is an index, or the sources of a weighted chain or tree."""
    if other is None:
        return edges
    if _are_words(other.ids):
        return other
    n_rows = len(edges.ends)
    is_chain = np.mean(np.abs(np.subtract(*edges.ends.T)) == 1) > 0.5
    if n_rows < _LEAST_COUNTED_ROWS or is_chain or len(other.ids) < 4 or _overlap(other) < 0.15:
        return edges
    if n_rows >= _SURELY_COUNTED_ROWS and 3 * len(other.ids) < 2 * n_rows:
        warn(f"{doubt} (the counter was skipped)")
        return other
    if edges.table.separator != BLANKS:
        raise doubt
    warn(f"{doubt} (the counter was read as the sources)")
    return edges


def _overlap(edges: EdgeTable) -> float:
    """The share of the ids that are both a source and a target."""
    is_end = np.zeros((2, len(edges.ids)), bool)
    is_end[0, edges.ends[:, 0]] = is_end[1, edges.ends[:, 1]] = True
    return float(is_end.all(axis=0).mean())


def _refuse_prose(edges: EdgeTable, options: TableOptions) -> None:
    """Rows of words make an edge list only if some word is both a source and a target."""
    layout = edges.table.layout
    if edges.table.separator != BLANKS or edges.ids.dtype != object or not layout.n_spare:
        return
    words = layout.body[0].cells[max(layout.positions.values()) + 1 :]
    if words and _are_words(words[:1]) and not _overlap(edges):
        mend = options.mend("columns=[1,2] if it is an edge", "add a header")
        raise edges.table.error(
            0,
            f"{len(layout.body[0].cells)} words, not two ids; separate ids with commas, or {mend}",
        )


def _are_words(ids: Collection[object]) -> bool:
    return not any(is_number(str(value)) for value in ids)


def _check_first_row(edges: EdgeTable, options: TableOptions) -> None:
    """Among text ids, a first row whose ids never recur may be a header in words unknown to us."""
    if edges.ids.dtype != object or len(edges.ends) < 2:
        return
    names = [str(name) for name in edges.ids[edges.ends[0]]]
    degrees = np.bincount(edges.ends.ravel())
    if degrees[edges.ends[0]].max() > 1 or any(re.search(r"\d", name) for name in names):
        return
    if max(map(len, names)) == 1 and all(len(str(name)) == 1 for name in edges.ids[:100]):
        return
    mend = options.mend("header=true or false", "put the header source,target on top")
    doubt = f"'{names[0]:.40}' and '{names[1]:.40}' appear nowhere else, so this may be a header"
    if np.mean(degrees[edges.ends[1:]].max(axis=1) > 1) > 0.5:
        raise edges.table.error(0, f"{doubt} or an edge; {mend}")
    warn(str(edges.table.error(0, f"{doubt}, but was read as an edge; {mend}")))


def _check_column_numbers(edges: EdgeTable, options: TableOptions) -> None:
    """0,1 is a common first edge, so it draws a warning only where it fits the rest badly."""
    top = edges.table.layout.body[0]
    if not top.is_column_numbers or len(edges.ends) < _LEAST_COUNTED_ROWS:
        return
    has_weight_two = len(top.cells) > 2 and edges.table.separator != BLANKS
    if has_weight_two or np.bincount(edges.ends.ravel())[edges.ends[0]].max() == 1:
        mend = options.mend("header=true or false", "put the header source,target on top")
        doubt = "this row may be the numbers that pandas gives to columns, but was read as an edge"
        warn(str(edges.table.error(0, f"{doubt}; {mend}")))


def _refuse_punctuation(edges: EdgeTable, options: TableOptions) -> None:
    """In a printed list such as (1, 2), the ids would be '(1' and '2)', and no edges would meet."""
    names = [str(name) for name in edges.ids[edges.ends[:100]].ravel()]
    marked = [place for place, name in enumerate(names) if _PUNCTUATED.fullmatch(name)]
    if 5 * len(marked) >= 2 * len(names):
        mend = options.mend("text_ids=true if that is part of the id", "rename it")
        raise edges.table[ENDS].error(marked[0], f"has punctuation around it; remove it, or {mend}")


def _check_strays(edges: EdgeTable, options: TableOptions) -> None:
    """A few words or fractions among whole numbers are more often a slip than an id."""
    ids = edges.ids.tolist()
    if not isinstance(ids[0], str) or not (_WHOLE.fullmatch(ids[0]) or _FRACTION.fullmatch(ids[0])):
        return
    is_stray = np.array([not _WHOLE.fullmatch(text) for text in ids])
    is_fraction = is_stray & np.array([bool(_FRACTION.fullmatch(text)) for text in ids])
    cells, n_strays = edges.table[ENDS], np.count_nonzero(is_stray)
    mend = "correct it, or " + options.mend("text_ids=true if it is an id", "give it a letter")
    if 2 * n_strays < len(ids):
        cells.refuse(is_fraction[edges.ends], f"is not a whole number; {mend}")
    if is_fraction.any() or 0 < n_strays <= max(2, len(ids) / 20):
        fault = f"is not a whole number, so all ids were read as text; {mend}"
        warn(str(cells.error(int(np.argmax(is_stray[edges.ends])), fault)))
