"""Topologies in files: edge lists, METIS, GraphML and BookSim's anynet, known by content."""

import ast
import re
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.graphs import Graph
from nocsim.graphs.formats import try_metis, without_size_line
from nocsim.io import EdgeTable, Text, read_edges, read_text
from nocsim.wafer.limits import MAX_TOPOLOGY_FILE_BYTES, check_counts
from nocsim.wafer.topologies.anynet import is_anynet, read_anynet
from nocsim.wafer.topologies.graphs import checked_link, graph_topology
from nocsim.wafer.topology import Topology

_EXTRA_COLUMNS = {
    "latency_cycles": ("latency", "delay", "delaycycles"),
    "cycles_per_flit": (),
    "pj_per_bit": (),
    "class": ("linkclass",),
}


def read_topology_file(path: Path, directed: bool | None) -> Topology:
    if path.is_file() and path.stat().st_size > MAX_TOPOLOGY_FILE_BYTES:
        raise InputError(
            f"{path}: larger than the {MAX_TOPOLOGY_FILE_BYTES >> 20} MiB limit for a topology; "
            "check that this is the wafer and not the graph"
        )
    text = read_text(path)
    if text.data.lstrip().startswith(b"<"):
        return graph_topology(_read_graphml(text, directed), text.name)
    if section := re.search(rb"(?m)^\s*\[(topology|router|link|tile|faults|energy)\b", text.data):
        raise text.error(
            text.line_at(section.end()), "this is TOML; give it a name ending in .toml"
        )
    if is_anynet(text):
        if directed:
            raise InputError(f"{path}: anynet links run both ways; remove topology.directed")
        return read_anynet(text)
    if lists := try_metis(text, path.suffix.lower(), "put the header src,dst on top"):
        return graph_topology(_as_networkx(lists, text.name), text.name)
    return graph_topology(_read_edge_list(text, bool(directed)), text.name)


def _as_networkx(lists: Graph, name: str) -> Any:
    check_counts(lists.n_vertices, lists.n_vertices, name)
    graph = nx.empty_graph(lists.vertex_ids.tolist())
    graph.add_edges_from(lists.vertex_ids[np.transpose(lists.in_edges.nonzero())].tolist())
    return graph


def _read_graphml(text: Text, directed: bool | None) -> Any:
    try:
        # The text is decoded already, so a declared encoding would be wrong.
        graph = nx.parse_graphml(re.sub(r"^\s*<\?xml[^>]*>", "", text.data.decode()))
    except (SyntaxError, nx.NetworkXError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{text.name}: not valid GraphML ({error}); export it again") from None
    if directed and not graph.is_directed():
        raise InputError(f"{text.name}: this GraphML is undirected; remove topology.directed")
    return graph.to_undirected() if directed is False else graph


def _read_edge_list(text: Text, directed: bool) -> Any:
    """Read a row for each link. Unless `directed`, a row is also the way back, if that has none."""
    edges = without_size_line(read_edges(text, _EXTRA_COLUMNS), notes=[])
    check_counts(len(edges.ids), len(edges.ids), text.name)
    edges.table.warn_of_ignored_columns(f"a link's columns are {', '.join(_EXTRA_COLUMNS)}")
    labels = edges.ids.tolist()
    graph, repeats = nx.DiGraph(), []
    graph.add_nodes_from(labels)
    rows = zip(
        edges.ends.tolist(), edges.table.lines.tolist(), _attributes(edges, text), strict=True
    )
    for (src, dst), line, attributes in rows:
        link = checked_link(attributes, f"{text.name}, line {line}").model_dump(exclude_none=True)
        if graph.get_edge_data(labels[src], labels[dst], link) != link:
            raise text.error(
                line, f"the link from {labels[src]} to {labels[dst]} is above too; keep one row"
            )
        if graph.has_edge(labels[src], labels[dst]):
            repeats.append(line)
        graph.add_edge(labels[src], labels[dst], **link)
    if repeats:
        fault = f"repeated rows ({len(repeats):,} in all) were merged into one link each"
        warn(str(text.error(repeats[0], f"{fault}; give parallel links as GraphML")))
    if not directed:
        ways_back = graph.reverse().edges(data=True)
        graph.add_edges_from([edge for edge in ways_back if not graph.has_edge(*edge[:2])])
    return graph


def _attributes(edges: EdgeTable, text: Text) -> list[dict[str, Any]]:
    """Return each row's values: from its columns, or from the braces that NetworkX writes."""
    table, lines = edges.table, text.data.split(b"\n")
    rows = [_in_braces(text, line, lines[line - 1]) for line in table.lines.tolist()]
    for column in filter(table.__contains__, _EXTRA_COLUMNS):
        cells = table[column]
        filled = np.flatnonzero(~cells.is_one_of([""]))
        if column == "class":
            index, names = cells.labels()
            values = np.array(names, object)[index]
        else:
            values = cells.reals(empty=0) if column == "pj_per_bit" else cells.wholes(empty=0)
        for row in filled:
            rows[row][column] = values[row]
    return rows


def _in_braces(text: Text, line: int, content: bytes) -> dict[str, Any]:
    braces = re.search(rb"\{'.*\}", content)
    try:
        plain = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", braces[0].decode()) if braces else "{}"
        return dict(ast.literal_eval(plain))
    except (ValueError, SyntaxError, TypeError, RecursionError):
        raise text.error(line, "the braces hold more than plain values; correct them") from None
