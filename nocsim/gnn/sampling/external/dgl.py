"""DGL's blocks and subgraphs, read by their attributes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.sampling.external.blocks import (
    Edges,
    look_up,
    nested,
    on_every_layer,
    subgraph_block,
    trained_among,
    two_rows,
    vertex_numbers,
)
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph

_DGL_IDS = "_ID"  # dgl.NID


def from_dgl_blocks(blocks: Sequence[Any], graph: Graph) -> Minibatch:
    edges = []
    destinations = _dgl_vertices(graph, blocks[0].srcdata)
    for block in blocks:
        # GraphBolt names only the first block's sources. All later vertices lead that list.
        sources = _dgl_vertices(graph, block.srcdata) if _DGL_IDS in block.srcdata else destinations
        if _DGL_IDS in block.dstdata:
            destinations = _dgl_vertices(graph, block.dstdata)
        else:
            destinations = sources[: block.num_dst_nodes()]
        edges.append(look_up(_edges(block), sources, destinations))
    return nested(graph, destinations, edges)


def from_dgl_subgraph(subgraph: Any, targets: Any, graph: Graph, workload: Workload) -> Minibatch:
    vertices = _dgl_vertices(graph, subgraph.ndata)
    targets = trained_among(graph, vertices) if targets is None else vertex_numbers(graph, targets)
    return on_every_layer(subgraph_block(vertices, _edges(subgraph)), targets, workload)


def _edges(holder: Any) -> Edges:
    """List the edges, converting a graph that is restricted to compressed formats first."""
    return two_rows((holder.formats("coo") if hasattr(holder, "formats") else holder).edges())


def _dgl_vertices(graph: Graph, data: Any) -> np.ndarray:
    if _DGL_IDS not in data or isinstance(data[_DGL_IDS], dict):
        raise InputError(
            "minibatch: the DGL graph needs one type of node, with their ids in the whole graph "
            "under dgl.NID; pass it as the loader gave it"
        )
    return vertex_numbers(graph, data[_DGL_IDS])
