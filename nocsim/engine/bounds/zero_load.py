"""The least time that a message takes: in an empty network, with buffers that never fill."""

import numpy as np

from nocsim.engine.shared.channels import Channels
from nocsim.engine.shared.groups import GroupPlan, count_streams
from nocsim.trace import Messages
from nocsim.wafer import Wafer
from nocsim.wafer.routing.group_trees import EJECTS


def zero_load_cycles(
    wafer: Wafer, channels: Channels, src: np.ndarray, dst: np.ndarray, flits: np.ndarray
) -> np.ndarray:
    """Return the least latency of each message, on the best of its routes."""
    hop_cycles = wafer.timing.head_cycles + channels.flit_cycles[channels.links]

    def head_cycles(src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        on_links = wafer.route_costs_between(src, dst, hop_cycles, best=True).astype(np.int64)
        return np.asarray(on_links + _end_cycles(wafer, src, dst))

    n_tiles = wafer.n_tiles
    if n_tiles**2 < len(src):  # There are more messages than pairs of tiles, so ask once for each.
        cycles = head_cycles(*np.divmod(np.arange(n_tiles**2), n_tiles))[src * n_tiles + dst]
    else:
        cycles = head_cycles(src, dst)
    return np.where(flits > 0, cycles + flits - 1, 1)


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
