"""Following a table's routes, to find the load that they put on links and what they cost.

A *node* is a place where a packet can be: a router, with the packet's routing state. A *step* is
one option that the table offers at a node. The kernels that list steps are in `steps.py`.
"""

from collections.abc import Iterator

import numpy as np

from nocsim.base.arrays import transposed
from nocsim.wafer.network import Network
from nocsim.wafer.routing import steps as kernels
from nocsim.wafer.routing.rules import RoutingError
from nocsim.wafer.routing.steps import Pairs, Steps, Wiring
from nocsim.wafer.table import RouteTable

_BLOCK_NODES = 2**17  # Enough to hide the cost of a call, and few enough to stay in the cache.
_KEPT_STEPS = 2**24  # At 16 bytes each. Past this, steps are listed again at every use.
_USES_BEFORE_KEEPING = 2  # A run needs no more than this; a mapper may need hundreds.
_PAIRS_PER_CALL = 2**20  # Keeps each kernel call short enough for Ctrl-C.


class Walk:
    """Follows the routes between all pairs of `tiles`, or between any given pairs of endpoints.

    With `vc_class_of_option`, loads and costs are kept apart for each class of VCs: entry
    `link * n_classes + vc_class` takes the place of entry `link`.
    """

    def __init__(
        self,
        network: Network,
        table: RouteTable,
        tiles: np.ndarray,
        vc_class_of_option: np.ndarray | None = None,
    ) -> None:
        self.network, self.table = network, table
        self.n_nodes = table.rule_of.shape[1] * network.n_routers
        n_ports = max(network.n_ports, int(table.option_port.max()) + 1)
        self.wiring = Wiring(
            table.rule_start,
            table.option_port,
            table.option_state,
            network.links_by_port(n_ports),
            network.link_dst,
            network.tile_router,
            network.tile_port,
            tiles.astype(np.int32),
        )
        if vc_class_of_option is not None:
            self.wiring = _split_by_vc_class(self.wiring, vc_class_of_option)
        self.option_share = _option_shares(table)
        self._kept: list[Steps] | None = None
        self._uses = 0

    def rules_towards(self, tiles: np.ndarray) -> np.ndarray:
        """Return uint16[destination, node]: the rule at each node for each of these tiles."""
        return self.table.rule_of[tiles].reshape(len(tiles), -1).astype(np.uint16, copy=False)

    def blocks(self) -> Iterator[Steps]:
        """Yield the steps towards a few tiles at a time. Each item reuses the last one's arrays."""
        all_tiles = self.wiring.sources
        per_block = min(len(all_tiles), max(1, _BLOCK_NODES // self.n_nodes))
        columns, scratch = self._room_for_steps(per_block)
        for first in range(0, len(all_tiles), per_block):
            tiles = all_tiles[first : first + per_block]
            start = np.zeros(len(tiles) + 1, np.int32)
            outcome, source, goal, router = kernels.list_steps(
                self.wiring,
                self.rules_towards(tiles),
                self.table.first_states,
                Steps(tiles, start, *columns),
                scratch,
            )
            if outcome != kernels.FINE:
                fate = "loops through" if outcome == kernels.LOOP else "finds no live link at"
                raise RoutingError(
                    f"the route from tile {source} to tile {goal} {fate} router {router}; "
                    "set router.routing to 'auto', which routes any connected wafer"
                )
            yield Steps(tiles, start, *columns[:, : start[-1]])

    def link_loads(self, traffic: np.ndarray) -> np.ndarray:
        """Return the load on each link, given the amount that each pair sends as [src, dst]."""
        first_states, shares = self.table.first_states, self.option_share
        loads, scratch = np.zeros(len(self.wiring.link_dst)), np.empty(self.n_nodes)
        for steps in self._kept_blocks():
            traffic_to = np.ascontiguousarray(traffic.T[steps.tiles], np.float64)
            kernels.carry_traffic(
                self.wiring, steps, shares, traffic_to, first_states, scratch, loads
            )
        return loads / first_states

    def route_costs(self, link_cost: np.ndarray, best: bool = False) -> np.ndarray:
        """Return float32[src, dst]: the mean, or with `best` the least, cost of a route."""
        first_states, shares = self.table.first_states, self.option_share
        cost_to = np.zeros((self.network.n_tiles,) * 2, np.float32)
        scratch = np.empty(self.n_nodes)
        for steps in self._kept_blocks():
            kernels.sum_costs(
                self.wiring, steps, shares, link_cost, first_states, best, scratch, cost_to
            )
        return transposed(cost_to)

    def costs_between(
        self, src: np.ndarray, dst: np.ndarray, link_cost: np.ndarray, best: bool
    ) -> np.ndarray:
        """Return the mean, or with `best` the least, cost of the route of each pair."""
        return self._follow_pairs(src, dst, np.zeros(len(src)), link_cost, best)[0]

    def loads_between(self, src: np.ndarray, dst: np.ndarray, amount: np.ndarray) -> np.ndarray:
        """Return what each link carries when each src sends its amount to its dst."""
        return self._follow_pairs(src, dst, amount, np.zeros(len(self.wiring.link_dst)), False)[1]

    def _follow_pairs(
        self,
        src: np.ndarray,
        dst: np.ndarray,
        amount: np.ndarray,
        link_cost: np.ndarray,
        best: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each pair's cost and each link's load, leaving out the pairs with a dead tile."""
        table, is_endpoint = self.table, self.network.tile_is_endpoint
        routed = np.flatnonzero(is_endpoint[src] & is_endpoint[dst])
        # Tile ids fit 16 bits, which NumPy sorts in linear time.
        routed = routed[np.argsort(dst[routed].astype(np.uint16), kind="stable")]
        costs, loads = np.zeros(len(src), np.float32), np.zeros(len(link_cost))
        columns, scratch = self._room_for_steps(1)
        steps = Steps(np.zeros(1, np.int32), np.zeros(2, np.int32), *columns)
        for first in range(0, len(routed), _PAIRS_PER_CALL):
            rows = routed[first : first + _PAIRS_PER_CALL]
            pairs = Pairs(src[rows], dst[rows], amount[rows].astype(np.float64), costs[rows])
            kernels.follow_pairs(
                self.wiring,
                table.rule_of.reshape(len(is_endpoint), -1),
                table.first_states,
                self.option_share,
                pairs,
                link_cost,
                best,
                loads,
                steps,
                scratch,
                np.zeros((2, self.n_nodes)),
            )
            costs[rows] = pairs.cost
        return costs, loads / table.first_states

    def _room_for_steps(self, n_destinations: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the four columns of `Steps`, and the scratch space of the search."""
        most_steps = n_destinations * self.n_nodes * int(np.diff(self.table.rule_start).max())
        return np.empty((4, most_steps), np.int32), np.empty((3, self.n_nodes + 1), np.int32)

    def _kept_blocks(self) -> Iterator[Steps]:
        """Yield what `blocks` does. After a few calls, keep the steps in memory if they fit."""
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[Steps] = []
        self._uses += 1
        fits = self._uses > _USES_BEFORE_KEEPING
        for steps in self.blocks():
            yield steps
            fits &= len(steps.node) * len(self.wiring.sources) <= _KEPT_STEPS * len(steps.tiles)
            if fits:
                kept.append(Steps(*(column.copy() for column in steps)))
        if fits:
            self._kept = kept


def _split_by_vc_class(wiring: Wiring, vc_class_of_option: np.ndarray) -> Wiring:
    """Number every port and link once for each class of VCs. A tile's port is in class 0."""
    n_classes = int(vc_class_of_option.max()) + 1
    link_at = wiring.link_at[:, :, None]
    link_at = np.where(link_at < 0, -1, link_at * n_classes + np.arange(n_classes))
    return wiring._replace(
        option_port=(wiring.option_port * n_classes + vc_class_of_option).astype(np.int32),
        link_at=link_at.reshape(len(link_at), -1).astype(np.int32),
        link_dst=wiring.link_dst.repeat(n_classes),
        tile_port=wiring.tile_port * n_classes,
    )


def _option_shares(table: RouteTable) -> np.ndarray:
    """Return each option's share of its rule's traffic: even over ports, then within a port."""
    rule = np.repeat(np.arange(len(table.rule_start) - 1), np.diff(table.rule_start))
    exits, exit_of, options_on_exit = np.unique(
        np.stack([rule, table.option_port]), axis=1, return_inverse=True, return_counts=True
    )
    return 1 / (np.bincount(exits[0])[rule] * options_on_exit[exit_of.ravel()])
