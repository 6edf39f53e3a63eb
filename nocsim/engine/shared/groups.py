"""A trace's multicasts and sums, laid out as trees of channels for an engine to follow.

A packet of a multicast or sum is not routed by its destination. It carries a *node* of a tree. The
node lists the *branches* that the packet takes out of its present router, and each branch says
what the packet carries from there on.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nocsim.base.arrays import pair_keys
from nocsim.base.errors import InputError
from nocsim.engine.shared.channels import Channels, channels_of, count_flits
from nocsim.trace import Messages
from nocsim.trace.groups import Groups, find_groups
from nocsim.wafer import Wafer
from nocsim.wafer.routing.group_trees import (
    EJECTS,
    MulticastTrees,
    SumTrees,
    multicast_trees,
    sum_trees,
)

TO_ACCUMULATOR = -1
"""In place of a branch's channel: the accumulator input that serves the packet's input port."""
ALL_VCS = -1
MAX_SUM_PACKETS = 2**27  # The compiled engine takes 16 bytes for each.


class Branches(NamedTuple):
    """The branches of all trees, in order of the node that they leave."""

    node: np.ndarray
    channel: np.ndarray
    vcs: np.ndarray
    """A mask of the VCs that the branch may take."""
    target: np.ndarray
    """Over a link, the next node; to a tile, the row delivered; to an accumulator, the merge."""


class Merges(NamedTuple):
    """The places where streams of one sum meet, and are added packet by packet."""

    row: np.ndarray
    """The sum's first row."""
    router: np.ndarray
    n_inputs: np.ndarray
    flits: np.ndarray
    """Of each stream."""
    first_packet: np.ndarray
    """The packets of all merges are numbered in one sequence."""
    queue: np.ndarray
    """The send queue that its finished packets join."""
    node: np.ndarray
    """The node that they carry."""


@dataclass(frozen=True, eq=False)
class GroupPlan:
    """How the routers carry a trace's groups. Groups that they cannot carry are left out."""

    channels: Channels
    multicasts: Groups
    multicast_trees: MulticastTrees
    sums: Groups
    sum_trees: SumTrees
    copied_rows: np.ndarray
    """Rows that their source does not send, because they are copies of `original_rows`."""
    original_rows: np.ndarray
    riding_rows: np.ndarray
    """Rows that are delivered by the very flits that deliver `carrying_rows`."""
    carrying_rows: np.ndarray
    tree_rows: np.ndarray
    """Rows whose packets follow a tree."""
    roots: np.ndarray
    """The node with which they start, by [place in `tree_rows`, the packet's first state]."""
    n_nodes: int
    branches: Branches
    merges: Merges
    n_sum_packets: int

    def sent_flits(self, flits: np.ndarray) -> np.ndarray:
        """Return the flits that each row's source injects for it, given each row's size."""
        return _zeroed(flits, self.copied_rows)

    def received_flits(self, flits: np.ndarray) -> np.ndarray:
        """Return the flits that each row's destination ejects for it, given each row's size."""
        return _zeroed(flits, self.riding_rows)

    def unicast_flits(self, flits: np.ndarray) -> np.ndarray:
        """Return each row's size, or 0 if it is in a group."""
        return _zeroed(flits, np.concatenate([self.multicasts.rows, self.sums.rows]))


def plan_groups(messages: Messages, wafer: Wafer) -> GroupPlan:
    """Return the plan for a trace that has been checked."""
    multicasts = find_groups(messages.multicast, wafer.router.multicast and messages.bytes > 0)
    sums = find_groups(messages.sum, wafer.router.reduce and messages.bytes > 0)
    channels = channels_of(wafer, with_accumulators=len(sums.rows) > 0)
    routes, n_states = (wafer.network, wafer.routes), wafer.routes.first_states
    copying = multicast_trees(
        *routes, wafer.channel_ranks, multicasts.group, *_ends(messages, multicasts)
    )
    adding = sum_trees(*routes, sums.group, *_ends(messages, sums))

    multicast_branches = _multicast_branches(messages, channels, multicasts, copying)
    first_sum_node = copying.n_roots + len(copying.link)
    sum_branches, sum_roots, merges = _sum_branches(
        messages, wafer, channels, sums, adding, first_sum_node
    )
    n_sum_packets = int(_count_packets(merges.flits, wafer).sum(dtype=float))
    if n_sum_packets > MAX_SUM_PACKETS:
        raise InputError(
            f"the routers would add {n_sum_packets:,} packets, and the limit is "
            f"{MAX_SUM_PACKETS:,}; raise router.packet_flits, or split the trace"
        )

    originals = multicasts.first_row[multicasts.group]
    is_copy = multicasts.rows != originals
    rows = np.concatenate([multicasts.rows, sums.rows])
    carriers = np.concatenate(
        [_first_to_same_tile(messages, multicasts), sums.first_row[sums.group]]
    )
    return GroupPlan(
        channels=channels,
        multicasts=multicasts,
        multicast_trees=copying,
        sums=sums,
        sum_trees=adding,
        copied_rows=multicasts.rows[is_copy],
        original_rows=originals[is_copy],
        riding_rows=rows[rows != carriers],
        carrying_rows=carriers[rows != carriers],
        tree_rows=np.concatenate([multicasts.first_row, sums.rows]),
        roots=np.concatenate([np.arange(copying.n_roots), sum_roots.repeat(n_states)]).reshape(
            -1, n_states
        ),
        n_nodes=first_sum_node + len(sum_branches.node),
        branches=Branches(*map(np.concatenate, zip(multicast_branches, sum_branches, strict=True))),
        merges=merges,
        n_sum_packets=n_sum_packets,
    )


