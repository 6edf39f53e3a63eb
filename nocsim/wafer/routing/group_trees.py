"""The trees along which routers copy a multicast, or add up a sum.

Both are made of the routes of plain messages, so they add no way for packets to wait for each
other, and the proof of the route table holds for them too. Where a rule offers a choice, a tree
takes the first option that has escape VCs.

The functions take one entry for each row of a group: the group's number, counted from 0, and the
row's source and destination tiles.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nocsim.base.arrays import pair_keys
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
    """The first of the rows whose destinations it leads to."""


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
    network: Network, table: RouteTable, group: np.ndarray, src: np.ndarray, dst: np.ndarray
) -> MulticastTrees:
    """Follow each row's route, and keep rows together while they take the same port and VCs."""
    port_of, vcs_of, state_of = _fixed_options(table)
    exits, exit_of = np.unique(np.column_stack([port_of, vcs_of]), axis=0, return_inverse=True)
    link_at, n_states = network.links_by_port(network.n_ports), table.first_states
    n_nodes = n_roots = (int(group.max(initial=-1)) + 1) * n_states
    row, state = np.divmod(np.arange(len(group) * n_states), n_states)
    node, router = group[row] * n_states + state, network.tile_router[src[row]]
    root, levels = node, [np.empty((5, 0), np.int64)]
    while len(row):  # Each round takes every row one router further.
        rule = table.rule_of[dst[row], state, router]
        link = link_at[router, port_of[rule]]
        _, first, branch = np.unique(pair_keys(node, exit_of[rule], len(exits)), True, True)
        levels.append(
            np.stack([node[first], root[first], link[first], vcs_of[rule[first]], row[first]])
        )
        goes_on = link != EJECTS
        row, root, node = row[goes_on], root[goes_on], n_nodes + branch[goes_on]
        router, state = network.link_dst[link[goes_on]], state_of[rule[goes_on]]
        n_nodes += len(first)
    return MulticastTrees(n_roots, *np.concatenate(levels, axis=1))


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
