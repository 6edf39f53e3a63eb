"""The congestion-aware mapper, which shortens the step itself.

An exchange lasts as long as its busiest links and ports, and arithmetic as long as its busiest
tiles. Each is priced at a power of its load, which is the gradient of a smooth maximum, and
vertices move to wherever their rows and their work cost least.
"""

import numpy as np

from nocsim.base.rounding import in_single
from nocsim.gnn import Placement
from nocsim.mapping.mappers.aster import partition_and_assign
from nocsim.mapping.mappers.dataflow_choice import choose_dataflow
from nocsim.mapping.mappers.weighted_graph import weigh_graph
from nocsim.mapping.memory import check_room
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.refine.annealing import Schedule, anneal
from nocsim.mapping.refine.draft import Capacity, Layout, route_prices
from nocsim.mapping.refine.hypergraph import build_nets
from nocsim.mapping.refine.link_costs import Lanes
from nocsim.mapping.refine.moves import WORK, Prices
from nocsim.wafer import Wafer

_SCHEDULE = Schedule(
    "congestion: easing the busiest links",
    effort=2.4e7,
    least_sweeps=10,
    most_sweeps=150,
    coarsen_up_to=4e8,
    coarsest_heat=(0.25, 0.05),
    coarse_heat=(0.1, 0.05),
    finest_heat=(0.06, 0.015),
)
_POWERS = (5.0, 14.0)  # At the start and the end of a level. A high one is a truer maximum.
_WORK_POWER = 8.0
_PRICE_STEP = 0.15  # How far prices go towards their new values in a round.
# Routers saturate when their links are about 70% busy. Ports get further, and tiles all the way.
_PORT_WEIGHT = 0.8
_WORK_WEIGHT = 0.6
# Spread over all links, since even a quiet one delays and blocks. It grows with a power of how far
# the tiles can overfill the links: senders on a long, full line then finish one after another.
_IDLE_PRICE = 0.2
_CROWDING_POWER = 1.3
_ROUTER_CYCLES = 4
_LATENCY_SOFTNESS = 0.12  # Of the longest route: one this much longer costs e times as much.
_LATENCY_WEIGHT = 0.7
_OWN_PHASE_FROM = 0.2  # A backward pass with less of the flits is priced with the forward one.


def map_congestion(problem: MappingProblem) -> Placement:
    capacity = Capacity.of(problem)
    check_room(problem, capacity)
    nets = build_nets(problem)
    tile_of = partition_and_assign(problem, nets, capacity, weigh_graph(nets, capacity))
    prices = _CongestionPrices(problem, nets.backward_share)
    tile_of = anneal(nets, capacity, tile_of, prices, _SCHEDULE, problem.rng)
    return choose_dataflow(problem.wafer.live_tiles[tile_of], problem)


class _CongestionPrices:
    """Prices are in cycles of the step, up to a common factor."""

    def __init__(self, problem: MappingProblem, backward_share: float) -> None:
        resources = _Resources(problem.wafer)
        self._latency = _Latency(problem)
        self._phases = [(1.0, _Phase(resources, backward_share))]
        if backward_share >= _OWN_PHASE_FROM:
            forward, backward = _Phase(resources, 0.0), _Phase(resources, 1.0)
            self._phases = [(1 - backward_share, forward), (backward_share, backward)]

    def __call__(self, layout: Layout, done: float) -> Prices:
        traffic, work = layout.traffic, layout.tiles.work
        power = _POWERS[0] + (_POWERS[1] - _POWERS[0]) * done
        cost = self._latency.price(traffic)
        resource, slope = np.zeros((2, WORK + 1, len(work)), np.float32)
        for share, phase in self._phases:
            phase_cost, port_slope = phase.price(traffic, power)
            cost += share * phase_cost
            slope[:WORK] += share * port_slope
        weights = _weigh(work, _WORK_POWER)
        resource[WORK] = _WORK_WEIGHT * weights
        slope[WORK] = _WORK_WEIGHT * _slopes(weights, work, _WORK_POWER, 1 / len(work))
        return Prices(route_prices(cost), resource, slope)


