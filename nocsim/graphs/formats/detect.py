"""Choosing the reader for a file, folder or archive."""

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.graphs.formats import arrays, collections, metis, scotch
from nocsim.graphs.formats.adjacency_list import has_colons, read_adjacency_list
from nocsim.graphs.formats.dimacs import read_dimacs
from nocsim.graphs.formats.edge_list import read_edge_list
from nocsim.graphs.formats.gml import read_gml
from nocsim.graphs.formats.json_graph import read_json
from nocsim.graphs.formats.matrix_market import read_matrix_market
from nocsim.graphs.formats.matrix_table import (
    looks_like_edge_index,
    looks_like_matrix,
    read_edge_index,
    read_matrix_table,
)
from nocsim.graphs.formats.pajek import read_pajek
from nocsim.graphs.formats.xml_graph import read_xml
from nocsim.graphs.graph import Graph
from nocsim.graphs.spec import GraphSpec
from nocsim.io import HEAD_BYTES, Source, Text, read_text, sample_table

_READERS: dict[str, Callable[[Text], Graph]] = {
    "mtx": read_matrix_market,
    "metis": metis.read_metis,
    "scotch": scotch.read_scotch,
    "dimacs": read_dimacs,
    "pajek": read_pajek,
    "gml": read_gml,
    "graphml": read_xml,
    "gexf": read_xml,
    "json": read_json,
}
# Each is matched at the first line that is neither blank nor a comment.
_OPENINGS = {
    "graphml": rb"<(\?xml|!--|!DOCTYPE|(\w+:)?(graphml|gexf)\b)",
    "json": rb"\{\s*[\"}]|\[\s*[\[{]",
    "dimacs": rb"(c([ \t-].*)?\n\s*)*p[ \t]+[a-zA-Z]+[ \t]+-?\d+[ \t]+-?\d+",
    "scotch": scotch.OPENING,
    "pajek": rb"(?i)\*(vertices|network)\b",
    "gml": rb"(\w+\s+(\"[^\"]*\"|[\d.]+)\s+){0,9}graph\s*\[",
}
_COMMENTS = re.compile(rb"(?:\s*+(?:[#%]|```).*+\n)*+\s*+")
_NETWORKX_STAMP = rb"#.*\n# GMT .*\n#"
_NOT_METIS = "set graph.format to edgelist or adjlist"
_DOT = rb"(strict\s+)?(di)?graph\b[^\n{]*\s*\{\s"


def read_graph(path: Path, spec: GraphSpec) -> Graph:
    """Read the graph in a file, folder or archive."""
    if path.is_dir():
        return _read_collection(str(path), collections.list_folder(path), spec)
    if (folder := collections.folder_of(path)) and spec.format == "auto":
        return _read_collection(str(folder), collections.list_folder(folder), spec)
    return _read_source(Source.of(path), spec)


def files_to_read(path: Path) -> list[Path]:
    """Return the files whose content decides the graph at a path."""
    folder = path if path.is_dir() else collections.folder_of(path)
    if folder is None:
        return [path] if path.is_file() else []
    files = collections.list_folder(folder)
    return [Path(source.name) for source in collections.choose(str(folder), files).values()]


def _read_collection(name: str, files: dict[str, Source], spec: GraphSpec) -> Graph:
    parts = collections.choose(name, files)
    if collections.OGB_VERTICES in parts or collections.OGB_BINARY in parts:
        return collections.read_ogb(parts)
    if collections.TU_VERTICES in parts:
        return collections.read_tu(parts)
    graph = _read_source(parts[collections.GRAPH], spec, in_archive=True)
    graph = dataclasses.replace(graph, notes=(f"read {parts['graph'].name}", *graph.notes))
    return collections.add_vertex_data(graph, parts)


def _read_source(source: Source, spec: GraphSpec, in_archive: bool = False) -> Graph:
    head = source.head()
    if head.startswith(arrays.NPY_MAGIC):
        return arrays.read_npy(source)
    if (members := source.members()) is not None:
        if members and all(name.endswith(".npy") and "/" not in name for name in members):
            return arrays.read_npz(source, members)
        if in_archive:
            raise InputError(f"{source.name}: an archive inside another; unpack it first")
        return _read_collection(source.name, members, spec)
    return _read_text(read_text(source, spec.encoding), Path(source.base_name).suffix, spec)


def _read_text(text: Text, suffix: str, spec: GraphSpec) -> Graph:
    kind: str = spec.format
    if kind == "auto" and (spec.header, spec.separator, spec.columns) == (None, None, None):
        kind = _recognise(text, suffix, spec)
    if kind == "auto" and (graph := metis.try_metis(text, suffix, _NOT_METIS)):
        return graph
    if kind in _READERS:
        return _READERS[kind](text)
    if kind == "adjlist":
        return read_adjacency_list(text, spec)
    if kind == "matrix":
        return read_matrix_table(sample_table(text, spec.separator))
    if kind == "edge_index":
        return read_edge_index(sample_table(text, spec.separator))
    return read_edge_list(text, spec)


def _recognise(text: Text, suffix: str, spec: GraphSpec) -> str:
    """Return the format that the text shows, or "auto" if it is METIS or an edge list."""
    if re.search(rb"(?im)^[ \t]*%+[ \t]*MatrixMarket\b", text.data[:1000]):
        return "mtx"
    comments = _COMMENTS.match(text.data)
    start = comments.end() if comments else 0
    head = text.data[start : start + HEAD_BYTES]
    for kind, opening in _OPENINGS.items():
        if re.match(opening, head):
            return kind
    if re.match(_DOT, head):
        raise InputError(f"{text.name}: this is Graphviz DOT; save it as GraphML or an edge list")
    if suffix in (".mtx", ".mm") and re.match(rb"\d+[ \t]+\d+[ \t]+\d+[ \t]*\n", head):
        return "mtx"
    if suffix in (".gr", ".col", ".clq", ".dimacs") and re.search(rb"(?m)^[ae] +\d+ +\d+", head):
        return "dimacs"
    if suffix in (".gml", ".graphml", ".gexf") and not re.match(rb"\d", head):
        return suffix[1:]
    if suffix == ".adjlist" or re.match(_NETWORKX_STAMP, text.data) or has_colons(head):
        return "adjlist"
    if suffix == ".grf" and re.match(rb"0\s*\n", head):
        return "scotch"
    sample = sample_table(text, spec.separator)
    if looks_like_edge_index(sample):
        return "edge_index"
    return "matrix" if looks_like_matrix(sample) else "auto"
