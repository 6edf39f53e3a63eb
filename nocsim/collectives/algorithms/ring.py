"""Rings within rings: first along each row of tiles, then across the rows, and so on."""

from nocsim.collectives.algorithms.ring_levels import RingPlanner, best_levels
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import SumAndSpread


def plan_ring(job: CollectiveJob) -> SumAndSpread:
    """Send a little under two buffers through each port, which is the least possible.

    Each level is a round of its own. Otherwise the rows' long messages would get ahead of the
    columns' short ones in a tile's queue.
    """
    levels = best_levels(RingPlanner(job, 0, job.size_bytes))
    return SumAndSpread(
        summing=[level.summing() for level in levels],
        spreading=[level.spreading() for level in reversed(levels)],
        is_pipelined=False,
        forwards_only=True,
    )
