"""How much of the ports' and links' load is left when routers copy and add rows.

A row that several sites need is then one multicast, and partial sums for one vertex merge on their
way. Either is a tree of routes, which crosses a link once however many routes share it. Following
every tree after every move would be slow. So a sample of the nets is followed now and then, and
loads are multiplied by the share of the sample's flits that the trees leave. All links get the same
share, as do all injection ports and all ejection ports. A share for each gave worse placements.
"""

from typing import NamedTuple

import numpy as np

from nocsim.base.arrays import ranges
from nocsim.mapping.expected.sites import Sites
from nocsim.mapping.refine.draft import Draft
from nocsim.mapping.refine.state import CENTRE_SITE, FIRST_SLOT, KIND, N_SLOTS, SENDS
from nocsim.mapping.tuning import SHARED
from nocsim.wafer import Wafer


class Trees(NamedTuple):
    """A sample of one batch's rows. A tree joins a *root* tile to one or more *leaf* tiles."""

    root: np.ndarray  # [tree]
    flits: np.ndarray  # [tree]
    sends: np.ndarray  # bool[tree], whether the root is the sender in the forward pass
    tree: np.ndarray  # [leaf]
    leaf: np.ndarray  # [leaf], a tile


def sample_trees(draft: Draft, sites: Sites, rng: np.random.Generator) -> Trees:
    """Draw some nets, and for each the sites that need its row. Also draw some of the edges."""
    of_nets, of_edges = _sample_nets(draft, rng), _sample_edges(draft, rng)
    of_edges = of_edges._replace(tree=of_edges.tree + len(of_nets.root))
    trees = Trees(*map(np.append, of_nets, of_edges))
    member = rng.integers(sites.n_members, size=len(trees.root))
    return trees._replace(
        root=sites.tiles[trees.root, member], leaf=sites.tiles[trees.leaf, member[trees.tree]]
    )


def _sample_nets(draft: Draft, rng: np.random.Generator) -> Trees:
    """Return trees whose roots and leaves are sites."""
    slots = draft.slots
    n_slots = slots.of_net[:, N_SLOTS]
    nets, flits = _draw(draft.nodes.net_flits, n_slots, rng)
    centre, kind = slots.of_net[nets, CENTRE_SITE], slots.of_net[nets, KIND]
    slot = ranges(slots.of_net[nets, FIRST_SLOT], n_slots[nets])
    tree, site = np.arange(len(nets)).repeat(n_slots[nets]), slots.site[slot]
    is_leaf = (rng.random(len(slot)) >= slots.miss[slot]) & (site != centre[tree])
    drawn, tree = np.unique(tree[is_leaf], return_inverse=True)
    return Trees(centre[drawn], flits[drawn], kind[drawn] == SENDS, tree, site[is_leaf])


def _sample_edges(draft: Draft, rng: np.random.Generator) -> Trees:
    """Return edges as trees with one leaf, which save nothing but count towards the whole."""
    nodes, site_of = draft.nodes, draft.totals.site_of
    ends, flits = _draw(nodes.end_flits * (nodes.far_end % 2 == SENDS), 1, rng)
    src = site_of[nodes.far_end[ends] // 2]
    dst = site_of[np.searchsorted(nodes.end_start, ends, side="right") - 1]
    cut = np.flatnonzero(src != dst)
    return Trees(src[cut], flits[cut], np.ones(len(cut), bool), np.arange(len(cut)), dst[cut])


def _draw(
    flits: np.ndarray, n_slots: np.ndarray | int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw items at chances that follow their flits. Return them, and the flits they stand for."""
    chance = np.minimum(flits * (SHARED.sampled_slots / ((flits * n_slots).sum() or 1)), 1)
    drawn = np.flatnonzero(rng.random(len(chance)) < chance)
    return drawn, flits[drawn] / chance[drawn]


def shares_left(trees: Trees, wafer: Wafer, backward_share: float) -> tuple[np.ndarray, float]:
    """Return the share of the flits that trees leave on [injection, ejection] ports, and on links.

    In the backward pass a multicast becomes a sum, and a sum a multicast.
    """
    tree, leaf, root = trees.tree, trees.leaf, trees.root[trees.tree]
    if not len(tree):
        return np.ones(2), 1.0
    outward = trees.flits * np.where(trees.sends, 1 - backward_share, backward_share)
    ways = (
        (outward, root, leaf, wafer.router.multicast, wafer.multicast_links),
        (trees.flits - outward, leaf, root, wafer.router.reduce, wafer.sum_links),
    )
    saved_at_roots, flit_hops, saved_flit_hops = np.zeros(2), 0.0, 0.0
    for root_side, (flits, src, dst, routers_can, links_of) in enumerate(ways):
        as_messages = (flits[tree] * wafer.hops_between(src, dst)).sum()
        flit_hops += as_messages
        if routers_can:
            saved_at_roots[root_side] = flits[tree].sum() - flits.sum()
            saved_flit_hops += as_messages - (flits * links_of(tree, src, dst).sum(axis=1)).sum()
    return 1 - saved_at_roots / trees.flits[tree].sum(), 1 - saved_flit_hops / (flit_hops or 1)
