"""Shifts a placement round a ring or torus, to use both classes of virtual channels evenly.

A shift changes no distance. But a packet's class depends on whether it crosses the link that
closes the ring, so a shift does change the load on each class. On a long ring the best shift
shortens the exchange by a fifth.
"""

from collections.abc import Iterator

import numpy as np

from nocsim.mapping.expected.model import StepModel
from nocsim.mapping.expected.sites import Flows
from nocsim.mapping.refine.draft import Draft
from nocsim.mapping.refine.links import LinkLoads
from nocsim.mapping.tuning import SHARED


def shift_round_rings(model: StepModel, site_of: np.ndarray) -> np.ndarray:
    """Return the placement after the shift that gives the least sum of squared loads."""
    axes = list(_shifts_by_axis(model))
    if not axes:
        return site_of
    links = LinkLoads(model.sites)
    flows = Draft(model, site_of).flows.with_share_reversed(model.backward_share)

    def shifted(new_site: np.ndarray) -> Flows:
        return Flows(new_site[flows.src], new_site[flows.dst], flows.flits)

    for shifts in axes:
        loads = (links.loads(links.channel_flits(shifted(shift))) for shift in shifts)
        # In single precision equal sums tie, and the placement then stays as it is.
        best = shifts[np.array([np.square(each).sum() for each in loads], np.float32).argmin()]
        site_of, flows = best[site_of], shifted(best)
    return site_of


def _shifts_by_axis(model: StepModel) -> Iterator[list[np.ndarray]]:
    """Yield some shifts along each axis whose sites are all alike, as each site's new number."""
    sites, wafer = model.sites, model.sites.wafer
    if wafer.grid is None or not any(wafer.grid.wraps) or len(sites) < wafer.n_tiles:
        return
    tile_of_site = sites.tiles[:, 0]
    site_grid = np.argsort(tile_of_site).reshape(wafer.grid.shape, order="F")
    traits = np.vstack([model.slowness, sites.room_bytes])
    distances = sites.between(wafer.geometry.distances())
    for axis in np.flatnonzero(wafer.grid.wraps).tolist():
        offsets = np.unique(
            np.arange(SHARED.most_shifts) * site_grid.shape[axis] // SHARED.most_shifts
        )
        by_one, *shifts = (
            np.roll(site_grid, -offset, axis).ravel("F")[tile_of_site] for offset in (1, *offsets)
        )
        are_alike = np.array_equal(traits[:, by_one], traits)
        if are_alike and np.allclose(distances[np.ix_(by_one, by_one)], distances):
            yield shifts
