"""How much of each port's and link's load is left when routers copy and add rows.

A row that several sites need is then one multicast, and partial sums for one vertex merge on their
way. Either is a tree of routes, which crosses a link once however many routes share it. Following
every tree after every move would be slow. So a sample of the nets is followed now and then, and
each load is multiplied by the share of the sample's flits that the trees leave on it.
"""

from typing import NamedTuple

import numpy as np

from nocsim.base.arrays import ranges
from nocsim.mapping.expected.sites import Sites
from nocsim.mapping.refine.draft import Draft
from nocsim.mapping.refine.moves import CENTRE_SITE, FIRST_SLOT, KIND, N_SLOTS, SENDS
from nocsim.mapping.tuning import SHARED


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


def shares_left(trees: Trees, sites: Sites, backward_share: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of the flits that trees leave on the ports, by [side, site], and the links.

    In the backward pass a multicast becomes a sum, and a sum a multicast.
    """
    wafer, tree, leaf = sites.wafer, trees.tree, trees.leaf
    root, site_of = trees.root[tree], sites.site_of_tile
    outward = trees.flits * np.where(trees.sends, 1 - backward_share, backward_share)
    ports, links = np.zeros((2, len(sites))), np.zeros(wafer.network.n_links)
    ports_saved, links_saved = np.zeros_like(ports), np.zeros_like(links)
    for root_side, (flits, src, dst, is_built, links_of) in enumerate(
        [
            (outward, root, leaf, wafer.router.multicast, wafer.multicast_links),
            (trees.flits - outward, leaf, root, wafer.router.reduce, wafer.sum_links),
        ]
    ):
        at_roots = np.bincount(site_of[root], flits[tree], len(sites))
        on_links = wafer.link_loads_between(src, dst, flits[tree])
        ports[root_side] += at_roots
        ports[1 - root_side] += np.bincount(site_of[leaf], flits[tree], len(sites))
        links += on_links
        if is_built and len(tree):
            ports_saved[root_side] += at_roots - np.bincount(site_of[trees.root], flits, len(sites))
            links_saved += on_links - flits @ links_of(tree, src, dst)
    return 1 - ports_saved / np.maximum(ports, 1e-30), 1 - links_saved / np.maximum(links, 1e-30)
