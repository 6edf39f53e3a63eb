"""Turning the arrays of a `GroupPlan` into the trees that the SimPy engine's packets follow."""

from nocsim.engine.reference.packets import Message, Node, TreeBranch
from nocsim.engine.shared.groups import TO_ACCUMULATOR, GroupPlan


def plant_trees(groups: GroupPlan, messages: list[Message]) -> list[Node]:
    """Give messages their trees and their riders, and return the nodes by number."""
    nodes = [Node() for _ in range(groups.n_nodes)]
    for node, channel, vcs, target in zip(*(c.tolist() for c in groups.branches), strict=True):
        if channel == TO_ACCUMULATOR:
            far_end = Node(merge=target)
        elif channel < groups.channels.n_links:
            far_end = nodes[target]
        else:
            far_end = Node(message=messages[target])
        nodes[node].branches.append(TreeBranch(channel, vcs, far_end))
    for row, roots in zip(groups.tree_rows, groups.roots, strict=True):
        messages[row].roots = [nodes[root] for root in roots]
    for rider, carrier in zip(groups.riding_rows, groups.carrying_rows, strict=True):
        messages[carrier].riders.append(messages[rider])
    return nodes
