"""Data sets of several files, as a folder or an archive: OGB, TU, GraphSAINT, Reddit, KONECT."""

import dataclasses
import itertools
import json
import re
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.words import counted
from nocsim.graphs.build import check_size, from_numbered_edges
from nocsim.graphs.formats import arrays
from nocsim.graphs.formats.counted import counted_from_one, vertex_numbers
from nocsim.graphs.graph import Graph
from nocsim.graphs.objects import count_classes, from_array, select_vertices
from nocsim.io import Cells, RowReader, Source, Text, is_hidden, only_member, read_text

GRAPH, OGB_VERTICES, OGB_BINARY = "graph", "num-node-list.csv", "data.npz"
TU_VERTICES, _TU_FEATURES = "graph_indicator.txt", "node_attributes.txt"

_MAX_LISTED = 10_000
_OGB_PARTS = (OGB_VERTICES, "num-edge-list.csv", "node-feat.csv", "node-label.csv")
_SAINT_PARTS = ("role.json", "feats.npy", "class_map.json")
# OGB's files list these sets' edges once, and its loader adds their reverses.
_OGB_UNDIRECTED = re.compile(r"(ogb[nlg][-_])(products|proteins|ppa|collab|ddi|mol.*)|products")
_GRAPH_NAMES = (
    r"adj_full\.npz|reddit(_self_loop)?_graph\.npz",
    r"out\..*|.*\.(cites|edges|edgelist|adjlist|mtx|graph|gr|gml|graphml|gexf|net)|.*_a\.txt",
    r".*edge.*\.(csv|tsv|txt|npy|npz|json)|.*\.ungraph\.txt|.*-g\.json",
    r"(?!readme|licen[cs]e).*\.(csv|tsv|txt|npy|npz)",
)


def list_folder(folder: Path) -> dict[str, Source]:
    """Return the files down to the depth of `name/split/time/train.csv.gz`, by relative path."""
    found = itertools.chain.from_iterable(folder.glob("*/" * depth + "*") for depth in range(4))
    paths = {
        path.relative_to(folder).as_posix(): path for path in itertools.islice(found, _MAX_LISTED)
    }
    return {
        name: Source.of(path)
        for name, path in sorted(paths.items())
        if not is_hidden(name) and path.is_file()
    }


def folder_of(path: Path) -> Path | None:
    """Return the data set's folder, if this is an edge file of OGB or TU, which needs the rest."""
    is_tu = path.name.endswith("_A.txt") and list(path.parent.glob("*_A.txt")) == [path]
    if is_tu and path.with_name(path.name.removesuffix("A.txt") + TU_VERTICES).exists():
        return path.parent
    if path.name in ("edge.csv", "edge.csv.gz") and any(path.parent.glob(f"{OGB_VERTICES}*")):
        return path.parents[1] if path.parent.name == "raw" else path.parent
    return None


def choose(name: str, files: dict[str, Source]) -> dict[str, Source]:
    """Return the files that make up the one graph of a collection, by their part in it."""
    if "xl/workbook.xml" in files or "content.xml" in files or len(files) < 2:
        return {GRAPH: only_member(name, files)}
    ogb = [path for path in files if files[path].base_name in (OGB_VERTICES, "node-label.npz")]
    ogb = [path for path in ogb if path.count("/") == min(other.count("/") for other in ogb)]
    if len(ogb) == 1:
        return _ogb_parts(name, files, PurePosixPath(ogb[0]).parent)
    for pattern in _GRAPH_NAMES:
        paths = [path for path in files if re.fullmatch(pattern, files[path].base_name)]
        # SuiteSparse puts coordinates and right-hand sides beside name/name.mtx.
        main = [p for p in paths if PurePosixPath(p).stem == PurePosixPath(name, p).parent.name]
        if len(main or paths) == 1:
            beside = _beside(files, PurePosixPath((main or paths)[0]).parent)
            parts = {
                key: beside[key] for key in (*_SAINT_PARTS, "reddit_data.npz") if key in beside
            }
            graph = files[(main or paths)[0]]
            for key in TU_VERTICES, _TU_FEATURES:
                if (sibling := graph.base_name.removesuffix("a.txt") + key) in beside:
                    parts[key] = beside[sibling]
            return {GRAPH: graph, **parts}
        if paths:
            return {GRAPH: only_member(name, {path: files[path] for path in paths})}
    return {GRAPH: only_member(name, files)}


