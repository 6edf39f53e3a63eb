"""The graph that a GNN trains on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Graph:
    """A directed graph on vertices 0 to n - 1. An undirected edge is stored both ways."""

    in_edges: sparse.csr_array
    """Row v lists the sources u of the edges u -> v: boolean, sorted, no repeats or self loops."""
    name: str = "graph"
    ids: np.ndarray | None = None
    """The user's own id of each vertex, if it is not the vertex's number."""
    train_vertices: np.ndarray | None = None
    """Sorted; None if every vertex is a training vertex."""
    features: int | None = None
    classes: int | None = None
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """How the graph was read, in words."""
    assumed_widths: Mapping[str, int] = field(default_factory=dict)
    """The "features" and "classes" that nobody gave, with the defaults that were used."""
    fixed_widths: tuple[str, ...] = ()
    """The widths written after the graph's name. The `[graph]` section cannot change them."""

    @property
    def n_vertices(self) -> int:
        return int(self.in_edges.shape[0])

    @property
    def n_edges(self) -> int:
        """Directed edges."""
        return int(self.in_edges.nnz)

    @property
    def vertex_ids(self) -> np.ndarray:
        """What to call each vertex in any output: `ids`, or else its number."""
        return np.arange(self.n_vertices) if self.ids is None else np.asarray(self.ids)

    @cached_property
    def in_degrees(self) -> np.ndarray:
        return np.diff(self.in_edges.indptr).astype(np.int64)

    @cached_property
    def out_degrees(self) -> np.ndarray:
        return np.bincount(self.in_edges.indices, minlength=self.n_vertices)

    @cached_property
    def undirected(self) -> sparse.csr_array:
        """The simple undirected graph, in the form of `in_edges`."""
        both_ways = sparse.csr_array(self.in_edges + self.in_edges.T)
        both_ways.sort_indices()
        return both_ways

    @property
    def is_directed(self) -> bool:
        return bool(self.undirected.nnz != self.n_edges)

    @classmethod
    def from_edges(
        cls, src: np.ndarray, dst: np.ndarray, n_vertices: int, **fields: object
    ) -> "Graph":
        """Build from edges src[i] -> dst[i], dropping repeats and self loops."""
        src, dst = np.asarray(src, np.int32), np.asarray(dst, np.int32)
        kept = src != dst
        entries = np.ones(np.count_nonzero(kept), bool), (dst[kept], src[kept])
        in_edges = sparse.csr_array(entries, shape=(n_vertices, n_vertices))
        in_edges.sum_duplicates()
        return cls(in_edges, **fields)  # type: ignore[arg-type]
