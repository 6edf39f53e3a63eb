"""Halving sets of tiles by their places on the wafer. A *cluster* is such a set."""

import numpy as np

from nocsim.base.arrays import run_ends
from nocsim.collectives.job import CollectiveJob


def tile_places(job: CollectiveJob) -> np.ndarray:
    """Return float64[tile's position in the job, dimension]: coordinates for each tile."""
    coordinates = job.wafer.tile_coordinates
    if coordinates is None:
        coordinates = job.wafer.geometry.coordinates
    return coordinates[job.tiles].astype(np.float64)


def halve(cluster: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Cut every cluster across its longest side. Cluster c becomes 2c and 2c + 1.

    `cluster` and `places` are by tile. With an odd count, 2c gets the extra tile.
    """
    sizes = np.bincount(cluster)
    low, high = np.full((2, len(sizes), places.shape[1]), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, cluster, places)
    np.maximum.at(high, cluster, places)
    along = places[np.arange(len(cluster)), (high - low).argmax(axis=1)[cluster]]
    rank = np.argsort(np.lexsort((along, cluster))) - (np.cumsum(sizes) - sizes)[cluster]
    return 2 * cluster + (2 * rank >= sizes[cluster])


def central_tiles(cluster: np.ndarray, places: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """Return the index of each cluster's most central tile. Of equals, the nearest to `middle`."""
    sums = np.column_stack([np.bincount(cluster, along) for along in places.T])
    centre = sums[cluster] / np.bincount(cluster)[cluster, None]
    to_centre, to_middle = (np.square(places - goal).sum(axis=1) for goal in (centre, middle))
    order = np.lexsort((-to_middle, -to_centre.round(6), cluster))
    return order[run_ends(cluster[order])]