def _beside(files: dict[str, Source], folder: PurePosixPath) -> dict[str, Source]:
    return {file.base_name: file for p, file in files.items() if PurePosixPath(p).parent == folder}


def _ogb_parts(name: str, files: dict[str, Source], raw: PurePosixPath) -> dict[str, Source]:
    beside = _beside(files, raw)
    parts = {key: beside[key] for key in (*_OGB_PARTS, OGB_BINARY) if key in beside}
    if "edge.csv" in beside:
        parts[GRAPH] = beside["edge.csv"]
    elif OGB_BINARY not in parts:
        raise InputError(f"{name}: no edge.csv.gz beside {OGB_VERTICES}; unpack the whole data set")
    if "node-label.npz" in beside:
        parts["node-label.npz"] = beside["node-label.npz"]
    splits = [
        file
        for path, file in files.items()
        if file.base_name == "train.csv"
        and PurePosixPath(path).parent.parent == raw.parent / "split"
    ]
    # Only a set with labelled vertices is split by vertex; the others, by graph or edge.
    if len(splits) == 1 and {"node-label.csv", "node-label.npz"} & set(parts):
        parts["train.csv"] = splits[0]
    return parts


def read_ogb(parts: dict[str, Source]) -> Graph:
    """Read a data set of the Open Graph Benchmark from its raw files."""
    graph = _read_ogb_text(parts) if GRAPH in parts else _read_ogb_binary(parts)
    if "train.csv" in parts:
        cells = _columns(read_text(parts["train.csv"]), ["vertex"])
        train = cells.wholes()[:, 0]
        cells.refuse((train < 0) | (train >= graph.n_vertices), "is not in the graph; correct it")
        graph = dataclasses.replace(graph, train_vertices=np.unique(train))
    return graph


def _read_ogb_text(parts: dict[str, Source]) -> Graph:
    vertices = _counts(parts[OGB_VERTICES])
    check_size(parts[OGB_VERTICES].name, sum(vertices.tolist()))
    cells = _columns(read_text(parts[GRAPH]), ["source", "target"])
    ends = cells.wholes()
    edges = np.array([len(ends)])
    if "num-edge-list.csv" in parts:
        edges = _counts(parts["num-edge-list.csv"])
    if len(edges) != len(vertices) or sum(edges.tolist()) != len(ends):
        raise InputError(
            f"{parts[GRAPH].name}: has {len(ends):,} edges for {len(vertices):,} graphs, but "
            f"num-edge-list gives {sum(edges.tolist()):,} for {len(edges):,}; fetch them again"
        )
    limit, first = vertices, np.zeros(1, np.int64)
    if len(vertices) > 1:
        limit, first = (
            np.repeat(v, edges)[:, None] for v in (vertices, vertices.cumsum() - vertices)
        )
    cells.refuse((ends < 0) | (ends >= limit), f"is past the count in {OGB_VERTICES}; correct it")
    ends += first
    folders = PurePosixPath(Path(parts[GRAPH].name).absolute().as_posix().lower()).parts[-3:-1]
    both_ways = any(map(_OGB_UNDIRECTED.fullmatch, folders))
    notes = ["OGB raw files"]
    notes += [f"{counted(len(vertices), 'graph')} joined into one"] * (len(vertices) > 1)
    notes += ["reverse edges added, as OGB's loader does for this set"] * both_ways
    fields = _ogb_widths(parts, int(vertices.sum()))
    return from_numbered_edges(
        parts[GRAPH].name, ends[:, 0], ends[:, 1], int(vertices.sum()), notes,
        both_ways=both_ways, **fields,
    )  # fmt: skip


def _ogb_widths(parts: dict[str, Source], n_vertices: int) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if "node-feat.csv" in parts:
        fields["features"] = _count_columns(parts["node-feat.csv"])
    if "node-label.csv" in parts:
        text = read_text(parts["node-label.csv"])
        n_tasks = text.data[: text.data.index(b"\n")].count(b",") + 1
        labels = _columns(text, ["label"]).reals() if n_tasks == 1 else None
        fields["classes"] = n_tasks if labels is None else count_classes(labels, n_vertices)
    return fields


