"""Matching the nodes of different ranks: sends with receives, and the parts of a collective."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from nocsim.base.arrays import run_ends
from nocsim.base.errors import warn
from nocsim.replay.chakra.files import missing_rank
from nocsim.replay.chakra.nodes import NOT_GIVEN, WORLD, Nodes, NodeType
from nocsim.trace.checks import MAX_MESSAGE_BYTES
from nocsim.wafer.topology import rank_within

# By Chakra's comm_type. The two forms of reduce-scatter differ only in how a program calls them.
KINDS = (
    "all-reduce", "reduce", "all-gather", "gather", "scatter", "broadcast", "all-to-all",
    "reduce-scatter", "reduce-scatter", "barrier",
)  # fmt: skip
_ROOTED_KINDS = ("reduce", "gather", "scatter", "broadcast")


class Collective(NamedTuple):
    kind: str
    rows: np.ndarray
    """Its node on each rank that takes part. If it has a root, that comes first."""
    comm_size: int


def match_sends(nodes: Nodes, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the sends, and of the receive that takes each.

    Among those with the same source, destination and tag, the nth send goes to the nth receive.
    """
    sends, receives = nodes.rows_of(NodeType.SEND), nodes.rows_of(NodeType.RECEIVE)
    _check_sizes(nodes, sends)
    _check_ends(nodes, sends, "comm_src", "comm_dst", path)
    _check_ends(nodes, receives, "comm_dst", "comm_src", path)
    rows = np.append(sends, receives)
    is_receive = np.arange(len(rows)) >= len(sends)
    src = np.where(is_receive, nodes["comm_src"][rows], nodes["rank"][rows])
    dst = np.where(is_receive, nodes["rank"][rows], nodes["comm_dst"][rows])
    tag = np.where(nodes["comm_tag"][rows] == NOT_GIVEN, 0, nodes["comm_tag"][rows])
    channel = np.unique([src, dst, tag], axis=1, return_inverse=True)[1].ravel()
    pair = channel * len(rows) + rank_within(2 * channel + is_receive, rows)
    _, pair, pair_size = np.unique(pair, return_inverse=True, return_counts=True)
    for at in np.flatnonzero(pair_size[pair] == 1)[:1]:
        fault = f"sends to rank {dst[at]} with tag {tag[at]}, and no receive there takes it"
        if is_receive[at]:
            fault = f"receives from rank {src[at]} with tag {tag[at]}, and no send there matches it"
        raise nodes.error(rows[at], f"{fault}; check that both files are whole and from one run")
    receives = receives[np.argsort(pair[is_receive])][pair[~is_receive]]
    room = nodes["comm_size"][receives]
    nodes.refuse(
        receives[(room > 0) & (room < nodes["comm_size"][sends])],
        "receives fewer bytes than its send has; check the sizes, tags and order on both ranks",
    )
    return sends, receives


def _check_sizes(nodes: Nodes, rows: np.ndarray) -> None:
    sizes = nodes["comm_size"][rows]
    nodes.refuse(
        rows[(sizes < 0) | (sizes > MAX_MESSAGE_BYTES)],
        f"needs a comm_size from 0 to {MAX_MESSAGE_BYTES:,}; give it one",
    )


def _check_ends(nodes: Nodes, rows: np.ndarray, own: str, other: str, path: Path) -> None:
    """Check the attribute that names a node's own rank, and the one that names its partner's."""
    own_rank, other_rank = nodes[own][rows], nodes[other][rows]
    nodes.refuse(rows[other_rank < 0], f"has no {other}; give it one")
    nodes.refuse(
        rows[(own_rank != NOT_GIVEN) & (own_rank != nodes["rank"][rows])],
        f"has another rank's number as its {own}; check the file's name",
    )
    for row in rows[other_rank >= len(nodes.files)][:1]:
        evidence = f"node {nodes.id[row]} of rank {nodes['rank'][row]} has it as its {other}"
        raise missing_rank(path, nodes[other][row], evidence)


def match_collectives(nodes: Nodes, path: Path) -> list[Collective]:
    """Join the nth collective of a process group on one rank to the nth on all its other ranks.

    The ranks of a group are those that name it.
    """
    rows = nodes.rows_of(NodeType.COLLECTIVE)
    if not len(rows):
        return []
    comm_type = nodes["comm_type"][rows]
    nodes.refuse(
        rows[(comm_type < 0) | (comm_type >= len(KINDS))],
        f"needs a comm_type from 0 to {len(KINDS) - 1}; give it one",
    )
    _check_sizes(nodes, rows[comm_type != KINDS.index("barrier")])
    group, rank, n_ranks = nodes["group"][rows], nodes["rank"][rows], len(nodes.files)
    turn = rank_within(group * n_ranks + rank, rows)
    order = np.lexsort((rank, turn, group))
    ends = np.flatnonzero(run_ends(group[order] * len(rows) + turn[order])) + 1
    members = {WORLD: np.arange(n_ranks)}
    collectives, n_uneven = [], 0
    for together in np.split(rows[order], ends[:-1]):
        ranks = nodes["rank"][together]
        expected = members.setdefault(nodes["group"][together[0]], ranks)
        if len(ranks) < len(expected):
            raise nodes.error(
                together[0],
                f"is a collective that rank {np.setdiff1d(expected, ranks)[0]} does not join; "
                "check that all the files are whole and from one run",
            )
        collectives.append(_join(nodes, together))
        n_uneven += np.ptp(nodes["comm_size"][together]) > 0
    if n_uneven:
        warn(
            f"{path}: in {n_uneven:,} collectives the ranks differ in comm_size; the largest counts"
        )
    return collectives


def _join(nodes: Nodes, rows: np.ndarray) -> Collective:
    kinds = np.array(KINDS)[nodes["comm_type"][rows]]
    kind, ranks = str(kinds[0]), nodes["rank"][rows]
    nodes.refuse(
        rows[kinds != kind],
        f"is not the {kind} that rank {ranks[0]} has at this point; "
        "check that all the files are from one run",
    )
    if kind in _ROOTED_KINDS:
        root = nodes["comm_src" if kind in ("scatter", "broadcast") else "comm_dst"][rows[0]]
        rows = rows[np.argsort(ranks != root, kind="stable")]
    return Collective(kind, rows, max(int(nodes["comm_size"][rows].max()), 0))
