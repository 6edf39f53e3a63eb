"""Several nested rings at once, each with its own part of the buffer, its own port and own links.

On a mesh, one half of the buffer goes along the rows first and the other along the columns first.
On a torus, each of those halves also goes both ways round.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from nocsim.base.errors import warn
from nocsim.collectives.algorithms.grid_groups import groups_along_rows, has_clean_rows
from nocsim.collectives.algorithms.ring import plan_ring
from nocsim.collectives.algorithms.ring_levels import Groups, Level, RingPlanner
from nocsim.collectives.algorithms.tour_groups import groups_along_tours
from nocsim.collectives.estimate import estimate_schedule
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import Schedule, SumAndSpread, Transfers

Path = tuple[Groups, int]
"""Nested rings, and the direction in which to go round them: 1 or -1."""

_WORTHWHILE_SAVING = 0.03  # The share of the time that more streams must save.


def plan_multi_port(job: CollectiveJob) -> SumAndSpread:
    """Use as many streams as the ports and links can carry side by side. One port gives a ring."""
    if job.wafer.spec.tile.ports == 1:
        warn("with one port a tile, multi-port is the same as ring; raise tile.ports")
        return plan_ring(job)
    plans = [_plan_streams(job, paths) for paths in _sets_of_paths(job)]
    cycles = np.array(
        [estimate_schedule(job, Schedule(plan.summing, job.tiles)).cycles for plan in plans]
    )
    return plans[int(np.argmax(cycles <= (1 + _WORTHWHILE_SAVING) * cycles.min()))]


def _sets_of_paths(job: CollectiveJob) -> list[list[Path]]:
    """Return the choices of paths for the streams: one direction first, and then both."""
    coordinates, ports = job.wafer.tile_coordinates, job.wafer.spec.tile.ports
    families = []
    if coordinates is not None:
        axes = np.flatnonzero(np.ptp(coordinates[job.tiles], axis=0)).tolist() or [0]
        families.append([groups_along_rows(job, axis) for axis in axes[:ports]])
    if not has_clean_rows(job):
        families.append([groups_along_tours(job)])
    return [
        [(groups, direction) for direction in directions for groups in family]
        for directions in ([1], [1, -1])
        for family in families
        if len(directions) * len(family) <= ports
    ]


def _plan_streams(job: CollectiveJob, paths: list[Path]) -> SumAndSpread:
    """Give each path a part of the buffer. Each level is one round, for all the streams.

    Otherwise a stream that got ahead would turn onto links that another is still using.
    """
    parts = pairwise(job.cuts(len(paths)).tolist())
    levels_by_stream = [
        RingPlanner(job, *part).levels(groups, (direction, direction))
        for part, (groups, direction) in zip(parts, paths, strict=False)
    ]
    levels = list(zip(*levels_by_stream, strict=True))
    return SumAndSpread(
        summing=[_side_by_side(map(Level.summing, level)) for level in levels],
        spreading=[_side_by_side(map(Level.spreading, level)) for level in reversed(levels)],
        is_pipelined=False,
    )


def _side_by_side(parts: Iterable[Transfers]) -> Transfers:
    """Join the parts, each as a single stream, so that it has one message in flight at a tile.

    Two messages would take two ports to share one link, while another stream's link stood idle.
    """
    streams = [replace(rows, stream=np.full(len(rows), index)) for index, rows in enumerate(parts)]
    return Transfers.join(streams)
