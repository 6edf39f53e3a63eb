"""Crediting plain routers with copying and adding in passing, as ScalaGraph's routers do.

A row that several tiles in one line want then costs one message, to the farthest of them. The
same holds for partial sums on their way home. Results mark such runs as idealised.
"""

import numpy as np

from nocsim.base.arrays import distinct, pair_keys, run_ends
from nocsim.gnn.exchange.plan import Leg
from nocsim.wafer import Grid, Wafer


def needs_message(leg: Leg, wafer: Wafer) -> np.ndarray:
    """Return which entries of a leg are sent: those with the farthest stop in each direction."""
    assert wafer.grid is not None
    direction, distance = _directions(wafer.grid, leg.hub, leg.stop)
    if _has_one_way_links(wafer):
        direction, distance = (
            direction | 1,
            np.rint(wafer.hops_between(leg.src, leg.dst)).astype(int),
        )
    in_line = np.flatnonzero(direction >= 0)
    row_at_hub = pair_keys(leg.vertex, leg.hub, wafer.n_tiles)
    line = pair_keys(row_at_hub, direction, 2 * len(wafer.grid.shape))
    ranked = pair_keys(line[in_line], distance[in_line], int(distance.max(initial=0)) + 1)
    order = in_line[np.argsort(ranked, kind="stable")]
    is_sent = np.ones(len(leg), bool)
    is_sent[order] = run_ends(line[order])
    return is_sent


def _directions(grid: Grid, hub: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the direction and the distance from each hub to its stop.

    A direction is 2 * axis, plus 1 if it is backward. It is -1 if the two are not in one line.
    """
    direction, distance, n_axes_crossed = np.zeros((3, len(hub)), np.int32)
    for axis, size in enumerate(grid.shape):
        along = grid.coordinates[:, axis].astype(np.int32)
        offset = along[stop] - along[hub]
        if grid.wraps[axis]:
            half = (size - 1) // 2
            offset = (offset + half) % size - half
        direction += (offset != 0) * 2 * axis + (offset < 0)
        distance += np.abs(offset)
        n_axes_crossed += offset != 0
    return np.where(n_axes_crossed == 1, direction, -1), distance


def _has_one_way_links(wafer: Wafer) -> bool:
    network = wafer.network
    there = pair_keys(network.link_src, network.link_dst, network.n_routers)
    back = pair_keys(network.link_dst, network.link_src, network.n_routers)
    return not np.array_equal(distinct(there), distinct(back))
