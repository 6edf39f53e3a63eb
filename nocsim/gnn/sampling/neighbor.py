"""Neighbour sampling: in-edges, uniformly and without replacement, hop by hop from the targets.

DGL samples afresh at every hop for all the vertices found so far, and gives each layer its own
hop. PyG expands a vertex only once, and merges the hops into one subgraph.
"""

from itertools import accumulate

import numpy as np

from nocsim.base.arrays import distinct, pair_keys, ranges
from nocsim.base.rounding import in_single
from nocsim.gnn.minibatch import Block, Minibatch
from nocsim.gnn.sampling.base import Frequencies, Sampler, edge_destinations, log_of_complement
from nocsim.gnn.sampling.subsets import draw_subsets
from nocsim.gnn.workload import ALL_NEIGHBORS
from nocsim.graphs import Graph

_ABSENT = -1


class NeighborSampler(Sampler):
    @property
    def n_targets(self) -> int:
        return min(self.spec.batch, len(self.train_vertices))

    def sample(self, rng: np.random.Generator) -> Minibatch:
        targets = np.sort(rng.choice(self.train_vertices, self.n_targets, replace=False))
        hops = self._expand(targets.astype(np.int32), rng)
        if self.spec.convention == "dgl":
            blocks = hops[::-1]
        elif self.spec.trim:
            blocks = [_merge(hops[:n], hops[n - 1].n_destinations) for n in range(len(hops), 0, -1)]
        else:
            blocks = [_merge(hops, hops[-1].n_sources)] * self.n_layers
        return Minibatch(tuple(blocks), hops[0].destinations, sum(hop.n_edges for hop in hops))

    def _expand(self, targets: np.ndarray, rng: np.random.Generator) -> list[Block]:
        found = targets
        position = np.full(self.graph.n_vertices, _ABSENT, np.int32)
        position[found] = np.arange(len(found))
        hops: list[Block] = []
        for fanout in self.spec.fanouts:
            first = hops[-1].n_destinations if hops and self.spec.convention == "pyg" else 0
            neighbors, counts = _draw_neighbors(self.graph, found[first:], fanout, rng)
            n_before = len(found)
            found = np.concatenate([found, distinct(neighbors[position[neighbors] == _ABSENT])])
            position[found[n_before:]] = np.arange(n_before, len(found))
            edge_dst = np.repeat(np.arange(first, n_before, dtype=np.int32), counts)
            hops.append(Block(found, n_before, position[neighbors], edge_dst))
        return hops

    def frequencies(self, rng: np.random.Generator) -> tuple[list[Frequencies], np.ndarray]:
        hops = self._hop_frequencies()
        if self.spec.convention == "dgl":
            return hops[::-1], hops[0].destination
        merged = list(accumulate(hops, lambda a, b: b._replace(edge=a.edge + b.edge)))
        if self.spec.trim:
            return merged[::-1], hops[0].destination
        whole = merged[-1]._replace(destination=merged[-1].source)
        return [whole] * self.n_layers, hops[0].destination

    def _hop_frequencies(self) -> list[Frequencies]:
        """Pass chances along the edges, taking a vertex's neighbours as independent.

        For an edge u -> v, `found_without` is the chance that v has been found, leaving out the
        ways that pass through u, and `taken` the chance that v has then picked u. Counting those
        ways would let a vertex find itself, and swell a sparse graph's inputs by a fifth.
        """
        graph, once = self.graph, self.spec.convention == "pyg"
        edge_src, edge_dst = graph.in_edges.indices, edge_destinations(graph)
        reverse = _reverse_edges(graph, edge_dst)
        found = self.is_train * (self.n_targets / len(self.train_vertices))
        log_not_target = log_of_complement(found)
        found_without = found.astype(np.float32)[edge_dst]
        expanded, expanded_without = np.zeros_like(found), np.zeros_like(found_without)
        taken = np.zeros_like(found_without)
        hops = []
        for fanout in self.spec.fanouts:
            share = _sampled_counts(graph.in_degrees, fanout) / np.maximum(graph.in_degrees, 1)
            edge = ((found - expanded) * share).astype(np.float32)[edge_dst]
            spent = expanded_without if once else taken
            taken = taken + (found_without - spent) * share.astype(np.float32)[edge_dst]
            log_missed = log_of_complement(taken)
            log_absent = log_not_target + np.bincount(edge_src, log_missed, graph.n_vertices)
            hops.append(Frequencies(edge, np.maximum(-np.expm1(log_absent), found), found))
            if once:
                expanded, expanded_without = found, found_without
            found = hops[-1].source
            if len(hops) < len(self.spec.fanouts):
                through_source = np.append(log_missed, np.float32(0))[reverse]
                log_absent_without = log_absent.astype(np.float32)[edge_dst] - through_source
                found_without = np.maximum(-in_single(np.expm1, log_absent_without), found_without)
        return hops


def _sampled_counts(degrees: np.ndarray, fanout: int) -> np.ndarray:
    return degrees if fanout == ALL_NEIGHBORS else np.minimum(degrees, fanout)


def _draw_neighbors(
    graph: Graph, vertices: np.ndarray, fanout: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the picked in-neighbours, vertex by vertex, and how many each vertex has."""
    starts, degrees = graph.in_edges.indptr[vertices], graph.in_degrees[vertices]
    counts = _sampled_counts(degrees, fanout)
    edges = ranges(starts, counts)
    chooses = counts < degrees
    if fanout > 0 and chooses.any():
        picks = np.empty((np.count_nonzero(chooses), fanout), np.int64)
        draw_subsets(degrees[chooses], rng.random(picks.shape), np.full(degrees.max(), -1), picks)
        edges[np.repeat(chooses, counts)] = (starts[chooses, None] + picks).ravel()
    return graph.in_edges.indices[edges].astype(np.int32, copy=False), counts


def _merge(hops: list[Block], n_destinations: int) -> Block:
    return Block(
        hops[-1].sources,
        n_destinations,
        np.concatenate([hop.edge_src for hop in hops]),
        np.concatenate([hop.edge_dst for hop in hops]),
    )


def _reverse_edges(graph: Graph, edge_dst: np.ndarray) -> np.ndarray:
    """Return where each edge's reverse is, or the number of edges if it has none."""
    edges = graph.in_edges
    numbered = type(edges)((np.arange(edges.nnz), edges.indices, edges.indptr), shape=edges.shape)
    flipped = numbered.tocsc()
    if np.array_equal(flipped.indptr, edges.indptr) and np.array_equal(
        flipped.indices, edges.indices
    ):
        return np.asarray(flipped.data)
    # Both lists of keys are sorted, which makes the search quick.
    keys = pair_keys(edge_dst, edges.indices, graph.n_vertices)
    flipped_keys = pair_keys(edges.indices[flipped.data], flipped.indices, graph.n_vertices)
    at = np.minimum(np.searchsorted(flipped_keys, keys), edges.nnz - 1)
    return np.where(flipped_keys[at] == keys, flipped.data[at], edges.nnz)
