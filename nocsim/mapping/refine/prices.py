"""Sets prices, so that a node that moves to where it costs least also shortens the step.

An exchange lasts as long as its busiest link or port, and a stage of work as long as its busiest
site. A true maximum would price only that one, so a *smooth maximum* is used: the p-norm of the
loads, for a high power p. The price of a load is the norm's derivative, which makes the busiest
loads dear and idle ones nearly free. All prices are in cycles of the step, up to a common factor.
"""

import numpy as np

from nocsim.base.arrays import transposed
from nocsim.base.rounding import in_single
from nocsim.mapping.expected.model import StepModel
from nocsim.mapping.expected.sites import Flows, Sites
from nocsim.mapping.refine.draft import Draft
from nocsim.mapping.refine.links import LinkLoads
from nocsim.mapping.refine.network_prices import NetworkPrices, PassPrices, mix
from nocsim.mapping.refine.smooth_max import smooth_max_slopes, smooth_max_weights
from nocsim.mapping.refine.state import FIRST_STAGE, RECEIVES, SENDS, MovePrices
from nocsim.mapping.refine.trees import sample_trees, shares_left
from nocsim.mapping.tuning import SHARED, Tuning
from nocsim.wafer.timing import RouterTiming

_TINY = 1e-9


class StepPrices:
    """The prices of one model. Without `links`, a route costs its distance, however busy it is."""

    def __init__(self, model: StepModel, tuning: Tuning, links: LinkLoads | None) -> None:
        sites, backward = model.sites, model.backward_share
        self._model, self._tuning = model, tuning
        self._priced_traffic = np.zeros((len(sites), len(sites)))
        self._links, router = links, sites.wafer.router
        self._has_trees = links is not None and (router.multicast or router.reduce)
        hop_price = tuning.hop_weight * _hop_price(sites, tuning.most_crowding)
        self._lengths = _Latency(model, tuning) if links else _Distance(model, hop_price)
        # The two passes use the network at different times, so each has its own busiest link.
        are_apart = backward >= SHARED.own_pass_from
        passes = [(1 - backward, 0.0), (backward, 1.0)] if are_apart else [(1.0, backward)]
        self._passes = [
            NetworkPrices(sites, links, share, against, tuning.port_weight, hop_price)
            for share, against in passes
        ]

    def sample_trees(self, draft: Draft, rng: np.random.Generator) -> None:
        """Find out again how much of each load is left, if the routers copy or add rows."""
        if self._has_trees:
            trees = sample_trees(draft, self._model.sites, rng)
            for each in self._passes:
                each.set_shares_left(
                    *shares_left(trees, self._model.sites.wafer, each.backward_share)
                )

    def update(self, draft: Draft, done: float) -> tuple[MovePrices, float]:
        """Return the next round's prices, and the mean price of a flit of the present traffic.

        `done` is the share of the level that is over. The power rises with it.
        """
        first_power, last_power = self._tuning.traffic_powers
        changes = self._changes(draft.traffic)
        for each in *self._passes, self._lengths:
            each.add(changes)
        priced = [
            each.prices(first_power + (last_power - first_power) * done) for each in self._passes
        ]
        resource, slope = self._work_prices(draft.totals.work_cycles)
        slope[:FIRST_STAGE] = sum(each.port_slopes for each in priced)
        total_price = self._lengths.total_price + sum(each.total for each in priced)
        prices = MovePrices(route_table(self._route_prices(priced)), resource, slope)
        return prices, total_price / max(self._lengths.flits, _TINY)

    def _changes(self, traffic: np.ndarray) -> Flows:
        """Return how the traffic has changed since the last round. Only that is routed again."""
        src, dst = np.divmod(np.flatnonzero(traffic != self._priced_traffic), len(traffic))
        now, before = traffic[src, dst], self._priced_traffic[src, dst]
        self._priced_traffic[src, dst] = now
        return Flows(src, dst, now - before)

    def _route_prices(self, priced: list[PassPrices]) -> np.ndarray:
        """Return float32[src site, dst site]: a flit's price for length, links and both ports."""
        route = self._lengths.prices()
        if self._links:
            route += self._links.route_prices(*np.sum([each.channels for each in priced], axis=0))
        ports = np.array([prices.ports for prices in priced], np.float32).sum(axis=0)
        route += ports[SENDS][:, None]
        route += ports[RECEIVES]
        return route

    def _work_prices(self, work_cycles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `MovePrices.resource` and `slope`, with zeros for the ports."""
        n_stages, n_sites = work_cycles.shape
        power, weight = self._tuning.work_power, self._tuning.work_weight
        resource, slope = np.zeros((2, FIRST_STAGE + n_stages, n_sites), np.float32)
        for stage, cycles in enumerate(work_cycles):
            weights, slowness = smooth_max_weights(cycles, power), self._model.slowness[stage]
            slopes = smooth_max_slopes(weights, cycles, power, floor=1 / n_sites)
            resource[FIRST_STAGE + stage] = weight * weights * slowness
            slope[FIRST_STAGE + stage] = weight * slopes * slowness**2
        return resource, slope


class _RouteLengths:
    """Keeps the sum of flits times a fixed length of each route."""

    def __init__(self, lengths: np.ndarray) -> None:
        self._lengths, self._flit_lengths, self.flits = lengths, 0.0, 0.0

    def add(self, flows: Flows) -> None:
        self._flit_lengths += float((flows.flits * self._lengths[flows.src, flows.dst]).sum())
        self.flits += float(flows.flits.sum())

    @property
    def _unit_price(self) -> float:
        return 1.0

    @property
    def total_price(self) -> float:
        return self._unit_price * self._flit_lengths

    def prices(self) -> np.ndarray:
        return np.asarray(self._lengths * np.float32(self._unit_price))


class _Distance(_RouteLengths):
    """Prices a route by its distance alone."""

    def __init__(self, model: StepModel, hop_price: float) -> None:
        distances = model.sites.between(model.sites.wafer.geometry.distances())
        super().__init__(hop_price * mix(distances, distances.T, model.backward_share))


class _Latency(_RouteLengths):
    """Prices the longest routes. Every exchange waits for them, which matters at light loads.

    A route's length is exp(its delay / softness). The price is the derivative of a smooth maximum:
    softness * log(sum of flits * length).
    """

    def __init__(self, model: StepModel, tuning: Tuning) -> None:
        wafer = model.sites.wafer
        # The default router's delays let a sweep over those delays share one placement.
        hop_cycles = RouterTiming().hop_cycles(wafer.network.link_latency_cycles)
        cycles = model.sites.between(wafer.route_costs(hop_cycles))
        softness = SHARED.latency_softness * max(float(cycles.max()), 1.0)
        self._scale = tuning.latency_weight * model.n_exchanges * softness
        super().__init__(in_single(np.exp, cycles / softness))

    @property
    def _unit_price(self) -> float:
        return self._scale / max(self._flit_lengths, _TINY)


def route_table(price: np.ndarray) -> np.ndarray:
    """Turn the price of a flit by [src site, dst site] into `MovePrices.route`."""
    route = np.empty((2, *price.shape), np.float32)
    route[SENDS] = price
    np.fill_diagonal(route[SENDS], 0)
    transposed(route[SENDS], out=route[RECEIVES])
    return route


def _hop_price(sites: Sites, most_crowding: float) -> float:
    """Return the price that any link has for a flit, since even a quiet one delays and blocks.

    It is higher where the ports can overfill the links. Senders on a long, full line of links
    then finish one after another.
    """
    wafer = sites.wafer
    n_links = max(wafer.network.n_links, 1)
    crowding = float(sites.between(wafer.hops).mean()) * sites.tiles.size / n_links
    return float(min(max(crowding, 1.0), most_crowding) ** SHARED.crowding_power / n_links)
