"""Nested groups of tiles that need no rows: compact clusters, each joined by a short tour."""

import math
from collections.abc import Callable

import numpy as np

from nocsim.collectives.algorithms.grid_groups import ring_lengths
from nocsim.collectives.job import CollectiveJob

_TOUR_PASSES = 4

Distances = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes two lists of tiles, by position in the job, and returns the matrix of their distances."""


def groups_along_tours(job: CollectiveJob) -> list[np.ndarray]:
    """Return levels in the form of `groups_along_rows`."""

    def round_trip_hops(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        one, other = job.tiles[rows, None], job.tiles[columns]
        hops = job.wafer.hops_between(one, other)
        return hops + (hops.T if rows is columns else job.wafer.hops_between(other, one))

    clusters = [np.arange(job.n_tiles)]
    levels = [np.zeros(job.n_tiles, np.int64)]
    for _, n_parts in reversed(ring_lengths((job.n_tiles,), job.n_tiles)[1:]):
        parts = (_compact_parts(cluster, n_parts, round_trip_hops) for cluster in clusters)
        clusters = [
            part for siblings in parts for part in _in_ring_order(siblings, round_trip_hops)
        ]
        levels.append(np.empty(job.n_tiles, np.int64))
        sizes = [len(cluster) for cluster in clusters]
        levels[-1][np.concatenate(clusters)] = np.repeat(np.arange(len(clusters)), sizes)
    rings = [cluster[_short_tour(round_trip_hops(cluster, cluster))] for cluster in clusters]
    return [np.argsort(np.concatenate(rings)), *reversed(levels)]


def _compact_parts(tiles: np.ndarray, n_parts: int, distances: Distances) -> list[np.ndarray]:
    """Split tiles into compact parts, by cutting again and again between two far-apart tiles."""
    if n_parts == 1 or len(tiles) == 1:
        return [tiles]

    def from_tile(index: int) -> np.ndarray:
        return distances(tiles[[index]], tiles)[0]

    from_one_end = from_tile(int(from_tile(0).argmax()))
    from_other_end = from_tile(int(from_one_end.argmax()))
    ordered = tiles[np.argsort(from_one_end - from_other_end, kind="stable")]
    cut = math.ceil(len(tiles) * (n_parts // 2) / n_parts)
    return [
        *_compact_parts(ordered[:cut], n_parts // 2, distances),
        *_compact_parts(ordered[cut:], n_parts - n_parts // 2, distances),
    ]


def _in_ring_order(parts: list[np.ndarray], distances: Distances) -> list[np.ndarray]:
    """Return the parts in the order of a short tour through their central tiles."""
    centres = np.array([part[distances(part, part).sum(axis=1).argmin()] for part in parts])
    return [parts[index] for index in _short_tour(distances(centres, centres))]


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
    """Reverse stretches of the tour wherever that shortens it, and say whether any was."""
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
