"""Scotch and Mt-KaHyPar as mappers. They get the weights that `aster` gives its partitioner."""

import importlib.util
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from nocsim.base.errors import NocsimError, NotApplicableError
from nocsim.graphs.partition import whole_weights
from nocsim.mapping.mappers.weighted_graph import WeightedGraph, weigh_graph
from nocsim.mapping.memory import check_room, fit_memory
from nocsim.mapping.problem import MappingProblem, draw_seed
from nocsim.mapping.refine.draft import Capacity
from nocsim.mapping.refine.hypergraph import build_nets
from nocsim.wafer import Wafer

_IMBALANCE = 0.05
_SCOTCH_STRATEGY = "-cq"
_MTKAHYPAR_MAX_TILES = 64
_UNITS_PER_HOP = 4
_MTKAHYPAR_SCRIPT = Path(__file__).with_name("mtkahypar_process.py")


def map_scotch(problem: MappingProblem) -> np.ndarray:
    """Dual recursive bisection. Scotch runs with its fixed seed, so ours has no effect."""
    gmap = _find_scotch("gmap")

    def solve(graph: WeightedGraph) -> np.ndarray:
        with tempfile.TemporaryDirectory(prefix="nocsim-scotch-") as scratch:
            source, target, answer = (Path(scratch, name) for name in ("g.grf", "w.tgt", "g.map"))
            _write_scotch_target(target, problem.wafer, graph.shares)
            edges = _whole_edges(graph.edges, problem.wafer)
            _write_scotch_graph(source, edges, whole_weights(graph.vertices))
            options = "-Cd", _SCOTCH_STRATEGY, f"-b{_IMBALANCE}"
            _run("scotch", gmap, *options, source, target, answer)
            vertices, tiles = np.loadtxt(answer, np.int64, skiprows=1, ndmin=2).T
        return tiles[np.argsort(vertices)]

    return _map_weighted(problem, solve)


def map_mtkahypar(problem: MappingProblem) -> np.ndarray:
    """Multilevel mapping onto the graph of tiles, with Mt-KaHyPar's default preset."""
    if importlib.util.find_spec("mtkahypar") is None:
        raise NotApplicableError("mapper mt-kahypar is not installed; run pip install mtkahypar")
    n_tiles = len(problem.wafer.live_tiles)
    if n_tiles > _MTKAHYPAR_MAX_TILES:
        raise NotApplicableError(
            f"Mt-KaHyPar maps onto at most {_MTKAHYPAR_MAX_TILES} tiles, and {problem.wafer.name} "
            f"has {n_tiles}; use scotch"
        )

    def solve(graph: WeightedGraph) -> np.ndarray:
        weights = whole_weights(graph.vertices)
        limits = np.ceil(weights.sum() * graph.shares * (1 + _IMBALANCE))
        with tempfile.TemporaryDirectory(prefix="nocsim-mtkahypar-") as scratch:
            question, answer = Path(scratch, "question.npz"), Path(scratch, "answer.npy")
            np.savez(
                question,
                edges=_edge_rows(_whole_edges(graph.edges, problem.wafer)),
                links=_edge_rows(_tile_graph(problem.wafer)),
                weights=weights,
                limits=limits.astype(np.int64),
                imbalance=_IMBALANCE,
                seed=draw_seed(problem.rng),
            )
            _run("mt-kahypar", sys.executable, "-P", _MTKAHYPAR_SCRIPT, question, answer)
            return np.load(answer)

    return _map_weighted(problem, solve)


def _map_weighted(
    problem: MappingProblem, solve: Callable[[WeightedGraph], np.ndarray]
) -> np.ndarray:
    live, capacity = problem.wafer.live_tiles, Capacity.of(problem)
    check_room(problem, capacity)
    graph = weigh_graph(build_nets(problem), capacity)
    if len(live) == 1 or len(graph.vertices) <= len(live) or graph.edges.nnz == 0:
        tile_of = np.arange(len(graph.vertices)) % len(live)
    else:
        tile_of = solve(graph)
    return live[fit_memory(problem, capacity, tile_of, graph.edges.sum(axis=1))]


