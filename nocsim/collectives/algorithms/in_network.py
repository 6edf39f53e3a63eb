"""Routers sum each slice on its way to a root, and copy the sum on its way back to every tile."""

from typing import Any

import numpy as np

from nocsim.base.errors import NotApplicableError
from nocsim.collectives.algorithms.clusters import central_tiles, tile_places
from nocsim.collectives.algorithms.tree import most_pipelined_slices
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import SumAndSpread, Transfers

_NEEDED_SETTINGS = {
    "all-reduce": ("reduce", "multicast"),
    "reduce-scatter": ("reduce",),
    "all-gather": ("multicast",),
    "broadcast": ("multicast",),
}


def plan_in_network(job: CollectiveJob) -> SumAndSpread:
    """Send one buffer through each port: half of what tiles need when they add for themselves.

    The first slices come back while the last are still being sent.
    """
    _require_routers(job)
    n_slices = most_pipelined_slices(job.n_tiles)
    if job.kind in ("reduce-scatter", "all-gather"):
        cuts = job.cuts(min(job.n_tiles, n_slices))
        root = job.tiles[np.arange(len(cuts) - 1) * job.n_tiles // (len(cuts) - 1)]
    else:
        cuts = job.cuts(min(job.n_flits // job.wafer.router.packet_flits, n_slices))
        root = job.tiles[0] if job.kind == "broadcast" else _central_tile(job)
    slices = np.arange(len(cuts) - 1)
    tiles, bounds = job.tiles[:, None], (cuts[:-1], cuts[1:])
    shared: dict[str, Any] = {"stream": slices, "priority": slices, "in_routers": True}
    summing = Transfers.of(tiles, root, *bounds, step=slices, adds=True, **shared)
    spreading = Transfers.of(root, tiles, *bounds, step=slices + 1, **shared)
    moves = summing.src != summing.dst
    return SumAndSpread([summing.take(moves)], [spreading.take(moves)])


def _central_tile(job: CollectiveJob) -> np.ndarray:
    places = tile_places(job)
    return job.tiles[central_tiles(np.zeros_like(job.tiles), places, places.mean(axis=0))]


def _require_routers(job: CollectiveJob) -> None:
    if job.kind not in _NEEDED_SETTINGS:
        raise NotApplicableError(
            f"an {job.kind} has nothing for routers to sum or copy; use another algorithm"
        )
    missing = [key for key in _NEEDED_SETTINGS[job.kind] if not getattr(job.wafer.router, key)]
    if missing:
        raise NotApplicableError(
            f"the in-network {job.kind} needs routers that {job.wafer.name} lacks; set "
            + " and ".join(f"router.{key}=true" for key in missing)
        )
