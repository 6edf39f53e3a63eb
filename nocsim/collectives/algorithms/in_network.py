"""Routers sum each slice on its way to a root, and copy the sum on its way back to every tile."""

from typing import Any

import numpy as np

from nocsim.base.errors import NotApplicableError
from nocsim.collectives.algorithms.clusters import central_tiles, tile_places
from nocsim.collectives.algorithms.tree import most_pipelined_slices
from nocsim.collectives.estimate import estimate_schedule
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import Schedule, SumAndSpread, Transfers

_ROOTS_TRIED = 6
_SLICES_IN_TRIAL = 2  # The fewest with which a sum and a multicast meet on the links.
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
        return _plan(job, cuts, _spread_tiles(job, len(cuts) - 1))
    root = job.tiles[0] if job.kind == "broadcast" else _best_root(job)
    return _plan(job, job.cuts(min(job.n_flits // job.wafer.router.packet_flits, n_slices)), root)


def _plan(job: CollectiveJob, cuts: np.ndarray, root: np.ndarray) -> SumAndSpread:
    """Give each slice one sum and one multicast. `root` is one tile, or one for each slice."""
    slices = np.arange(len(cuts) - 1)
    tiles, bounds = job.tiles[:, None], (cuts[:-1], cuts[1:])
    shared: dict[str, Any] = {"stream": slices, "priority": slices, "in_routers": True}
    summing = Transfers.of(tiles, root, *bounds, step=slices, adds=True, **shared)
    spreading = Transfers.of(root, tiles, *bounds, step=slices + 1, **shared)
    moves = summing.src != summing.dst
    return SumAndSpread([summing.take(moves)], [spreading.take(moves)])


def _best_root(job: CollectiveJob) -> np.ndarray:
    """Return the central tile, or one of a few others if that is estimated to be faster.

    The centre has the shortest routes. But on a torus, or among defects, its multicast may cross
    some links twice, in different classes of VCs.
    """

    def cycles(root: np.ndarray) -> float:
        plan = _plan(job, job.cuts(_SLICES_IN_TRIAL), root)
        rows = Transfers.join([*plan.summing, *plan.spreading])
        return estimate_schedule(job, Schedule([rows], job.tiles)).cycles

    places = tile_places(job)
    centre = job.tiles[central_tiles(np.zeros_like(job.tiles), places, places.mean(axis=0))]
    return min(np.concatenate([centre, _spread_tiles(job, _ROOTS_TRIED)]), key=cycles)


def _spread_tiles(job: CollectiveJob, count: int) -> np.ndarray:
    """Return `count` of the job's tiles, evenly spaced from its first to its last."""
    return job.tiles[np.linspace(0, job.n_tiles - 1, count).round().astype(np.int64)]


def missing_router_settings(job: CollectiveJob) -> list[str]:
    """Return the keys of [router] that this kind of collective needs and the wafer has off."""
    return [key for key in _NEEDED_SETTINGS[job.kind] if not getattr(job.wafer.router, key)]


def _require_routers(job: CollectiveJob) -> None:
    if job.kind == "all-to-all":
        raise NotApplicableError(
            "an all-to-all has nothing for routers to sum or copy; use another algorithm"
        )
    if missing := missing_router_settings(job):
        raise NotApplicableError(
            f"the in-network {job.kind} needs routers that {job.wafer.name} lacks; set "
            + " and ".join(f"router.{key}=true" for key in missing)
        )
