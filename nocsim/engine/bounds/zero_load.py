"""The least time that a message takes: in an empty network, with buffers that never fill."""

import numpy as np

from nocsim.engine.bounds.kernels import HAS_CHOICE
from nocsim.engine.shared.channels import Channels
from nocsim.engine.shared.groups import GroupPlan, count_streams
from nocsim.trace import Messages
from nocsim.wafer import Wafer
from nocsim.wafer.routing.group_trees import EJECTS


def zero_load_cycles(
    wafer: Wafer,
    channels: Channels,
    src: np.ndarray,
    dst: np.ndarray,
    flits: np.ndarray,
    route_cycles: np.ndarray | int = HAS_CHOICE,
) -> np.ndarray:
    """Return the least latency of each message, on the best of its routes.

    `route_cycles` gives the time on links of those messages for which it is already known.
    """
    on_links = np.full(len(flits), route_cycles)
    if len(rows := np.flatnonzero(on_links == HAS_CHOICE)):
        hop_cycles = wafer.timing.head_cycles + channels.flit_cycles[channels.links]
        on_links[rows] = wafer.route_costs_between(src[rows], dst[rows], hop_cycles, best=True)
    return np.where(flits > 0, on_links + _end_cycles(wafer, src, dst) + flits - 1, 1)


def sum_cycles(
    messages: Messages, flits: np.ndarray, wafer: Wafer, groups: GroupPlan
) -> np.ndarray:
    """Return the least latency of each row of a sum, along its tree."""
    trees, rows, timing = groups.sum_trees, groups.sums.rows, wafer.timing
    ejects = trees.link == EJECTS
    hop_cycles = np.where(ejects, 0, timing.head_cycles + groups.channels.flit_cycles[trees.link])
    # A merge passes a packet on only when it is whole, so the last packet's length counts again.
    last_packet_flits = (
        flits[groups.sums.first_row[trees.group]] - 1
    ) % wafer.router.packet_flits + 1
    cycles = hop_cycles + (count_streams(trees) > 1) * (timing.merge_cycles + last_packet_flits - 1)

    # Add up each node's cycles to the end of its tree, doubling the distance in every round.
    end = len(cycles)
    cycles, ahead = np.append(cycles, 0), np.append(np.where(ejects, end, trees.next_node), end)
    while (ahead != end).any():
        cycles, ahead = cycles + cycles[ahead], ahead[ahead]
    at_ends = _end_cycles(wafer, messages.src[rows], messages.dst[rows])
    return np.asarray(cycles[trees.first_node] + at_ends + flits[rows] - 1)


def _end_cycles(wafer: Wafer, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    """Return the time from a source into its router, and from the last router to the tile."""
    timing, latency = wafer.timing, wafer.tile_latency_cycles
    return np.asarray(timing.injection_cycles(latency)[src] + timing.hop_cycles(latency)[dst])