def count_streams(trees: SumTrees) -> np.ndarray:
    """Return how many streams of packets meet at each node of the trees of sums."""
    arrivals = np.concatenate([trees.first_node, trees.next_node[trees.link != EJECTS]])
    return np.bincount(arrivals, minlength=len(trees.link))


def _multicast_branches(
    messages: Messages, channels: Channels, multicasts: Groups, trees: MulticastTrees
) -> Branches:
    row, ejects = multicasts.rows[trees.row], trees.link == EJECTS
    return Branches(
        node=trees.parent,
        channel=np.where(ejects, channels.ejections.start + messages.dst[row], trees.link),
        vcs=np.where(ejects, ALL_VCS, trees.vcs),
        target=np.where(ejects, row, trees.n_roots + np.arange(len(row))),
    )


def _sum_branches(
    messages: Messages,
    wafer: Wafer,
    channels: Channels,
    sums: Groups,
    trees: SumTrees,
    first_node: int,
) -> tuple[Branches, np.ndarray, Merges]:
    """Return the branches of sums, the node with which each of their rows starts, and the merges.

    Each node of the trees has one branch. Where streams meet, they arrive with an extra node whose
    branch leads to the accumulator, and their sum starts again with the tree's own node.
    """
    row, ejects = sums.first_row[trees.group], trees.link == EJECTS
    channel = np.where(ejects, channels.ejections.start + messages.dst[row], trees.link)
    n_streams = count_streams(trees)
    meeting = np.flatnonzero(n_streams > 1)
    nodes = first_node + np.arange(len(row) + len(meeting))
    arrives_with = nodes[: len(row)].copy()
    arrives_with[meeting] = nodes[len(row) :]
    branches = Branches(
        node=nodes,
        channel=np.append(channel, np.full(len(meeting), TO_ACCUMULATOR)),
        vcs=np.append(np.where(ejects, ALL_VCS, trees.vcs), np.full(len(meeting), ALL_VCS)),
        target=np.append(
            np.where(ejects, row, arrives_with[trees.next_node]), np.arange(len(meeting))
        ),
    )
    flits = count_flits(messages.bytes[row[meeting]], wafer)
    n_packets = _count_packets(flits, wafer)
    merges = Merges(
        row=row[meeting],
        router=channels.src_router[channel[meeting]],
        n_inputs=n_streams[meeting],
        flits=flits,
        first_packet=np.cumsum(n_packets) - n_packets,
        queue=channels.queue_of_sums(channel[meeting]),
        node=nodes[meeting],
    )
    return branches, arrives_with[trees.first_node], merges


def _first_to_same_tile(messages: Messages, multicasts: Groups) -> np.ndarray:
    """Return, for each row of a multicast, the first row of it that has the same destination."""
    dst = messages.dst[multicasts.rows]
    _, first, pair = np.unique(pair_keys(dst, multicasts.group, len(dst)), True, True)
    return np.asarray(multicasts.rows[first[pair]])


def _ends(messages: Messages, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
    return messages.src[groups.rows], messages.dst[groups.rows]


def _count_packets(flits: np.ndarray, wafer: Wafer) -> np.ndarray:
    return -(-flits // wafer.router.packet_flits)


def _zeroed(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if len(rows):
        values = values.copy()
        values[rows] = 0
    return values
