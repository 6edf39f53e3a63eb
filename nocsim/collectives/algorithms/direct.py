"""Every tile sends each shard straight to its owner, and the owner sends the sum straight back."""

import numpy as np

from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import SumAndSpread, Transfers, check_transfer_count


def plan_direct(job: CollectiveJob) -> SumAndSpread:
    """Take one step each way, with a message for every pair of tiles."""
    n_tiles, cuts = job.n_tiles, job.shard_cuts
    check_transfer_count(n_tiles * (n_tiles - 1))
    # Each tile starts with the tile after it, so that they do not all send to the same one at once.
    owner, shift = np.flatnonzero(np.diff(cuts))[:, None], np.arange(1, n_tiles)
    src, dst = job.tiles[(owner - shift) % n_tiles], job.tiles[owner]
    summing = Transfers.of(src, dst, cuts[owner], cuts[owner + 1], adds=True, priority=shift)
    return SumAndSpread([summing], [summing.mirrored()])
