"""Recursive halving to sum, and recursive doubling to spread (Rabenseifner's algorithm).

Tiles pair up, and each sums half of the buffer for both. Then pairs pair up, and each tile sums a
quarter for all four, and so on. The nearest tiles meet first, while the messages are still long.
"""

import numpy as np

from nocsim.collectives.algorithms.clusters import halve, tile_places
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import SumAndSpread, Transfers


def plan_halving_doubling(job: CollectiveJob) -> SumAndSpread:
    """Take log2(tiles) steps each way, with as little through each port as in a ring."""
    places, n_steps = tile_places(job), (job.n_tiles - 1).bit_length()
    from_middle = np.square(places - places.mean(axis=0)).sum(axis=1)
    n_halvings = min(n_steps, (len(job.cuts(2**n_steps)) - 1).bit_length() - 1)
    finest_cuts, steps = job.cuts(2**n_halvings), []
    holder = _pairing_order(places, n_steps)[:, None]  # [cluster, slice], a tile's position
    for step in range(n_steps):
        one, other = holder[0::2], holder[1::2]
        if step < n_halvings:
            holder = np.stack([one, other], axis=2).reshape(len(one), -1)
            sender = np.stack([other, one], axis=2).reshape(len(one), -1)
        else:  # The slices are too small to halve, so each goes whole to the more central tile.
            keeps = from_middle[one] <= from_middle[other]
            holder, sender = np.where(keeps, one, other), np.where(keeps, other, one)
        cuts = finest_cuts[:: 2**n_halvings // holder.shape[1]]
        src, dst = job.tiles[sender], job.tiles[holder]
        steps.append(Transfers.of(src, dst, cuts[:-1], cuts[1:], step=step, adds=True))
    summing = Transfers.join(steps)
    summing = summing.take(summing.src != summing.dst)
    return SumAndSpread([summing], [summing.mirrored()])


def _pairing_order(places: np.ndarray, n_steps: int) -> np.ndarray:
    """Return 2**n_steps tiles' positions, such that every aligned run of 2**k is a cluster.

    If the count of tiles is not a power of two, some have no first partner and are listed twice.
    """
    cluster = np.zeros(len(places), np.int64)
    for _ in range(n_steps):
        cluster = halve(cluster, places)
    order = np.full(2**n_steps, -1)
    order[cluster] = np.arange(len(places))
    return np.where(order < 0, np.roll(order, 1), order)
