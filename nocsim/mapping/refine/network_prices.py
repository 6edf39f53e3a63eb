"""Keeps the loads that one pass of a step puts on the ports and links, and prices them."""

from typing import NamedTuple

import numpy as np

from nocsim.mapping.expected.sites import Flows, Sites
from nocsim.mapping.refine.links import LinkLoads
from nocsim.mapping.refine.smooth_max import smooth_max_slopes, smooth_max_weights
from nocsim.mapping.tuning import SHARED


class PassPrices(NamedTuple):
    """What one pass adds to the price of a flit."""

    channels: np.ndarray  # [edge's way or the way back, channel]
    ports: np.ndarray  # [injection or ejection, site], counted in the direction of the edge
    port_slopes: np.ndarray  # the same shape: how fast that price rises with each further flit
    total: float  # what the pass's present traffic costs


class NetworkPrices:
    """The traffic that crosses the network at one time: the forward pass, the backward, or both.

    It is a `share` of all flits, and a `backward_share` of it goes against the edges. Without
    `links`, only the ports are priced.
    """

    def __init__(
        self,
        sites: Sites,
        links: LinkLoads | None,
        share: float,
        backward_share: float,
        port_weight: float,
        hop_price: float,
    ) -> None:
        self.backward_share = backward_share
        self._links, self._share, self._hop_price = links, share, hop_price
        self._port_cycles_per_flit = port_weight / sites.n_ports
        self._port_flits = np.zeros((2, len(sites)))
        self._channel_flits = np.zeros(links.n_channels if links else 0)
        self._ports_left = np.ones((2, 1))
        self._links_left = 1.0
        self._weights: np.ndarray | None = None

    def add(self, flows: Flows) -> None:
        """Add flows, which are given in the direction of the edges and may be negative."""
        flows = flows.with_share_reversed(self.backward_share)
        for side, end in zip(self._port_flits, (flows.src, flows.dst), strict=True):
            side += np.bincount(end, flows.flits, len(side))
        if self._links:
            self._channel_flits += self._links.channel_flits(flows)

    def set_shares_left(self, ports: np.ndarray, links: float) -> None:
        """Set the share of the flits that trees leave on [injection, ejection] ports and links."""
        self._ports_left = ports[:, None]
        self._links_left = links

    def prices(self, power: float) -> PassPrices:
        """Move the prices a step towards those of the present loads, and return them."""
        per_flit = self._port_cycles_per_flit * self._ports_left
        loads = (self._port_flits * per_flit).ravel()
        if self._links:
            loads = np.append(loads, self._links.loads(self._channel_flits * self._links_left))
        weights = smooth_max_weights(loads, power)
        if self._weights is not None:
            weights = self._weights + SHARED.price_step * (weights - self._weights)
        self._weights = weights
        floor = SHARED.least_port_slope * np.square(weights).sum()
        slopes = smooth_max_slopes(weights, loads, power, floor)
        n_ports = self._port_flits.size
        channels = self._channel_prices(weights[n_ports:])
        ports = weights[:n_ports].reshape(2, -1) * per_flit
        total = (channels * self._channel_flits).sum() + (ports * self._port_flits).sum()
        return PassPrices(
            self._share * np.outer([1 - self.backward_share, self.backward_share], channels),
            self._port_prices(ports),
            self._port_prices(slopes[:n_ports].reshape(2, -1) * per_flit**2),
            self._share * float(total),
        )

    def _channel_prices(self, weights: np.ndarray) -> np.ndarray:
        if not self._links:
            return np.zeros(0)
        return self._links.channel_prices(weights, self._hop_price) * self._links_left

    def _port_prices(self, by_port: np.ndarray) -> np.ndarray:
        """A flit that goes against its edge uses the sender's ejection port, and the reverse."""
        return self._share * mix(by_port, by_port[::-1], self.backward_share)


def mix(along: np.ndarray, against: np.ndarray, share_against: float) -> np.ndarray:
    """Return the mean of two prices, when a share of the flits pays the second."""
    return along + share_against * (against - along)
