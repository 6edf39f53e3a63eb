"""Improving a placement: clusters, and then vertices, choose their tiles as noise dies away."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nocsim.base.progress import progress
from nocsim.mapping.refine.coarsening import Level, coarsen
from nocsim.mapping.refine.draft import Capacity, Layout
from nocsim.mapping.refine.hypergraph import Nets
from nocsim.mapping.refine.moves import SENDS, Prices

_MOST_LEVELS = 8
_COARSE_SHARE = 0.55  # Of the effort.
_QUENCH_SHARE = 0.08  # The end of the finest level, in which the noise falls to nothing.
_EFFORT_PER_CALL = 2e6  # Keeps a kernel call to a fraction of a second.


class Pricing(Protocol):
    def __call__(self, layout: Layout, done: float) -> Prices:
        """Return the prices for the next round, given the share of the level that is done."""


@dataclass(frozen=True)
class Schedule:
    """Effort counts work, never time, so that a run repeats. One pin on 64 tiles is 1."""

    description: str
    effort: float
    """For 64 tiles. Larger wafers get more."""
    least_sweeps: int
    """Over the vertices, however large the graph."""
    most_sweeps: int
    coarsen_up_to: float
    """The effort of one sweep beyond which only single vertices move."""
    coarsest_heat: tuple[float, float]
    """First and last temperature, relative to the mean price of a node's traffic."""
    coarse_heat: tuple[float, float]
    finest_heat: tuple[float, float]


def anneal(
    nets: Nets,
    capacity: Capacity,
    tile_of: np.ndarray,
    pricing: Pricing,
    schedule: Schedule,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a better tile for each vertex. No tile is emptied, or filled past its memory."""
    n_tiles = capacity.n_tiles
    if nets.pins.nnz == 0 or not 1 < n_tiles < nets.n_nodes:
        return tile_of
    with progress(schedule.description, 1.0) as advance:
        most_levels = _MOST_LEVELS if _sweep_effort(nets, n_tiles) <= schedule.coarsen_up_to else 1
        levels, tile_of = coarsen(nets, capacity, tile_of, most_levels, rng)
        sweeps = _plan_sweeps(levels, n_tiles, schedule)
        for index, level in enumerate(levels):
            heat = schedule.coarse_heat if index else schedule.coarsest_heat
            heat = schedule.finest_heat if level is levels[-1] else heat
            layout = Layout(level.nets, capacity, tile_of)
            rounds = _cool(layout, level, pricing, sweeps[index], heat, rng)
            for share in rounds:
                advance(share / len(levels))
            tile_of = layout.tiles.of_node
            if level.node_of_finer is not None:
                tile_of = tile_of[level.node_of_finer]
    return tile_of


def _sweep_effort(nets: Nets, n_tiles: int) -> float:
    width = n_tiles / 64
    return float(nets.pins.nnz * (0.75 + 0.25 * width) + nets.n_nodes * (3 + 4 * width))


def _pricing_effort(n_tiles: int) -> float:
    return 5000 + n_tiles**2


def _plan_sweeps(levels: list[Level], n_tiles: int, schedule: Schedule) -> list[int]:
    efforts = [
        _sweep_effort(level.nets, n_tiles) + 2 * _pricing_effort(n_tiles) for level in levels
    ]
    fine_share = 1 - _COARSE_SHARE if len(levels) > 1 else 1
    effort = max(
        schedule.effort * max(n_tiles / 64, 1) ** 0.75,
        schedule.least_sweeps * efforts[-1] / fine_share,
    )
    coarse = effort * _COARSE_SHARE / max(len(levels) - 1, 1)
    shares = [coarse] * (len(levels) - 1) + [effort * fine_share]
    # A small graph soon has nothing left to gain.
    most = min(schedule.most_sweeps, schedule.least_sweeps + levels[-1].nets.n_nodes // 16)
    return [
        int(np.clip(share / each, 3, most)) for share, each in zip(shares, efforts, strict=True)
    ]


def _cool(
    layout: Layout,
    level: Level,
    pricing: Pricing,
    sweeps: int,
    heat: tuple[float, float],
    rng: np.random.Generator,
) -> Iterator[float]:
    """Visit every node `sweeps` times, and yield each share of that as it is done."""
    n_nodes, n_tiles = level.nets.n_nodes, len(layout.tiles.work)
    effort = _sweep_effort(level.nets, n_tiles)
    # Nodes that move at the same prices all crowd the same cheap links, so prices change often.
    per_sweep = int(np.clip(effort / (4 * _pricing_effort(n_tiles)), 2, 24))
    calls = math.ceil(effort / per_sweep / _EFFORT_PER_CALL)
    hottest, coldest = heat
    for sweep in range(sweeps):
        for part, nodes in enumerate(np.array_split(rng.permutation(n_nodes), per_sweep)):
            done = (sweep * per_sweep + part) / (sweeps * per_sweep - 1)
            prices = pricing(layout, done)
            temperature = hottest * (coldest / hottest) ** done * _flit_price(layout, prices)
            if level.node_of_finer is None:
                temperature *= min(1, (1 - done) / _QUENCH_SHARE)
            for some in np.array_split(nodes, calls):
                some.sort()  # Memory is read faster in order.
                layout.visit(some, prices, level.noise_flits[some] * temperature, rng)
                yield len(some) / (n_nodes * sweeps)


def _flit_price(layout: Layout, prices: Prices) -> float:
    traffic = layout.traffic
    return float((traffic * prices.route[SENDS]).sum() / max(traffic.sum(), 1e-300))
