"""The trees along which routers copy a multicast, or add up a sum.

Both are made of the routes of plain messages. The proof of the route table ranks the channels so
that a packet only waits for a higher rank than it holds. Trees keep that order, and so the proof
holds for them too. Where a rule offers a choice, a tree takes the first option with escape VCs.

The functions take one entry for each row of a group: the group's number, counted from 0, and the
row's source and destination tiles.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nocsim.base.arrays import distinct, pair_keys, run_ends
from nocsim.wafer.network import Network
from nocsim.wafer.routing.sum_walk import EJECTS, join_routes
from nocsim.wafer.table import RouteTable


class MulticastTrees(NamedTuple):
    """A tree for each group and each first state of a packet, as a list of branches.

    A node is a copy of a packet at a router. The root of a tree is node `group * first_states +
    state`, and branch b leads to node `n_roots + b`. Branches are in order of the node they leave.
    """

    n_roots: int
    parent: np.ndarray
    """The node that each branch leaves."""
    root: np.ndarray
    link: np.ndarray
    """The link that it takes, or EJECTS if it goes to a tile."""
    vcs: np.ndarray
    """A mask of the VCs that it may take on that link."""
    row: np.ndarray
    """If it goes to a tile, the first of the rows that have that destination."""


class SumTrees(NamedTuple):
    """A tree for each group. A node is a stream of packets that leaves a router."""

    first_node: np.ndarray
    """For each row, the node at its source's router."""
    group: np.ndarray
    link: np.ndarray
    """The link that each node takes, or EJECTS if it goes to the destination tile."""
    vcs: np.ndarray
    """A mask of the VCs that it may take on that link."""
    next_node: np.ndarray
    """The node at the link's far end."""


def multicast_trees(
    network: Network,
    table: RouteTable,
    get_ranks: Callable[[], np.ndarray],
    group: np.ndarray,
    src: np.ndarray,
    dst: np.ndarray,
) -> MulticastTrees:
    """Follow each row's route, and let the rows that leave a router by one port share a copy.

    `get_ranks` returns the result of `rank_channels`. It is called only if the trees need it.
    """
    port_of, vcs_of, state_of = _fixed_options(table)
    link_at, n_states = network.links_by_port(network.n_ports), table.first_states
    n_nodes = n_roots = (int(group.max(initial=-1)) + 1) * n_states
    row, state = np.divmod(np.arange(len(group) * n_states), n_states)
    node, router = group[row] * n_states + state, network.tile_router[src[row]]
    root, delay, levels = node, np.zeros_like(node), []
    # Routes take equally long if they have the same latency and the same slowdown in narrow links.
    link_delay = network.link_latency_cycles + (network.link_cycles_per_flit.astype(np.int64) << 32)
    while len(row):  # Each round takes every row one router further.
        rule = table.rule_of[dst[row], state, router]
        link, vcs = link_at[router, port_of[rule]], vcs_of[rule]
        _, first, branch = np.unique(pair_keys(node, port_of[rule], network.n_ports), True, True)
        shared_vcs = _shared_vcs(get_ranks, link, vcs, branch, first)
        levels.append(np.stack([node[first], root[first], link[first], shared_vcs, row[first]]))

        goes_on = link != EJECTS
        row, root, link, branch = row[goes_on], root[goes_on], link[goes_on], branch[goes_on]
        router, state = network.link_dst[link], state_of[rule[goes_on]]
        delay = delay[goes_on] + link_delay[link]
        arrival = pair_keys(root, router, network.n_routers), delay
        node = n_nodes + _drop_twins(get_ranks, branch, link, shared_vcs[branch], *arrival)
        n_nodes += len(first)
    return _without_dead_ends(n_roots, levels)


def _shared_vcs(
    get_ranks: Callable[[], np.ndarray],
    link: np.ndarray,
    vcs: np.ndarray,
    branch: np.ndarray,
    first: np.ndarray,
) -> np.ndarray:
    """Return the VCs that each branch may take, given the link, VCs and branch of each row.

    Where its rows differ, it takes those of their VCs that rank no higher than any row allows. So
    it still ranks below whatever any of them waits for next.
    """
    shared = vcs[first]
    rows = np.flatnonzero(np.isin(branch, branch[vcs != shared[branch]]))
    if len(rows):
        ranks, branch = get_ranks()[link[rows]], branch[rows]
        limit = np.full(len(first), np.iinfo(np.int64).max)
        np.minimum.at(limit, branch, _highest_rank(ranks, vcs[rows]))
        low_enough = (ranks <= limit[branch, None]) @ (1 << np.arange(ranks.shape[1]))
        shared[branch] = 0
        np.bitwise_or.at(shared, branch, vcs[rows] & low_enough)
    return shared


