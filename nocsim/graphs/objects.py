"""Graphs held by other libraries. PyG and DGL are known by their attributes, never imported."""

import dataclasses
import itertools
import re
from collections.abc import Set
from typing import Any

import numpy as np
from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.graphs.build import (
    MAX_VERTICES,
    check_size,
    from_matrix,
    from_named_edges,
    from_numbered_edges,
    is_edge,
)
from nocsim.graphs.graph import Graph
from nocsim.io import SOURCE_NAMES, TARGET_NAMES, find_columns, names_weight, number_ids, order_ids

_WHERE = "graph"
_SAVED_INDEX = re.compile(r"Unnamed: \d+|index")
_KINDS = (
    "give a path, a data set's name, a generator, a SciPy matrix, a NetworkX, PyG or DGL graph, "
    "or an edge_index"
)


def from_object(source: Any) -> Graph:
    if sparse.issparse(source):
        return from_matrix(_WHERE, source, ["SciPy matrix"])
    if "sparse" in str(getattr(source, "layout", "")):
        return _from_sparse_tensor(source)
    if _has(source, "is_directed", "adjacency", "nodes"):
        return _from_networkx(source)
    if _has(source, "num_classes", "download", "__getitem__"):
        raise InputError("graph: this is a data set; give one of its graphs, such as dataset[0]")
    if _has(source, "edges", "num_nodes") or _has(source, "edges", "number_of_nodes"):
        return _from_dgl(source)
    if _has(source, "columns", "iloc"):
        return _from_frame(source)
    if _has(source, "edge_types") and not _has(source, "edge_index"):
        raise InputError("graph: has several types of edge; give its to_homogeneous()")
    if _has(source, "edge_index") or _has(source, "adj_t"):
        return _from_pyg(source)
    if hasattr(source, "edge_index"):
        raise InputError("graph: this PyG graph has no edges; set its edge_index")
    if isinstance(source, dict) and "edge_index" in source:  # As OGB's own loader returns it.
        graph = from_array(_WHERE, source["edge_index"], ["edge_index"], source.get("num_nodes"))
        return _with_data(graph, source.get("node_feat"), None, None)
    source = list(source) if isinstance(source, Set) else source  # Such as NetworkX's G.edges.
    if isinstance(source, list) and all(isinstance(e, tuple) and len(e) == 3 for e in source):
        source = [edge[:2] for edge in source]  # With weights; three would pass for a matrix.
    if isinstance(source, list | tuple) or _has(source, "shape") or _has(source, "numpy"):
        return from_array(_WHERE, source, [])
    raise InputError(f"graph: cannot read a {type(source).__name__}; {_KINDS}")


def from_array(where: str, values: Any, notes: list[str], n_vertices: int | None = None) -> Graph:
    """Build from an edge_index [2, edge], rows of edges [edge, 2] or a dense adjacency matrix."""
    array = to_numpy(where, values)
    shape = array.shape
    if len(shape) == 2 and shape[0] == shape[1] != 2 and array.dtype.kind in "biuf":
        return from_matrix(where, array, [*notes, "dense adjacency matrix"])
    if len(shape) != 2 or 2 not in shape:
        raise InputError(
            f"{where}: an array of shape {shape}; give edges as 2 x E or E x 2, or a square matrix"
        )
    is_pairs = isinstance(values, list) and all(isinstance(pair, tuple) for pair in values[:2])
    by_columns = shape[0] == 2 and not (shape[1] == 2 and is_pairs)
    ends = array.T if by_columns else array
    notes = [*notes, f"one edge a {'column' if by_columns else 'row'}, source first"]
    if ends.dtype.kind in "OSU":
        number, ids = order_ids([_plain_id(end) for end in ends.ravel().tolist()])
        return from_named_edges(where, number.reshape(-1, 2), ids, notes)
    ends = _whole_numbers(where, ends)
    if n_vertices is None and ends.size and ends.max() >= min(MAX_VERTICES, 2**20 + 8 * ends.size):
        notes.append("the ids are sparse, so only those that appear are vertices")
        number, ids = number_ids(ends)
        return from_named_edges(
            where, number, ids.astype(object if ids.dtype.kind == "u" else ids.dtype), notes
        )
    n_vertices = int(ends.max(initial=-1)) + 1 if n_vertices is None else int(n_vertices)
    return from_numbered_edges(where, ends[:, 0], ends[:, 1], n_vertices, notes)


