"""The compiled loop that joins the routes of a sum's rows into a tree."""

import numpy as np

from nocsim.jit.kernels import kernel

EJECTS = -1
"""In place of a link: the way out of the network, to a tile."""


@kernel
def join_routes(
    group: np.ndarray,
    src_router: np.ndarray,
    dst_tile: np.ndarray,
    rule_of: np.ndarray,
    first_states: int,
    port_of: np.ndarray,
    vcs_of: np.ndarray,
    state_of: np.ndarray,
    link_at: np.ndarray,
    link_dst: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's first node, and (group, link, VCs, next node) for each node.

    The rows must be in order of group.
    """
    first_node = np.empty(len(group), np.int64)
    nodes = np.empty((len(group), 4), np.int64)
    node_at = np.full(len(link_at), -1)  # The latest node at each router.
    n_nodes = group_start = 0
    for row in range(len(group)):
        if row and group[row] != group[row - 1]:
            group_start = n_nodes
        row_start, router, link = n_nodes, np.int64(src_router[row]), 0
        # Sums to different tiles break ties differently, which spreads their load.
        state = dst_tile[row] % first_states
        while link != EJECTS and not group_start <= node_at[router] < row_start:
            if n_nodes == len(nodes):
                nodes = np.concatenate((nodes, nodes))
            rule = rule_of[dst_tile[row], state, router]
            link, node = link_at[router, port_of[rule]], nodes[n_nodes]
            node[0], node[1], node[2], node[3] = group[row], link, vcs_of[rule], n_nodes + 1
            node_at[router] = n_nodes
            n_nodes += 1
            if link != EJECTS:
                router, state = link_dst[link], state_of[rule]
        if n_nodes == row_start:
            first_node[row] = node_at[router]
        else:
            first_node[row] = row_start
            nodes[n_nodes - 1, 3] = node_at[router]
    return first_node, nodes[:n_nodes]
