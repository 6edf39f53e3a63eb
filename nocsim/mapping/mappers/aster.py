"""Aster (Ye, Yin and Zheng, HPCA 2026), as we read its abstract: least distance, even load."""

from dataclasses import replace

import numpy as np

from nocsim.graphs.partition import partition
from nocsim.mapping.mappers.torus_shift import turn_round_rings
from nocsim.mapping.mappers.weighted_graph import WeightedGraph, weigh_graph
from nocsim.mapping.memory import check_room, fit_memory
from nocsim.mapping.problem import MappingProblem, draw_seed
from nocsim.mapping.refine.annealing import Schedule, anneal
from nocsim.mapping.refine.draft import Capacity, Layout, route_prices
from nocsim.mapping.refine.hypergraph import Nets, build_nets
from nocsim.mapping.refine.moves import SENDS, WORK, Prices
from nocsim.qap import solve_qap

_SCHEDULE = Schedule(
    "aster: shortening routes",
    effort=8e6,
    least_sweeps=3,
    most_sweeps=40,
    coarsen_up_to=2.5e7,
    coarsest_heat=(0.12, 0.05),
    coarse_heat=(0.08, 0.04),
    finest_heat=(0.05, 0.02),
)
_PORT_HOPS = 2.0  # A row that leaves its tile also crosses an injection and an ejection port.
_IMBALANCE = 0.05
_STIFFNESS = 3.0  # The price of 1% too much load, in hundredths of a tile's flit-hops.
_MOST_TRIES = 4
_EDGES_FOR_ALL_TRIES = 600_000
_RECURSIVE_UP_TO_EDGES = 5_000_000  # Recursive bisection goes over the graph once per level.
_SIZE_CLASSES = 4


def map_aster(problem: MappingProblem) -> np.ndarray:
    """Partition by expected traffic, assign the parts by QAP, and move what then lies too far."""
    capacity = Capacity.of(problem)
    check_room(problem, capacity)
    nets = build_nets(problem)
    graph = weigh_graph(nets, capacity)
    tile_of = partition_and_assign(problem, nets, capacity, graph)

    # With these needs and speeds, a tile's work is its load over its due.
    needs = np.column_stack([graph.vertices, np.zeros(nets.n_nodes), nets.needs[:, 2]])
    dues = replace(capacity, cycles_per_flop=np.array([1 / graph.shares] * 2, np.float32))
    prices = _DistancePrices(_distances(problem, nets) + _PORT_HOPS)
    tile_of = anneal(nets.with_needs(needs), dues, tile_of, prices, _SCHEDULE, problem.rng)
    return problem.wafer.live_tiles[turn_round_rings(problem.wafer, nets, capacity, tile_of)]


def partition_and_assign(
    problem: MappingProblem, nets: Nets, capacity: Capacity, graph: WeightedGraph
) -> np.ndarray:
    """Return each vertex's place among the live tiles: the best of a few tries, if cheap."""
    distances, n_tiles = _distances(problem, nets), capacity.n_tiles
    cost = graph.edges.nnz + 4 * n_tiles**2
    tries = np.clip(min(_EDGES_FOR_ALL_TRIES // cost, nets.n_nodes // 500), 1, _MOST_TRIES)
    found = []
    for attempt in range(tries):
        part_of = partition(
            graph.edges,
            n_tiles,
            vertex_weights=graph.vertices,
            shares=graph.shares,
            imbalance=_IMBALANCE,
            recursive=attempt % 2 == 0 and graph.edges.nnz < _RECURSIVE_UP_TO_EDGES,
            seed=draw_seed(problem.rng),
        )
        traffic = Layout(nets, capacity, part_of).traffic
        tile_of_part = _assign_parts(problem, traffic, distances, graph.shares)
        lengths = distances[np.ix_(tile_of_part, tile_of_part)] + _PORT_HOPS
        found.append(((traffic * lengths).sum(), tile_of_part[part_of]))
    tile_of = min(found, key=lambda outcome: outcome[0])[1]
    return fit_memory(problem, capacity, tile_of, graph.edges.sum(axis=1))


def _distances(problem: MappingProblem, nets: Nets) -> np.ndarray:
    """How far a row goes on average, since on one-way links its gradient goes further or less."""
    live = problem.wafer.live_tiles
    there = problem.wafer.geometry.distances()[np.ix_(live, live)]
    return np.asarray(there + np.float32(nets.backward_share) * (there.T - there))


def _assign_parts(
    problem: MappingProblem, traffic: np.ndarray, distances: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Part i was cut to suit tile i, so it may only go to a tile with about the same share."""
    n_tiles, wafer = len(shares), problem.wafer
    tile_of_part = np.arange(n_tiles)
    if not traffic.any():
        return tile_of_part
    sizes = np.log(shares / shares.min())
    size_class = (sizes / max(sizes.max() / _SIZE_CLASSES * 1.001, 0.05)).astype(int)
    classes = np.unique(size_class)
    steps = min(60 * n_tiles**2, 6 * 10**9 // n_tiles)
    for free in np.tile(classes, min(len(classes), 2)):
        pinned = np.flatnonzero(size_class != free)
        tile_of_part = solve_qap(
            traffic,
            distances,
            steps=max(steps // len(classes), 1),
            seed=draw_seed(problem.rng),
            pinned=dict(zip(pinned.tolist(), tile_of_part[pinned].tolist(), strict=True)),
            start=tile_of_part,
            coordinates=wafer.geometry.coordinates[wafer.live_tiles],
        ).permutation
    return tile_of_part


class _DistancePrices:
    """A flit costs its distance, whatever else uses the links. Overloaded tiles charge a toll."""

    def __init__(self, distances: np.ndarray) -> None:
        self._route = route_prices(distances)
        self._toll = np.zeros(len(distances))

    def __call__(self, layout: Layout, done: float) -> Prices:
        n_tiles, excess = len(self._toll), layout.tiles.work - 1
        unit = _STIFFNESS * (layout.traffic * self._route[SENDS]).sum() / n_tiles
        self._toll = np.maximum(self._toll + 0.2 * (excess - _IMBALANCE / 2), 0)
        resource, slope = np.zeros((2, WORK + 1, n_tiles), np.float32)
        resource[WORK], slope[WORK] = unit * (self._toll + excess), unit
        return Prices(self._route, resource, slope)
