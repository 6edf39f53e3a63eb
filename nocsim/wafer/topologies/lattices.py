"""Topologies whose links run along the axes of a grid: meshes, tori and their relatives."""

import math
from collections.abc import Iterator

import numpy as np

from nocsim.wafer.topology import (
    AxisKind,
    Grid,
    Lattice,
    Topology,
    grid_coordinates,
    ports_by_neighbour,
    rank_within,
)

AXIS_NAMES = "xyz"


def lattice_topology(
    kind: AxisKind, shape: tuple[int, ...], *, concentration: int = 1, span: int = 1
) -> Topology:
    """Join the routers of every row and column as `kind` says."""
    coordinates = grid_coordinates(shape)
    src, dst, axis, step = _links(kind, shape, coordinates, span)
    wraps = (kind in ("ring", "one-way"),) * len(shape)
    grid, tile_router = _tiles(shape, concentration, wraps)
    if kind in ("express", "complete"):
        ports = ports_by_neighbour(len(coordinates), src, dst, tile_router)
    else:  # BookSim's numbers
        ports = {
            "link_src_port": 2 * axis + (step < 0),
            "link_dst_port": 2 * axis + (step > 0),
            "tile_port": 2 * len(shape) + rank_within(tile_router, tile_router),
        }
    classes = {name: axis == index for index, name in enumerate(AXIS_NAMES[: len(shape)])}
    if wraps[0]:
        classes["wrap"] = coordinates[src, axis] + step != coordinates[dst, axis]
    if kind in ("express", "complete"):
        classes["express"] = np.abs(step) > 1
    return Topology(
        router_xy=_flatten(shape, coordinates),
        tile_router=tile_router,
        link_src=src,
        link_src_port=ports["link_src_port"],
        link_dst=dst,
        link_dst_port=ports["link_dst_port"],
        tile_port=ports["tile_port"],
        link_classes=classes,
        grid=grid,
        lattice=Lattice(kind, shape, coordinates, axis, step, span),
    )


def _links(
    kind: AxisKind, shape: tuple[int, ...], coordinates: np.ndarray, span: int
) -> np.ndarray:
    """Return the rows src, dst, axis and step, with links in order of src."""
    groups = [np.empty((4, 0), np.int64)]
    for axis, size in enumerate(shape):
        here = coordinates[:, axis]
        for step, present in _steps(kind, size, here, span):
            src = np.flatnonzero(present)
            dst = src + ((here[src] + step) % size - here[src]) * math.prod(shape[:axis])
            groups.append(np.stack(np.broadcast_arrays(src, dst, axis, step)))
    links = np.concatenate(groups, axis=1)
    return links[:, np.argsort(links[0], kind="stable")]


def _steps(
    kind: AxisKind, size: int, here: np.ndarray, span: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each signed step along an axis, and which routers have a link that makes it."""
    if kind in ("ring", "one-way"):
        for step in (1, -1) if kind == "ring" else (1,):
            yield step, np.full(len(here), size > 1)
        return
    lengths = range(1, size) if kind == "complete" else sorted({1, span})
    for length in lengths:
        at_stop = (here % length == 0) | (kind == "complete")
        yield length, at_stop & (here + length < size)
        yield -length, at_stop & (here - length >= 0)


def _tiles(
    shape: tuple[int, ...], concentration: int, wraps: tuple[bool, ...]
) -> tuple[Grid, np.ndarray]:
    """Give each router the squarest block of `concentration` tiles."""
    block = np.ones(len(shape), np.int64)
    if len(shape) > 1:
        divisors = range(1, math.isqrt(concentration) + 1)
        block[1] = max(rows for rows in divisors if concentration % rows == 0)
    block[0] = concentration // block.prod()
    tile_shape = tuple((block * shape).tolist())
    coordinates = grid_coordinates(tile_shape)
    tile_router = (coordinates // block) @ np.cumprod([1, *shape[:-1]])
    return Grid(tile_shape, coordinates, wraps), tile_router


def _flatten(shape: tuple[int, ...], coordinates: np.ndarray) -> np.ndarray:
    """Return positions for drawing. The planes of a third or later dimension lie side by side."""
    xy = np.zeros((len(coordinates), 2))
    for axis in range(len(shape)):
        pitch = 1 if axis < 2 else xy[:, axis % 2].max() + 2
        xy[:, axis % 2] += pitch * coordinates[:, axis]
    return xy
