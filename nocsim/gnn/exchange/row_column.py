"""ScalaGraph's dataflow: a source goes along its row, a partial sum along its destination's column.

Its routers copy and add in passing, so all the stops in one direction share one message.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from nocsim.base.arrays import distinct, pair_keys, run_ends
from nocsim.base.errors import NotApplicableError
from nocsim.wafer import Wafer

Stopover = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes the tiles that hold partial sums and their homes, and returns the next tiles."""


class RowsAndColumns:
    def __init__(self, wafer: Wafer) -> None:
        if wafer.grid is None:
            raise NotApplicableError(
                f"the row-column dataflow needs tiles in full rows and columns, and {wafer.name} "
                "has none; use pull, push or cover"
            )
        self._wafer = wafer
        self._grid = wafer.grid
        self._axes = range(len(wafer.grid.shape))
        self._coordinates = np.ascontiguousarray(wafer.grid.coordinates.T, np.int32)

    def edge_tiles(self, src_home: np.ndarray, dst_home: np.ndarray) -> np.ndarray:
        """Return the tile in the source's row and the destination's column.

        If that is dead, the opposite corner serves, and failing that the destination's home.
        """
        alive = self._wafer.network.tile_alive
        corner = self._level_with(0, src_home, dst_home)
        dead = ~alive[corner]
        opposite = self._level_with(self._axes[-1], src_home[dead], dst_home[dead])
        corner[dead] = np.where(alive[opposite], opposite, dst_home[dead])
        return corner

    def stopovers(self) -> list[Stopover]:
        """A sum turns a corner, and meets others there, for each dimension past the second."""
        return [partial(self._stopover, axis) for axis in self._axes[1:-1]]

    def _stopover(self, axis: int, tile: np.ndarray, home: np.ndarray) -> np.ndarray:
        corner = self._level_with(axis, tile, home)
        return np.where(self._wafer.network.tile_alive[corner], corner, tile)

    def _level_with(self, axis: int, tile: np.ndarray, goal: np.ndarray) -> np.ndarray:
        """Return the tile reached by moving along one axis to the goal's coordinate."""
        stride = int(np.prod(self._grid.shape[:axis]))
        along = self._coordinates[axis]
        return np.asarray(tile + (along[goal] - along[tile]) * stride)

    def carried(
        self, vertex: np.ndarray, src: np.ndarray, dst: np.ndarray, fans_out: bool
    ) -> np.ndarray:
        """Return which entries of a leg need a message: the farthest stop in each direction."""
        hub, stop = (src, dst) if fans_out else (dst, src)
        direction, reach = self._directions(hub, stop)
        if self._is_one_way():
            direction, reach = direction | 1, np.rint(self._wafer.hops[src, dst]).astype(np.int32)
        in_line = np.flatnonzero(direction >= 0)
        lane = pair_keys(
            pair_keys(vertex, hub, self._wafer.n_tiles), direction, 2 * len(self._axes)
        )
        ranked = pair_keys(lane[in_line], reach[in_line], int(reach.max(initial=0)) + 1)
        order = in_line[np.argsort(ranked, kind="stable")]
        carried = np.ones(len(vertex), bool)
        carried[order] = run_ends(lane[order])
        return carried

    def _directions(self, hub: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return 2 * axis + (1 if backward), or -1 for a stop off every line, and the distance."""
        direction, reach, n_turns = np.zeros((3, len(hub)), np.int32)
        for axis, size in enumerate(self._grid.shape):
            offset = self._coordinates[axis][stop] - self._coordinates[axis][hub]
            if self._grid.wraps[axis]:
                half = (size - 1) // 2
                offset = (offset + half) % size - half
            direction += (offset != 0) * 2 * axis + (offset < 0)
            reach += np.abs(offset)
            n_turns += offset != 0
        return np.where(n_turns == 1, direction, -1), reach

    def _is_one_way(self) -> bool:
        network = self._wafer.network
        there = pair_keys(network.link_src, network.link_dst, network.n_routers)
        back = pair_keys(network.link_dst, network.link_src, network.n_routers)
        return not np.array_equal(distinct(there), distinct(back))
