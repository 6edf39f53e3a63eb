"""PyG's batches, read by their attributes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nocsim.base.arrays import distinct
from nocsim.base.errors import InputError
from nocsim.gnn.minibatch import Block, Minibatch
from nocsim.gnn.sampling.external.blocks import (
    Edges,
    check_block,
    look_up,
    nested,
    on_every_layer,
    positions,
    refuse_repeats,
    subgraph_block,
    to_array,
    trained_among,
    two_rows,
    vertex_numbers,
)
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph

# Where a loader of links lists their ends: as pairs, or as triplets with negative samples.
_LINK_ENDS = ("edge_label_index", "src_index", "dst_pos_index", "dst_neg_index")


def from_pyg(batch: Any, graph: Graph, workload: Workload) -> Minibatch:
    """Read one item of a PyG loader, which is a subgraph with its vertices' ids in `n_id`."""
    if getattr(batch, "n_id", None) is None:
        raise InputError(
            "minibatch: the PyG batch has no n_id; set data.n_id = torch.arange(data.num_nodes) "
            "before making the loader"
        )
    vertices = vertex_numbers(graph, batch.n_id)
    block, seeds = subgraph_block(vertices, _pyg_edges(batch)), _pyg_seeds(batch, vertices)
    if seeds is not None:
        refuse_repeats(graph, seeds, "seed", "give the loader each of its input nodes once")
    check_block(block, graph)
    targets = trained_among(graph, vertices) if seeds is None else seeds
    trimmed = _trimmed(graph, block, targets, workload.n_layers)
    # Such a batch does not say how deep its model is, and the default must not pass unnoticed.
    is_deeper = seeds is not None and len(trimmed.inputs) < len(vertices)
    if is_deeper and workload.model.stated_layers is None:
        raise InputError(
            f"minibatch: the PyG batch has more hops than the model's {workload.n_layers} layers; "
            "give sampler.fanouts one entry per hop, or set model.layers"
        )
    return trimmed if workload.sampler.trim else on_every_layer(block, targets, workload)


def from_pyg_hops(
    n_targets: int, vertices: np.ndarray, hops: Sequence[Any], graph: Graph
) -> Minibatch:
    """Read the (batch_size, n_id, adjs) of PyG's older `NeighborSampler`."""
    edges = [look_up(_pyg_edges(hop), vertices, vertices) for hop in hops]
    return nested(graph, vertices[:n_targets], edges)


def _pyg_seeds(batch: Any, vertices: np.ndarray) -> np.ndarray | None:
    """Return the vertices that a neighbour loader started from, if one made the batch."""
    if hasattr(batch, "root_n_id"):
        return np.asarray(vertices[positions(to_array(batch.root_n_id), vertices)])
    # Only a loader of nodes sets batch_size. Its data may have an edge_label_index all the same.
    if (n_seeds := getattr(batch, "batch_size", None)) is not None:
        return vertices[: int(n_seeds)]
    ends = [to_array(getattr(batch, key)).ravel() for key in _LINK_ENDS if hasattr(batch, key)]
    if ends and hasattr(batch, "input_id"):
        return distinct(vertices[positions(np.concatenate(ends), vertices)])
    return None


def _trimmed(graph: Graph, block: Block, targets: np.ndarray, n_layers: int) -> Minibatch:
    """Give each layer only the edges that reach a target through the layers after it."""
    src, dst = block.sources[block.edge_src], block.sources[block.edge_dst]
    is_read = np.zeros(graph.n_vertices, bool)
    is_read[targets] = True
    layers: list[Edges] = []
    for _ in range(n_layers):
        kept = is_read[dst]
        layers.insert(0, (src[kept], dst[kept]))
        is_read[src[kept]] = True
    return replace(nested(graph, targets, layers), n_sampled_edges=block.n_edges)


def _pyg_edges(holder: Any) -> Edges:
    transposed = getattr(holder, "adj_t", None)
    if transposed is None:
        return two_rows(holder.edge_index)
    is_torch = not hasattr(transposed, "coo")
    ends = transposed.to_sparse_coo().coalesce().indices() if is_torch else transposed.coo()
    return two_rows((ends[1], ends[0]))
