"""Samplers that pick vertices, and run every layer on all the edges among them.

They pick from the whole graph, and the training vertices among those picked have a loss.
"""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from scipy import sparse

from nocsim.base.arrays import distinct, ranges
from nocsim.base.errors import InputError
from nocsim.gnn.minibatch import Block, Minibatch
from nocsim.gnn.sampling.base import Frequencies, Sampler, edge_destinations, log_of_complement
from nocsim.graphs.partition import partition

MAX_WALK_STEPS = 2**27

_WORD_BITS = 64  # Profiling batches are counted side by side, one to a bit.
_MAX_PROFILING_WORDS = 16
_PROFILING_STEPS = 2**25


class SubgraphSampler(Sampler):
    @abstractmethod
    def pick_vertices(self, rng: np.random.Generator) -> np.ndarray:
        """Repeats are allowed."""

    @abstractmethod
    def chances(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the chance that each vertex is picked, and that both ends of each edge are."""

    def sample(self, rng: np.random.Generator) -> Minibatch:
        graph = self.graph
        vertices = distinct(self.pick_vertices(rng)).astype(np.int32)
        position = np.full(graph.n_vertices, -1, np.int32)
        position[vertices] = np.arange(len(vertices))
        degrees = graph.in_degrees[vertices]
        neighbors = graph.in_edges.indices[ranges(graph.in_edges.indptr[vertices], degrees)]
        edge_src, edge_dst = position[neighbors], np.repeat(position[vertices], degrees)
        inside = edge_src >= 0
        return self._on_every_layer(
            Block(vertices, len(vertices), edge_src[inside], edge_dst[inside])
        )

    def _on_every_layer(self, block: Block) -> Minibatch:
        targets = block.sources[self.is_train[block.sources]]
        return Minibatch((block,) * self.n_layers, targets, block.n_edges)

    def frequencies(self, rng: np.random.Generator) -> tuple[list[Frequencies], np.ndarray]:
        vertex, edge = self.chances(rng)
        layer = Frequencies(np.clip(edge, 0, 1), vertex, vertex)
        return [layer] * self.n_layers, vertex * self.is_train

    def _edge_ends(self) -> tuple[np.ndarray, np.ndarray]:
        return self.graph.in_edges.indices, edge_destinations(self.graph)


class FullBatch(SubgraphSampler):
    def pick_vertices(self, rng: np.random.Generator) -> np.ndarray:
        return np.arange(self.graph.n_vertices, dtype=np.int32)

    def sample(self, rng: np.random.Generator) -> Minibatch:
        edge_src, edge_dst = self._edge_ends()
        vertices = self.pick_vertices(rng)
        return self._on_every_layer(
            Block(vertices, len(vertices), edge_src.astype(np.int32, copy=False), edge_dst)
        )

    def chances(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return np.ones(self.graph.n_vertices), np.ones(self.graph.n_edges, np.float32)


class SaintNode(SubgraphSampler):
    """GraphSAINT: `batch` draws with replacement, in proportion to out-degree."""

    @cached_property
    def _per_draw(self) -> np.ndarray:
        weights = self.graph.out_degrees if self.graph.n_edges else np.ones(self.graph.n_vertices)
        return np.asarray(weights / weights.sum())

    def pick_vertices(self, rng: np.random.Generator) -> np.ndarray:
        return np.flatnonzero(rng.multinomial(self.spec.batch, self._per_draw))

    def chances(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        def any_draw(per_draw: np.ndarray) -> np.ndarray:
            return np.asarray(-np.expm1(self.spec.batch * log_of_complement(per_draw)))

        u, v = self._edge_ends()
        vertex = any_draw(self._per_draw)
        return vertex, vertex[u] + vertex[v] - any_draw(self._per_draw[u] + self._per_draw[v])


class SaintEdge(SubgraphSampler):
    """GraphSAINT: each undirected edge on its own, in proportion to 1/deg(u) + 1/deg(v)."""

    @cached_property
    def _pairs(self) -> sparse.coo_array:
        return sparse.triu(self.graph.undirected, format="coo")

    @cached_property
    def _pair_chance(self) -> np.ndarray:
        return self._keep_chance(self._pairs.row, self._pairs.col)

    def _keep_chance(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        degrees = np.diff(self.graph.undirected.indptr)
        # Each vertex that has an edge adds 1 to the sum of the weights.
        scale = self.spec.batch / max(int(np.count_nonzero(degrees)), 1)
        return np.asarray(np.minimum(scale * (1 / degrees[u] + 1 / degrees[v]), 1))

    def pick_vertices(self, rng: np.random.Generator) -> np.ndarray:
        kept = rng.random(self._pairs.nnz) < self._pair_chance
        return np.concatenate([self._pairs.row[kept], self._pairs.col[kept]])

    def chances(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        log_dropped = log_of_complement(self._pair_chance)
        log_absent = np.zeros(self.graph.n_vertices)
        for ends in (self._pairs.row, self._pairs.col):
            log_absent += np.bincount(ends, log_dropped, self.graph.n_vertices)
        u, v = self._edge_ends()
        log_neither = log_absent[u] + log_absent[v] - log_of_complement(self._keep_chance(u, v))
        vertex = -np.expm1(log_absent)
        return vertex, vertex[u] + vertex[v] + np.expm1(log_neither)


class SaintWalk(SubgraphSampler):
    """GraphSAINT: walks along out-edges from `batch` uniform roots. A dead end stops a walk."""

    @cached_property
    def _out_edges(self) -> sparse.csc_array:
        return self.graph.in_edges.tocsc()

    @property
    def _n_steps(self) -> int:
        return self.spec.batch * (self.spec.walk_length + 1)

    def pick_vertices(self, rng: np.random.Generator) -> np.ndarray:
        if self._n_steps > MAX_WALK_STEPS:
            raise InputError(
                f"the walks would visit {self._n_steps:,} vertices, over the limit of "
                f"{MAX_WALK_STEPS:,}; lower sampler.batch or sampler.walk_length"
            )
        edges, degrees = self._out_edges, self.graph.out_degrees
        visits = [rng.integers(self.graph.n_vertices, size=self.spec.batch)]
        for _ in range(self.spec.walk_length):
            at = visits[-1][degrees[visits[-1]] > 0]
            visits.append(edges.indices[edges.indptr[at] + rng.integers(degrees[at])])
        return np.concatenate(visits)

    def chances(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Count over profiling batches, since walks that meet themselves have no closed form."""
        u, v = self._edge_ends()
        n_words = int(
            np.clip(_PROFILING_STEPS / self._n_steps / _WORD_BITS, 1, _MAX_PROFILING_WORDS)
        )
        vertex, edge = np.zeros(self.graph.n_vertices), np.zeros(len(u), np.float32)
        for _ in range(n_words):
            in_batch = np.zeros(self.graph.n_vertices, np.uint64)
            for bit in range(_WORD_BITS):
                in_batch[self.pick_vertices(rng)] |= np.uint64(1 << bit)
            vertex += np.bitwise_count(in_batch)
            edge += np.bitwise_count(in_batch[u] & in_batch[v])
        return vertex / (n_words * _WORD_BITS), edge / (n_words * _WORD_BITS)


class ClusterSampler(SubgraphSampler):
    """Cluster-GCN: some of the graph's clusters, with the edges between them too."""

    @cached_property
    def cluster_of(self) -> np.ndarray:
        # The clusters belong to the recipe: the profile and the timed batches must share them.
        return partition(self.graph.undirected, self._n_clusters, seed=0)

    @property
    def _n_clusters(self) -> int:
        return min(self.spec.clusters, self.graph.n_vertices)

    @property
    def _n_joined(self) -> int:
        return min(self.spec.clusters_per_batch, self._n_clusters)

    def pick_vertices(self, rng: np.random.Generator) -> np.ndarray:
        joined = rng.permutation(self._n_clusters) < self._n_joined
        return np.flatnonzero(joined[self.cluster_of])

    def chances(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        one = self._n_joined / self._n_clusters
        both = one * (self._n_joined - 1) / max(self._n_clusters - 1, 1)
        u, v = self._edge_ends()
        within = self.cluster_of[u] == self.cluster_of[v]
        return np.full(self.graph.n_vertices, one), np.where(within, one, both)