class _Latency:
    """Each pass of each layer waits for its longest routes, which matters when loads are light."""

    def __init__(self, problem: MappingProblem) -> None:
        wafer, live = problem.wafer, problem.wafer.live_tiles
        hop_cycles = _ROUTER_CYCLES + wafer.network.link_latency_cycles
        cycles = wafer.route_costs(hop_cycles)[np.ix_(live, live)]
        softness = _LATENCY_SOFTNESS * max(float(cycles.max()), 1.0)
        passes = sum(1 + (layer.backward_row_bytes > 0) for layer in problem.profile.layers)
        self._scale = _LATENCY_WEIGHT * passes * softness
        self._lateness = in_single(np.exp, cycles / softness)

    def price(self, traffic: np.ndarray) -> np.ndarray:
        """The gradient of softness * log(sum of flits * lateness), a smooth maximum."""
        total = max(float((traffic * self._lateness).sum()), 1e-9)
        return np.asarray(self._lateness * np.float32(self._scale / total))


class _Resources:
    """The live tiles' injection ports, their ejection ports, and then the links and lanes."""

    def __init__(self, wafer: Wafer) -> None:
        self._wafer, self._n = wafer, len(wafer.live_tiles)
        self._lanes = Lanes(wafer)
        all_live = self._n == wafer.n_tiles
        self._live = np.s_[:, :] if all_live else np.ix_(wafer.live_tiles, wafer.live_tiles)
        n_links = max(wafer.network.n_links, 1)
        crowding = max(float(wafer.hops[self._live].mean()) * self._n / n_links, 1.0)
        self._idle_price = _IDLE_PRICE * crowding**_CROWDING_POWER / n_links

    def loads(self, traffic: np.ndarray) -> np.ndarray:
        """Return the cycles that each is busy for."""
        by_tile = np.zeros((self._wafer.n_tiles,) * 2)
        by_tile[self._live] = traffic
        lanes = self._lanes.loads(by_tile)
        return np.concatenate([_PORT_WEIGHT * traffic.sum(1), _PORT_WEIGHT * traffic.sum(0), lanes])

    def costs(self, weights: np.ndarray) -> np.ndarray:
        """Return the price of a flit from tile to tile."""
        n = self._n
        ports = (_PORT_WEIGHT * weights[: 2 * n]).astype(np.float32)
        cost = self._lanes.route_costs(weights[2 * n :], self._idle_price)[self._live]
        cost += ports[:n, None] + ports[n:]
        np.fill_diagonal(cost, 0)
        return cost


class _Phase:
    """Traffic that crosses the network at one time, a share of it against the edges."""

    def __init__(self, resources: _Resources, reversed_share: float) -> None:
        self._resources, self._reversed_share = resources, reversed_share
        self._weights: np.ndarray | None = None

    def price(self, traffic: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
        """Return a flit's price from tile to tile, and how each port's price rises with its use."""
        loads = self._resources.loads(self._mix(traffic, traffic.T))
        weights = _weigh(loads, power)
        if self._weights is not None:
            weights = self._weights + _PRICE_STEP * (weights - self._weights)
        self._weights = weights
        cost = self._resources.costs(weights)
        slopes = _slopes(weights, loads, power, 0.3 * np.square(weights).sum())
        ports = slopes[: 2 * len(traffic)].reshape(2, -1)
        return self._mix(cost, cost.T), self._mix(ports, ports[::-1])

    def _mix(self, along: np.ndarray, against: np.ndarray) -> np.ndarray:
        return along + self._reversed_share * (against - along)


def _weigh(loads: np.ndarray, power: float) -> np.ndarray:
    """The gradient of the loads' `power`-norm, scaled to sum to 1."""
    weights = (np.maximum(loads, 1e-9) / max(loads.max(), 1e-9)) ** (power - 1)
    return np.asarray(weights / weights.sum())


def _slopes(weights: np.ndarray, loads: np.ndarray, power: float, floor: float) -> np.ndarray:
    """How fast the weights rise with load. The floor stops a rush to whatever is idle."""
    return np.asarray((power - 1) * np.maximum(weights, floor) / max((weights * loads).sum(), 1e-9))
