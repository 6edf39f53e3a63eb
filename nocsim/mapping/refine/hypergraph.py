"""Expected traffic as a hypergraph, whose cost for any placement has a closed form.

Under `pull`, vertex u's row goes to tile t with chance 1 - product of (1 - P(u -> v is sampled))
over u's neighbours v on t. That is a net with centre u and a pin for each v. Under `push` the
centre is the destination. Under `cover` each edge joins whichever of the two hypergraph is larger.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from nocsim.base.rounding import in_single
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.refine.moves import RECEIVES, SENDS
from nocsim.mapping.refine.tuning import TUNING

_HAZARD_STEP = 2.0**-20  # Multiples of this add up without rounding.
_LARGEST_HAZARD = 7.0  # A chance of 0.999.
_SUREST_CHANCE = np.float64(-math.expm1(-_LARGEST_HAZARD))


@dataclass(frozen=True, eq=False)
class Hypergraph:
    """Nodes are vertices or clusters of them. All layers are merged, weighted by their flits."""

    pins: sparse.csr_array  # float32[node, net], hazards
    centre: np.ndarray  # int32[net], sorted
    kind: np.ndarray  # int8[net], SENDS or RECEIVES
    flits: np.ndarray  # float32[net], to or from a tile that is sure to need it
    needs: np.ndarray  # float64[node, 3]: dense FLOPs, sparse FLOPs and bytes
    backward_share: float
    """The share of the flits that go against the edges."""

    @property
    def n_nodes(self) -> int:
        return len(self.needs)

    @property
    def pin_nodes(self) -> np.ndarray:
        return np.repeat(np.arange(self.n_nodes, dtype=np.int32), np.diff(self.pins.indptr))

    @property
    def pin_flits(self) -> np.ndarray:
        """What each pin adds to a tile that holds no other pin of its net."""
        return self.flits[self.pins.indices] * -in_single(np.expm1, -self.pins.data)

    @cached_property
    def affinity(self) -> sparse.csr_array:
        """The flits between each two nodes, as a symmetric matrix.

        Pins on one tile share a row, so those of a net with many weigh less.
        """
        nets = self.pins.indices
        others = np.bincount(nets, self.pins.data, len(self.centre))[nets] - self.pins.data
        weights = (self.pin_flits / (1 + TUNING.pins_on_same_tile * others)).astype(np.float32)
        shape = (self.n_nodes, self.n_nodes)
        one_way = sparse.csr_array((weights, self.centre[nets], self.pins.indptr), shape, copy=True)
        one_way.sum_duplicates()
        return sparse.csr_array(one_way + one_way.T)

    def with_needs(self, needs: np.ndarray) -> "Hypergraph":
        changed = replace(self, needs=needs)
        vars(changed)["affinity"] = self.affinity
        return changed


@dataclass(frozen=True, eq=False)
class _Rows:
    """One kind of row, over all layers."""

    flits: float
    edge_hazard: np.ndarray  # given that the centre takes part
    centre_chance: np.ndarray


def build_hypergraph(problem: MappingProblem) -> Hypergraph:
    """Return the hypergraph of the problem's dataflow, with a node for each vertex."""
    graph, profile = problem.graph, problem.profile
    n, src = graph.n_vertices, graph.in_edges.indices
    dst = np.repeat(np.arange(n, dtype=np.int32), graph.in_degrees)
    rows, sums = _merge_layers(problem, src, SENDS), _merge_layers(problem, dst, RECEIVES)
    if problem.dataflow in ("cover", "row-column"):
        pushed = _edges_per_flit(sums, dst) > _edges_per_flit(rows, src)
    else:
        pushed = np.full(len(src), problem.dataflow == "push")
    hazard = np.where(pushed, sums.edge_hazard, rows.edge_hazard)
    net = np.where(pushed, 2 * dst.astype(np.int64) + RECEIVES, 2 * src.astype(np.int64) + SENDS)
    used = hazard > 0
    pins = sparse.csr_array(
        (hazard[used], (np.where(pushed, src, dst)[used], net[used])), (n, 2 * n)
    )
    flits = np.column_stack([rows.flits * rows.centre_chance, sums.flits * sums.centre_chance])
    edge_flops = sum(layer.edge_flops * layer.edge_probability[pushed] for layer in profile.layers)
    shifted = np.bincount(src[pushed], edge_flops, n) - np.bincount(dst[pushed], edge_flops, n)
    sparse_flops = np.maximum(profile.sparse_flops + shifted, 0)
    return _without_empty_nets(
        Hypergraph(
            pins,
            centre=np.arange(n, dtype=np.int32).repeat(2),
            kind=np.tile(np.array([SENDS, RECEIVES], np.int8), n),
            flits=flits.ravel().astype(np.float32),
            needs=np.column_stack([profile.dense_flops, sparse_flops, profile.memory_bytes]),
            backward_share=_backward_share(problem, problem.dataflow == "push"),
        )
    )


