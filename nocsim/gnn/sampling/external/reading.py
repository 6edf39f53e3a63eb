"""Telling what kind of batch a user has given."""

from collections.abc import Iterable, Sequence
from typing import Any

from nocsim.base.errors import InputError
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.sampling.external.blocks import (
    checked,
    nested,
    two_rows,
    vertex_numbers,
)
from nocsim.gnn.sampling.external.dgl import from_dgl_blocks, from_dgl_subgraph
from nocsim.gnn.sampling.external.pyg import from_pyg, from_pyg_hops
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph


def minibatch_from_edges(graph: Graph, targets: Any, layers: Sequence[Any]) -> Minibatch:
    """Build a batch from its targets and each layer's (sources, destinations), input layer first.

    Vertices are given by the graph's own ids.
    """
    if isinstance(layers, str) or not hasattr(layers, "__len__") or len(layers) == 0:
        raise InputError("minibatch: give a list with the edges of each layer, input layer first")
    edges = []
    for layer in layers:
        src, dst = two_rows(layer)
        edges.append((vertex_numbers(graph, src), vertex_numbers(graph, dst)))
    return checked(nested(graph, vertex_numbers(graph, targets), edges), graph)


def as_minibatch(batch: Any, graph: Graph, workload: Workload | None = None) -> Minibatch:
    """Return a `Minibatch`, or one item of a DGL or PyG loader, checked against the graph.

    A batch that is one subgraph is repeated for each of the workload's layers.
    """
    minibatch = checked(_read(batch, graph, workload or Workload()), graph)
    if workload is not None:
        minibatch.require_layers(workload.n_layers)
    return minibatch


def as_minibatches(batches: Any, graph: Graph, workload: Workload) -> list[Minibatch]:
    """Read every item of a list or a loader."""
    is_many = isinstance(batches, Iterable) and not isinstance(batches, str)
    own = [as_minibatch(batch, graph, workload) for batch in batches] if is_many else []
    if not own:
        raise InputError("batches must be a list of one minibatch or more, or a loader")
    return own


def _read(batch: Any, graph: Graph, workload: Workload) -> Minibatch:
    if isinstance(batch, Minibatch):
        return batch
    if _is_list(batch) and _is_dgl_blocks(batch[-1]):
        batch = batch[-1]  # Before them come input and output nodes, or graphs of links to predict.
    elif hasattr(batch, "sampled_subgraphs"):  # DGL's GraphBolt.
        batch = batch.blocks
    elif getattr(batch, "is_block", False):
        batch = [batch]
    if _is_dgl_blocks(batch):
        return from_dgl_blocks(batch, graph)
    if hasattr(batch, "ndata"):
        return from_dgl_subgraph(batch, None, graph, workload)
    if _is_pyg(batch):
        return from_pyg(batch, graph, workload)
    if _is_list(batch) and len(batch) == 3:
        if hasattr(batch[2], "ndata"):  # DGL's ShaDow sampler.
            return from_dgl_subgraph(batch[2], batch[1], graph, workload)
        hops = [batch[2]] if _is_pyg(batch[2]) else batch[2]
        if isinstance(batch[0], int) and _is_list(hops) and all(map(_is_pyg, hops)):
            return from_pyg_hops(batch[0], vertex_numbers(graph, batch[1]), hops, graph)
    raise InputError(
        f"minibatch: cannot read a {type(batch).__name__}; give a list of batches, each one item "
        "of a DGL or PyG loader on one type of node, or made by nocsim.gnn.minibatch_from_edges"
    )


def _is_list(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) > 0


def _is_dgl_blocks(value: Any) -> bool:
    return _is_list(value) and all(hasattr(block, "srcdata") for block in value)


def _is_pyg(value: Any) -> bool:
    return hasattr(value, "edge_index") or hasattr(value, "adj_t")
