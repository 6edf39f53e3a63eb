"""The routes that a table gives: the load that they put on links, and what they cost."""

from collections.abc import Iterator

import numpy as np

from nocsim.wafer.network import Network
from nocsim.wafer.routing.kernels import steps as kernels
from nocsim.wafer.routing.kernels.steps import Steps, Wiring
from nocsim.wafer.routing.rules import RoutingError
from nocsim.wafer.table import RouteTable

_BLOCK_NODES = 2**17  # Enough to hide the cost of a call, and few enough to stay in the cache.
_KEPT_STEPS = 2**24  # At 16 bytes each. Past this, steps are listed again at every use.


class Walk:
    """Follows every route between live tiles, a block of destinations at a time."""

    def __init__(self, network: Network, table: RouteTable) -> None:
        self.network, self.table = network, table
        self.n_nodes = table.rule_of.shape[1] * network.n_routers
        n_ports = max(network.n_ports, int(table.option_port.max()) + 1)
        link_at = np.full((network.n_routers, n_ports), -1, np.int32)
        link_at[network.link_src, network.link_src_port] = np.arange(network.n_links)
        self.wiring = Wiring(
            table.rule_start,
            table.option_port,
            table.option_state,
            link_at,
            network.link_dst,
            network.tile_router,
            network.tile_port,
            np.flatnonzero(network.tile_alive).astype(np.int32),
        )
        self._option_share = _option_shares(table)
        self._kept: list[Steps] | None = None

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
        network, first_states = self.network, self.table.first_states
        live = self.wiring.sources
        by_router = np.zeros((network.n_routers, network.n_tiles))
        if len(np.unique(network.tile_router)) == network.n_tiles:
            by_router[network.tile_router[live]] = traffic[live]
        else:
            np.add.at(by_router, network.tile_router[live], traffic[live])
        loads = np.zeros(network.n_links)
        for steps in self._kept_blocks():
            flow = np.zeros((len(steps.tiles), *self.table.rule_of.shape[1:]))
            flow[:, :first_states] = by_router[:, steps.tiles].T[:, None]
            kernels.carry_traffic(steps, self._option_share, flow.reshape(len(flow), -1), loads)
        return loads / first_states

    def route_costs(self, link_cost: np.ndarray, best: bool) -> np.ndarray:
        network, first_states = self.network, self.table.first_states
        costs = np.zeros((network.n_tiles,) * 2, np.float32)
        for steps in self._kept_blocks():
            cost = np.zeros((len(steps.tiles), *self.table.rule_of.shape[1:]))
            flat = cost.reshape(len(cost), -1)
            kernels.sum_costs(steps, self._option_share, link_cost, best, flat)
            at_start = cost[:, :first_states]
            from_router = at_start.min(axis=1) if best else at_start.mean(axis=1)
            costs[:, steps.tiles] = from_router[:, network.tile_router].T
        costs[~network.tile_alive] = 0
        return costs

    def _kept_blocks(self) -> Iterator[Steps]:
        """Like `blocks`, but from memory after the first time, if they fit."""
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[Steps] = []
        fits = True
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
