"""Short, load-balanced and deadlock-free routes on any connected wafer.

The routers are ranked by their distance from a root. A route has up to a few layers, each an up
phase (towards lower ranks) and then a down phase. It never returns to an earlier phase, and on any
one link each layer has its own VCs, so no cycle of waits can form. One layer is up*/down* routing,
which reaches everywhere; further layers open the shortest routes. Among those, each destination's
tree is grown again and again against the load that uniform traffic puts on the others.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy.sparse.csgraph import shortest_path

from nocsim.base.progress import progress
from nocsim.wafer.network import Network
from nocsim.wafer.routing.links import hop_graph
from nocsim.wafer.routing.rules import RoutingError, TableBuilder, check_table_size, vc_shares
from nocsim.wafer.routing.trees import NEXT_PHASE, NOWHERE, Phases, Prices, reroute
from nocsim.wafer.table import RouteTable

_MAX_LAYERS = 4
_WORTHWHILE_SAVING = 0.005  # The share of route length that another layer must save.
_SAMPLED_GOALS = 64
_ROUNDS = 12
_WORK_BUDGET = 2**28  # Rounds times table entries: large wafers get fewer rounds.
# A link costs its length plus a toll for its load, which is 1 on the busiest link. Where all links
# are alike they are made this long, so that tolls only break ties between shortest routes.
_LENGTH_OF_EQUAL_LINKS = 1000.0
_LAYER_TOLL = 0.05
_GOALS_PER_CALL = 32


def balanced_table(
    network: Network, link_lengths: np.ndarray, vcs: int, *, from_every_router: bool = False
) -> RouteTable:
    """Return a table of balanced routes.

    They start at the tiles' routers, or `from_every_router` if they are to serve as an escape.
    """
    tiles_at = np.bincount(network.tile_router[network.endpoints], minlength=network.n_routers)
    senders = np.maximum(tiles_at, network.router_alive & from_every_router).astype(np.float64)
    # A fixed shuffle: the routes depend on the wafer alone, and not on the seed.
    goals = np.random.default_rng(0).permutation(np.flatnonzero(tiles_at))
    if (link_lengths == 1).all():
        link_lengths = link_lengths * _LENGTH_OF_EQUAL_LINKS
    make_trees = functools.partial(_RouteTrees, network, link_lengths, senders, goals)
    trees = make_trees(_layers_needed(make_trees, vcs))
    trees.balance()
    return trees.table(vcs)


def _layers_needed(make_trees: Callable[[int], "_RouteTrees"], vcs: int) -> int:
    """Return how many layers to use: two if the VCs allow, and more while routes get shorter."""

    def route_length(layers: int) -> float:
        trees = make_trees(layers)
        return trees.reroute(trees.goals[:_SAMPLED_GOALS])

    layers = min(vcs, 2)
    while layers < min(vcs, _MAX_LAYERS):
        if route_length(layers + 1) >= (1 - _WORTHWHILE_SAVING) * route_length(layers):
            break
        layers += 1
    return layers


class _RouteTrees:
    """A tree of routes to each goal: a router that has a tile."""

    def __init__(
        self,
        network: Network,
        link_lengths: np.ndarray,
        senders: np.ndarray,
        goals: np.ndarray,
        layers: int,
    ) -> None:
        self._network, self._tiles_at, self.goals = network, senders, goals
        n_routers, n_links = network.n_routers, network.n_links
        self._phases = _phases(network, layers)
        self._prices = Prices(
            length=link_lengths,
            per_load=np.zeros(n_links),
            load=np.zeros(n_links),
            layer_load=np.zeros((layers, n_links)),
            layer_toll=_LAYER_TOLL,
        )
        check_table_size((n_routers, 2 * layers, n_routers), np.int8)
        self._trees = np.full((n_routers, 2 * layers, n_routers), NOWHERE, np.int8)
        self._work = np.empty((2 * layers, n_routers))

    def reroute(self, goals: np.ndarray) -> float:
        return reroute(self._phases, self._prices, goals, self._tiles_at, self._trees, self._work)

    def balance(self) -> None:
        """Grow every tree again several times, each time avoiding the links that are busiest."""
        rounds = int(np.clip(_WORK_BUDGET // self._trees.size, 3, _ROUNDS))
        with progress("balancing the routes", rounds * len(self.goals)) as advance:
            for _ in range(rounds):
                for first in range(0, len(self.goals), _GOALS_PER_CALL):
                    goals = self.goals[first : first + _GOALS_PER_CALL]
                    if not np.isfinite(self.reroute(goals)):
                        raise RoutingError(
                            "one VC is not enough to route these one-way links without a "
                            "cycle of channels; set router.vcs to 2 or more"
                        )
                    self._set_tolls()
                    advance(len(goals))

    def _set_tolls(self) -> None:
        flit_cycles = self._network.link_cycles_per_flit
        peak = (self._prices.load * flit_cycles).max(initial=1)
        self._prices.per_load[:] = flit_cycles / peak

    def table(self, vcs: int) -> RouteTable:
        """Return the trees as a table, in which a packet's state is the phase of its latest hop."""
        network, phases = self._network, self._phases
        n_phases, n_routers = self._work.shape
        builder = TableBuilder(network, vcs, n_phases)
        hop_rule, last_hop_rule = self._rules(builder, vcs)
        hop_dst = np.append(network.link_dst[phases.link], -1)
        first_hop = np.empty((n_phases, n_routers), np.int64)
        first_hop[np.arange(len(phases.router)) // n_routers, phases.router] = phases.start[:-1]
        for tile in network.endpoints.tolist():
            goal = network.tile_router[tile]
            tree = self._trees[goal]
            hops = np.where(tree >= 0, first_hop + tree, -1)
            for early in range(n_phases - 2, -1, -1):
                np.copyto(hops[early], hops[early + 1], where=tree[early] == NEXT_PHASE)
            rules = hop_rule[hops]
            state, router = np.nonzero(hop_dst[hops] == goal)
            rules[state, router] = last_hop_rule[state, phases.link[hops[state, router]]]
            builder.set_routes_to(tile, rules)
        return builder.finish()

    def _rules(self, builder: TableBuilder, vcs: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rule for each link of each phase, and by [state, link] for a last hop.

        No channel is needed after a last hop, so it may take the VCs of any later phase too.
        """
        network, phases = self._network, self._phases
        phase = np.repeat(np.arange(len(phases.router)) // network.n_routers, np.diff(phases.start))
        masks = np.zeros((len(self._work), network.n_links), np.int64)
        masks[phase, phases.link] = _layer_vcs(self._prices.layer_load, vcs)[
            phase // 2, phases.link
        ]
        onward = np.bitwise_or.accumulate(masks[::-1])[::-1]
        state = np.arange(len(masks))[:, None]
        own, last = (
            builder.single_rules(np.where(mask > 0, network.link_src_port, -1), mask, state)
            for mask in (masks, onward)
        )
        return np.append(own[phase, phases.link], 0), last


def _phases(network: Network, layers: int) -> Phases:
    """Return the order of the routers, and the links that may be taken, in each phase.

    Routers are ranked by their distance to the root in even layers, and from it in odd ones. The
    two differ only where links are one-way. Then the first layer can always reach the root, and
    the second can always leave it.
    """
    graph = hop_graph(network)
    root = int(network.router_alive.argmax())
    for _ in range(2):  # From a corner of a mesh, the ranks rise evenly in both directions.
        hops = shortest_path(graph, unweighted=True, indices=root)
        root = int(np.where(np.isfinite(hops), hops, -1).argmax())
    orders = []
    for layer in range(layers):
        hops = shortest_path(graph if layer % 2 else graph.T, unweighted=True, indices=root)
        order = np.argsort(hops, kind="stable")
        orders += [order, order[::-1]]
    entries, links = [], []
    for phase, order in enumerate(orders):
        place = np.argsort(order)
        members = np.flatnonzero(place[network.link_dst] < place[network.link_src])
        entries.append(phase * network.n_routers + place[network.link_src[members]])
        links.append(members)
    entry = np.concatenate(entries)
    counts = np.bincount(entry, minlength=len(orders) * network.n_routers)
    return Phases(
        router=np.concatenate(orders).astype(np.int32),
        start=np.concatenate([[0], np.cumsum(counts)]).astype(np.int32),
        link=np.concatenate(links)[np.argsort(entry, kind="stable")].astype(np.int32),
        link_dst=network.link_dst,
    )


def _layer_vcs(layer_load: np.ndarray, vcs: int) -> np.ndarray:
    """Return mask[layer, link]: each link's VCs, shared among its layers by their loads."""
    shares = vc_shares(vcs, min(vcs, _MAX_LAYERS))
    held = (layer_load > 0).astype(np.int64)
    every_link = np.arange(layer_load.shape[1])
    for _ in shares:
        # A VC idles between packets, so a layer needs two before one stream can fill the link.
        has_one = (held > 0) & (held * (vcs // len(shares)) < 2)
        neediest = (layer_load / held.clip(1) + has_one * layer_load.max(initial=0)).argmax(axis=0)
        held[neediest, every_link] += held.sum(axis=0) < len(shares)
    below = np.cumsum([0, *shares])
    stop = held.cumsum(axis=0)
    return below[stop] - below[stop - held]
