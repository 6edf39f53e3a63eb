"""Adds up the channels' prices along the routes between all pairs of sites.

`Walk` can do that too. This form is laid out once and is then several times as fast, which matters
because a mapper asks hundreds of times. It takes two sets of prices at once, one for each pass.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32

from nocsim.jit.kernels import lean_kernel


class RouteSteps(NamedTuple):
    """The steps of the routes towards a few tiles, in the order of `Walk`.

    A *place* is where a tile's running sums are kept: 1 + the number of a step among that tile's
    own, or 0 for the tile itself. A node's cost is complete at the place of its last step.
    """

    site: np.ndarray  # int32[tile]
    start: np.ndarray  # int32[tile + 1], of each tile's steps
    channel: np.ndarray  # int32[step]
    share: np.ndarray  # float32[step], of the node's traffic. Negative after its first step
    ahead: np.ndarray  # int32[step], the place of the node that it leads to
    entry: np.ndarray  # int32[tile, first state, src site], the place where the route starts


@lean_kernel
def add_route_sums(
    steps: RouteSteps, prices: np.ndarray, onward: np.ndarray, sums: np.ndarray
) -> None:
    """Add to sums[pass, dst site, src site], given the float32 prices[channel, pass].

    `onward` is scratch space by [place, pass], and starts as zeros.
    """
    for tile in range(len(steps.site)):
        first = second = np.float32(0)
        for place in range(1, steps.start[tile + 1] - steps.start[tile] + 1):
            step = uint32(steps.start[tile] + place - 1)
            channel, ahead = uint32(steps.channel[step]), uint32(steps.ahead[step])
            share = steps.share[step]
            if share > 0:
                first = second = np.float32(0)
            first += abs(share) * (prices[channel, 0] + onward[ahead, 0])
            second += abs(share) * (prices[channel, 1] + onward[ahead, 1])
            onward[place, 0], onward[place, 1] = first, second
        of_first, of_second = sums[0, steps.site[tile]], sums[1, steps.site[tile]]
        for state in range(steps.entry.shape[1]):
            entry = steps.entry[tile, state]
            for src in range(len(entry)):
                of_first[src] += onward[uint32(entry[src]), 0]
                of_second[src] += onward[uint32(entry[src]), 1]
