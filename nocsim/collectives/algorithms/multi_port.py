"""Several nested rings at once, each with its own part of the buffer, its own port and own links.

On a mesh, one half of the buffer goes along the rows first and the other along the columns first.
On a torus, each of those halves also goes both ways round.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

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
    summing, spreading = [], []
    parts = pairwise(job.cuts(len(paths)).tolist())
    for stream, (part, (groups, direction)) in enumerate(zip(parts, paths, strict=False)):
        levels = RingPlanner(job, *part).levels(groups, (direction, direction))
        rounds = _as_one_stream(levels, stream)
        summing += rounds[: len(levels)]
        spreading += rounds[len(levels) :]
    return SumAndSpread([Transfers.join(summing)], [Transfers.join(spreading)])


def _as_one_stream(levels: list[Level], stream: int) -> list[Transfers]:
    """Return the levels' transfers, up and then down, in the successive steps of one stream.

    A stream has one message in flight at each tile. With more, they would take several ports to
    share one link, while another stream's link stood idle.
    """
    rounds = [level.summing() for level in levels] + [level.spreading() for level in levels[::-1]]
    first_step = 0
    for index, rows in enumerate(rounds):
        steps, step = np.unique(rows.step, return_inverse=True)
        rounds[index] = replace(rows, step=first_step + step, stream=np.full(len(rows), stream))
        first_step += len(steps)
    return rounds
