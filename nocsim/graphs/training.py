"""Reading a list of training vertices, in the graph's own ids."""

import re
from dataclasses import replace

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.graphs.formats.arrays import NPY_MAGIC, read_array, train_key
from nocsim.graphs.graph import Graph
from nocsim.graphs.objects import select_vertices
from nocsim.io import UNKNOWN, Cells, Source, TableOptions, Text, is_number, read_table, read_text

_COLUMNS = {"vertex": ("vertexid", "node", "nodeid", "id", "train", "trainidx")}


def read_train_vertices(path: str, graph: Graph) -> np.ndarray:
    """Return the sorted vertices in a text file of ids, or in a NumPy file of ids or a mask."""
    source, key = Source.of(path), ""
    members = source.members() or {}
    if members and all(name.endswith(".npy") for name in members):
        arrays = {name.removesuffix(".npy"): member for name, member in members.items()}
        key = train_key(arrays) or next(iter(arrays))
        if len(arrays) > 1 and not train_key(arrays):
            raise InputError(f"{path}: has {', '.join(arrays):.200}; call one array train_mask")
        source = arrays[key]
    if source.head().startswith(NPY_MAGIC):
        chosen = read_array(source)
        if sum(size > 1 for size in chosen.shape) > 1:
            warn(f"{source.name}: holds several splits, and the first is used")
            chosen = chosen[:, 0] if len(chosen) == graph.n_vertices else chosen[0]
        if chosen.dtype == bool or "mask" in key:
            return select_vertices(path, chosen, graph.n_vertices, is_mask=True)
        ids = chosen.ravel().tolist()
        text = Text(path, "".join(f"{name}\n" for name in ["vertex", *ids]).encode())
    else:
        text = read_text(source)
    vertices = _look_up(_one_a_line(text, graph), graph)
    if len(vertices) == graph.n_vertices > 2 and len(np.unique(vertices)) <= 2:
        raise InputError(f"{path}: looks like a mask; list the ids, or save a boolean .npy")
    return select_vertices(path, vertices, graph.n_vertices)


def _one_a_line(text: Text, graph: Graph) -> Text:
    """Split numbers that stand on one line, as Python prints a list, into a line each."""
    if graph.vertex_ids.dtype != object and re.fullmatch(rb"\s*\[?[\d \t,;]+\]?\s*", text.data):
        return text.substitute(rb"[][ \t,;]+", b"\n")
    return text


def _look_up(text: Text, graph: Graph) -> np.ndarray:
    has_columns = re.search(rb"[,;|]", text.data[: text.data.index(b"\n")])
    # Spaces belong to the ids where those are text.
    separator = "\t" if graph.vertex_ids.dtype == object and not has_columns else None
    options = TableOptions(
        None, separator, text_ids=graph.vertex_ids.dtype == object, only_ids=True
    )
    table = read_table(text, _COLUMNS, options=options)
    if table.layout.n_spare and not table.layout.is_named:
        raise table.error(0, "several columns; give one id a line, or name a column vertex")
    cells: Cells = table["vertex"]
    if not table.layout.is_named:
        # The graph's ids tell a header from an id better than the text can.
        table = read_table(text, _COLUMNS, options=replace(options, header=False))
        top = table.take(slice(1))["vertex"]
        is_header = top.codes[0] < 0 and not is_number(top.texts[~top.codes[0]])
        is_header = is_header and top.look_up(graph.vertex_ids)[0] == UNKNOWN
        cells = table.take(slice(int(is_header and len(table) > 1), None))["vertex"]
    vertices = cells.look_up(graph.vertex_ids)
    cells.refuse(vertices == UNKNOWN, f"is not in {graph.name}; use the graph's own ids")
    return vertices
