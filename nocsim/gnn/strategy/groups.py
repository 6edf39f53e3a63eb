"""Which tiles work, and the groups that they form under a feature split.

The tiles of a group share their vertices. Member j holds slice j of the feature columns of all of
them, and the matching slice of the first layer's weights. Without a split, each tile is a group.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nocsim.base.errors import InputError, NotApplicableError
from nocsim.gnn.exchange.plan import Leg
from nocsim.gnn.workload import Workload
from nocsim.wafer import Wafer, compact_region


@dataclass(frozen=True, eq=False)
class TileGroups:
    """Equally large groups of tiles. Arrays by tile cover the whole wafer."""

    members: np.ndarray
    """int32[group, member], each group in the order of its ring."""
    n_tiles: int

    @property
    def size(self) -> int:
        return int(self.members.shape[1])

    @cached_property
    def leader(self) -> np.ndarray:
        """By tile, the first member of its group, which stands for the group in plans."""
        return self._by_tile(self.members[:, :1], otherwise=np.arange(self.n_tiles, dtype=np.int32))

    def following(self, steps: int) -> np.ndarray:
        """Return, by tile, the member that is so many steps further round its group's ring."""
        return self._by_tile(np.roll(self.members, -steps, axis=1), otherwise=self.leader)

    def columns(self, n_features: int) -> np.ndarray:
        """Return how many feature columns each tile holds."""
        if n_features < self.size:
            raise InputError(
                f"{self.size} tiles cannot share {n_features} feature columns; lower "
                "training.feature_split"
            )
        widths = np.diff(np.arange(self.size + 1) * n_features // self.size)
        return self._by_tile(widths, otherwise=np.zeros(self.n_tiles, np.int64))

    def totals(self, amounts: np.ndarray) -> np.ndarray:
        """Return, by tile, the sum of an amount over the tile's group."""
        return self._by_tile(amounts[self.members].sum(axis=1, keepdims=True), 0 * amounts)

    def in_slices(self, leg: Leg) -> Leg:
        """Turn a leg between leaders into one in which every member sends its own slice."""
        members = [self.following(steps) for steps in range(self.size)]
        src, dst = (np.concatenate([m[end] for m in members]) for end in (leg.src, leg.dst))
        return Leg(np.tile(leg.vertex, self.size), src, dst, leg.fans_out)

    def ring_to_homes(self, home: np.ndarray) -> list[Leg]:
        """Return the legs in which a row goes round its group, gaining a term at each member.

        A row starts just after its home and ends there. No link then carries more than a tile's
        port does, whereas sending straight home would overload the links in a group's middle.
        """
        vertex = np.arange(len(home))
        return [
            Leg(vertex, self.following(steps)[home], self.following(steps + 1)[home], False)
            for steps in range(1, self.size)
        ]

    def _by_tile(self, by_member: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        by_tile = otherwise.copy()
        by_tile[self.members] = by_member
        return by_tile


def working_wafer(wafer: Wafer, workload: Workload) -> Wafer:
    """Return the wafer whose `live_tiles` are those that work under the workload's strategy.

    They are `training.tiles` in a compact region, or else all that can form whole groups.
    """
    training, n_live = workload.training, len(wafer.live_tiles)
    wanted = training.tiles or max(n_live // training.feature_split, 1) * training.feature_split
    if wanted > n_live:
        key = "tiles" if training.tiles else "feature_split"
        raise NotApplicableError(
            f"training.{key} is {wanted}, but {wafer.name} has {n_live} live tiles; lower it"
        )
    return wafer if wanted == n_live else wafer.with_live_tiles(compact_region(wafer, wanted))


def tile_groups(wafer: Wafer, workload: Workload) -> TileGroups:
    """Group the working tiles down the wafer's columns.

    The tiles that hold the same slice of the weights then fill whole rows, so the rings of their
    all-reduce share no links.
    """
    wafer, size = working_wafer(wafer, workload), workload.training.feature_split
    tiles = wafer.live_tiles if size == 1 else _down_and_up_the_columns(wafer)
    return TileGroups(np.sort(tiles.reshape(-1, size)).astype(np.int32), wafer.n_tiles)


def _down_and_up_the_columns(wafer: Wafer) -> np.ndarray:
    """Return the working tiles along a path that goes down one column and up the next."""
    tiles, network = wafer.live_tiles, wafer.network
    if wafer.tile_coordinates is not None:
        coordinates = wafer.tile_coordinates[tiles]
        axis = min(1, coordinates.shape[1] - 1)
        along, coordinates[:, axis] = coordinates[:, axis].copy(), 0
        column = np.unique(coordinates, axis=0, return_inverse=True)[1].ravel()
    else:
        x, along = network.router_xy[network.tile_router[tiles]].T
        x_values, column = np.unique(x, return_inverse=True)
        # Routers that are drawn freely have no true columns, so they are cut into strips.
        column = column * min(len(x_values), round(1.5 * len(tiles) ** 0.5)) // len(x_values)
    return np.asarray(tiles[np.lexsort((np.where(column % 2, -along, along), column))])