def _edge_rows(edges: sparse.csr_array) -> np.ndarray:
    upper = sparse.triu(edges, format="coo")
    return np.column_stack([upper.row, upper.col, upper.data])


def _whole_edges(edges: sparse.csr_array, wafer: Wafer) -> sparse.csr_array:
    """Both programs sum edge weights times distances in 32 bits."""
    farthest = _UNITS_PER_HOP * max(1.0, float(wafer.geometry.distances().max()))
    weights = whole_weights(edges.data, 2**30 / farthest)
    return sparse.csr_array((weights, edges.indices, edges.indptr), edges.shape)


def _tile_graph(wafer: Wafer) -> sparse.csr_array:
    """Join the live tiles that are a hop apart, and any others needed to connect them."""
    live = np.ix_(wafer.live_tiles, wafer.live_tiles)
    distances, hops = wafer.geometry.distances()[live], wafer.hops[live]
    lengths = np.maximum(np.rint(_UNITS_PER_HOP * np.minimum(distances, distances.T)), 1)
    np.fill_diagonal(lengths, 0)
    joined = (hops <= 1) | (minimum_spanning_tree(lengths).toarray() > 0)
    return sparse.csr_array(lengths.astype(np.int64) * (joined | joined.T))


def _find_scotch(program: str) -> str:
    found = shutil.which(f"scotch_{program}") or shutil.which(program)
    if found is None:
        raise NotApplicableError(
            f"mapper scotch needs Scotch's {program} on the PATH; install Scotch "
            "(apt install scotch, brew install scotch, or from conda-forge)"
        )
    return found


def _write_scotch_target(path: Path, wafer: Wafer, shares: np.ndarray) -> None:
    """Use Scotch's own mesh or torus where that is the wafer, and else describe its tiles."""
    grid = wafer.grid
    if grid and len(grid.shape) in (2, 3) and len(shares) == wafer.n_tiles and np.ptp(shares) == 0:
        apart = np.abs(grid.coordinates[:, None] - grid.coordinates).astype(np.int32)
        if all(grid.wraps):
            apart = np.minimum(apart, np.array(grid.shape, np.int32) - apart)
        if np.array_equal(apart.sum(axis=2), wafer.geometry.distances()):
            kind = "torus" if all(grid.wraps) else "mesh"
            path.write_text(f"{kind}{len(grid.shape)}D {' '.join(map(str, grid.shape))}\n")
            return
    tiles = path.with_suffix(".grf")
    _write_scotch_graph(tiles, _tile_graph(wafer), whole_weights(shares, 16 * len(shares)))
    _run("scotch", _find_scotch("amk_grf"), tiles, path)


def _write_scotch_graph(path: Path, edges: sparse.csr_array, weights: np.ndarray) -> None:
    """After the header, each vertex has its weight, its degree, and (weight, end) per edge."""
    n, degrees = len(weights), np.diff(edges.indptr)
    pairs = np.column_stack([edges.data, edges.indices])
    numbers = np.insert(pairs, edges.indptr[:-1], np.column_stack([weights, degrees]), axis=0)
    with path.open("w") as file:
        file.write(f"0\n{n} {edges.nnz}\n0 011\n")
        file.flush()
        numbers.tofile(file, sep="\n")
        file.write("\n")


def _run(mapper: str, *command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode == -signal.SIGSEGV:
        # Mt-KaHyPar does so when tiles are due unequal shares of only a few vertices each.
        raise NotApplicableError(
            f"mapper {mapper} crashed in its own code on this graph and wafer; use another mapper"
        )
    if done.returncode:
        raise NocsimError(
            f"mapper {mapper}: {command[0]} failed with status {done.returncode}: "
            f"{done.stderr.strip()[-500:]}"
        )
