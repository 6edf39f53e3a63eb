"""Balanced graph partitioning with few cut edges: METIS, or Mt-KaHyPar where that is missing."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from nocsim.base.errors import InputError, is_whole

# Both libraries keep their random state in globals.
_lock = threading.Lock()

_WEIGHT_TOTAL = 2**29  # Sums of weights must fit the libraries' 32-bit integers.
_MEAN_WEIGHT = 1000
_STDOUT = 1


def partition(
    adjacency: sparse.sparray,
    parts: int,
    *,
    vertex_weights: np.ndarray | None = None,
    shares: np.ndarray | None = None,
    imbalance: float = 0.03,
    recursive: bool | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Return each vertex's part, as int32. No part is empty unless there are too few vertices.

    The values of `adjacency`, unless boolean, weigh the edges; directions and loops are ignored.
    `shares` gives the parts' relative sizes, which are even by default. `recursive` chooses
    recursive bisection, which numbers the parts so that each aligned half belongs together.
    """
    if not is_whole(parts) or parts < 1:
        raise InputError(f"cannot split a graph into {parts!r} parts; give 1 or more")
    if not 0 <= imbalance < np.inf:
        raise InputError(f"imbalance must be 0 or more, not {imbalance!r}")
    if not isinstance(seed, int | np.integer):
        raise InputError(f"seed must be a whole number, not {seed!r}")
    adjacency = _simple_undirected(adjacency)
    n_vertices = adjacency.shape[0]
    _check_amounts("vertex_weights", vertex_weights, n_vertices, may_be_zero=True)
    _check_amounts("shares", shares, parts, may_be_zero=False)
    if parts == 1:
        return np.zeros(n_vertices, np.int32)
    if n_vertices <= parts:
        return np.arange(n_vertices, dtype=np.int32)
    shares = np.ones(parts) if shares is None else np.asarray(shares, float)
    shares = shares / shares.sum()
    weights = np.ones(n_vertices, np.int64)
    if vertex_weights is not None:
        weights = whole_weights(capped_weights(vertex_weights, shares.max()))
    edge_weights = np.ones(adjacency.nnz, np.int64)
    if adjacency.dtype != bool:
        edge_weights = whole_weights(adjacency.data)
    weighted = sparse.csr_array(
        (edge_weights, adjacency.indices, adjacency.indptr), shape=adjacency.shape
    )
    seed = int(seed) % 2**31
    if importlib.util.find_spec("pymetis") is None:
        part_of = _with_mtkahypar(weighted, weights, shares, imbalance, seed)
    else:
        recursive = parts <= 8 if recursive is None else recursive
        part_of = _with_metis(weighted, weights, shares, imbalance, recursive, seed)
        if not recursive and np.bincount(part_of, minlength=parts).min() == 0:
            part_of = _with_metis(weighted, weights, shares, imbalance, True, seed)
    return _fill_empty_parts(part_of, parts, weights)


def _simple_undirected(adjacency: sparse.sparray) -> sparse.csr_array:
    """Return the graph without directions, repeats or self loops, on which METIS crashes."""
    try:
        given = sparse.csr_array(adjacency)
    except (TypeError, ValueError):
        raise InputError(
            f"adjacency must be a matrix, such as graph.undirected, not {type(adjacency).__name__}"
        ) from None
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise InputError(f"adjacency has shape {given.shape}; give a square matrix")
    _check_amounts("adjacency", given.data, len(given.data), may_be_zero=True)
    given = given if given.dtype == bool else given.astype(np.float64)
    both_ways = sparse.csr_array(given + given.T)
    both_ways.sum_duplicates()
    if both_ways.diagonal().any():
        both_ways.setdiag(0)
    both_ways.eliminate_zeros()
    return both_ways


def _check_amounts(name: str, amounts: np.ndarray | None, length: int, may_be_zero: bool) -> None:
    if amounts is None:
        return
    values = np.asarray(amounts)
    if values.shape != (length,) or values.dtype.kind not in "biuf":
        raise InputError(f"{name} must be {length:,} numbers")
    if not (np.isfinite(values) & (values >= 0 if may_be_zero else values > 0)).all():
        raise InputError(f"{name} must be finite and {'0 or more' if may_be_zero else 'above 0'}")


def whole_weights(weights: np.ndarray, total: float = _WEIGHT_TOTAL) -> np.ndarray:
    """Scale weights to whole numbers of 1 or more, which sum to about `total` at most."""
    weights = np.asarray(weights, np.float64)
    if weights.size == 0 or weights.min() == weights.max():
        return np.ones(weights.size, np.int64)
    scale = min(_MEAN_WEIGHT * weights.size, total, _WEIGHT_TOTAL) / weights.sum()
    return np.maximum(np.rint(weights * scale), 1).astype(np.int64)


