"""The routes that a table gives: the load that they put on links, and what they cost."""

from collections.abc import Iterator

import numpy as np

from nocsim.wafer.network import Network
from nocsim.wafer.routing import steps as kernels
from nocsim.wafer.routing.rules import RoutingError
from nocsim.wafer.routing.steps import Steps, Wiring
from nocsim.wafer.table import RouteTable

_BLOCK_NODES = 2**17  # Enough to hide the cost of a call, and few enough to stay in the cache.
_KEPT_STEPS = 2**24  # At 16 bytes each. Past this, steps are listed again at every use.
_USES_BEFORE_KEEPING = 2  # A run needs no more than this; a mapper may need hundreds.


class Walk:
    """Follows every route between live tiles, a block of destinations at a time."""

    def __init__(self, network: Network, table: RouteTable) -> None:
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
            np.flatnonzero(network.tile_alive).astype(np.int32),
        )
        self._option_share = _option_shares(table)
        self._kept: list[Steps] | None = None
        self._uses = 0

    def rules_towards(self, tiles: np.ndarray) -> np.ndarray:
        """Return uint16[destination, node]."""
        return self.table.rule_of[tiles].reshape(len(tiles), -1).astype(np.uint16, copy=False)

    def blocks(self) -> Iterator[Steps]:
        """Yield the steps to every live tile. Each block is overwritten by the next."""
        live = self.wiring.sources
        per_block = min(len(live), max(1, _BLOCK_NODES // self.n_nodes))
        most_options = int(np.diff(self.table.rule_start).max())
        columns = np.empty((4, per_block * self.n_nodes * most_options), np.int32)
        scratch = np.empty((3, self.n_nodes + 1), np.int32)
        for first in range(0, len(live), per_block):
            tiles = live[first : first + per_block]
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
        first_states, shares = self.table.first_states, self._option_share
        traffic_to = np.array(traffic.T, np.float64, order="C")
        loads, scratch = np.zeros(self.network.n_links), np.empty(self.n_nodes)
        for steps in self._kept_blocks():
            kernels.carry_traffic(
                self.wiring, steps, shares, traffic_to, first_states, scratch, loads
            )
        return loads / first_states

    def route_costs(self, link_cost: np.ndarray, best: bool) -> np.ndarray:
        first_states, shares = self.table.first_states, self._option_share
        cost_to = np.zeros((self.network.n_tiles,) * 2, np.float32)
        scratch = np.empty(self.n_nodes)
        for steps in self._kept_blocks():
            kernels.sum_costs(
                self.wiring, steps, shares, link_cost, first_states, best, scratch, cost_to
            )
        return np.ascontiguousarray(cost_to.T)

    def survey(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean hops of each pair, and each link's load if every pair sends one flit.

        Listing the steps is most of the work on a large wafer, so both come from one walk.
        """
        first_states, shares, n_tiles = (
            self.table.first_states,
            self._option_share,
            self.network.n_tiles,
        )
        hops_to, one_each = np.zeros((n_tiles, n_tiles), np.float32), np.ones((n_tiles, n_tiles))
        loads, one_hop = np.zeros(self.network.n_links), np.ones(self.network.n_links)
        scratch = np.empty(self.n_nodes)
        for steps in self._kept_blocks():
            route = self.wiring, steps, shares
            kernels.sum_costs(*route, one_hop, first_states, False, scratch, hops_to)
            kernels.carry_traffic(*route, one_each, first_states, scratch, loads)
        return np.ascontiguousarray(hops_to.T), loads / first_states

    def _kept_blocks(self) -> Iterator[Steps]:
        """Like `blocks`, but kept in memory once they are in frequent use, if they fit."""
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


def _option_shares(table: RouteTable) -> np.ndarray:
    """Split each rule's traffic evenly over its ports, and a port's over its options."""
    rule = np.repeat(np.arange(len(table.rule_start) - 1), np.diff(table.rule_start))
    exits, exit_of, options_on_exit = np.unique(
        np.stack([rule, table.option_port]), axis=1, return_inverse=True, return_counts=True
    )
    return 1 / (np.bincount(exits[0])[rule] * options_on_exit[exit_of.ravel()])
