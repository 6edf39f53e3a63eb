"""Choosing a compact region of a wafer's live tiles."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nocsim.base.errors import InputError
from nocsim.wafer.wafer import Wafer

_LONGEST_SIDE_OVER_SQUARE = 2  # A thinner rectangle has longer routes than a ragged cluster.
_MOST_SHAPES_TRIED = 16
_SAMPLED_TILES = 32
_CLUSTER_ROUNDS = 2


def compact_region(wafer: Wafer, n_tiles: int) -> np.ndarray:
    """Return the ids, in rising order, of `n_tiles` live tiles that lie close together.

    They form a rectangle if the wafer has rows and a fairly square one fits between its defects.
    Otherwise they are the tiles nearest to a central one.
    """
    live = wafer.live_tiles
    if not 1 <= n_tiles <= len(live):
        raise InputError(
            f"cannot use {n_tiles} tiles of {wafer.name}; choose from 1 to {len(live)}, "
            "the number of its live tiles"
        )
    if n_tiles == len(live):
        return live.copy()
    rectangle = _best_rectangle(wafer, n_tiles)
    return np.sort(_central_cluster(wafer, n_tiles) if rectangle is None else rectangle)


def _best_rectangle(wafer: Wafer, n_tiles: int) -> np.ndarray | None:
    """Return the tiles of the squarest rectangle that fits, or None if none does."""
    if wafer.tile_coordinates is None:
        return None
    # Rows and columns without a live tile are skipped over.
    places = wafer.tile_coordinates[wafer.live_tiles].T
    ranks = tuple(np.unique(along, return_inverse=True)[1] for along in places)
    tile_at = np.full([rank.max() + 1 for rank in ranks], -1)
    tile_at[ranks] = wafer.live_tiles
    longest = _LONGEST_SIDE_OVER_SQUARE * _side_of_square(tile_at.shape, n_tiles)
    shapes = _rectangle_shapes(n_tiles, tuple(min(side, longest) for side in tile_at.shape))
    for shape in sorted(shapes, key=sum)[:_MOST_SHAPES_TRIED]:
        fits = _window_sums(tile_at < 0, shape) == 0
        if fits.any():
            length = np.where(fits, _inner_route_lengths(wafer, tile_at, shape), np.inf)
            speed = _window_sums(wafer.dense_flops_per_cycle[tile_at], shape)
            corner = np.unravel_index(np.lexsort((-speed.ravel(), length.ravel()))[0], fits.shape)
            return sliding_window_view(tile_at, shape)[corner].ravel()
    return None


def _side_of_square(extents: tuple[int, ...], n_tiles: int) -> int:
    """Return the side of the smallest square that holds `n_tiles` when cut to the grid's size."""
    sides = range(1, max(extents) + 1)
    return next(side for side in sides if np.minimum(extents, side).prod() >= n_tiles)


def _rectangle_shapes(n_tiles: int, extents: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """Yield every shape of exactly `n_tiles` tiles that is no larger than `extents`."""
    if not extents:
        yield from [()] if n_tiles == 1 else []
        return
    for side in range(min(extents[0], n_tiles), 0, -1):
        if n_tiles % side == 0:
            yield from ((side, *rest) for rest in _rectangle_shapes(n_tiles // side, extents[1:]))


def _inner_route_lengths(wafer: Wafer, tile_at: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Sum the routes between neighbouring tiles, for each position of a rectangle.

    The sum is larger where the rectangle holds dead or slow links.
    """
    total = np.zeros(np.subtract(tile_at.shape, shape) + 1)
    for axis in np.flatnonzero(np.array(shape) > 1).tolist():
        src, dst = np.delete(tile_at, -1, axis).clip(0), np.delete(tile_at, 0, axis).clip(0)
        lengths = wafer.route_costs_between(src, dst, wafer.link_lengths)
        total += _window_sums(lengths, (*shape[:axis], shape[axis] - 1, *shape[axis + 1 :]))
    return total.round(3)


def _window_sums(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the sum of `values` in a rectangle of that shape, for each position of its corner."""
    for axis, side in enumerate(shape):
        values = sliding_window_view(values, side, axis).sum(axis=-1, dtype=np.float64)
    return values


def _central_cluster(wafer: Wafer, n_tiles: int) -> np.ndarray:
    """Start from the most central tile, and repeatedly take the tiles nearest to the cluster."""
    cluster = _nearest_to(wafer, wafer.live_tiles, 1)
    for _ in range(_CLUSTER_ROUNDS):
        cluster = _nearest_to(wafer, cluster, n_tiles)
    return cluster


def _nearest_to(wafer: Wafer, cluster: np.ndarray, n_tiles: int) -> np.ndarray:
    """Return the live tiles with the shortest routes, on average, to a sample of the cluster."""
    live = wafer.live_tiles
    picks = np.linspace(0, len(cluster) - 1, min(len(cluster), _SAMPLED_TILES)).astype(np.int64)
    lengths = wafer.route_costs_between(live[:, None], cluster[picks], wafer.link_lengths)
    return np.sort(live[np.argsort(lengths.sum(axis=1), kind="stable")[:n_tiles]])
