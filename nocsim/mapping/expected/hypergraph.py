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

A row that is seldom wanted twice in a batch gains nothing from that sharing. It gets no net, but a
plain *edge* to each node that may want it. Edges are much quicker to price than pins.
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
    """The edges and nets of all layers, merged, and what each node needs of its site."""

    edges: sparse.csr_array  # float32[dst node, src node], flits if they lie on different sites
    pins: sparse.csr_array  # float32[node, net], hazards
    centre: np.ndarray  # int32[net], in rising order
    kind: np.ndarray  # int8[net], SENDS or RECEIVES
    flits: np.ndarray  # float32[net], expected to or from a site that is sure to need the row
    work_cycles: np.ndarray  # float64[node, stage], on a site of mean speed
    size_bytes: np.ndarray  # float64[node]

    @property
    def n_nodes(self) -> int:
        return len(self.size_bytes)

    @property
    def is_empty(self) -> bool:
        return not (self.edges.nnz or self.pins.nnz)

    @property
    def effort(self) -> float:
        """The effort of visiting every node once, as `tuning.py` counts it."""
        return float(self.pins.nnz + self.edges.nnz + SHARED.node_effort * self.n_nodes)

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
        one_way += self.edges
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
    n_clusters, centre = int(cluster_of.max()) + 1, cluster_of[fine.centre]
    pins = _pins_of_clusters(fine, cluster_of, centre)
    is_lone = np.bincount(pins.col, minlength=len(centre))[pins.col] == 1
    lone = sparse.coo_array(
        (pins.data[is_lone], (pins.row[is_lone], pins.col[is_lone])), pins.shape
    )
    order = np.argsort(centre, kind="stable")
    number = np.empty(len(order), np.int32)
    number[order] = np.arange(len(order))
    entries = pins.data[~is_lone], (pins.row[~is_lone], number[pins.col[~is_lone]])
    work = [np.bincount(cluster_of, cycles, n_clusters) for cycles in fine.work_cycles.T]
    return Hypergraph(
        _merged_edges(fine.edges, cluster_of) + _as_edges(lone, centre, fine),
        sparse.csr_array(entries, pins.shape),
        centre[order],
        fine.kind[order],
        fine.flits[order],
        np.column_stack(work),
        np.bincount(cluster_of, fine.size_bytes, n_clusters),
    ).without_empty_nets()


def _merged_edges(edges: sparse.csr_array, cluster_of: np.ndarray) -> sparse.csr_array:
    """Add up the edges between each two clusters, and drop those within one."""
    n, n_clusters = len(cluster_of), int(cluster_of.max()) + 1
    members = sparse.csr_array((np.ones(n, np.float32), (cluster_of, np.arange(n, dtype=np.int32))))
    src = cluster_of[edges.indices]
    flits = edges.data * (src != np.repeat(cluster_of, np.diff(edges.indptr)))
    return members @ sparse.csr_array((flits, src, edges.indptr), (n, n_clusters))


def _as_edges(pins: sparse.coo_array, centre: np.ndarray, fine: Hypergraph) -> sparse.csr_array:
    """Turn each of these pins, which is the only one of its net, into an edge."""
    node, net = pins.row, pins.col
    sends, flits = fine.kind[net] == SENDS, fine.flits[net] * chance_of(pins.data)
    ends = np.where(sends, node, centre[net]), np.where(sends, centre[net], node)
    return sparse.csr_array((flits, ends), (pins.shape[0],) * 2)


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
