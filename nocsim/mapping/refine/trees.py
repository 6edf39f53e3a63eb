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
from nocsim.mapping.refine.moves import CENTRE_SITE, FIRST_SLOT, KIND, N_SLOTS, SENDS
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
    """Draw some nets, and for each the sites that need its row."""
    slots, net_flits = draft.slots, draft.nodes.net_flits
    n_slots = slots.of_net[:, N_SLOTS]
    # A net's chance of being drawn follows its flits, and the sample makes up for that chance.
    chance = np.minimum(net_flits * (SHARED.sampled_slots / (net_flits * n_slots).sum()), 1)
    nets = np.flatnonzero(rng.random(len(chance)) < chance)
    centre, kind = slots.of_net[nets, CENTRE_SITE], slots.of_net[nets, KIND]
    slot = ranges(slots.of_net[nets, FIRST_SLOT], n_slots[nets])
    tree, site = np.arange(len(nets)).repeat(n_slots[nets]), slots.site[slot]
    is_leaf = (rng.random(len(slot)) >= slots.miss[slot]) & (site != centre[tree])
    drawn, tree = np.unique(tree[is_leaf], return_inverse=True)
    member = rng.integers(sites.n_members, size=len(drawn))
    return Trees(
        root=sites.tiles[centre[drawn], member],
        flits=(net_flits / np.maximum(chance, 1e-30))[nets[drawn]],
        sends=kind[drawn] == SENDS,
        tree=tree,
        leaf=sites.tiles[site[is_leaf], member[tree]],
    )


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
