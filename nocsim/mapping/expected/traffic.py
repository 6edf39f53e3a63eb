"""Builds the nets of the hypergraph from the traffic profile.

Every edge of the graph becomes one pin. An edge is *pulled* if its source's row travels, and it is
then a pin of that row's net. It is *pushed* if a partial sum travels, and it is then a pin of its
destination's net. The dataflow says which.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nocsim.base.plugins import Plugin
from nocsim.gnn.profile import LayerProfile
from nocsim.graphs import Graph
from nocsim.mapping.expected.hypergraph import RECEIVES, SENDS, chance_of, hazard_of


class Nets(NamedTuple):
    """Both nets of every vertex. The net of `vertex` and `kind` has number 2 * vertex + kind."""

    pins: sparse.csr_array  # float32[vertex, net], hazards
    flits: np.ndarray  # float32[net]
    is_pushed: np.ndarray  # bool[edge]
    backward_share: float
    """The share of the flits that go against the edges, as gradients do."""
    n_exchanges: int
    """One for each pass of a layer that sends rows."""


class _MergedRows(NamedTuple):
    """The rows of one kind, with the layers averaged in proportion to their bytes."""

    size_bytes: float  # of one row, summed over the layers and both passes
    centre_chance: np.ndarray  # float32[vertex], that the vertex is in a batch
    edge_hazard: np.ndarray  # float32[edge], given that its net's centre is in the batch


def build_nets(
    graph: Graph, layers: Sequence[LayerProfile], dataflow: Plugin, flit_bytes: int
) -> Nets:
    """Return the nets of these layers. A dataflow that is not known here is taken for `pull`."""
    n, src = graph.n_vertices, graph.in_edges.indices
    dst = np.repeat(np.arange(n, dtype=np.int32), graph.in_degrees)
    flits = np.zeros((n, 2), np.float32)

    def merged(kind: int) -> _MergedRows:
        rows = _merge_layers(layers, dst if kind == RECEIVES else src, kind)
        flits[:, kind] = rows.size_bytes / flit_bytes * rows.centre_chance
        return rows

    if dataflow in ("cover", "row-column"):
        # The smallest cover has no closed form, so each edge joins the net that serves more edges.
        rows, sums = merged(SENDS), merged(RECEIVES)
        is_pushed = _edges_per_byte(sums, dst) > _edges_per_byte(rows, src)
        hazard = np.where(is_pushed, sums.edge_hazard, rows.edge_hazard)
    else:
        is_pushed = np.full(len(src), dataflow == "push")
        hazard = merged(RECEIVES if dataflow == "push" else SENDS).edge_hazard
    net = np.where(is_pushed, 2 * dst.astype(np.int64) + RECEIVES, 2 * src.astype(np.int64) + SENDS)
    node, is_used = np.where(is_pushed, src, dst), hazard > 0
    pins = sparse.csr_array((hazard[is_used], (node[is_used], net[is_used])), (n, 2 * n))
    kind = RECEIVES if dataflow == "push" else SENDS
    n_exchanges = sum(1 + (layer.backward_row_bytes > 0) for layer in layers)
    return Nets(pins, flits.ravel(), is_pushed, _backward_share(layers, kind), n_exchanges)


def _row_bytes(layers: Sequence[LayerProfile], kind: int) -> np.ndarray:
    """Return the size of a row or a partial sum, as [layer, forward or backward]."""
    if kind == RECEIVES:
        return np.array([(each.forward_sum_bytes, each.backward_sum_bytes) for each in layers])
    return np.array([(each.forward_row_bytes, each.backward_row_bytes) for each in layers])


def _backward_share(layers: Sequence[LayerProfile], kind: int) -> float:
    edges = np.array([layer.edge_probability.sum(dtype=float) for layer in layers])
    forward, backward = (edges[:, None] * _row_bytes(layers, kind)).sum(axis=0)
    return float(backward / (forward + backward)) if backward else 0.0


def _merge_layers(layers: Sequence[LayerProfile], centre_of: np.ndarray, kind: int) -> _MergedRows:
    """Average the layers' chances for one kind of net. `centre_of` gives each edge's centre."""
    size_bytes = _row_bytes(layers, kind).sum(axis=1)
    edge = np.zeros(len(centre_of), np.float32)
    centre = np.zeros(len(layers[0].source_probability), np.float32)
    for share, layer in zip((size_bytes / size_bytes.sum()).tolist(), layers, strict=True):
        is_centre = layer.destination_probability if kind == RECEIVES else layer.source_probability
        edge += share * layer.edge_probability
        centre += share * is_centre
    # If the centre is not in the batch, none of its edges is. So they are not independent.
    given_centre = edge / np.maximum(centre, np.float32(1e-30))[centre_of]
    return _MergedRows(float(size_bytes.sum()), centre, hazard_of(given_centre))


def _edges_per_byte(rows: _MergedRows, centre_of: np.ndarray) -> np.ndarray:
    """Return, for each edge, how many edges its net's row would serve, divided by its size."""
    chance = chance_of(rows.edge_hazard)
    return np.asarray((1 + np.bincount(centre_of, chance)[centre_of] - chance) / rows.size_bytes)