def to_numpy(where: str, values: Any) -> np.ndarray:
    """Return a tensor of any library, on any device, as an array."""
    if isinstance(values, list | tuple) and len(values) == 2 and all(map(_is_tensor, values)):
        values = [to_numpy(where, part) for part in values]
    try:
        if _has(values, "float") and re.search("bfloat|float8", str(getattr(values, "dtype", ""))):
            values = values.float()  # NumPy has no such types.
        for step in ("detach", "cpu", "numpy"):
            values = getattr(values, step)() if _has(values, step) else values
        array = np.asarray(values)
        # NumPy makes floats of a list that has a number past 63 bits.
        is_lossy = array.dtype.kind == "f" and isinstance(values, list | tuple)
        return np.asarray(values, object) if is_lossy and (array > 2**53).any() else array
    except (ValueError, TypeError) as error:
        raise InputError(f"{where}: not an array ({error}); {_KINDS}") from None


def select_vertices(where: str, chosen: Any, n_vertices: int, is_mask: bool = False) -> np.ndarray:
    """Return the sorted vertices that a mask or a list picks. Of several splits, the first."""
    chosen = to_numpy(where, chosen)
    if is_mask or chosen.dtype == bool:
        if chosen.ndim == 2 and chosen.size:
            chosen = chosen[:, 0] if len(chosen) == n_vertices else chosen[0]
        if chosen.shape != (n_vertices,):
            raise InputError(
                f"{where}: a training mask of shape {chosen.shape} for {n_vertices:,} vertices; "
                "give one value a vertex"
            )
        chosen = np.flatnonzero(chosen)
    vertices = np.unique(_whole_numbers(where, chosen)).astype(np.int64)
    if not len(vertices) or vertices[0] < 0 or vertices[-1] >= n_vertices:
        fault = (
            "some training vertices are not in the graph" if len(vertices) else "no vertex trains"
        )
        raise InputError(f"{where}: {fault}; choose some of 0 to {n_vertices - 1}")
    return vertices


def count_classes(labels: np.ndarray, n_vertices: int) -> int | None:
    """Return how many outputs a model needs for these labels, or None if that is unclear."""
    if labels.ndim not in (1, 2) or len(labels) != n_vertices or labels.dtype.kind not in "biuf":
        return None
    if labels.size != n_vertices:
        return labels.shape[1] or None
    known = labels[np.isfinite(labels) & (labels >= 0)]
    if not known.size:
        return None
    # Values that are not class numbers are a quantity to predict.
    are_classes = known.max() < max(n_vertices, 2**16) and (known == known.astype(np.int64)).all()
    return int(known.max()) + 1 if are_classes else 1


def _has(source: Any, *names: str) -> bool:
    return all(getattr(source, name, None) is not None for name in names)


def _is_tensor(values: Any) -> bool:
    return _has(values, "numpy") or _has(values, "cpu")


def _whole_numbers(where: str, array: np.ndarray) -> np.ndarray:
    if array.dtype.kind == "u" and array.max(initial=0) >= 2**63:
        return array
    is_whole = array.dtype.kind in "iu" or (
        array.dtype.kind == "f"
        and bool(((np.abs(array) <= 2.0**53) & (array == array.round())).all())
    )
    if not is_whole:
        raise InputError(f"{where}: holds {array.dtype} values that are no ids; give whole numbers")
    return array if array.dtype in (np.int32, np.int64) else array.astype(np.int64)


def _plain_id(value: Any) -> int | str:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        raise InputError("graph: an edge has a missing id; drop those rows")
    if isinstance(value, int | np.integer) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _from_networkx(source: Any) -> Graph:
    nodes = list(source.nodes)
    check_size(_WHERE, len(nodes))
    if all(isinstance(node, int | np.integer) for node in nodes):
        number, ids = order_ids(list(map(int, nodes)))
    else:
        number, ids = order_ids(list(map(str, nodes)))
        if len(ids) < len(nodes):
            raise InputError("graph: two nodes have the same text, such as 1 and '1'; relabel one")
        ids = np.empty(len(nodes), object)
        ids[number] = np.fromiter(nodes, object, len(nodes))
    number_of = dict(zip(nodes, number.tolist(), strict=True))
    ends = np.fromiter(map(number_of.get, itertools.chain.from_iterable(source.edges())), np.int32)
    notes = ["NetworkX graph"]
    return from_named_edges(
        _WHERE, ends.reshape(-1, 2), ids, notes, both_ways=not source.is_directed()
    )


