"""What a collective is asked to do."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from nocsim.wafer import Wafer

KINDS = ("all-reduce", "reduce-scatter", "all-gather", "all-to-all", "broadcast")


@dataclass(frozen=True, eq=False)
class CollectiveJob:
    """One collective over a set of tiles, each of which has a buffer of `size_bytes`.

    A buffer is cut into one *shard* for each tile. The kinds are:

    - all-reduce: every tile ends with the sum of all the buffers.
    - reduce-scatter: every tile ends with its own shard of that sum.
    - all-gather: every tile starts with its own shard, and ends with all of them.
    - all-to-all: every tile ends with its own shard of every tile's buffer.
    - broadcast: every tile ends with the buffer of `tiles[0]`.
    """

    kind: str
    wafer: Wafer
    tiles: np.ndarray  # int64, the ids of different live tiles
    size_bytes: int
    value_bytes: int
    """The size of one number. Adding one takes a sparse FLOP."""

    @property
    def n_tiles(self) -> int:
        return len(self.tiles)

    @property
    def key(self) -> Hashable:
        """A value that is equal for two jobs on one wafer only if they are the same job."""
        return self.kind, self.tiles.tobytes(), self.size_bytes, self.value_bytes

    @property
    def n_flits(self) -> int:
        """The flits that a whole buffer takes."""
        return -(-self.size_bytes // self.wafer.router.flit_bytes)

    @property
    def shard_cuts(self) -> np.ndarray:
        """The byte at which each shard starts, and then the buffer's size."""
        return self._cuts(self.n_tiles, self.value_bytes)

    def cuts(self, n_slices: int) -> np.ndarray:
        """Cut the buffer into nearly equal slices of whole flits and whole numbers.

        Returns the byte at which each slice starts, and then the buffer's size. There are fewer
        than `n_slices` if the buffer is too small for so many.
        """
        unit_bytes = math.lcm(self.wafer.router.flit_bytes, self.value_bytes)
        return np.unique(self._cuts(max(n_slices, 1), unit_bytes))

    def _cuts(self, n_slices: int, unit_bytes: int) -> np.ndarray:
        n_units = -(-self.size_bytes // unit_bytes)
        cuts = np.arange(n_slices + 1) * n_units // n_slices * unit_bytes
        return np.minimum(cuts, self.size_bytes)

    def position_of(self, tiles: np.ndarray) -> np.ndarray:
        """Return where each of `tiles` stands in `self.tiles`, or -1 if it takes no part."""
        position = np.full(self.wafer.n_tiles, -1)
        position[self.tiles] = np.arange(self.n_tiles)
        return position[tiles]
