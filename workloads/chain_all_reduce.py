"""A worked example of a collective: an all-reduce along a chain of tiles.

    nocsim collective --wafer mesh:4x4 --algorithm workloads/chain_all_reduce.py:chain
    nocsim run --set training.all_reduce=workloads/chain_all_reduce.py:chain

Each tile adds what it receives to its own values and passes the sum on. The last tile then has the
total, which goes back down the chain. The buffer travels in slices, so that all tiles work at once.
"""

import numpy as np

from nocsim import NotApplicableError
from nocsim.collectives import CollectiveJob, Transfers

N_SLICES = 64


def chain(job: CollectiveJob) -> list[Transfers]:
    """Return the transfers. nocsim checks that they give every tile the whole sum."""
    if job.kind != "all-reduce":
        raise NotApplicableError("the chain is only an all-reduce")
    cuts = job.cuts(N_SLICES)
    start, stop = cuts[:-1], cuts[1:]
    stream = np.arange(len(start))  # One for each slice, so that no slice waits for another.

    # These are columns and the slices are a row, so each hop is repeated for each slice.
    hop = np.arange(job.n_tiles - 1)[:, None]
    tile, next_tile = job.tiles[hop], job.tiles[hop + 1]
    step_back = 2 * len(hop) - 1 - hop
    return [
        Transfers.of(tile, next_tile, start, stop, step=hop, adds=True, stream=stream),
        Transfers.of(next_tile, tile, start, stop, step=step_back, stream=stream),
    ]
