"""Edge lists (SNAP, KONECT, CSV, LINQS's .cites and .tab, NetworkX's)."""

import dataclasses
import re

import numpy as np

from nocsim.base.errors import warn
from nocsim.graphs.build import check_size, from_named_edges
from nocsim.graphs.graph import Graph
from nocsim.graphs.spec import GraphSpec
from nocsim.io import HEAD_BYTES, EdgeTable, Text, number_ids, read_edges

_KONECT = re.compile(rb"\s*% *(sym|asym|bip)\b.*\n(?:% *(\d{1,30}) +\d+ +\d+ *\n)?")
_SNAP_EDGES = re.compile(rb"(?m)^# *Nodes: *\d+\s+Edges: *(\d{1,30})")
_SNAP_UNDIRECTED = re.compile(rb"(?im)^# *undirected graph")
_LINQS = re.compile(rb"(UN)?DIRECTED\t.*\nNO_FEATURES\s*?\n")
_KINDS_OF_VERTEX = re.compile(
    "user|customer|author|actor|item|movie|product|book|paper|song|artist"
)
_AS_EDGES = "set graph.format=edgelist to read it as it is"


def read_edge_list(text: Text, spec: GraphSpec) -> Graph:
    options = spec.table_options()
    if linqs := _LINQS.match(text.data):  # Its rows are: number, source, a bar, target.
        text = dataclasses.replace(text, data=b"\n\n" + text.data[linqs.end() :])
        options = dataclasses.replace(
            options, header=False, separator="\t", columns=spec.columns or (2, 4)
        )
    edges = read_edges(text, options=options)
    head = text.data[:HEAD_BYTES]
    konect = _KONECT.match(head)
    kind = konect[1].decode() if konect else ""
    notes = ["KONECT edge list" if konect else "edge list", *edges.table.notes]
    if spec.format == "auto":
        snap = _SNAP_EDGES.search(head)
        _check_promise(edges, (konect and konect[2]) or (snap and snap[1]))
        _refuse_adjacency_list(edges)
    if spec.format == "auto" and spec.header is None and not konect:
        edges = without_size_line(edges, notes)
    ends, ids = edges.ends, edges.ids
    if kind == "bip":
        ends, ids = _split_sides(ends, ids)
        notes.append("bipartite: the two sides count from 1 each, so ids got an L or R in front")
    else:
        _warn_of_merged_sides(edges)
    both_ways = kind in ("sym", "bip") or bool(
        _SNAP_UNDIRECTED.search(head) or (linqs and linqs[1])
    )
    if both_ways:
        notes.append("undirected, as its first comment says")
    return from_named_edges(text.name, ends, ids, notes, both_ways=both_ways)


def _check_promise(edges: EdgeTable, promised: bytes | None) -> None:
    """Warn of fewer edges than the comments promise, or refuse them if the last line is cut."""
    text, found = edges.table.text, len(edges.ends)
    if not promised or int(promised) <= found:
        return
    check_size(text.name, 1, int(promised))
    fault = f"the comments promise {int(promised):,} edges, but the file ends after {found:,}"
    if text.ends_mid_line:
        raise edges.table.error(-1, f"{fault}; copy it again, or {_AS_EDGES}")
    warn(f"{text.name}: {fault}, so it may be truncated")


def _refuse_adjacency_list(edges: EdgeTable) -> None:
    widths, layout = edges.table.cells.widths, edges.table.layout
    if layout.is_named or widths.max() < 4 or widths.min() == widths.max():
        return
    if not all(cell.isdigit() for row in layout.body for cell in row.filled):
        return
    if len(np.unique(widths)) > 3 or np.bincount(edges.ends[:, 0]).max() == 1:
        raise edges.table.error(
            int(np.argmax(widths)),
            f"rows have from {widths.min()} to {widths.max()} cells, so this may list each "
            "vertex's neighbours; set graph.format to adjlist, metis or edgelist",
        )


def without_size_line(edges: EdgeTable, notes: list[str]) -> EdgeTable:
    """Drop a first row that gives the counts of vertices and edges, and note that."""
    if edges.table.layout.header or edges.ids.dtype == object or len(edges.ends) < 4:
        return edges
    n_vertices, n_edges = edges.ids[edges.ends[0]].tolist()
    if n_edges != len(edges.ends) - 1:
        return edges
    values = edges.ids[edges.ends[1:]]
    first = int(values.min() > 0)
    n_distinct = len(number_ids(values)[1])
    if values.min() < 0 or values.max() >= first + n_vertices or 2 * n_distinct <= n_vertices:
        return edges
    if n_edges < first + n_vertices:
        fault = "may be the counts of vertices and edges, but was read as an edge"
        warn(str(edges.table.error(0, f"this row {fault}; set graph.header=true or false")))
        return edges
    notes.append(f"line {edges.table.lines[0]} gives the counts of vertices and edges")
    return EdgeTable(
        edges.table.take(slice(1, None)), values - first, first + np.arange(n_vertices)
    )


def _warn_of_merged_sides(edges: EdgeTable) -> None:
    """Warn if the header names two kinds of vertex, such as users and items, that share ids."""
    layout = edges.table.layout
    cells = layout.header.cells if layout.header else []
    names = [cells[place] for place in layout.positions.values() if place < len(cells)]
    kinds = {found[0] for name in names if (found := _KINDS_OF_VERTEX.search(name.lower()))}
    if len(kinds) == 2 and edges.shared_ids:
        warn(
            f"{edges.table.text.name}: '{names[0]}' and '{names[1]}' share ids, so they were "
            "merged into one set of vertices; to keep them apart, put the line '% bip' on top"
        )


def _split_sides(ends: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give sources and targets ids of their own, with an L or an R in front."""
    (left, left_ids), (right, right_ids) = number_ids(ends[:, 0]), number_ids(ends[:, 1])
    names = [f"L{name}" for name in ids[left_ids]] + [f"R{name}" for name in ids[right_ids]]
    return np.stack([left, right + len(left_ids)], axis=1), np.array(names, object)
