"""Groups for a wafer without usable rows: compact clusters, each joined by a short tour."""

import math

import numpy as np

from nocsim.collectives.grid_groups import ring_lengths
from nocsim.wafer import Wafer

_TOUR_PASSES = 4


def groups_along_tours(wafer: Wafer) -> list[np.ndarray]:
    """Return levels in the form of `groups_along_rows`."""
    live = wafer.live_tiles
    hops = wafer.hops[np.ix_(live, live)]
    distance = hops + hops.T
    clusters = [np.arange(len(live))]
    levels = [np.zeros(len(live), np.int64)]
    for _, parts in reversed(ring_lengths([len(live)], len(live))[1:]):
        clusters = [
            part
            for cluster in clusters
            for part in _in_ring_order(_compact_parts(cluster, parts, distance), distance)
        ]
        levels.append(np.empty(len(live), np.int64))
        sizes = [len(cluster) for cluster in clusters]
        levels[-1][np.concatenate(clusters)] = np.repeat(np.arange(len(clusters)), sizes)
    rings = [cluster[_short_tour(distance[np.ix_(cluster, cluster)])] for cluster in clusters]
    return [np.argsort(np.concatenate(rings)), *reversed(levels)]


def _compact_parts(tiles: np.ndarray, parts: int, distance: np.ndarray) -> list[np.ndarray]:
    """Halve again and again, between two tiles that lie far apart."""
    if parts == 1 or len(tiles) == 1:
        return [tiles]
    one_end = tiles[distance[tiles[0], tiles].argmax()]
    other_end = tiles[distance[one_end, tiles].argmax()]
    tiles = tiles[np.argsort(distance[one_end, tiles] - distance[other_end, tiles], kind="stable")]
    cut = math.ceil(len(tiles) * (parts // 2) / parts)
    return [
        *_compact_parts(tiles[:cut], parts // 2, distance),
        *_compact_parts(tiles[cut:], parts - parts // 2, distance),
    ]


def _in_ring_order(parts: list[np.ndarray], distance: np.ndarray) -> list[np.ndarray]:
    centres = [part[distance[np.ix_(part, part)].sum(axis=1).argmin()] for part in parts]
    return [parts[index] for index in _short_tour(distance[np.ix_(centres, centres)])]


def _short_tour(distance: np.ndarray) -> np.ndarray:
    """Return a short cycle through all points: nearest neighbours, improved by 2-opt."""
    tour = np.zeros(len(distance), np.int64)
    visited = np.zeros(len(distance), bool)
    for step in range(1, len(tour)):
        visited[tour[step - 1]] = True
        tour[step] = np.where(visited, np.inf, distance[tour[step - 1]]).argmin()
    for _ in range(_TOUR_PASSES):
        if not _uncross(tour, distance):
            break
    return tour


def _uncross(tour: np.ndarray, distance: np.ndarray) -> bool:
    """Reverse each stretch of the tour that this shortens, and say whether there was one."""
    improved = False
    following = np.roll(tour, -1)
    lengths = distance[tour, following]
    for first in range(len(tour) - 2):
        rest = slice(first + 2, None)
        swapped = distance[tour[first], tour[rest]] + distance[tour[first + 1], following[rest]]
        gain = lengths[first] + lengths[rest] - swapped
        if gain.max() > 1e-3:
            stretch = slice(first + 1, first + 3 + int(gain.argmax()))
            tour[stretch] = tour[stretch][::-1].copy()
            following = np.roll(tour, -1)
            lengths, improved = distance[tour, following], True
    return improved
