"""Turns traffic into loads on the links, and prices of links into prices of routes.

On a ring or torus, the routing divides each link's virtual channels (VCs) into classes, and a
packet may use only its own class. A class can then be full while its link is not. With so few VCs,
a packet that waits also stops those behind it, so a run of busy classes takes much longer than the
busiest of them would alone. Each class therefore has a load too, averaged with those ahead of it.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from nocsim.base.arrays import pair_keys, ranges, run_ends, transposed
from nocsim.mapping.expected.sites import Flows, Sites
from nocsim.mapping.refine.route_sums import RouteSteps, add_route_sums
from nocsim.mapping.tuning import SHARED
from nocsim.wafer import Wafer, Walk
from nocsim.wafer.routing.steps import Steps


class LinkLoads:
    """Works out loads and prices for the links between sites, which are tiles or groups of them.

    A *load* is a number of busy cycles. Arrays of loads list the links, and then any classes.
    A *price* is how much one more flit would add to the cost that the mapper lowers.
    A *channel* is one class of one link, and has number `link * n_classes + class`.
    """

    def __init__(self, sites: Sites) -> None:
        wafer = sites.wafer
        class_of_option = _vc_classes(wafer)
        self.n_classes = int(class_of_option.max()) + 1
        self.n_channels = wafer.network.n_links * self.n_classes
        self._sites = sites
        # In a scattered order, few steps of a walk must wait for the sum of the step before.
        tiles = np.random.default_rng(0).permutation(sites.tiles.ravel())
        self._walk = Walk(wafer.network, wafer.routes, tiles, class_of_option)
        self._cycles_per_flit = wafer.network.link_cycles_per_flit.repeat(self.n_classes)
        self._load_by_channel = _load_by_channel(wafer, self.n_classes)
        self._channel_by_load = sparse.csr_array(self._load_by_channel.T)

    def channel_flits(self, flows: Flows) -> np.ndarray:
        """Return the flits that flows between sites put on each channel."""
        src, dst, flits = self._sites.tile_flows(flows)
        n_tiles = self._sites.wafer.n_tiles
        if len(flits) < SHARED.sparse_flows_share * n_tiles**2:
            return self._walk.loads_between(src, dst, flits)
        traffic = np.bincount(src * np.int64(n_tiles) + dst, flits, n_tiles**2)
        return self._walk.link_loads(traffic.reshape(n_tiles, n_tiles))

    def loads(self, channel_flits: np.ndarray) -> np.ndarray:
        """Return the loads, given the flits on each channel."""
        return np.asarray(self._load_by_channel @ (channel_flits * self._cycles_per_flit))

    def channel_prices(self, weights: np.ndarray, hop_price: float) -> np.ndarray:
        """Return what a flit on each channel adds to `weights @ loads`, plus the hop's price."""
        return np.asarray((self._channel_by_load @ weights + hop_price) * self._cycles_per_flit)

    def route_prices(self, along: np.ndarray, against: np.ndarray) -> np.ndarray:
        """Return float32[src site, dst site], given two sets of the channels' prices.

        It is the sum of `along` on the way there, and of `against` on the way back.
        """
        sites, blocks = self._sites, self._route_steps
        n_routes = sites.n_members * sites.wafer.routes.first_states
        prices = (np.column_stack([along, against]) / n_routes).astype(np.float32)
        onward = np.zeros((1 + max(np.diff(each.start).max() for each in blocks), 2), np.float32)
        sums = np.zeros((2, len(sites), len(sites)), np.float32)
        for steps in blocks:
            add_route_sums(steps, prices, onward, sums)
        sums[1] += transposed(sums[0])
        return np.asarray(sums[1])

    @cached_property
    def _route_steps(self) -> list[RouteSteps]:
        return [_lay_out(steps, self._walk, self._sites) for steps in self._walk.blocks()]


def _lay_out(steps: Steps, walk: Walk, sites: Sites) -> RouteSteps:
    """Turn a walk's steps, which name nodes, into ones that name the places of their sums."""
    n_steps, network = np.diff(steps.start), walk.network
    tile = np.arange(len(n_steps)).repeat(n_steps)
    is_last = run_ends(pair_keys(tile, steps.node, walk.n_nodes))
    place = np.zeros((len(n_steps), walk.n_nodes), np.int32)
    place[tile[is_last], steps.node[is_last]] = ranges(1, n_steps)[is_last]
    share = walk.option_share[steps.option] * np.where(np.roll(is_last, 1), 1, -1)
    # Each member of a group talks to the same member of the others.
    site = sites.site_of_tile[steps.tiles]
    senders = sites.tiles.T[(sites.tiles[site] == steps.tiles[:, None]).argmax(axis=1)]
    first_nodes = np.arange(walk.table.first_states)[:, None] * network.n_routers
    first_nodes = first_nodes + network.tile_router[senders][:, None]
    return RouteSteps(
        site=site,
        start=steps.start,
        channel=steps.link.copy(),  # The walk uses its arrays again.
        share=share.astype(np.float32),
        ahead=place[tile, steps.next_node],
        entry=np.ascontiguousarray(place[np.arange(len(site))[:, None, None], first_nodes]),
    )


def _vc_classes(wafer: Wafer) -> np.ndarray:
    """Return each routing option's class. All are 0 if packets choose, or classes overlap."""
    table = wafer.routes
    masks = np.setdiff1d(table.option_vcs, [2**wafer.router.vcs - 1])
    are_apart = len(masks) > 1 and masks.sum() == np.bitwise_or.reduce(masks)
    if not are_apart or np.diff(table.rule_start).max() > 1:
        return np.zeros(len(table.option_vcs), np.int32)
    # The way out to a tile is open to every VC, and goes with the first class.
    return np.searchsorted(masks, table.option_vcs).astype(np.int32) % len(masks)


def _load_by_channel(wafer: Wafer, n_classes: int) -> sparse.csr_array:
    """Return the matrix that says how much each channel's busy cycles count towards each load."""
    parts = [sparse.kron(sparse.eye_array(wafer.network.n_links), np.ones((1, n_classes)))]
    if n_classes > 1:
        other = SHARED.other_class_weight
        by_class = (
            other + (1 - other) * np.eye(n_classes)
        ) * n_classes**SHARED.class_slowdown_power
        parts.append(sparse.kron(_links_ahead(wafer), by_class))
    return sparse.csr_array(sparse.vstack(parts))


def _links_ahead(wafer: Wafer) -> sparse.csr_array:
    """Return a matrix that averages each link with those straight ahead, as far as routes run."""
    network, live = wafer.network, wafer.live_tiles
    ahead = reached = sparse.eye_array(network.n_links, format="csr")
    if wafer.grid is None:
        return ahead
    n_axes = max(sum(size > 1 for size in wafer.grid.shape), 1)
    mean_hops = float(wafer.hops[np.ix_(live, live)].mean())
    run_hops = np.clip(mean_hops / n_axes, 1, SHARED.longest_run_hops)
    # On a grid, a port has the same direction on every router.
    straight_on = network.links_by_port(network.n_ports)[network.link_dst, network.link_src_port]
    links = np.flatnonzero(straight_on >= 0)
    going_on = np.full(len(links), 1 - 1 / run_hops)
    follows = sparse.csr_array((going_on, (links, straight_on[links])), ahead.shape)
    for _ in range(round(2 * run_hops) - 1):
        reached = reached @ follows
        ahead = ahead + reached
    return sparse.csr_array(ahead * (network.n_links / ahead.sum()))
