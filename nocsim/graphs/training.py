"""Reading a list of training vertices, in the graph's own ids."""

import re

import numpy as np

from nocsim.base.errors import InputError
from nocsim.graphs.formats.arrays import NPY_MAGIC, read_array
from nocsim.graphs.graph import Graph
from nocsim.graphs.objects import select_vertices
from nocsim.io import UNKNOWN, Cells, Source, TableOptions, Text, is_number, read_table, read_text

_COLUMNS = {"vertex": ("vertexid", "node", "nodeid", "id", "train", "trainidx")}


def read_train_vertices(path: str, graph: Graph) -> np.ndarray:
    """Return the sorted vertices that a text file of ids, or a .npy of ids or a mask, names."""
    source = Source.of(path)
    if source.head().startswith(NPY_MAGIC):
        chosen = read_array(source)
        if chosen.dtype == bool:
            return select_vertices(path, chosen, graph.n_vertices)
        ids = chosen.ravel().tolist()
        text = Text(path, "".join(f"{name}\n" for name in ["vertex", *ids]).encode())
    else:
        text = read_text(source)
    vertices = _look_up(_one_a_line(text, graph), graph)
    if len(vertices) == graph.n_vertices > 2 and len(np.unique(vertices)) <= 2:
        raise InputError(f"{path}: looks like a mask; list the ids, or save a boolean .npy")
    return select_vertices(path, vertices, graph.n_vertices)


def _one_a_line(text: Text, graph: Graph) -> Text:
    """Numbers may also stand on one line, as Python prints a list."""
    if graph.vertex_ids.dtype != object and re.fullmatch(rb"\s*\[?[\d \t,;]+\]?\s*", text.data):
        return text.substitute(rb"[][ \t,;]+", b"\n")
    return text


def _look_up(text: Text, graph: Graph) -> np.ndarray:
    has_columns = re.search(rb"[,;|]", text.data[: text.data.index(b"\n")])
    # Spaces belong to the ids where those are text.
    separator = "\t" if graph.vertex_ids.dtype == object and not has_columns else None
    table = read_table(text, _COLUMNS, options=TableOptions(separator=separator))
    if table.layout.n_spare and not table.layout.is_named:
        raise table.error(0, "several columns; give one id a line, or name a column vertex")
    cells: Cells = table["vertex"]
    if not table.layout.is_named:
        # The graph's ids tell a header from an id better than the text can.
        table = read_table(text, _COLUMNS, options=TableOptions(False, table.separator))
        top = table.take(slice(1))["vertex"]
        is_header = top.codes[0] < 0 and not is_number(top.texts[~top.codes[0]])
        is_header = is_header and top.look_up(graph.vertex_ids)[0] == UNKNOWN
        cells = table.take(slice(int(is_header and len(table) > 1), None))["vertex"]
    vertices = cells.look_up(graph.vertex_ids)
    cells.refuse(vertices == UNKNOWN, f"is not in {graph.name}; use the graph's own ids")
    return vertices