def _read_ogb_binary(parts: dict[str, Source]) -> Graph:
    """Read the .npz files in which large sets such as ogbn-papers100M come."""
    found = arrays.npz_arrays(parts[OGB_BINARY])
    if "node-label.npz" in parts:
        found |= arrays.npz_arrays(parts["node-label.npz"])
    name = parts[OGB_BINARY].name
    counts = (
        arrays.read_array(found["num_nodes_list"]) if "num_nodes_list" in found else np.empty(0)
    )
    if "edge_index" not in found or counts.size != 1 or counts.dtype.kind not in "iu":
        raise InputError(f"{name}: not one graph's edge_index and num_nodes_list; give such a set")
    edges = arrays.read_array(found["edge_index"])
    graph = from_array(name, edges, ["OGB binary files"], int(counts.item()))
    return dataclasses.replace(graph, **arrays.vertex_data(found, graph.n_vertices))


def read_tu(parts: dict[str, Source]) -> Graph:
    """Read a set of the TU collection as one graph. Its indicator file has a line a vertex."""
    n_vertices, text = len(_counts(parts[TU_VERTICES])), read_text(parts[GRAPH])
    ends = vertex_numbers(_columns(text, ["source", "target"]), n_vertices)
    features = _count_columns(parts[_TU_FEATURES]) if _TU_FEATURES in parts else None
    notes = ["TU data set, with its graphs joined into one"]
    return counted_from_one(text, ends, n_vertices, notes, features=features)


def _count_columns(source: Source) -> int:
    with source.open() as stream:
        return stream.readline(2**24).count(b",") + 1


def _columns(text: Text, names: list[str]) -> Cells:
    return RowReader(text, ",").columns(range(len(names)), names)


def _counts(source: Source) -> np.ndarray:
    cells = _columns(read_text(source), ["count"])
    counts = cells.wholes()[:, 0]
    cells.refuse(counts < 0, "is negative; correct it")
    return counts


def add_vertex_data(graph: Graph, parts: dict[str, Source]) -> Graph:
    """Take the widths and training vertices from the files beside a GraphSAINT or DGL graph."""
    fields: dict[str, Any] = {}
    if "feats.npy" in parts:
        fields |= arrays.vertex_data({"feats": parts["feats.npy"]}, graph.n_vertices)
    if "role.json" in parts:
        role = _read_json(parts["role.json"]).get("tr")
        if not isinstance(role, list) or not all(type(vertex) is int for vertex in role):
            raise InputError(f"{parts['role.json'].name}: 'tr' is not a list of vertices; add it")
        fields["train_vertices"] = select_vertices(parts["role.json"].name, role, graph.n_vertices)
    if "class_map.json" in parts:
        fields["classes"] = _saint_classes(parts["class_map.json"])
    if "reddit_data.npz" in parts:
        found = arrays.npz_arrays(parts["reddit_data.npz"])
        fields |= arrays.vertex_data(found, graph.n_vertices)
        if "node_types" in found:
            is_train = arrays.read_array(found["node_types"]) == 1
            name = found["node_types"].name
            fields["train_vertices"] = select_vertices(name, is_train, graph.n_vertices)
    return dataclasses.replace(graph, **fields)


def _saint_classes(source: Source) -> int | None:
    # A list a vertex means several labels, and a file of hundreds of megabytes.
    if first := re.match(rb'\s*\{\s*"\d+"\s*:\s*\[([^\]]+)\]', source.head()):
        return first[1].count(b",") + 1
    labels = list(_read_json(source).values())
    return max(labels) + 1 if labels and all(type(n) is int and n >= 0 for n in labels) else None


def _read_json(source: Source) -> dict[str, Any]:
    text = read_text(source)
    try:
        content = json.loads(text.data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.name}: not valid JSON ({error}); download it again") from None
    if not isinstance(content, dict):
        raise InputError(f"{source.name}: not a JSON object; download it again")
    return content