def _drop_twins(
    get_ranks: Callable[[], np.ndarray],
    branch: np.ndarray,
    link: np.ndarray,
    vcs: np.ndarray,
    place: np.ndarray,
    delay: np.ndarray,
) -> np.ndarray:
    """Return the branch that carries each row on, given where and when its own branch arrives.

    Twins are branches of one tree that reach one router at the same time. The one of lowest rank
    takes over the rows of the others, since it may wait for anything that they may.
    """
    _, first, own = np.unique(branch, True, True)
    if len(distinct(place[first])) == len(first):
        return branch
    rank = _highest_rank(get_ranks()[link[first]], vcs[first])
    order = np.lexsort((-rank, delay[first], place[first]))
    is_lowest = run_ends(place[first[order]]) | run_ends(delay[first[order]])
    keeper = np.empty_like(order)
    keeper[order] = order[is_lowest][np.cumsum(is_lowest) - is_lowest]
    return np.asarray(branch[first[keeper[own]]])


def _highest_rank(ranks: np.ndarray, vcs: np.ndarray) -> np.ndarray:
    """Return the highest of ranks[i, VC] among the VCs in the mask vcs[i]."""
    return np.asarray((ranks * (vcs[:, None] >> np.arange(ranks.shape[1]) & 1)).max(axis=1))


def _without_dead_ends(n_roots: int, levels: list[np.ndarray]) -> MulticastTrees:
    """Join the branches of all rounds, and leave out those that no longer lead to a tile."""
    trees = MulticastTrees(n_roots, *np.concatenate([np.empty((5, 0), np.int64), *levels], axis=1))
    is_used = np.concatenate([np.ones(n_roots, bool), trees.link == EJECTS])  # By node.
    stop = len(is_used)
    for parent, *_ in reversed(levels):
        is_used[parent[is_used[stop - len(parent) : stop]]] = True
        stop -= len(parent)
    parent, *others = (column[is_used[n_roots:]] for column in trees[1:])
    return MulticastTrees(n_roots, (np.cumsum(is_used) - 1)[parent], *others)


def sum_trees(
    network: Network, table: RouteTable, group: np.ndarray, src: np.ndarray, dst: np.ndarray
) -> SumTrees:
    """Follow each row's route until it meets a router that a row of a lower source has passed."""
    if not len(group):
        return SumTrees(*np.empty((5, 0), np.int64))
    order = np.lexsort((src, group))
    first_node = np.empty(len(group), np.int64)
    first_node[order], nodes = join_routes(
        group[order].astype(np.int64),
        network.tile_router[src[order]],
        dst[order].astype(np.int64),
        table.rule_of,
        table.first_states,
        *_fixed_options(table),
        network.links_by_port(network.n_ports),
        network.link_dst,
    )
    return SumTrees(first_node, *nodes.T)


def count_crossings(
    network: Network, n_groups: int, group: np.ndarray, link: np.ndarray
) -> csr_array:
    """Return how often each [group, link] occurs in a list of branches or nodes."""
    is_link = link != EJECTS
    entries = np.ones(np.count_nonzero(is_link)), (group[is_link], link[is_link])
    return csr_array(entries, shape=(n_groups, network.n_links))


def _fixed_options(table: RouteTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the port, the VCs and the next state that a tree takes under each rule."""
    n_options = np.diff(table.rule_start)
    rule = np.repeat(np.arange(len(n_options)), n_options)
    escape_vcs = table.option_vcs & ~table.atomic_vcs
    escapes_first = np.lexsort((escape_vcs == 0, rule))
    option = escapes_first[np.minimum(table.rule_start[:-1], len(rule) - 1)]
    vcs = np.where(escape_vcs != 0, escape_vcs, table.option_vcs)
    return table.option_port[option], vcs[option], table.option_state[option]
