"""Minibatches that were sampled elsewhere: plain arrays, DGL's blocks and PyG's batches.

The libraries' objects are read by their attributes, so neither is imported. Self loops are left
out, as in a graph, and an edge that was drawn twice counts twice.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.gnn.arrays import distinct
from nocsim.gnn.minibatch import Block, Minibatch
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph

_DGL_IDS = "_ID"  # dgl.NID
_ABSENT = -1

_Edges = tuple[np.ndarray, np.ndarray]


def minibatch_from_edges(graph: Graph, targets: Any, layers: Sequence[Any]) -> Minibatch:
    """Build a batch from its targets and each layer's (sources, destinations), input layer first.

    Vertices are given by the graph's own ids.
    """
    if isinstance(layers, str) or not hasattr(layers, "__len__") or len(layers) == 0:
        raise InputError("minibatch: give a list with the edges of each layer, input layer first")
    edges = []
    for layer in layers:
        src, dst = _two_rows(layer)
        edges.append((_vertices(graph, src), _vertices(graph, dst)))
    return _checked(_nested(graph, _vertices(graph, targets), edges), graph)


def as_minibatch(batch: Any, graph: Graph, workload: Workload | None = None) -> Minibatch:
    """Return a `Minibatch`, or one item of a DGL or PyG loader, checked against the graph.

    A batch that is one subgraph is repeated for each of the workload's layers.
    """
    workload = workload or Workload()
    if isinstance(batch, tuple | list) and len(batch) == 3 and isinstance(batch[2], tuple | list):
        batch = batch[2]  # DGL's loaders give (input nodes, output nodes, blocks).
    if isinstance(batch, Minibatch):
        return _checked(batch, graph)
    if isinstance(batch, tuple | list) and batch and all(hasattr(b, "srcdata") for b in batch):
        return _checked(_from_dgl_blocks(batch, graph), graph)
    if hasattr(batch, "edge_index"):
        return _checked(_from_pyg(batch, graph, workload), graph)
    if hasattr(batch, "ndata"):
        vertices = _dgl_vertices(graph, batch.ndata)
        block = _subgraph(vertices, _two_rows(batch.edges()))
        return _checked(_repeated(block, _trained(graph, vertices), workload), graph)
    raise InputError(
        f"minibatch: cannot read a {type(batch).__name__}; give a list of DGL blocks, a DGL "
        "subgraph, a PyG batch, or the result of nocsim.gnn.minibatch_from_edges"
    )


def _from_dgl_blocks(blocks: Sequence[Any], graph: Graph) -> Minibatch:
    edges = []
    for block in blocks:
        src, dst = _two_rows(block.edges())
        sources, destinations = (_dgl_vertices(graph, d) for d in (block.srcdata, block.dstdata))
        edges.append(
            (sources[_positions(src, sources)], destinations[_positions(dst, destinations)])
        )
    return _nested(graph, destinations, edges)


def _dgl_vertices(graph: Graph, data: Any) -> np.ndarray:
    if _DGL_IDS not in data or isinstance(data[_DGL_IDS], dict):
        raise InputError(
            "minibatch: the DGL graph needs one type of node, with their ids in the whole graph "
            "under dgl.NID; pass it as the loader gave it"
        )
    return _vertices(graph, data[_DGL_IDS])


def _from_pyg(batch: Any, graph: Graph, workload: Workload) -> Minibatch:
    if getattr(batch, "n_id", None) is None:
        raise InputError(
            "minibatch: the PyG batch has no n_id; set data.n_id = torch.arange(data.num_nodes) "
            "before making the loader"
        )
    vertices = _vertices(graph, batch.n_id)
    src, dst = _two_rows(batch.edge_index)
    block = _subgraph(vertices, (src, dst))
    n_targets = getattr(batch, "batch_size", None)
    targets = _trained(graph, vertices) if n_targets is None else vertices[: int(n_targets)]
    if not workload.sampler.trim:
        return _repeated(block, targets, workload)
    if getattr(batch, "num_sampled_edges", None) is None:
        raise InputError("minibatch: sampler.trim needs the PyG batch's num_sampled_edges")
    ends = np.cumsum(_array(batch.num_sampled_edges))[::-1]
    src, dst = vertices[_positions(src, vertices)], vertices[_positions(dst, vertices)]
    trimmed = _nested(graph, targets, [(src[:end], dst[:end]) for end in ends])
    return Minibatch(trimmed.blocks, trimmed.targets, block.n_edges)


def _subgraph(vertices: np.ndarray, edges: _Edges) -> Block:
    src, dst = (_positions(end, vertices) for end in edges)
    return Block(vertices, len(vertices), src[src != dst], dst[src != dst])


def _repeated(block: Block, targets: np.ndarray, workload: Workload) -> Minibatch:
    return Minibatch((block,) * workload.n_layers, targets, block.n_edges)


def _trained(graph: Graph, vertices: np.ndarray) -> np.ndarray:
    given = graph.train_vertices
    return vertices if given is None else vertices[np.isin(vertices, given)]


def _nested(graph: Graph, targets: np.ndarray, layers: list[_Edges]) -> Minibatch:
    """Work back from the targets, so that each block's destinations come first."""
    found = distinct(targets)
    position = np.full(graph.n_vertices, _ABSENT, np.int32)
    position[found] = np.arange(len(found))
    blocks: list[Block] = []
    for number, (src, dst) in reversed(list(enumerate(layers, 1))):
        if (unused := dst[position[dst] == _ABSENT]).size:
            raise InputError(
                f"minibatch: layer {number} has an edge into vertex {_name(graph, unused[0])}, "
                "which is not a target and which no later layer reads; list the input layer "
                "first, each as (sources, destinations)"
            )
        n_before = len(found)
        found = np.concatenate([found, distinct(src[position[src] == _ABSENT])])
        position[found[n_before:]] = np.arange(n_before, len(found))
        blocks.insert(
            0, Block(found, n_before, position[src[src != dst]], position[dst[src != dst]])
        )
    return Minibatch(tuple(blocks), blocks[-1].destinations, sum(b.n_edges for b in blocks))


