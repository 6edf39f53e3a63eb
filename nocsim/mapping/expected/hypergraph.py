"""The expected traffic of a step, as a hypergraph.

A *node* is a vertex, or a cluster of vertices. A *net* stands for one row that may have to cross
the network. It has a *centre*, the node that the row belongs to, and a *pin* on each node that may
need the row in a batch. Each node is placed on a *site*, which is a tile or a group of tiles.
There are two kinds of net:

    SENDS      the centre's row goes to every site with a pin that needs it, as under `pull`
    RECEIVES   a partial sum comes to the centre from every such site, as under `push`

The row travels once to a site, however many pins there need it. Its chance of doing so is
1 - product(1 - p), over those pins' chances p. So each pin stores its *hazard*, -log(1 - p), since
hazards simply add up: a site whose hazards sum to h needs the row with chance 1 - exp(-h).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from nocsim.base.rounding import in_single
from nocsim.mapping.tuning import SHARED

SENDS, RECEIVES = 0, 1

_HAZARD_STEP = 2.0**-20  # Multiples of this add up without rounding.
_LARGEST_HAZARD = 7.0  # A chance of 0.999.
_SUREST_CHANCE = np.float64(-math.expm1(-_LARGEST_HAZARD))


@dataclass(frozen=True, eq=False)
class Hypergraph:
    """The nets of all layers merged into one set, and what each node needs of its site."""

    pins: sparse.csr_array  # float32[node, net], hazards
    centre: np.ndarray  # int32[net], in rising order
    kind: np.ndarray  # int8[net], SENDS or RECEIVES
    flits: np.ndarray  # float32[net], expected to or from a site that is sure to need the row
    work_cycles: np.ndarray  # float64[node, stage], on a site of mean speed
    size_bytes: np.ndarray  # float64[node]

    @property
    def n_nodes(self) -> int:
        return len(self.size_bytes)

    @cached_property
    def pin_flits(self) -> np.ndarray:
        """The flits that each pin causes on a site that holds no other pin of its net."""
        return self.flits[self.pins.indices] * chance_of(self.pins.data)

    @cached_property
    def affinity(self) -> sparse.csr_array:
        """A symmetric matrix of the flits that would pass between two nodes on different sites.

        Pins on one site share a row, so the pins of a net with many count for less.
        """
        nets = self.pins.indices
        others = np.bincount(nets, self.pins.data, len(self.centre))[nets] - self.pins.data
        weights = (self.pin_flits / (1 + SHARED.pins_on_same_site * others)).astype(np.float32)
        shape = (self.n_nodes, self.n_nodes)
        one_way = sparse.csr_array((weights, self.centre[nets], self.pins.indptr), shape, copy=True)
        one_way.sum_duplicates()
        return sparse.csr_array(one_way + one_way.T)

    @cached_property
    def node_flits(self) -> np.ndarray:
        """The flits that each node would send and receive if no neighbour shared its site."""
        return np.asarray(self.affinity.sum(axis=1, dtype=float))

    def without_empty_nets(self) -> "Hypergraph":
        """Return the hypergraph without the nets that have no pin."""
        is_used = np.bincount(self.pins.indices, minlength=len(self.centre)) > 0
        number = (np.cumsum(is_used) - 1).astype(np.int32)
        entries = self.pins.data, number[self.pins.indices], self.pins.indptr
        return replace(
            self,
            pins=sparse.csr_array(entries, (self.n_nodes, is_used.sum())),
            centre=self.centre[is_used],
            kind=self.kind[is_used],
            flits=self.flits[is_used],
        )


def hazard_of(chance: np.ndarray) -> np.ndarray:
    """Return -log(1 - chance), rounded so that adding and subtracting hazards is exact."""
    hazard = -in_single(np.log1p, -np.minimum(chance, _SUREST_CHANCE))
    return (np.ceil(hazard / _HAZARD_STEP) * _HAZARD_STEP).astype(np.float32)


def chance_of(hazard: np.ndarray) -> np.ndarray:
    """Return 1 - exp(-hazard)."""
    return -in_single(np.expm1, -hazard)


def contract(fine: Hypergraph, cluster_of: np.ndarray) -> Hypergraph:
    """Merge each cluster into one node. A placement of the clusters keeps its traffic."""
    n_clusters, n_nets = int(cluster_of.max()) + 1, len(fine.centre)
    centre = cluster_of[fine.centre]
    pins = _pins_of_clusters(fine, cluster_of, centre)
    # A net with one pin is a plain edge. Edges between the same two clusters merge into one net.
    is_edge = np.bincount(pins.col, minlength=n_nets)[pins.col] == 1
    edge_net = pins.col[is_edge]
    edge_flits = fine.flits[edge_net] * chance_of(pins.data[is_edge]) / _SUREST_CHANCE
    centre_and_kind = 2 * centre[edge_net].astype(np.int64) + fine.kind[edge_net]
    edges = sparse.csr_array(
        (edge_flits, (centre_and_kind, pins.row[is_edge])), (2 * n_clusters, n_clusters)
    ).tocoo()

    centre = np.concatenate([centre, edges.row // 2]).astype(np.int32)
    order = np.argsort(centre, kind="stable")
    number = np.empty(len(order), np.int32)
    number[order] = np.arange(len(order))
    hazards = np.concatenate([pins.data[~is_edge], np.full(edges.nnz, _LARGEST_HAZARD, np.float32)])
    nodes = np.concatenate([pins.row[~is_edge], edges.col])
    nets = np.concatenate([number[pins.col[~is_edge]], number[n_nets:]])
    work = [np.bincount(cluster_of, cycles, n_clusters) for cycles in fine.work_cycles.T]
    return Hypergraph(
        sparse.csr_array((hazards, (nodes, nets)), (n_clusters, len(order))),
        centre[order],
        np.concatenate([fine.kind, edges.row % 2]).astype(np.int8)[order],
        np.concatenate([fine.flits, edges.data]).astype(np.float32)[order],
        np.column_stack(work),
        np.bincount(cluster_of, fine.size_bytes, n_clusters),
    ).without_empty_nets()


def _pins_of_clusters(
    fine: Hypergraph, cluster_of: np.ndarray, centre: np.ndarray
) -> sparse.coo_array:
    """Merge each cluster's pins on a net into one, and drop those in the cluster of its centre."""
    cluster, net = np.repeat(cluster_of, np.diff(fine.pins.indptr)), fine.pins.indices
    is_outside = cluster != centre[net]
    entries = fine.pins.data[is_outside], (cluster[is_outside], net[is_outside])
    pins = sparse.csr_array(entries, (int(cluster_of.max()) + 1, len(centre))).tocoo()
    pins.data = np.minimum(pins.data, np.float32(_LARGEST_HAZARD))
    return pins
