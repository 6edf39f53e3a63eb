"""Runs two outside programs as mappers: Scotch and Mt-KaHyPar.

Both get the weighted graph that `aster` partitions, and the distances between the tiles.
"""

import importlib.util
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from nocsim.base.errors import NocsimError, NotApplicableError
from nocsim.graphs.partition import whole_weights
from nocsim.mapping.expected.model import model_step
from nocsim.mapping.expected.sites import Sites
from nocsim.mapping.mappers.weighted_graph import WeightedGraph, weigh_graph
from nocsim.mapping.memory import check_room, fit_vertices, fit_whole_account
from nocsim.mapping.problem import MappingProblem, draw_seed
from nocsim.wafer import Wafer


@dataclass(frozen=True)
class Tuning:
    """The settings that both programs are run with."""

    imbalance: float = 0.05
    """How far a tile's load may exceed its share. It is the same as `aster`'s, to be fair."""
    scotch_strategy: str = "-cq"
    """Scotch's flag for preferring quality to speed."""
    units_per_hop: int = 4
    """Both programs take whole distances. This keeps a quarter of a hop, which seemed enough."""


TUNING = Tuning()
_MTKAHYPAR_MAX_TILES = 64  # A limit of the program.
_MTKAHYPAR_SCRIPT = Path(__file__).with_name("mtkahypar_process.py")


def map_scotch(problem: MappingProblem) -> np.ndarray:
    """Map by Scotch's dual recursive bisection. It has a fixed seed, so ours has no effect."""
    gmap = _find_scotch("gmap")

    def solve(graph: WeightedGraph) -> np.ndarray:
        with tempfile.TemporaryDirectory(prefix="nocsim-scotch-") as scratch:
            source, target, answer = (Path(scratch, name) for name in ("g.grf", "w.tgt", "g.map"))
            _write_scotch_target(target, problem.wafer, graph.shares)
            edges = _whole_edges(graph.edges, problem.wafer)
            _write_scotch_graph(source, edges, whole_weights(graph.vertices))
            options = "-Cd", TUNING.scotch_strategy, f"-b{TUNING.imbalance}"
            _run("scotch", gmap, *options, source, target, answer)
            vertices, tiles = np.loadtxt(answer, np.int64, skiprows=1, ndmin=2).T
        return tiles[np.argsort(vertices)]

    return _map_weighted(problem, solve)


def map_mtkahypar(problem: MappingProblem) -> np.ndarray:
    """Map by Mt-KaHyPar's multilevel method, with its default preset."""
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
        limits = np.ceil(weights.sum() * graph.shares * (1 + TUNING.imbalance))
        with tempfile.TemporaryDirectory(prefix="nocsim-mtkahypar-") as scratch:
            question, answer = Path(scratch, "question.npz"), Path(scratch, "answer.npy")
            np.savez(
                question,
                edges=_edge_rows(_whole_edges(graph.edges, problem.wafer)),
                links=_edge_rows(_tile_graph(problem.wafer)),
                weights=weights,
                limits=limits.astype(np.int64),
                imbalance=TUNING.imbalance,
                seed=draw_seed(problem.rng),
            )
            _run("mt-kahypar", sys.executable, "-P", _MTKAHYPAR_SCRIPT, question, answer)
            return np.load(answer)

    return _map_weighted(problem, solve)


def _map_weighted(
    problem: MappingProblem, solve: Callable[[WeightedGraph], np.ndarray]
) -> np.ndarray:
    """Call `solve` on the weighted graph, and make its answer fit the tiles' memories."""
    check_room(problem)
    live = problem.wafer.live_tiles
    sites = Sites.of(problem.wafer, live[:, None], problem.profile.weight_bytes)
    graph = weigh_graph(model_step(problem, sites, problem.dataflow))
    if len(live) == 1 or len(graph.vertices) <= len(live) or graph.edges.nnz == 0:
        tile_of = np.arange(len(graph.vertices)) % len(live)
    else:
        tile_of = solve(graph)
    node_flits = graph.edges.sum(axis=1)
    tile_of = live[fit_vertices(problem, sites, tile_of, node_flits)]
    return fit_whole_account(problem, tile_of, node_flits)


def _edge_rows(edges: sparse.csr_array) -> np.ndarray:
    """Return a row (one end, other end, weight) for each edge of a symmetric matrix."""
    upper = sparse.triu(edges, format="coo")
    return np.column_stack([upper.row, upper.col, upper.data])


def _whole_edges(edges: sparse.csr_array, wafer: Wafer) -> sparse.csr_array:
    """Round the edge weights to whole numbers whose sum times any distance fits 32 bits."""
    farthest = TUNING.units_per_hop * max(1.0, float(wafer.geometry.distances().max()))
    weights = whole_weights(edges.data, 2**30 / farthest)
    return sparse.csr_array((weights, edges.indices, edges.indptr), edges.shape)


def _tile_graph(wafer: Wafer) -> sparse.csr_array:
    """Return a connected graph of the tiles, in which those a hop apart are always joined."""
    live = np.ix_(wafer.live_tiles, wafer.live_tiles)
    distances, hops = wafer.geometry.distances()[live], wafer.hops[live]
    lengths = np.maximum(np.rint(TUNING.units_per_hop * np.minimum(distances, distances.T)), 1)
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
    """Describe the wafer to Scotch: by name if it is a plain mesh or torus, or else as a graph."""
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
    """Write a Scotch graph file: each vertex's weight and degree, then (weight, end) per edge."""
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
        # Mt-KaHyPar does so when tiles have unequal shares of only a few vertices each.
        raise NotApplicableError(
            f"mapper {mapper} crashed in its own code on this graph and wafer; use another mapper"
        )
    if done.returncode:
        raise NocsimError(
            f"mapper {mapper}: {command[0]} failed with status {done.returncode}: "
            f"{done.stderr.strip()[-500:]}"
        )