def _checked(batch: Minibatch, graph: Graph) -> Minibatch:
    if not batch.blocks:
        raise InputError("minibatch: it has no blocks; give one per layer")
    for block in dict.fromkeys(batch.blocks):
        _check_block(block, graph)
    for number, (block, following) in enumerate(pairwise(batch.blocks), 1):
        if not np.array_equal(block.destinations, following.sources):
            raise InputError(
                f"minibatch: layer {number}'s destinations are not layer {number + 1}'s sources; "
                "list the input layer first"
            )
    if not np.isin(batch.targets, batch.blocks[-1].destinations).all():
        raise InputError("minibatch: every target must be a destination of the last layer")
    return batch


def _check_block(block: Block, graph: Graph) -> None:
    _positions(block.sources, range(graph.n_vertices))
    if len(distinct(block.sources)) < block.n_sources:
        raise InputError("minibatch: it lists a vertex twice; sample with disjoint=False")
    src, dst = _two_rows((block.edge_src, block.edge_dst))
    src = block.sources[_positions(src, block.sources)]
    dst = block.sources[_positions(dst, block.destinations)]
    if block.n_edges and not (known := graph.in_edges[dst, src]).all():
        u, v = _name(graph, src[known.argmin()]), _name(graph, dst[known.argmin()])
        raise InputError(
            f"minibatch: {graph.name} has no edge {u} -> {v}; sample from the same graph, "
            "or set graph.undirected = true if the edges were made two-way first"
        )


def _array(values: Any) -> np.ndarray:
    try:
        return np.asarray(values.cpu() if hasattr(values, "cpu") else values)
    except (TypeError, ValueError) as error:
        raise InputError(f"minibatch: cannot read a list of vertices: {error}") from None


def _two_rows(edges: Any) -> _Edges:
    rows = [_array(row) for row in edges] if hasattr(edges, "__len__") and len(edges) == 2 else []
    if not rows or rows[0].ndim != 1 or rows[0].shape != rows[1].shape:
        raise InputError("minibatch: edges are two equally long lists, (sources, destinations)")
    return rows[0], rows[1]


def _positions(values: np.ndarray, among: np.ndarray | range) -> np.ndarray:
    """Return whole numbers that are places in `among`, as int32."""
    if values.size and values.dtype.kind not in "iu":
        raise InputError(f"minibatch: vertices must be whole numbers, not {values.flat[0]!r:.40}")
    if (outside := values[(values < 0) | (values >= len(among))]).size:
        raise InputError(
            f"minibatch: vertex {outside[0]} is not among the {len(among)} there are; "
            "sample from the same graph"
        )
    return values.astype(np.int32)


def _vertices(graph: Graph, ids: Any) -> np.ndarray:
    """Turn the user's own ids into vertex numbers."""
    ids = _array(ids)
    if ids.ndim != 1:
        raise InputError("minibatch: give vertices as a flat list")
    if graph.ids is None:
        return _positions(ids, range(graph.n_vertices))
    import pandas as pd

    numbers = pd.Index(graph.ids).get_indexer(ids)
    if (numbers < 0).any():
        raise InputError(
            f"minibatch: {graph.name} has no vertex '{ids[numbers.argmin()]}'; use the graph's "
            "own ids"
        )
    return np.asarray(numbers, np.int32)


def _name(graph: Graph, vertex: int) -> str:
    return str(vertex if graph.ids is None else graph.ids[vertex])
