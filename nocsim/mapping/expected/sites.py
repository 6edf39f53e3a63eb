"""The sites on which a mapper puts vertices.

A site is one working tile or, under a feature split, one group of tiles. Sites are numbered from 0.
Mappers work with site numbers throughout, and turn them into tile ids at the end.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nocsim.qap.geometric import halving_order
from nocsim.wafer import Wafer


class Flows(NamedTuple):
    """Traffic as a list: `flits[i]` go from `src[i]` to `dst[i]`."""

    src: np.ndarray
    dst: np.ndarray
    flits: np.ndarray

    def with_share_reversed(self, share: float) -> "Flows":
        """Return the flows with a share of each going the other way."""
        if share in (0, 1):
            return Flows(self.dst, self.src, self.flits) if share else self
        flits = np.append(self.flits * (1 - share), self.flits * share)
        return Flows(np.append(self.src, self.dst), np.append(self.dst, self.src), flits)


@dataclass(frozen=True, eq=False)
class Sites:
    """The tiles of each site, and how many bytes of vertices the site has room for."""

    wafer: Wafer
    tiles: np.ndarray  # int32[site, member]
    room_bytes: np.ndarray  # float64[site]

    @classmethod
    def of(cls, wafer: Wafer, tiles: np.ndarray, weight_bytes: int) -> "Sites":
        """Make a site of each row of `tiles`. Members share a site's vertices evenly."""
        room_bytes = wafer.memory_bytes[tiles].min(axis=1) - float(weight_bytes)
        return cls(wafer, tiles.astype(np.int32), room_bytes * tiles.shape[1])

    def __len__(self) -> int:
        return len(self.tiles)

    @property
    def n_members(self) -> int:
        return int(self.tiles.shape[1])

    @property
    def n_ports(self) -> int:
        """How many flits a site can send in a cycle, and how many it can receive."""
        return self.n_members * self.wafer.ports_per_tile

    @property
    def site_of_tile(self) -> np.ndarray:
        """int32[tile]: the site of each tile of the wafer, or -1."""
        site_of = np.full(self.wafer.n_tiles, -1, np.int32)
        site_of[self.tiles] = np.arange(len(self))[:, None]
        return site_of

    @property
    def coordinates(self) -> np.ndarray:
        """float64[site, dimension], the middle of each site."""
        return np.asarray(self.wafer.geometry.coordinates[self.tiles].mean(axis=1))

    def in_compact_order(self) -> "Sites":
        """Return the same sites, renumbered so that a run of numbers covers a compact region."""
        order = halving_order(self.coordinates)
        return Sites(self.wafer, self.tiles[order], self.room_bytes[order])

    def between(self, by_tile_pair: np.ndarray) -> np.ndarray:
        """Turn a cost by [tile, tile] into one by [site, site].

        Each member of a group talks to the same member of another, so this is the mean over them.
        """
        costs = [by_tile_pair.take(member, 0).take(member, 1) for member in self.tiles.T]
        return np.asarray(costs[0] if len(costs) == 1 else np.mean(costs, axis=0))

    def tile_flows(self, flows: Flows) -> Flows:
        """Turn flows between sites into flows between their tiles, in equal slices."""
        flits = np.repeat(flows.flits / self.n_members, self.n_members)
        return Flows(self.tiles[flows.src].ravel(), self.tiles[flows.dst].ravel(), flits)

    def free_bytes(self, size_bytes: np.ndarray, site_of: np.ndarray) -> np.ndarray:
        """Return the room that is left on each site. It is negative where a site overflows."""
        return self.room_bytes - np.bincount(site_of, size_bytes, len(self))
