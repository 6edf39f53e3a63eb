"""Improving a placement: clusters, and then vertices, choose their tiles as noise dies away."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nocsim.base.progress import progress
from nocsim.mapping.refine.coarsening import CoarseLevel, coarsen
from nocsim.mapping.refine.draft import Capacity, Draft
from nocsim.mapping.refine.hypergraph import Hypergraph
from nocsim.mapping.refine.moves import SENDS, MovePrices
from nocsim.mapping.refine.tuning import TUNING


class Pricing(Protocol):
    def __call__(self, draft: Draft, done: float) -> MovePrices:
        """Return the prices for the next round, given the share of the level that is done."""


@dataclass(frozen=True)
class Schedule:
    """Effort counts work, never time, so that a run repeats. One pin on 64 tiles is 1."""

    effort: float
    """For 64 tiles. Larger wafers get more."""
    least_sweeps: int
    """Over the vertices, however large the graph."""
    most_sweeps: int
    coarsen_up_to: float
    """The effort of one sweep beyond which only single vertices move."""
    coarsest_temperatures: tuple[float, float]
    """First and last temperature, relative to the mean price of a node's traffic."""
    coarse_temperatures: tuple[float, float]
    finest_temperatures: tuple[float, float]


def anneal(
    hypergraph: Hypergraph,
    capacity: Capacity,
    tile_of: np.ndarray,
    pricing: Pricing,
    schedule: Schedule,
    rng: np.random.Generator,
    description: str,
) -> np.ndarray:
    """Return a better tile for each vertex. No tile is emptied, or filled past its memory."""
    n_tiles = capacity.n_tiles
    if hypergraph.pins.nnz == 0 or not 1 < n_tiles < hypergraph.n_nodes:
        return tile_of
    with progress(description, 1.0) as advance:
        most_levels = (
            TUNING.most_levels
            if _sweep_effort(hypergraph, n_tiles) <= schedule.coarsen_up_to
            else 1
        )
        levels, tile_of = coarsen(hypergraph, capacity, tile_of, most_levels, rng)
        sweeps = _plan_sweeps(levels, n_tiles, schedule)
        for index, level in enumerate(levels):
            temperatures = schedule.coarse_temperatures if index else schedule.coarsest_temperatures
            temperatures = schedule.finest_temperatures if level is levels[-1] else temperatures
            draft = Draft(level.hypergraph, capacity, tile_of)
            rounds = _cool(draft, level, pricing, sweeps[index], temperatures, rng)
            for share in rounds:
                advance(share / len(levels))
            tile_of = draft.tiles.of_node
            if level.node_of_finer is not None:
                tile_of = tile_of[level.node_of_finer]
    return tile_of


def _sweep_effort(hypergraph: Hypergraph, n_tiles: int) -> float:
    width = n_tiles / 64
    return float(hypergraph.pins.nnz * (0.75 + 0.25 * width) + hypergraph.n_nodes * (3 + 4 * width))


def _pricing_effort(n_tiles: int) -> float:
    return 5000 + n_tiles**2


def _plan_sweeps(levels: list[CoarseLevel], n_tiles: int, schedule: Schedule) -> list[int]:
    efforts = [
        _sweep_effort(level.hypergraph, n_tiles) + 2 * _pricing_effort(n_tiles) for level in levels
    ]
    fine_share = 1 - TUNING.coarse_effort_share if len(levels) > 1 else 1
    effort = max(
        schedule.effort * max(n_tiles / 64, 1) ** 0.75,
        schedule.least_sweeps * efforts[-1] / fine_share,
    )
    coarse = effort * TUNING.coarse_effort_share / max(len(levels) - 1, 1)
    shares = [coarse] * (len(levels) - 1) + [effort * fine_share]
    # A small graph soon has nothing left to gain.
    most = min(schedule.most_sweeps, schedule.least_sweeps + levels[-1].hypergraph.n_nodes // 16)
    return [
        int(np.clip(share / each, TUNING.least_coarse_sweeps, most))
        for share, each in zip(shares, efforts, strict=True)
    ]


def _cool(
    draft: Draft,
    level: CoarseLevel,
    pricing: Pricing,
    sweeps: int,
    temperatures: tuple[float, float],
    rng: np.random.Generator,
) -> Iterator[float]:
    """Visit every node `sweeps` times, and yield each share of that as it is done."""
    n_nodes, n_tiles = level.hypergraph.n_nodes, len(draft.tiles.work)
    effort = _sweep_effort(level.hypergraph, n_tiles)
    # Nodes that move at the same prices all crowd the same cheap links, so prices change often.
    per_sweep = int(np.clip(effort / (4 * _pricing_effort(n_tiles)), *TUNING.rounds_per_sweep))
    calls = math.ceil(effort / per_sweep / TUNING.effort_per_call)
    hottest, coldest = temperatures
    for sweep in range(sweeps):
        for part, nodes in enumerate(np.array_split(rng.permutation(n_nodes), per_sweep)):
            done = (sweep * per_sweep + part) / (sweeps * per_sweep - 1)
            prices = pricing(draft, done)
            temperature = hottest * (coldest / hottest) ** done * _flit_price(draft, prices)
            if level.node_of_finer is None:
                temperature *= min(1, (1 - done) / TUNING.quench_share)
            for some in np.array_split(nodes, calls):
                some.sort()  # Memory is read faster in order.
                draft.visit(some, prices, level.noise_flits[some] * temperature, rng)
                yield len(some) / (n_nodes * sweeps)


def _flit_price(draft: Draft, prices: MovePrices) -> float:
    traffic = draft.traffic
    return float((traffic * prices.route[SENDS]).sum() / max(traffic.sum(), 1e-300))