def _layer_flits(problem: MappingProblem, sums: bool) -> np.ndarray:
    """The flits of one row, as [layer, forward or backward]."""
    sizes = [
        (layer.forward_sum_bytes, layer.backward_sum_bytes)
        if sums
        else (layer.forward_row_bytes, layer.backward_row_bytes)
        for layer in problem.profile.layers
    ]
    return np.array(sizes, float) / problem.wafer.router.flit_bytes


def _backward_share(problem: MappingProblem, sums: bool) -> float:
    edges = [layer.edge_probability.sum(dtype=float) for layer in problem.profile.layers]
    forward, backward = np.array(edges) @ _layer_flits(problem, sums)
    return float(backward / (forward + backward)) if backward else 0.0


def _merge_layers(problem: MappingProblem, centres: np.ndarray, kind: int) -> _Rows:
    """A centre's edges are all absent when it is, so their chances are taken given it."""
    layers, flits = problem.profile.layers, _layer_flits(problem, kind == RECEIVES)
    edge = np.zeros(len(centres), np.float32)
    centre = np.zeros(problem.graph.n_vertices, np.float32)
    for share, layer in zip((flits.sum(axis=1) / flits.sum()).tolist(), layers, strict=True):
        edge += share * layer.edge_probability
        centre += share * (layer.destination_probability if kind else layer.source_probability)
    given_centre = edge / np.maximum(centre, np.float32(1e-30))[centres]
    return _Rows(float(flits.sum()), _hazard_of(given_centre), centre)


def _hazard_of(chance: np.ndarray) -> np.ndarray:
    hazard = -in_single(np.log1p, -np.minimum(chance, _SUREST_CHANCE))
    return (np.ceil(hazard / _HAZARD_STEP) * _HAZARD_STEP).astype(np.float32)


def _edges_per_flit(rows: _Rows, centres: np.ndarray) -> np.ndarray:
    """For each edge, how many edges are expected to share a flit of its net's row."""
    chance = -in_single(np.expm1, -rows.edge_hazard)
    return np.asarray((1 + np.bincount(centres, chance)[centres] - chance) / rows.flits)


def _without_empty_nets(hypergraph: Hypergraph) -> Hypergraph:
    used = np.bincount(hypergraph.pins.indices, minlength=len(hypergraph.centre)) > 0
    number = (np.cumsum(used) - 1).astype(np.int32)
    pins = sparse.csr_array(
        (hypergraph.pins.data, number[hypergraph.pins.indices], hypergraph.pins.indptr),
        (hypergraph.n_nodes, used.sum()),
    )
    return Hypergraph(
        pins,
        hypergraph.centre[used],
        hypergraph.kind[used],
        hypergraph.flits[used],
        hypergraph.needs,
        hypergraph.backward_share,
    )


def contract(hypergraph: Hypergraph, cluster_of: np.ndarray) -> Hypergraph:
    """Return the hypergraph between clusters, in which a placement has the same traffic."""
    n = int(cluster_of.max()) + 1
    centre, node, net = (
        cluster_of[hypergraph.centre],
        cluster_of[hypergraph.pin_nodes],
        hypergraph.pins.indices,
    )
    outer = node != centre[net]
    merged = sparse.csr_array(
        (hypergraph.pins.data[outer], (node[outer], net[outer])), (n, len(centre))
    )
    pins = merged.tocoo()
    hazard = np.minimum(pins.data, np.float32(_LARGEST_HAZARD))
    # Nets with one pin are plain edges, and those between the same two clusters add up.
    lone = np.bincount(pins.col, minlength=len(centre))[pins.col] == 1
    of_lone = pins.col[lone]
    sure_flits = hypergraph.flits[of_lone] * -in_single(np.expm1, -hazard[lone]) / _SUREST_CHANCE
    keys = 2 * centre[of_lone].astype(np.int64) + hypergraph.kind[of_lone]
    edges = sparse.csr_array((sure_flits, (keys, pins.row[lone])), (2 * n, n)).tocoo()
    centre = np.concatenate([centre, edges.row // 2]).astype(np.int32)
    order = np.argsort(centre, kind="stable")
    number = np.empty(len(order), np.int32)
    number[order] = np.arange(len(order))
    hazards = np.concatenate([hazard[~lone], np.full(edges.nnz, _LARGEST_HAZARD, np.float32)])
    nodes = np.concatenate([pins.row[~lone], edges.col])
    numbers = np.concatenate([number[pins.col[~lone]], number[len(hypergraph.centre) :]])
    return _without_empty_nets(
        Hypergraph(
            sparse.csr_array((hazards, (nodes, numbers)), (n, len(order))),
            centre[order],
            np.concatenate([hypergraph.kind, edges.row % 2]).astype(np.int8)[order],
            np.concatenate([hypergraph.flits, edges.data]).astype(np.float32)[order],
            np.column_stack([np.bincount(cluster_of, need, n) for need in hypergraph.needs.T]),
            hypergraph.backward_share,
        )
    )
