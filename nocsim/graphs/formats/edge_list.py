"""Edge lists (SNAP, KONECT, CSV, .cites, NetworkX's)."""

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
_AS_EDGES = "set graph.format=edgelist to read it as it is"


def read_edge_list(text: Text, spec: GraphSpec) -> Graph:
    edges = read_edges(text, options=spec.table_options())
    head = text.data[:HEAD_BYTES]
    konect = _KONECT.match(head)
    kind = konect[1].decode() if konect else ""
    notes = ["KONECT edge list" if konect else "edge list", *edges.table.notes]
    if spec.format == "auto":
        snap = _SNAP_EDGES.search(head)
        _check_promise(edges, (konect and konect[2]) or (snap and snap[1]))
        _refuse_adjacency_list(edges)
    if spec.format == "auto" and spec.header is None and not konect:
        edges = _without_size_line(edges, notes)
    ends, ids = edges.ends, edges.ids
    if kind == "bip":
        ends, ids = _split_sides(ends, ids)
        notes.append("bipartite: the two sides count from 1 each, so ids got an L or R in front")
    both_ways = kind in ("sym", "bip") or bool(_SNAP_UNDIRECTED.search(head))
    if both_ways:
        notes.append("undirected, as its first comment says")
    return from_named_edges(text.name, ends, ids, notes, both_ways=both_ways)


def _check_promise(edges: EdgeTable, promised: bytes | None) -> None:
    """People cut such files on purpose, but not in the middle of a line."""
    text, found = edges.table.text, len(edges.ends)
    if not promised or int(promised) <= found:
        return
    check_size(text.name, 1, int(promised))
    fault = f"the comments promise {int(promised):,} edges, but the file ends after {found:,}"
    if text.ends_mid_line:
        raise edges.table.error(-1, f"{fault}; copy it again, or {_AS_EDGES}")
    warn(f"{text.name}: {fault}, so it may be truncated")


def _refuse_adjacency_list(edges: EdgeTable) -> None:
    widths, layout = edges.table.widths, edges.table.layout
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


def _without_size_line(edges: EdgeTable, notes: list[str]) -> EdgeTable:
    """Some lists start with their counts of vertices and edges, which looks like an edge."""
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
    return dataclasses.replace(edges, ends=values - first, ids=first + np.arange(n_vertices))


def _split_sides(ends: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (left, left_ids), (right, right_ids) = number_ids(ends[:, 0]), number_ids(ends[:, 1])
    names = [f"L{name}" for name in ids[left_ids]] + [f"R{name}" for name in ids[right_ids]]
    return np.stack([left, right + len(left_ids)], axis=1), np.array(names, object)