def capped_weights(weights: np.ndarray, share: float) -> np.ndarray:
    """Lower the weights that exceed `share` of the total, since no part could hold them."""
    weights = np.asarray(weights, np.float64)
    weights = weights + (weights.mean() or 1.0) * 1e-6
    for _ in range(8):
        weights = np.minimum(weights, weights.sum() * share)
    return weights


def _fill_empty_parts(part_of: np.ndarray, parts: int, weights: np.ndarray) -> np.ndarray:
    """Give each empty part a vertex of the heaviest part that can spare one."""
    part_of = part_of.astype(np.int32)
    counts = np.bincount(part_of, minlength=parts)
    loads = np.bincount(part_of, weights, minlength=parts)
    for empty in np.flatnonzero(counts == 0):
        donor = int(np.where(counts > 1, loads, -1).argmax())
        if counts[donor] < 2:
            break
        members = np.flatnonzero(part_of == donor)
        vertex = members[np.abs(weights[members] - loads[donor] / 2).argmin()]
        part_of[vertex] = empty
        counts[donor] -= 1
        loads[donor] -= weights[vertex]
    return part_of


@functools.cache
def _start_mtkahypar() -> Any:
    import mtkahypar

    return mtkahypar.initialize(1, False)


def _with_mtkahypar(
    weighted: sparse.csr_array, weights: np.ndarray, shares: np.ndarray, imbalance: float, seed: int
) -> np.ndarray:
    import mtkahypar

    limits = np.ceil(weights.sum() * shares * (1 + imbalance) - 1e-9)
    even = np.ceil(weights.sum() * shares - 1e-9)
    limits = np.maximum(np.maximum(limits - 1, even), weights.max())
    upper = sparse.triu(weighted, format="coo")
    edges = list(zip(upper.row.tolist(), upper.col.tolist(), strict=True))
    with _lock, _silencing_native_output():
        library = _start_mtkahypar()
        mtkahypar.set_seed(seed)
        context = library.context_from_preset(mtkahypar.PresetType.DETERMINISTIC)
        context.logging = False
        context.set_partitioning_parameters(len(shares), imbalance, mtkahypar.Objective.CUT)
        context.set_individual_target_block_weights(limits.astype(int).tolist())
        graph = library.create_graph(
            context, len(weights), len(edges), edges, weights.tolist(), upper.data.tolist()
        )
        return np.array(graph.partition(context).get_partition(), np.int32)


def _with_metis(
    weighted: sparse.csr_array,
    weights: np.ndarray,
    shares: np.ndarray,
    imbalance: float,
    recursive: bool,
    seed: int,
) -> np.ndarray:
    import pymetis

    index = pymetis.zero_copy_dtype()
    # Recursive bisection spends the tolerance again at every level.
    levels = np.log2(len(shares)) if recursive else 1
    options = pymetis.Options(seed=seed, ufactor=max(1, round(1000 * imbalance / levels)))
    with _lock, _silencing_native_output(), _passing_on_sigterm():
        found = pymetis.part_graph(
            len(shares),
            pymetis.CSRAdjacency(weighted.indptr.astype(index), weighted.indices.astype(index)),
            vweights=weights.astype(index),
            eweights=weighted.data.astype(index) if weighted.nnz else None,
            tpwgts=None if shares.min() == shares.max() else shares.tolist(),
            recursive=recursive,
            options=options,
        )
    return np.array(found.vertex_part, np.int32)


@contextlib.contextmanager
def _passing_on_sigterm() -> Iterator[None]:
    """Raise again a SIGTERM that METIS caught, so that its cut-short answer is never used.

    METIS takes that signal for an error of its own and jumps out of its handler. The signal is
    then left blocked, which is how to tell.
    """
    if os.name != "posix":
        yield
        return
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        yield
    finally:
        if (
            signal.SIGTERM
            in signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before) - blocked_before
        ):
            signal.raise_signal(signal.SIGTERM)


@contextlib.contextmanager
def _silencing_native_output() -> Iterator[None]:
    """Silence METIS, whose messages on standard output would spoil a JSON document."""
    if os.name != "posix" or sys.__stdout__ is None or sys.__stdout__.closed:
        yield
        return
    sys.__stdout__.flush()
    saved = os.dup(_STDOUT)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), _STDOUT)
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, _STDOUT)
        os.close(saved)