def _from_frame(frame: Any) -> Graph:
    if len(frame.columns) < 2:
        raise InputError("graph: the table has one column; give it a source and a target")
    if _is_adjacency(frame):
        number, ids = order_ids(list(map(_plain_id, frame.columns)))
        ends = number[np.argwhere(is_edge(frame.to_numpy(float, na_value=0)))]
        return from_named_edges(_WHERE, ends, ids, ["pandas adjacency matrix"])
    if len(frame) == 2 and list(frame.columns) == list(range(max(5, len(frame.columns)))):
        return from_array(_WHERE, frame.to_numpy(), ["pandas table"])
    pair = frame.iloc[:, _end_columns(list(map(str, frame.columns)))]
    if pair.isna().any(axis=None):
        raise InputError("graph: an edge has a missing id; drop those rows")
    if all(dtype == np.int64 or dtype == np.int32 for dtype in pair.dtypes):
        number, ids = number_ids(pair.to_numpy(np.int64))
    else:
        number, ids = order_ids(list(map(_plain_id, pair.astype(object).to_numpy().ravel())))
    notes = [f"pandas table, from '{pair.columns[0]}' to '{pair.columns[1]}'"]
    return from_named_edges(_WHERE, number.reshape(-1, 2), ids, notes)


def _is_adjacency(frame: Any) -> bool:
    labels = list(frame.columns)
    if labels != list(frame.index[: len(labels) + 1]):
        return False
    if not all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return False
    # Two or three edges under pandas' own labels have these labels too.
    if labels == [0, 1, 2]:
        return not is_edge(frame.to_numpy(float, na_value=0).diagonal()).any()
    return labels != [0, 1]


def _end_columns(names: list[str]) -> list[int]:
    found = find_columns(names, {"source": SOURCE_NAMES, "target": TARGET_NAMES})
    if len(found) == 2:
        return list(found.values())
    kept = [place for place, name in enumerate(names) if not _SAVED_INDEX.fullmatch(name)]
    ends = kept[:2] if len(kept) > 1 else [0, 1]
    agrees = all(ends[end == "target"] == place for end, place in found.items())
    if not agrees or any(names_weight(names[place]) for place in ends):
        raise InputError(
            f"graph: no source and target among the columns {', '.join(names):.200}; name two so"
        )
    return ends


def _from_sparse_tensor(tensor: Any) -> Graph:
    entries = tensor.to_sparse_coo().coalesce()
    values, shape = to_numpy(_WHERE, entries.values()), tuple(tensor.shape)
    if len(shape) != 2 or values.ndim != 1:
        raise InputError(f"graph: a sparse tensor of shape {shape}; give a square adjacency matrix")
    ends = tuple(to_numpy(_WHERE, entries.indices()))
    return from_matrix(_WHERE, sparse.coo_array((values != 0, ends), shape), ["sparse tensor"])


def _from_pyg(data: Any) -> Graph:
    if _has(data, "edge_index"):
        edges = data.edge_index
    else:
        is_torch = not _has(data.adj_t, "coo")
        ends = data.adj_t.to_sparse_coo().coalesce().indices() if is_torch else data.adj_t.coo()
        edges = ends[1], ends[0]
    features = getattr(data, "x", None)
    n_vertices = getattr(data, "num_nodes", None)
    if n_vertices is None and features is not None:
        n_vertices = np.shape(features)[0]
    graph = from_array(_WHERE, to_numpy(_WHERE, edges), ["PyG graph"], n_vertices)
    return _with_data(graph, features, getattr(data, "y", None), getattr(data, "train_mask", None))


def _from_dgl(source: Any) -> Graph:
    if max(len(getattr(source, types, ())) for types in ("ntypes", "etypes")) > 1:
        raise InputError("graph: has several types of node or edge; give dgl.to_homogeneous(g)")
    count = source.num_nodes if _has(source, "num_nodes") else source.number_of_nodes
    # A large graph is often restricted to one compressed form, which cannot list its edges.
    listed = source.formats("coo") if _has(source, "formats") else source
    edges = to_numpy(_WHERE, tuple(listed.edges()))
    graph = from_array(_WHERE, edges, ["DGL graph"], count())

    stored = getattr(source, "ndata", {})

    def data(*keys: str) -> Any:
        return next((stored[key] for key in keys if key in stored), None)

    features = data("feat", "features", "feature", "x")
    return _with_data(graph, features, data("label", "labels", "y"), data("train_mask"))


def _with_data(graph: Graph, features: Any, labels: Any, train_mask: Any) -> Graph:
    fields: dict[str, Any] = {}
    if features is not None:
        fields["features"] = int(np.prod(tuple(np.shape(features))[1:])) or None
    if labels is not None:
        fields["classes"] = count_classes(to_numpy(_WHERE, labels), graph.n_vertices)
    if train_mask is not None:
        fields["train_vertices"] = select_vertices(_WHERE, train_mask, graph.n_vertices, True)
    return dataclasses.replace(graph, **fields)
