"""Moves vertices off the sites that have too little room for them."""

import numpy as np

from nocsim.mapping.expected.sites import Sites


def pack(
    sites: Sites, site_of: np.ndarray, size_bytes: np.ndarray, node_flits: np.ndarray
) -> np.ndarray | None:
    """Return the placement with vertices moved from overfull sites to the nearest that have room.

    The vertices with least traffic for their size leave first. Return None if they cannot all fit.
    """
    free = sites.free_bytes(size_bytes, site_of)
    if free.min() >= 0:
        return site_of
    hops = sites.between(sites.wafer.hops)
    by_site = np.lexsort((node_flits / size_bytes, site_of))
    site_start = np.searchsorted(site_of[by_site], np.arange(len(sites) + 1))
    packed, left_over = site_of.copy(), []

    def fill(vertices: np.ndarray, order: np.ndarray) -> np.ndarray:
        return _fill_in_order(vertices, np.argsort(order, kind="stable"), size_bytes, free, packed)

    for site in np.flatnonzero(free < 0):
        held = by_site[site_start[site] : site_start[site + 1]]
        leaving = held[: np.searchsorted(np.cumsum(size_bytes[held]), -free[site]) + 1]
        free[site] += size_bytes[leaving].sum()
        left_over.append(fill(leaving, hops[site]))
    if len(fill(np.concatenate(left_over), -free)):
        # What is left over is too large for the gaps, so all vertices are packed afresh.
        free[:] = sites.room_bytes
        if len(fill(by_site, -free)):
            return None
    _fill_empty_sites(sites, size_bytes, node_flits, packed)
    return packed


def _fill_in_order(
    vertices: np.ndarray,
    order: np.ndarray,
    size_bytes: np.ndarray,
    free: np.ndarray,
    site_of: np.ndarray,
) -> np.ndarray:
    """Put vertices on the sites in `order`, largest first, and return those that do not fit.

    `free` and `site_of` change in place.
    """
    waiting = vertices[np.argsort(size_bytes[vertices], kind="stable")]
    for site in order:
        while fitting := int(np.searchsorted(size_bytes[waiting], free[site], side="right")):
            largest_first = waiting[:fitting][::-1]
            running_total = np.cumsum(size_bytes[largest_first])
            count = int(np.searchsorted(running_total, free[site], side="right"))
            site_of[largest_first[:count]] = site
            free[site] -= running_total[count - 1]
            waiting = np.delete(waiting, slice(fitting - count, fitting))
        if not len(waiting):
            break
    return waiting


def _fill_empty_sites(
    sites: Sites, size_bytes: np.ndarray, node_flits: np.ndarray, site_of: np.ndarray
) -> None:
    """Move one vertex to each empty site: the one with least traffic that fits there."""
    counts = np.bincount(site_of, minlength=len(sites))
    smallest_first = np.argsort(sites.room_bytes, kind="stable")
    for site in smallest_first[counts[smallest_first] == 0]:
        spare = np.flatnonzero((counts[site_of] > 1) & (size_bytes <= sites.room_bytes[site]))
        if len(spare):
            vertex = spare[node_flits[spare].argmin()]
            counts[site_of[vertex]] -= 1
            site_of[vertex], counts[site] = site, 1
