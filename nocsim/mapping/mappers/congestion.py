"""The congestion-aware mapper, which shortens the step itself.

An exchange lasts as long as its busiest links and ports, and arithmetic as long as its busiest
tiles. Each is priced at a power of its load, which is the gradient of a smooth maximum, and
vertices move to wherever their rows and their work cost least.
"""

from dataclasses import dataclass

import numpy as np

from nocsim.base.rounding import in_single
from nocsim.gnn import Placement
from nocsim.mapping.mappers.aster import partition_and_assign
from nocsim.mapping.mappers.dataflow_choice import choose_dataflow
from nocsim.mapping.mappers.weighted_graph import weigh_graph
from nocsim.mapping.memory import check_room
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.refine.annealing import Schedule, anneal
from nocsim.mapping.refine.draft import Capacity, Draft, route_prices
from nocsim.mapping.refine.hypergraph import build_hypergraph
from nocsim.mapping.refine.link_costs import LinkLoads
from nocsim.mapping.refine.moves import WORK, MovePrices
from nocsim.wafer import Wafer


@dataclass(frozen=True)
class Tuning(Schedule):
    """The constants of `congestion`. All were found by trial on simulated steps."""

    effort: float = 2.4e7
    least_sweeps: int = 10
    most_sweeps: int = 150
    coarsen_up_to: float = 4e8
    coarsest_temperatures: tuple[float, float] = (0.25, 0.05)
    coarse_temperatures: tuple[float, float] = (0.1, 0.05)
    finest_temperatures: tuple[float, float] = (0.06, 0.015)

    powers: tuple[float, float] = (5.0, 14.0)
    """At the start and the end of a level. A high power is closer to the true maximum."""
    work_power: float = 8.0
    price_step: float = 0.15
    """How far prices go towards their new values in a round."""
    port_weight: float = 0.8
    """Routers saturate when their links are about 70% busy, and ports get further than that."""
    work_weight: float = 0.6
    idle_price: float = 0.2
    """Spread over all links, since even a quiet one delays and blocks."""
    crowding_power: float = 1.3
    """The idle price grows with this power of how far the tiles can overfill the links."""
    router_cycles: int = 4
    latency_softness: float = 0.12
    """A route that is longer by this share of the longest one costs e times as much."""
    latency_weight: float = 0.7
    own_phase_from: float = 0.2
    """A backward pass with a smaller share of the flits is priced with the forward one."""


TUNING = Tuning()


def map_congestion(problem: MappingProblem) -> Placement:
    capacity = Capacity.of(problem)
    check_room(problem, capacity)
    hypergraph = build_hypergraph(problem)
    tile_of = partition_and_assign(problem, hypergraph, capacity, weigh_graph(hypergraph, capacity))
    prices = _CongestionPrices(problem, hypergraph.backward_share)
    tile_of = anneal(
        hypergraph,
        capacity,
        tile_of,
        prices,
        TUNING,
        problem.rng,
        "congestion: easing the busiest links",
    )
    return choose_dataflow(problem.wafer.live_tiles[tile_of], problem)


class _CongestionPrices:
    """MovePrices are in cycles of the step, up to a common factor."""

    def __init__(self, problem: MappingProblem, backward_share: float) -> None:
        resources = _Resources(problem.wafer)
        self._latency = _Latency(problem)
        self._phases = [(1.0, _Phase(resources, backward_share))]
        if backward_share >= TUNING.own_phase_from:
            forward, backward = _Phase(resources, 0.0), _Phase(resources, 1.0)
            self._phases = [(1 - backward_share, forward), (backward_share, backward)]

    def __call__(self, draft: Draft, done: float) -> MovePrices:
        traffic, work = draft.traffic, draft.tiles.work
        power = TUNING.powers[0] + (TUNING.powers[1] - TUNING.powers[0]) * done
        cost = self._latency.price(traffic)
        resource, slope = np.zeros((2, WORK + 1, len(work)), np.float32)
        for share, phase in self._phases:
            phase_cost, port_slope = phase.price(traffic, power)
            cost += share * phase_cost
            slope[:WORK] += share * port_slope
        weights = _weigh(work, TUNING.work_power)
        resource[WORK] = TUNING.work_weight * weights
        slope[WORK] = TUNING.work_weight * _slopes(weights, work, TUNING.work_power, 1 / len(work))
        return MovePrices(route_prices(cost), resource, slope)


class _Latency:
    """Each pass of each layer waits for its longest routes, which matters when loads are light."""

    def __init__(self, problem: MappingProblem) -> None:
        wafer, live = problem.wafer, problem.wafer.live_tiles
        hop_cycles = TUNING.router_cycles + wafer.network.link_latency_cycles
        cycles = wafer.route_costs(hop_cycles)[np.ix_(live, live)]
        softness = TUNING.latency_softness * max(float(cycles.max()), 1.0)
        passes = sum(1 + (layer.backward_row_bytes > 0) for layer in problem.profile.layers)
        self._scale = TUNING.latency_weight * passes * softness
        self._lateness = in_single(np.exp, cycles / softness)

    def price(self, traffic: np.ndarray) -> np.ndarray:
        """The gradient of softness * log(sum of flits * lateness), a smooth maximum."""
        total = max(float((traffic * self._lateness).sum()), 1e-9)
        return np.asarray(self._lateness * np.float32(self._scale / total))


class _Resources:
    """The live tiles' injection ports, their ejection ports, and then the links."""

    def __init__(self, wafer: Wafer) -> None:
        self._wafer, self._n = wafer, len(wafer.live_tiles)
        self._links = LinkLoads(wafer)
        all_live = self._n == wafer.n_tiles
        self._live = np.s_[:, :] if all_live else np.ix_(wafer.live_tiles, wafer.live_tiles)
        n_links = max(wafer.network.n_links, 1)
        crowding = max(float(wafer.hops[self._live].mean()) * self._n / n_links, 1.0)
        self._idle_price = TUNING.idle_price * crowding**TUNING.crowding_power / n_links

    def loads(self, traffic: np.ndarray) -> np.ndarray:
        """Return the cycles that each is busy for."""
        by_tile = np.zeros((self._wafer.n_tiles,) * 2)
        by_tile[self._live] = traffic
        links = self._links.loads(by_tile)
        return np.concatenate(
            [TUNING.port_weight * traffic.sum(1), TUNING.port_weight * traffic.sum(0), links]
        )

    def costs(self, weights: np.ndarray) -> np.ndarray:
        """Return the price of a flit from tile to tile."""
        n = self._n
        ports = (TUNING.port_weight * weights[: 2 * n]).astype(np.float32)
        cost = self._links.route_costs(weights[2 * n :], self._idle_price)[self._live]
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
            weights = self._weights + TUNING.price_step * (weights - self._weights)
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
