"""Chooses which nodes the annealing visits, and which sites each one looks at.

Both choices save time. A node whose site is much cheaper than any other *rests* for some sweeps,
since neither noise nor its neighbours' moves will soon change that. And a visit looks only at a
*window*, a short run of site numbers, because a node gains by moving towards its neighbours.
The nodes with most traffic get wide windows, since their sites matter most.
"""

from typing import NamedTuple

import numpy as np

from nocsim.mapping.expected.hypergraph import Hypergraph
from nocsim.mapping.expected.sites import Sites
from nocsim.mapping.refine.state import Visits
from nocsim.mapping.tuning import SHARED

_NOISE_VALUES = 4096  # Few enough to stay in the processor's nearest cache.


class Windows(NamedTuple):
    """The sizes of the windows, in sites. Windows of one size lie end to end."""

    narrow: int
    wide: int
    nearby: np.ndarray | None
    """int64[site, rank]: the nearest sites. With None, a node never leaves its own window."""

    @classmethod
    def over(cls, sites: Sites) -> "Windows":
        """Return windows that together let a node reach every site."""
        narrow, wide = (min(len(sites), size) for size in SHARED.window_sites)
        if narrow == len(sites):
            return cls(narrow, wide, None)
        distances = sites.between(sites.wafer.geometry.distances())
        nearby = np.argsort(distances, axis=1, kind="stable")[:, : SHARED.nearby_sites]
        return cls(narrow, wide, nearby.copy())

    @classmethod
    def closed(cls, size: int) -> "Windows":
        """Return windows that no node may leave."""
        return cls(size, size, None)


class VisitPlanner:
    """Plans the visits to the nodes of one level."""

    def __init__(
        self, hypergraph: Hypergraph, windows: Windows, n_sweeps: int, rng: np.random.Generator
    ) -> None:
        self._affinity, self._windows, self._rng = hypergraph.affinity, windows, rng
        self._noise = rng.gumbel(size=_NOISE_VALUES + windows.wide).astype(np.float32)
        self._longest_rest = max(SHARED.longest_rest_share * n_sweeps, 1)
        self._rests_until = np.zeros(hypergraph.n_nodes, np.int32)
        # Nodes with more traffic are hotter, or they would never move. All are scaled in flits.
        strength = np.sqrt(self._affinity.power(2).sum(axis=1, dtype=float))
        typical = np.square(strength).sum() / max(strength.sum(), 1e-300)
        is_busy = strength >= np.sort(strength)[-SHARED.wide_window_nodes :][0]
        self._window_sites = np.where(is_busy, windows.wide, windows.narrow)
        own = SHARED.own_temperature
        self._temperature_flits = typical ** (1 - own) * strength**own

    def awake(self, sweep: int) -> np.ndarray:
        """Return the nodes that are not resting in this sweep, in a random order."""
        return self._rng.permutation(np.flatnonzero(self._rests_until <= sweep))

    def plan(self, nodes: np.ndarray, site_of: np.ndarray, temperature: float) -> Visits:
        """Return visits to these nodes. `temperature` is the price that counts as one flit."""
        nodes = np.sort(nodes)  # Memory is read faster in order.
        size, nearby = self._window_sites[nodes], self._windows.nearby
        start = self._sites_to_look_at(nodes, site_of) // size * size
        if nearby is not None:
            start = np.minimum(start, len(nearby) - size)
        return Visits(
            nodes,
            start,
            start + size,
            self._temperature_flits[nodes] * temperature,
            self._rng.integers(_NOISE_VALUES, size=len(nodes)),
            self._noise,
            np.zeros(len(nodes)),
        )

    def let_rest(self, visits: Visits, sweep: int) -> None:
        """Let each visited node rest, for longer the more a move would have cost it."""
        rest = visits.margin / np.maximum(SHARED.rest_margin * visits.temperature, 1e-30)
        self._rests_until[visits.node] = sweep + 1 + np.minimum(rest, self._longest_rest)

    def _sites_to_look_at(self, nodes: np.ndarray, site_of: np.ndarray) -> np.ndarray:
        """Return a site for each node: usually one near a random neighbour, and sometimes any."""
        nearby, rng, edges = self._windows.nearby, self._rng, self._affinity
        if nearby is None:
            return np.asarray(site_of[nodes])
        first, degree = edges.indptr[nodes], edges.indptr[nodes + 1] - edges.indptr[nodes]
        neighbour = edges.indices.take(first + rng.integers(np.maximum(degree, 1)), mode="clip")
        near = nearby[site_of[neighbour], rng.integers(nearby.shape[1], size=len(nodes))]
        is_far = (rng.random(len(nodes)) < SHARED.far_window_share) | (degree == 0)
        return np.where(is_far, rng.integers(len(nearby), size=len(nodes)), near)
