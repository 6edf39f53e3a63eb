"""A small directed graph, for nocsim and for PyG."""

import numpy as np

from nocsim.graphs import Graph, load_graph

GRAPH = load_graph(Graph.from_edges(*np.random.default_rng(0).integers(200, size=(2, 900)), 200))
_EDGES = GRAPH.in_edges.tocoo()


def pyg_data(**fields):
    import torch
    from torch_geometric.data import Data

    edges = torch.tensor(np.stack([_EDGES.col, _EDGES.row]), dtype=torch.long)
    return Data(torch.zeros(GRAPH.n_vertices, 4), edges, **fields)


def edge_set(block):
    return set(zip(block.sources[block.edge_src], block.sources[block.edge_dst], strict=True))


def edges_among(vertices):
    kept = np.isin(_EDGES.col, vertices) & np.isin(_EDGES.row, vertices)
    return set(zip(_EDGES.col[kept], _EDGES.row[kept], strict=True))
