"""A wafer as designed: its routers, links and tiles before any defect."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class Grid:
    """Tiles in full rows and columns. A tile's id counts along x first."""

    shape: tuple[int, ...]  # tiles along each dimension, x first
    coordinates: np.ndarray  # int64[tile, dimension]
    wraps: tuple[bool, ...]


AxisKind = Literal["line", "ring", "one-way", "express", "complete"]


@dataclass(frozen=True, eq=False)
class Lattice:
    """Routers on a grid whose links each run along one axis, as dimension order needs."""

    kind: AxisKind  # how the routers of one row are joined
    shape: tuple[int, ...]
    coordinates: np.ndarray  # int64[router, axis]
    link_axis: np.ndarray  # int64[link]
    link_step: np.ndarray  # int64[link], the signed distance along that axis
    span: int = 1  # of an express link


@dataclass(frozen=True, eq=False)
class Topology:
    """The routers, links and tiles of a design. Links are directed."""

    router_xy: np.ndarray  # float64[router, 2]
    tile_router: np.ndarray  # int[tile]
    tile_port: np.ndarray
    link_src: np.ndarray  # int[link]
    link_src_port: np.ndarray
    link_dst: np.ndarray
    link_dst_port: np.ndarray
    link_classes: dict[str, np.ndarray] = field(default_factory=dict)  # bool[link] by name
    # Values that a user's topology gives single links and tiles, by key; NaN where it gives none.
    link_values: dict[str, np.ndarray] = field(default_factory=dict)
    tile_values: dict[str, np.ndarray] = field(default_factory=dict)
    grid: Grid | None = None
    lattice: Lattice | None = None
    cube_coordinates: np.ndarray | None = None  # int64[router, 3], of a hexagonal mesh

    @property
    def n_routers(self) -> int:
        return len(self.router_xy)

    @property
    def n_tiles(self) -> int:
        return len(self.tile_router)

    @property
    def n_links(self) -> int:
        return len(self.link_src)


def grid_coordinates(shape: tuple[int, ...]) -> np.ndarray:
    """Return int64[point, dimension], with x running fastest."""
    return np.indices(shape[::-1]).reshape(len(shape), -1)[::-1].T.astype(np.int64, order="C")


def rank_within(group: np.ndarray, key: np.ndarray) -> np.ndarray:
    """Return each item's place among those of its group, by `key` and then by position."""
    order = np.lexsort((key, group))
    rank = np.empty(len(group), np.int64)
    rank[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return rank


def ports_by_neighbour(
    n_routers: int, link_src: np.ndarray, link_dst: np.ndarray, tile_router: np.ndarray
) -> dict[str, np.ndarray]:
    """Number each router's ports by neighbour id, then by tile id."""
    link_ports = np.maximum(
        np.bincount(link_src, minlength=n_routers), np.bincount(link_dst, minlength=n_routers)
    )
    return {
        "link_src_port": rank_within(link_src, link_dst),
        "link_dst_port": rank_within(link_dst, link_src),
        "tile_port": link_ports[tile_router] + rank_within(tile_router, tile_router),
    }
