"""A wafer as coordinates and a metric that match its routed distances."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse.csgraph import shortest_path

from nocsim.base.words import counted
from nocsim.wafer.network import Network
from nocsim.wafer.routing.links import is_two_way
from nocsim.wafer.topology import Lattice

_EXACT = 1e-5  # The rounding of single precision.
_CLOSE_ENOUGH = 0.005
_MAX_LANDMARKS = 64
_WORK_BUDGET = 2**28  # Landmarks times pairs of tiles: large wafers get fewer landmarks.
_FORMS = {
    "line": "Manhattan distance",
    "ring": "Manhattan distance that wraps round",
    "one-way": "Manhattan distance that wraps round, forwards only",
    "express": "Manhattan distance with express strides",
    "complete": "Hamming distance",
}


@dataclass(frozen=True, eq=False)
class Geometry:
    """Coordinates for a wafer's tiles, and the distances between them.

    The unit is one hop on the wafer's best link. A slower or narrower link counts for more.
    """

    coordinates: np.ndarray  # float64[tile, dimension]
    form: str  # the metric, in words
    _distances: np.ndarray = field(repr=False)
    distortion: float = 0.0
    """The root mean square of the distances' errors, over that of the routed distances."""

    def distances(self) -> np.ndarray:
        """Return float32[src tile, dst tile]. It is symmetric unless links are one-way."""
        return self._distances.copy()


def fit_geometry(
    network: Network,
    lattice: Lattice | None,
    cube_coordinates: np.ndarray | None,
    link_lengths: np.ndarray,
    routed: np.ndarray,
) -> Geometry:
    """Return the first geometry that matches the `routed` distances, or else the closest one."""
    fits = []
    for geometry in _candidates(network, lattice, cube_coordinates, link_lengths, routed):
        distortion = _distortion(geometry._distances, routed, network.tile_alive)
        if distortion < _EXACT:
            return geometry
        fits.append(replace(geometry, distortion=distortion))
    return min(fits, key=lambda geometry: geometry.distortion)


def _candidates(
    network: Network,
    lattice: Lattice | None,
    cube_coordinates: np.ndarray | None,
    link_lengths: np.ndarray,
    routed: np.ndarray,
) -> Iterator[Geometry]:
    """Yield the geometries that may suit the wafer, simplest first."""
    if lattice is not None:
        yield _lattice_geometry(network, lattice, link_lengths)
    if cube_coordinates is not None:
        cube = cube_coordinates[network.tile_router].astype(np.float32)
        distances = sum(np.abs(column[:, None] - column) for column in cube.T) / 2
        yield Geometry(cube.astype(np.float64), "hexagonal distance", np.asarray(distances))
    yield _landmark_geometry(routed, network.tile_alive, is_two_way(network))


def _landmark_geometry(routed: np.ndarray, alive: np.ndarray, two_way: bool) -> Geometry:
    """Take a tile's distances to a few landmark tiles as its coordinates (Frechet's embedding).

    The distance between two tiles is the largest difference in any coordinate, which is exact if a
    landmark lies in line with them. Each new landmark is the tile with the largest errors so far.
    """
    live = np.ix_(alive, alive)
    target = (routed[live] + routed[live].T) / 2 if two_way else routed[live]
    most = int(np.clip(_WORK_BUDGET // target.size, 4, _MAX_LANDMARKS))
    fitted = np.zeros_like(target)
    errors = np.square(target).sum(axis=0, dtype=np.float64)
    good_enough = _CLOSE_ENOUGH**2 * errors.sum()
    landmarks: list[int] = []
    while not landmarks or (len(landmarks) < most and errors.sum() > good_enough):
        landmarks.append(int(errors.argmax()))
        gaps = target[:, landmarks[-1], None] - target[:, landmarks[-1]]
        np.maximum(fitted, np.abs(gaps) if two_way else gaps, out=fitted)
        # Routes that are not shortest can be overestimated, which no later landmark corrects.
        errors = np.square((target - fitted).clip(0)).sum(axis=0, dtype=np.float64)
    coordinates = np.zeros((len(alive), len(landmarks)))
    coordinates[alive] = target[:, landmarks]
    distances = np.zeros_like(routed)
    distances[live] = fitted
    metric = "Chebyshev distance" if two_way else "Chebyshev distance, forwards only,"
    over = counted(len(landmarks), "landmark tile")
    return Geometry(coordinates, f"{metric} over {over}", distances)


def _distortion(distances: np.ndarray, routed: np.ndarray, alive: np.ndarray) -> float:
    live = np.ix_(alive, alive)
    size = np.square(routed[live]).sum(dtype=np.float64)
    error = np.square(distances[live] - routed[live]).sum(dtype=np.float64)
    return float(np.sqrt(error / size)) if size else 0.0


def _lattice_geometry(network: Network, lattice: Lattice, link_lengths: np.ndarray) -> Geometry:
    """Add up the distances along each axis. Two rows are as far apart as their links are long."""
    places = lattice.coordinates[network.tile_router]
    coordinates = np.zeros(places.shape)
    distances = np.zeros((network.n_tiles,) * 2, np.float32)
    for axis, place in enumerate(places.T):
        gaps = _axis_gaps(network, lattice, link_lengths, axis)
        next_gap = np.diagonal(gaps, offset=1)
        position = np.concatenate([[0], np.cumsum(np.where(next_gap > 0, next_gap, 1))])
        coordinates[:, axis] = position[place]
        along = shortest_path(gaps, method="D").astype(np.float32)
        # Defects may have cut every link across a gap, and left tiles on one side only.
        distances += np.nan_to_num(along, posinf=0)[np.ix_(place, place)]
    return Geometry(coordinates, _FORMS[lattice.kind], distances)


def _axis_gaps(
    network: Network, lattice: Lattice, link_lengths: np.ndarray, axis: int
) -> np.ndarray:
    """Return the mean length of the links from one coordinate to another, or 0 for none."""
    size, place, along = (
        lattice.shape[axis],
        lattice.coordinates[:, axis],
        lattice.link_axis == axis,
    )
    gap = place[network.link_src[along]] * size + place[network.link_dst[along]]
    total = np.bincount(gap, link_lengths[along], size * size)
    return (total / np.bincount(gap, minlength=size * size).clip(1)).reshape(size, size)
