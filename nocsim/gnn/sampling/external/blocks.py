"""Blocks built from a user's arrays, and checked against the graph.

Self loops are left out, as in a graph, and an edge that was drawn twice counts twice.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from nocsim.base.arrays import distinct
from nocsim.base.errors import InputError
from nocsim.gnn.minibatch import Block, Minibatch
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph, numbering_warning

_ABSENT = -1
_SAME_GRAPH = "sample from the same graph, with the same vertex numbers"

Edges = tuple[np.ndarray, np.ndarray]


def look_up(edges: Edges, sources: np.ndarray, destinations: np.ndarray) -> Edges:
    """Turn the ends of edges from positions into vertices."""
    return sources[positions(edges[0], sources)], destinations[positions(edges[1], destinations)]


def subgraph_block(vertices: np.ndarray, edges: Edges) -> Block:
    src, dst = (positions(end, vertices) for end in edges)
    return Block(vertices, len(vertices), src[src != dst], dst[src != dst])


def on_every_layer(block: Block, targets: np.ndarray, workload: Workload) -> Minibatch:
    return Minibatch((block,) * workload.n_layers, targets, block.n_edges)


def trained_among(graph: Graph, vertices: np.ndarray) -> np.ndarray:
    """Return those of the vertices that are training vertices."""
    given = graph.train_vertices
    return vertices if given is None else vertices[np.isin(vertices, given)]


def nested(graph: Graph, targets: np.ndarray, layers: list[Edges]) -> Minibatch:
    """Build a batch from each layer's edges. A block lists its destinations first."""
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


def checked(batch: Minibatch, graph: Graph) -> Minibatch:
    """Return the batch if its blocks fit each other and the graph, and refuse it otherwise."""
    if not batch.blocks:
        raise InputError("minibatch: it has no blocks; give one per layer")
    for block in dict.fromkeys(batch.blocks):
        check_block(block, graph)
    for number, (block, following) in enumerate(pairwise(batch.blocks), 1):
        if not np.array_equal(block.destinations, following.sources):
            raise InputError(
                f"minibatch: layer {number}'s destinations are not layer {number + 1}'s sources; "
                "list the input layer first"
            )
    if not np.isin(batch.targets, batch.blocks[-1].destinations).all():
        raise InputError("minibatch: every target must be a destination of the last layer")
    return batch


def check_block(block: Block, graph: Graph) -> None:
    positions(block.sources, range(graph.n_vertices))
    refuse_repeats(graph, block.sources, "vertex", "give each seed once, and set disjoint=False")
    edges = two_rows((block.edge_src, block.edge_dst))
    src, dst = look_up(edges, block.sources, block.destinations)
    if block.n_edges and not (known := graph.in_edges[dst, src]).all():
        u, v = _name(graph, src[known.argmin()]), _name(graph, dst[known.argmin()])
        fix = numbering_warning(graph.name) or (
            f"{_SAME_GRAPH}, or set graph.undirected = true if the edges were made two-way first"
        )
        raise InputError(f"minibatch: {graph.name} has no edge {u} -> {v}; {fix}")


def refuse_repeats(graph: Graph, vertices: np.ndarray, what: str, fix: str) -> None:
    ordered = np.sort(vertices)
    if (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        raise InputError(f"minibatch: it lists {what} {_name(graph, repeated[0])} twice; {fix}")


def to_array(values: Any) -> np.ndarray:
    try:
        return np.asarray(values.cpu() if hasattr(values, "cpu") else values)
    except (TypeError, ValueError) as error:
        raise InputError(f"minibatch: cannot read a list of vertices: {error}") from None


def two_rows(edges: Any) -> Edges:
    rows = [to_array(row) for row in edges] if hasattr(edges, "__len__") and len(edges) == 2 else []
    if not rows or rows[0].ndim != 1 or rows[0].shape != rows[1].shape:
        raise InputError("minibatch: edges are two equally long lists, (sources, destinations)")
    return rows[0], rows[1]


def positions(values: np.ndarray, among: np.ndarray | range, fix: str = _SAME_GRAPH) -> np.ndarray:
    """Return whole numbers that are places in `among`, as int32."""
    if values.size and values.dtype.kind not in "iu":
        raise InputError(f"minibatch: vertices must be whole numbers, not {values.flat[0]!r:.40}")
    if (outside := values[(values < 0) | (values >= len(among))]).size:
        raise InputError(
            f"minibatch: vertex {outside[0]} is not among the {len(among)} there are; {fix}"
        )
    return values.astype(np.int32)


def vertex_numbers(graph: Graph, ids: Any) -> np.ndarray:
    """Turn the user's own ids into vertex numbers."""
    ids = to_array(ids)
    if ids.ndim != 1:
        raise InputError("minibatch: give vertices as a flat list")
    if graph.ids is None:
        return positions(ids, range(graph.n_vertices), numbering_warning(graph.name) or _SAME_GRAPH)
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
