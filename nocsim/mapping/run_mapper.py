"""Runs a mapper and checks its answer."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.plugins import Plugin
from nocsim.gnn import Placement
from nocsim.gnn.dataflows import find_dataflow
from nocsim.gnn.dataflows.row_column import grid_of
from nocsim.mapping.problem import MappingProblem, ProfileSource
from nocsim.mapping.registry import load_mapper, mapper_name
from nocsim.mapping.sharing import SharedWork
from nocsim.wafer import Wafer


def place(
    mapper: Any,
    graph: Any,
    wafer: Any,
    workload: Any = None,
    *,
    seed: int = 0,
    profile: ProfileSource = None,
    profile_batches: Iterable[Any] | None = None,
    shared: SharedWork | None = None,
) -> Placement:
    """Return a mapper's placement, checked, with the dataflow that will be used.

    `mapper` is a name, `file.py:function`, a function, a placement file, a `Placement` or an
    array of tiles. `profile`, or a function that gives it, lets mappers share one.
    `profile_batches` stand in for the workload's sampler. Calls that are given one `SharedWork`
    as `shared` partition the graph only once, where they would do so alike.
    """
    loaded, source = load_mapper(mapper), f"mapper {mapper_name(mapper)}"
    problem = MappingProblem.of(
        graph, wafer, workload, dataflow=loaded.dataflow, seed=seed, profile=profile,
        profile_batches=profile_batches, shared=shared,
    )  # fmt: skip
    _check_dataflow(problem.dataflow, problem.wafer)
    placement = as_placement(loaded.function(problem), problem, source)
    _check_dataflow(placement.dataflow, problem.wafer)
    return problem.with_cache(placement)


def as_placement(answer: Any, problem: MappingProblem, source: str) -> Placement:
    """Return a mapper's answer as a checked `Placement`. Errors name the mapper as `source`."""
    dataflow = problem.dataflow
    if isinstance(answer, Placement):
        answer, dataflow = answer.tile_of, problem.workload.training.dataflow or answer.dataflow
    tiles = _as_array(answer, problem.graph.n_vertices, source)
    _check_tiles(tiles, problem, source)
    return Placement(tiles.astype(np.int32), dataflow)


def _check_dataflow(dataflow: Plugin, wafer: Wafer) -> None:
    """Refuse a dataflow that needs rows and columns which the wafer lacks."""
    if find_dataflow(dataflow).follows_lines:
        grid_of(wafer)


def _as_array(answer: Any, n_vertices: int, source: str) -> np.ndarray:
    fix = f"return an array with one tile for each of the {n_vertices:,} vertices"
    try:
        tiles = np.asarray(None if isinstance(answer, Mapping) else answer)
    except (ValueError, TypeError):
        tiles = np.asarray(None)
    if tiles.ndim == 0:
        kind = "None" if answer is None else f"a {type(answer).__name__}"
        raise InputError(f"{source} gave {kind}; {fix}")
    if tiles.ndim > 1:
        raise InputError(f"{source} gave an array of shape {tiles.shape}; {fix}")
    if len(tiles) != n_vertices:
        raise InputError(f"{source} gave the wrong length, {len(tiles):,}; {fix}")
    if tiles.dtype == object and all(isinstance(t, int | np.integer) for t in tiles):
        tiles = np.clip(tiles, -(2**1000), 2**1000).astype(float)  # Larger ones overflow.
    if tiles.dtype.kind not in "iuf":
        raise InputError(f"{source} gave {tiles.dtype.name} values; tiles must be integers")
    return tiles


def _check_tiles(tiles: np.ndarray, problem: MappingProblem, source: str) -> None:
    wafer, ids = problem.wafer, problem.graph.ids

    def refuse_any(wrong: np.ndarray, reason: str) -> None:
        if wrong.any():
            first = int(wrong.argmax())
            vertex = first if ids is None else ids[first]
            raise InputError(f"{source} put vertex {vertex} on tile {tiles[first]}, {reason}")

    if tiles.dtype.kind == "f":
        refuse_any(tiles != np.rint(tiles), "which is not an integer; return whole numbers")
    refuse_any(
        (tiles < 0) | (tiles >= wafer.n_tiles),
        f"which is out of range; {wafer.name} has tiles 0 to {wafer.n_tiles - 1}",
    )
    fix, training = "choose from problem.wafer.live_tiles", problem.workload.training
    if training.tiles or training.feature_split > 1:
        fix += ", or make the placement with the same training.tiles and training.feature_split"
    is_working = wafer.network.tile_alive[tiles.astype(np.intp)]
    refuse_any(~is_working, f"which is dead or does no work; {fix}")
