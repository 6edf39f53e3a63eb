"""Builds the edges and nets of the hypergraph from the traffic profile.

An edge of the graph is *pulled* if its source's row travels, and it is then a pin of that row's
net. It is *pushed* if a partial sum travels, and it is then a pin of its destination's net. The
dataflow says which. If a net would seldom serve two of its pins at once, they stay plain edges.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nocsim.base.plugins import Plugin
from nocsim.gnn.profile import LayerProfile
from nocsim.graphs import Graph
from nocsim.mapping.expected.hypergraph import RECEIVES, SENDS, hazard_of
from nocsim.mapping.tuning import SHARED

_TINY = np.float32(1e-30)


class Nets(NamedTuple):
    """Both nets of every vertex. The net of `vertex` and `kind` has number 2 * vertex + kind."""

    edges: sparse.csr_array  # float32[dst, src], flits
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
    edge_chance: np.ndarray  # float32[edge]


def build_nets(
    graph: Graph, layers: Sequence[LayerProfile], dataflow: Plugin, flit_bytes: int
) -> Nets:
    """Return the nets of these layers. A dataflow that is not known here is taken for `pull`."""
    n, src = graph.n_vertices, graph.in_edges.indices
    dst = np.repeat(np.arange(n, dtype=np.int32), graph.in_degrees)
    rows, sums = _merge_layers(layers, SENDS), _merge_layers(layers, RECEIVES)
    is_pushed = np.full(len(src), dataflow == "push")
    if dataflow in ("cover", "row-column"):
        # The smallest cover has no closed form, so each edge joins the net that serves more edges.
        is_pushed = _edges_per_byte(sums, dst) > _edges_per_byte(rows, src)
    net = np.where(is_pushed, 2 * dst + RECEIVES, 2 * src + SENDS)
    chance = np.where(is_pushed, sums.edge_chance, rows.edge_chance)
    centre_chance = np.column_stack([rows.centre_chance, sums.centre_chance]).ravel()
    row_flits = np.tile(np.array([rows.size_bytes, sums.size_bytes], np.float32) / flit_bytes, n)

    is_shared = np.bincount(net, chance, 2 * n) > SHARED.least_pins_served * centre_chance
    is_pin = is_shared[net] & (chance > 0)
    edge_flits = row_flits[net] * chance * ~is_pin
    edges = sparse.csr_array((edge_flits, src, graph.in_edges.indptr), (n, n), copy=True)
    edges.eliminate_zeros()
    node, net = np.where(is_pushed, src, dst)[is_pin], net[is_pin]
    # If the centre is not in the batch, none of its edges is. So they are not independent.
    hazard = hazard_of(chance[is_pin] / centre_chance[net].clip(min=_TINY))
    return Nets(
        edges,
        sparse.csr_array((hazard, (node, net)), (n, 2 * n)),
        row_flits * centre_chance,
        is_pushed,
        _backward_share(layers, RECEIVES if dataflow == "push" else SENDS),
        sum(1 + (layer.backward_row_bytes > 0) for layer in layers),
    )


def _row_bytes(layers: Sequence[LayerProfile], kind: int) -> np.ndarray:
    """Return the size of a row or a partial sum, as [layer, forward or backward]."""
    if kind == RECEIVES:
        return np.array([(each.forward_sum_bytes, each.backward_sum_bytes) for each in layers])
    return np.array([(each.forward_row_bytes, each.backward_row_bytes) for each in layers])


def _backward_share(layers: Sequence[LayerProfile], kind: int) -> float:
    edges = np.array([layer.edge_probability.sum(dtype=float) for layer in layers])
    forward, backward = (edges[:, None] * _row_bytes(layers, kind)).sum(axis=0)
    return float(backward / (forward + backward)) if backward else 0.0


def _merge_layers(layers: Sequence[LayerProfile], kind: int) -> _MergedRows:
    """Average the layers' chances for one kind of net."""
    size_bytes = _row_bytes(layers, kind).sum(axis=1)
    edge = np.zeros_like(layers[0].edge_probability)
    centre = np.zeros(len(layers[0].source_probability), np.float32)
    for share, layer in zip((size_bytes / size_bytes.sum()).tolist(), layers, strict=True):
        is_centre = layer.destination_probability if kind == RECEIVES else layer.source_probability
        edge += share * layer.edge_probability
        centre += share * is_centre
    return _MergedRows(float(size_bytes.sum()), centre, edge)


def _edges_per_byte(rows: _MergedRows, centre_of: np.ndarray) -> np.ndarray:
    """Return, for each edge, how many edges its net's row would serve, divided by its size."""
    chance = np.minimum(rows.edge_chance / rows.centre_chance.clip(min=_TINY)[centre_of], 1)
    served = np.bincount(centre_of, chance).astype(np.float32)
    return np.asarray((1 + served[centre_of] - chance) / np.float32(rows.size_bytes))
