"""Turning a placement round a torus, which changes no distance.

It does change where the traffic lies against the wrap links, and so how evenly it uses the two
classes of virtual channels. On a long ring that is worth a fifth of the exchange.
"""

from collections.abc import Iterator

import numpy as np

from nocsim.mapping.refine.draft import Capacity, Layout
from nocsim.mapping.refine.hypergraph import Nets
from nocsim.mapping.refine.link_costs import Lanes
from nocsim.wafer import Wafer

_MOST_TURNS = 16  # Along each axis.


def turn_round_rings(
    wafer: Wafer, nets: Nets, capacity: Capacity, tile_of: np.ndarray
) -> np.ndarray:
    """Return the turn of a placement that has the least sum of squared loads on lanes."""
    axes = list(_turns_by_axis(wafer, capacity))
    if not axes:
        return tile_of
    lanes, traffic = Lanes(wafer), Layout(nets, capacity, tile_of).traffic
    traffic = traffic + nets.backward_share * (traffic.T - traffic)
    for turns in axes:
        squares = np.array([np.square(lanes.loads(_moved(traffic, to))).sum() for to in turns])
        # In single precision equal sums tie, and the placement then stays as it is.
        best = turns[squares.astype(np.float32).argmin()]
        tile_of, traffic = best[tile_of], _moved(traffic, best)
    return tile_of


def _turns_by_axis(wafer: Wafer, capacity: Capacity) -> Iterator[list[np.ndarray]]:
    """For each axis along which all tiles are alike, where some turns take each tile."""
    if wafer.grid is None or not any(wafer.grid.wraps) or capacity.n_tiles < wafer.n_tiles:
        return
    tiles = np.arange(wafer.n_tiles).reshape(wafer.grid.shape, order="F")
    by_tile = np.vstack([capacity.cycles_per_flop, capacity.memory_bytes])
    distances = wafer.geometry.distances()
    for axis in np.flatnonzero(wafer.grid.wraps).tolist():
        shifts = np.unique(np.arange(_MOST_TURNS) * tiles.shape[axis] // _MOST_TURNS)
        step, *turns = (np.roll(tiles, -shift, axis).ravel("F") for shift in (1, *shifts))
        are_tiles_alike = np.array_equal(by_tile[:, step], by_tile)
        if are_tiles_alike and np.allclose(_moved(distances, step), distances):
            yield turns


def _moved(by_pair: np.ndarray, new_tile: np.ndarray) -> np.ndarray:
    old_tile = np.argsort(new_tile)
    return by_pair[np.ix_(old_tile, old_tile)]
