"""Making a graph from numbered edges or from a matrix, within the limits of size."""

from typing import Any

import numpy as np
from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.base.words import counted
from nocsim.graphs.graph import Graph

MAX_VERTICES = 2**27
MAX_EDGES = 2**31 - 1


def check_size(where: str, n_vertices: int, n_edges: int = 0) -> None:
    """Refuse sizes past the limits. Call this before allocating for them."""
    if n_vertices < 1:
        raise InputError(f"{where}: the graph has no vertices; give one that has some")
    for count, limit, what in (n_vertices, MAX_VERTICES, "vertices"), (n_edges, MAX_EDGES, "edges"):
        if not 0 <= count <= limit:
            raise InputError(
                f"{where}: {count:,} {what} is outside the range of 0 to {limit:,}; "
                "correct the count, or use a smaller graph"
            )


def from_numbered_edges(
    where: str,
    src: np.ndarray,
    dst: np.ndarray,
    n_vertices: int,
    notes: list[str],
    *,
    both_ways: bool = False,
    **fields: Any,
) -> Graph:
    """Build from edges between vertices 0 to n - 1, and note what was dropped."""
    check_size(where, n_vertices, len(src) * (1 + both_ways))
    if len(src):
        low, high = min(src.min(), dst.min()), max(src.max(), dst.max())
        if low < 0 or high >= n_vertices:
            raise InputError(
                f"{where}: an edge names vertex {low if low < 0 else high}, but the vertices are "
                f"0 to {n_vertices - 1}; correct the edge or the count of vertices"
            )
    in_edges = Graph.from_edges(src, dst, n_vertices).in_edges
    loops = int(np.count_nonzero(src == dst))
    dropped = {"self loop": loops, "repeated edge": len(src) - loops - in_edges.nnz}
    notes = notes + [f"{counted(count, what)} dropped" for what, count in dropped.items() if count]
    if both_ways:
        in_edges = Graph(in_edges).undirected
    return Graph(in_edges, notes=tuple(notes), **fields)


def from_named_edges(
    where: str, ends: np.ndarray, ids: np.ndarray, notes: list[str], **fields: Any
) -> Graph:
    """Build from edges whose ends, int[edge, 2], are indices into distinct, ordered ids."""
    are_numbers = ids.dtype.kind == "i" and len(ids) and (ids[0], ids[-1]) == (0, len(ids) - 1)
    own_ids = None if are_numbers else ids
    src, dst = ends.T
    return from_numbered_edges(where, src, dst, len(ids), notes, ids=own_ids, **fields)


def from_matrix(where: str, matrix: Any, notes: list[str], **fields: Any) -> Graph:
    """Build from a square matrix, sparse or dense, in which a non-zero [u, v] is an edge u -> v."""
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        shape = " x ".join(map(str, matrix.shape))
        raise InputError(f"{where}: the matrix is {shape}; give a square adjacency matrix")
    check_size(where, matrix.shape[0])
    notes = [*notes, "row u, column v is an edge from u to v"]
    if sparse.issparse(matrix):
        # Entries are never summed, which could overflow a narrow type to zero.
        entries = matrix.tocoo()
        src, dst, present = entries.row, entries.col, entries.data != 0
        if not present.all():
            notes.append(f"{counted(len(src) - int(present.sum()), 'stored zero')} dropped")
            src, dst = src[present], dst[present]
    else:
        src, dst = np.nonzero(is_edge(matrix))
    return from_numbered_edges(where, src, dst, matrix.shape[0], notes, **fields)


def is_edge(values: np.ndarray) -> np.ndarray:
    """Mark the edges of a dense matrix. NaN is what pandas leaves where a pair has none."""
    values = np.asarray(values)
    return (values != 0) & ~np.isnan(values)
