"""Putting ranks on tiles. A *rank* is one of the numbered processors of a recorded trace."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from nocsim.base.errors import InputError
from nocsim.io import read_table
from nocsim.qap import solve_qap
from nocsim.replay.loaded import Request
from nocsim.trace import Trace
from nocsim.trace.files import read_tiles
from nocsim.wafer import Wafer, compact_region

IN_ORDER, QAP = "in-order", "qap"
MAX_QAP_RANKS = 4096

_PLACES_PER_RANK = 4  # The QAP solver chooses among this many central tiles for each rank.
_COLUMNS = {
    "rank": ("rankid", "node", "nodeid", "npu", "gpu", "vertex"),
    "tile": ("tileid", "core"),
}


def check_rank_count(n_ranks: int, request: Request) -> None:
    n_tiles = len(request.wafer.live_tiles)
    if n_ranks > n_tiles:
        raise InputError(
            f"{request.path}: {n_ranks:,} ranks do not fit the {n_tiles:,} live tiles of "
            f"{request.wafer.name}; use a larger wafer"
        )


def place_ranks(n_ranks: int, traffic: Callable[[], np.ndarray], request: Request) -> np.ndarray:
    """Return each rank's tile. `traffic` gives the bytes sent, by [source, destination]."""
    check_rank_count(n_ranks, request)
    wafer = request.wafer
    placement = IN_ORDER if request.placement is None else request.placement
    if not isinstance(placement, str | Path):
        tiles = wafer.checked_live_tiles(placement)
        if len(tiles) != n_ranks:
            raise InputError(
                f"the placement has {len(tiles)} tiles; give one for each of {n_ranks} ranks"
            )
        return tiles
    if placement == IN_ORDER:
        return wafer.live_tiles[:n_ranks].astype(np.int64)
    if placement != QAP:
        return _read_placement(placement, n_ranks, wafer)
    if n_ranks > MAX_QAP_RANKS:
        raise InputError(
            f"{request.path}: {n_ranks:,} ranks, and placement '{QAP}' takes at most "
            f"{MAX_QAP_RANKS:,}; use '{IN_ORDER}' or a file"
        )
    return _solve_placement(traffic(), wafer, request.seed)


def move_to_tiles(trace: Trace, n_ranks: int, request: Request) -> tuple[Trace, np.ndarray]:
    """Place the ranks of a trace that names them in place of tiles. Also return their tiles."""
    messages, tasks = trace.messages, trace.tasks
    tiles = place_ranks(
        n_ranks,
        lambda: traffic_matrix(messages.src, messages.dst, messages.bytes, n_ranks),
        request,
    )
    messages = replace(messages, src=tiles[messages.src], dst=tiles[messages.dst])
    return Trace(messages, replace(tasks, tile=tiles[tasks.tile]), trace.phases), tiles


def traffic_matrix(src: np.ndarray, dst: np.ndarray, size_bytes: np.ndarray, n: int) -> np.ndarray:
    """Return the bytes that `n` ranks send, by [source, destination]."""
    return np.bincount(src * n + dst, size_bytes, n * n).reshape(n, n).astype(np.float64)


def _solve_placement(traffic: np.ndarray, wafer: Wafer, seed: int) -> np.ndarray:
    """Make bytes times hops small. The search starts in order, and so never ends worse."""
    in_order = wafer.live_tiles[: len(traffic)]
    n_central = min(len(wafer.live_tiles), _PLACES_PER_RANK * len(traffic), MAX_QAP_RANKS)
    places = np.union1d(compact_region(wafer, n_central), in_order)
    hops = wafer.hops_between(places[:, None], places[None, :])
    solution = solve_qap(traffic, hops, seed=seed, start=np.searchsorted(places, in_order))
    return np.asarray(places[solution.permutation], np.int64)


def _read_placement(path: str | Path, n_ranks: int, wafer: Wafer) -> np.ndarray:
    """Read a table that gives every rank a live tile of its own, in any order of rows."""
    if not os.path.exists(path):  # noqa: PTH110 (Path raises for a name that is too long)
        raise InputError(f"placement {path}: no such file; give one, or '{IN_ORDER}' or '{QAP}'")
    table = read_table(path, _COLUMNS)
    table.warn_of_ignored_columns("a placement has the columns rank and tile")
    ranks, tiles = table["rank"].wholes(), read_tiles(table["tile"], wafer.network.tile_alive)
    table["rank"].refuse(
        (ranks < 0) | (ranks >= n_ranks), f"is not in the trace; its ranks are 0 to {n_ranks - 1}"
    )
    for column, values in ("rank", ranks), ("tile", tiles):
        is_repeat = np.ones(len(values), bool)
        is_repeat[np.unique(values, return_index=True)[1]] = False
        table[column].refuse(is_repeat, "is on an earlier line too; give each rank its own tile")
    if len(ranks) < n_ranks:
        missing = np.setdiff1d(np.arange(n_ranks), ranks)[0]
        raise InputError(f"{path}: no row for rank {missing}; give all {n_ranks} ranks a tile")
    return np.asarray(tiles[np.argsort(ranks)], np.int64)
