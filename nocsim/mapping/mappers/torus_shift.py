"""Shifts a placement round a ring or torus, to use both classes of virtual channels evenly.

A shift changes no distance. But a packet's class depends on whether it crosses the link that
closes the ring, so a shift does change the load on each class. On a long ring the best shift
shortens the exchange by a fifth.
"""

from collections.abc import Iterator

import numpy as np

from nocsim.mapping.refine.draft import Capacity, Draft
from nocsim.mapping.refine.hypergraph import Hypergraph
from nocsim.mapping.refine.link_costs import LinkLoads
from nocsim.wafer import Wafer


def shift_round_rings(
    wafer: Wafer, hypergraph: Hypergraph, capacity: Capacity, tile_of: np.ndarray, most_shifts: int
) -> np.ndarray:
    """Try `most_shifts` along each axis, and return the one with the least sum of squared loads."""
    axes = list(_shifts_by_axis(wafer, capacity, most_shifts))
    if not axes:
        return tile_of
    links, traffic = LinkLoads(wafer), Draft(hypergraph, capacity, tile_of).traffic
    traffic = traffic + hypergraph.backward_share * (traffic.T - traffic)
    for shifts in axes:
        squares = np.array([np.square(links.loads(_moved(traffic, to))).sum() for to in shifts])
        # In single precision equal sums tie, and the placement then stays as it is.
        best = shifts[squares.astype(np.float32).argmin()]
        tile_of, traffic = best[tile_of], _moved(traffic, best)
    return tile_of


def _shifts_by_axis(
    wafer: Wafer, capacity: Capacity, most_shifts: int
) -> Iterator[list[np.ndarray]]:
    """Yield the shifts along each axis whose tiles are all alike, as each tile's new number."""
    if wafer.grid is None or not any(wafer.grid.wraps) or capacity.n_tiles < wafer.n_tiles:
        return
    tiles = np.arange(wafer.n_tiles).reshape(wafer.grid.shape, order="F")
    by_tile = np.vstack([capacity.cycles_per_flop, capacity.memory_bytes])
    distances = wafer.geometry.distances()
    for axis in np.flatnonzero(wafer.grid.wraps).tolist():
        offsets = np.unique(np.arange(most_shifts) * tiles.shape[axis] // most_shifts)
        step, *shifts = (np.roll(tiles, -offset, axis).ravel("F") for offset in (1, *offsets))
        are_tiles_alike = np.array_equal(by_tile[:, step], by_tile)
        if are_tiles_alike and np.allclose(_moved(distances, step), distances):
            yield shifts


def _moved(by_pair: np.ndarray, new_tile: np.ndarray) -> np.ndarray:
    """Return a matrix over pairs of tiles after each tile has moved to `new_tile`."""
    old_tile = np.argsort(new_tile)
    return by_pair[np.ix_(old_tile, old_tile)]
