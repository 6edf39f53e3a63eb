"""Aster (Ye, Yin and Zheng, HPCA 2026), as we read its abstract: least distance, even load."""

from dataclasses import dataclass, replace

import numpy as np

from nocsim.graphs.partition import partition
from nocsim.mapping.mappers.torus_shift import shift_round_rings
from nocsim.mapping.mappers.weighted_graph import WeightedGraph, weigh_graph
from nocsim.mapping.memory import check_room, fit_memory
from nocsim.mapping.problem import MappingProblem, draw_seed
from nocsim.mapping.refine.annealing import Schedule, anneal
from nocsim.mapping.refine.draft import Capacity, Draft, route_prices
from nocsim.mapping.refine.hypergraph import Hypergraph, build_hypergraph
from nocsim.mapping.refine.moves import SENDS, WORK, MovePrices
from nocsim.qap import solve_qap


@dataclass(frozen=True)
class Tuning(Schedule):
    """The constants of `aster`. The paper's are not known to us, so ours were found by trial."""

    effort: float = 8e6
    least_sweeps: int = 3
    most_sweeps: int = 40
    coarsen_up_to: float = 2.5e7
    coarsest_temperatures: tuple[float, float] = (0.12, 0.05)
    coarse_temperatures: tuple[float, float] = (0.08, 0.04)
    finest_temperatures: tuple[float, float] = (0.05, 0.02)

    port_hops: float = 2.0
    """By count: a row that leaves its tile also crosses an injection and an ejection port."""
    imbalance: float = 0.05
    stiffness: float = 3.0
    """The price of 1% too much load, in hundredths of a tile's flit-hops."""
    most_tries: int = 4
    edges_for_all_tries: int = 600_000
    recursive_up_to_edges: int = 5_000_000
    """Recursive bisection goes over the graph once per level, which is too slow beyond this."""
    size_classes: int = 4
    most_shifts: int = 16
    """How many shifts round a torus are tried along each axis."""


TUNING = Tuning()


def map_aster(problem: MappingProblem) -> np.ndarray:
    """Partition by expected traffic, assign the parts by QAP, and move what then lies too far."""
    capacity = Capacity.of(problem)
    check_room(problem, capacity)
    hypergraph = build_hypergraph(problem)
    graph = weigh_graph(hypergraph, capacity)
    tile_of = partition_and_assign(problem, hypergraph, capacity, graph)

    # In these units, a tile's work is its load divided by its share.
    needs = np.column_stack([graph.vertices, np.zeros(hypergraph.n_nodes), hypergraph.needs[:, 2]])
    by_share = replace(capacity, cycles_per_flop=np.array([1 / graph.shares] * 2, np.float32))
    prices = _DistancePrices(_distances(problem, hypergraph) + TUNING.port_hops)
    tile_of = anneal(
        hypergraph.with_needs(needs),
        by_share,
        tile_of,
        prices,
        TUNING,
        problem.rng,
        "aster: shortening routes",
    )
    return problem.wafer.live_tiles[
        shift_round_rings(problem.wafer, hypergraph, capacity, tile_of, TUNING.most_shifts)
    ]


def partition_and_assign(
    problem: MappingProblem, hypergraph: Hypergraph, capacity: Capacity, graph: WeightedGraph
) -> np.ndarray:
    """Return each vertex's place among the live tiles: the best of a few tries, if cheap."""
    distances, n_tiles = _distances(problem, hypergraph), capacity.n_tiles
    cost = graph.edges.nnz + 4 * n_tiles**2
    tries = np.clip(
        min(TUNING.edges_for_all_tries // cost, hypergraph.n_nodes // 500), 1, TUNING.most_tries
    )
    found = []
    for attempt in range(tries):
        part_of = partition(
            graph.edges,
            n_tiles,
            vertex_weights=graph.vertices,
            shares=graph.shares,
            imbalance=TUNING.imbalance,
            recursive=attempt % 2 == 0 and graph.edges.nnz < TUNING.recursive_up_to_edges,
            seed=draw_seed(problem.rng),
        )
        traffic = Draft(hypergraph, capacity, part_of).traffic
        tile_of_part = _assign_parts(problem, traffic, distances, graph.shares)
        lengths = distances[np.ix_(tile_of_part, tile_of_part)] + TUNING.port_hops
        found.append(((traffic * lengths).sum(), tile_of_part[part_of]))
    tile_of = min(found, key=lambda outcome: outcome[0])[1]
    return fit_memory(problem, capacity, tile_of, graph.edges.sum(axis=1))


def _distances(problem: MappingProblem, hypergraph: Hypergraph) -> np.ndarray:
    """How far a row goes on average, since on one-way links its gradient goes further or less."""
    live = problem.wafer.live_tiles
    there = problem.wafer.geometry.distances()[np.ix_(live, live)]
    return np.asarray(there + np.float32(hypergraph.backward_share) * (there.T - there))


def _assign_parts(
    problem: MappingProblem, traffic: np.ndarray, distances: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Part i was cut to suit tile i, so it may only go to a tile with about the same share."""
    n_tiles, wafer = len(shares), problem.wafer
    tile_of_part = np.arange(n_tiles)
    if not traffic.any():
        return tile_of_part
    sizes = np.log(shares / shares.min())
    size_class = (sizes / max(sizes.max() / TUNING.size_classes * 1.001, 0.05)).astype(int)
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

    def __call__(self, draft: Draft, done: float) -> MovePrices:
        n_tiles, excess = len(self._toll), draft.tiles.work - 1
        unit = TUNING.stiffness * (draft.traffic * self._route[SENDS]).sum() / n_tiles
        self._toll = np.maximum(self._toll + 0.2 * (excess - TUNING.imbalance / 2), 0)
        resource, slope = np.zeros((2, WORK + 1, n_tiles), np.float32)
        resource[WORK], slope[WORK] = unit * (self._toll + excess), unit
        return MovePrices(self._route, resource, slope)
