"""Improves a placement by simulated annealing: first of large clusters, and last of vertices.

Each level of clusters gets some *sweeps* over its nodes, and each sweep has several *rounds*. A
round sets new prices and then visits a share of the nodes. Nodes that move at the same prices all
crowd onto the same cheap links, which is why the prices change so often.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nocsim.base.progress import progress
from nocsim.mapping.expected.hypergraph import Hypergraph
from nocsim.mapping.expected.model import StepModel
from nocsim.mapping.refine.coarsening import CoarseLevel, coarsen
from nocsim.mapping.refine.draft import Draft
from nocsim.mapping.refine.prices import StepPrices
from nocsim.mapping.refine.visits import VisitPlanner, Windows
from nocsim.mapping.tuning import SHARED, Range, Tuning


@dataclass(frozen=True)
class _Cooling:
    """How one level is annealed."""

    n_sweeps: int
    rounds_per_sweep: int
    temperatures: Range
    is_last: bool

    def temperature(self, done: float) -> float:
        """Return the temperature when a share `done` of the level's rounds is over."""
        hottest, coldest = self.temperatures
        quench = min(1, (1 - done) / SHARED.quench_share) if self.is_last else 1
        return float(hottest * (coldest / hottest) ** done * quench)


def anneal(
    model: StepModel,
    site_of: np.ndarray,
    prices: StepPrices,
    windows: Windows,
    tuning: Tuning,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a better site for each vertex. No site is emptied, or filled past its memory."""
    hypergraph, n_sites = model.hypergraph, len(model.sites)
    if hypergraph.is_empty or not 1 < n_sites < hypergraph.n_nodes:
        return site_of
    with progress("improving the placement", 1.0) as advance:
        most_levels = SHARED.most_levels if hypergraph.effort <= tuning.coarsen_up_to_effort else 1
        levels, site_of = coarsen(hypergraph, site_of, n_sites, most_levels, rng)
        for level, cooling in zip(levels, _plan_cooling(levels, n_sites, tuning), strict=True):
            draft = Draft(replace(model, hypergraph=level.hypergraph), site_of)
            for share in _cool(draft, level.hypergraph, prices, windows, cooling, rng):
                advance(share / len(levels))
            site_of = draft.totals.site_of
            if level.cluster_of is not None:
                site_of = site_of[level.cluster_of]
    return site_of


def _cool(
    draft: Draft,
    hypergraph: Hypergraph,
    prices: StepPrices,
    windows: Windows,
    cooling: _Cooling,
    rng: np.random.Generator,
) -> Iterator[float]:
    """Anneal one level, and after each round yield the share of the level that it was."""
    planner = VisitPlanner(hypergraph, windows, cooling.n_sweeps, rng)
    n_rounds = cooling.n_sweeps * cooling.rounds_per_sweep
    for sweep in range(cooling.n_sweeps):
        prices.sample_trees(draft, rng)
        rounds = np.array_split(planner.awake(sweep), cooling.rounds_per_sweep)
        for number, nodes in enumerate(rounds, start=sweep * cooling.rounds_per_sweep):
            done = number / (n_rounds - 1)
            move_prices, flit_price = prices.update(draft, done)
            temperature = cooling.temperature(done) * flit_price
            visits = planner.plan(nodes, draft.totals.site_of, temperature)
            draft.visit(visits, move_prices)
            planner.let_rest(visits, sweep)
            yield 1 / n_rounds


def _plan_cooling(levels: list[CoarseLevel], n_sites: int, tuning: Tuning) -> Iterator[_Cooling]:
    """Yield the plan of each level."""
    visiting = np.array([level.hypergraph.effort for level in levels])
    pricing_pairs, n_vertices = SHARED.pair_effort * n_sites**2, levels[-1].hypergraph.n_nodes
    rounds = np.clip(
        visiting / (SHARED.least_round_effort + pricing_pairs), *SHARED.rounds_per_sweep
    )
    per_sweep = visiting + SHARED.rounds_per_sweep[0] * (SHARED.pricing_effort + pricing_pairs)
    most = min(tuning.most_sweeps, SHARED.small_graph_sweeps + n_vertices // SHARED.nodes_per_sweep)
    sweeps = np.clip(
        _share_out_sweeps(per_sweep, n_sites, tuning), SHARED.least_coarse_sweeps, most
    )
    for index in range(len(levels)):
        is_last = index == len(levels) - 1
        temperatures = tuning.coarse_temperatures if index else tuning.coarsest_temperatures
        temperatures = tuning.finest_temperatures if is_last else temperatures
        yield _Cooling(int(sweeps[index]), int(rounds[index]), temperatures, is_last)


def _share_out_sweeps(sweep_effort: np.ndarray, n_sites: int, tuning: Tuning) -> np.ndarray:
    """Return how many sweeps each level can afford, given the effort of one sweep of each."""
    shares = np.full(len(sweep_effort), SHARED.coarse_effort_share / max(len(sweep_effort) - 1, 1))
    shares[-1] = 1 - shares[:-1].sum()
    effort = tuning.effort * max(n_sites / 64, 1) ** SHARED.effort_growth
    sweeps = np.rint(effort * shares / sweep_effort)
    sweeps[-1] = max(sweeps[-1], tuning.least_sweeps)
    return np.asarray(sweeps)
