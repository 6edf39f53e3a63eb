"""Aster (Ye, Yin and Zheng, HPCA 2026), as we read its abstract."""

from dataclasses import replace

import numpy as np

from nocsim.base.partition import partition
from nocsim.mapping.annealing import Schedule, anneal
from nocsim.mapping.compiled.moves import WORK, Prices
from nocsim.mapping.layout import Capacity, Layout, route_prices
from nocsim.mapping.memory import check_room, fit_memory
from nocsim.mapping.nets import build_nets
from nocsim.mapping.problem import MappingProblem, draw_seed
from nocsim.mapping.qap import solve_qap
from nocsim.mapping.tune import TUNE
from nocsim.mapping.weights import weigh_graph


def map_aster(problem: MappingProblem) -> np.ndarray:
    live = problem.wafer.live_tiles
    if problem.graph.n_vertices <= len(live) or len(live) == 1 or problem.graph.n_edges == 0:
        return np.resize(live, problem.graph.n_vertices)
    return live[aster(problem, build_nets(problem), Capacity.of(problem), TUNE["a_sweeps"])]


def aster(problem, nets, capacity, sweeps):
    live, rng = problem.wafer.live_tiles, problem.rng
    check_room(problem, capacity)
    graph = weigh_graph(nets, capacity)
    part_of = partition(graph.edges, len(live), vertex_weights=graph.vertices, seed=draw_seed(rng), recursive=TUNE["recursive"], imbalance=TUNE["a_imb"])
    traffic = Layout(nets, capacity, part_of).traffic
    distances = problem.wafer.geometry.distances()[np.ix_(live, live)]
    found = solve_qap(traffic, distances, steps=TUNE["qsteps"] * len(live) ** 2, seed=draw_seed(rng))
    tile_of = fit_memory(problem, capacity, found.permutation[part_of], graph.edges.sum(axis=1))
    if not sweeps:
        return tile_of
    loads = replace(nets, needs=np.column_stack([graph.vertices, np.zeros(nets.n_nodes), nets.needs[:, 2]]))
    due = Capacity(np.array([1 / graph.shares] * 2, np.float32), capacity.memory_bytes)
    schedule = Schedule(sweeps, TUNE["a_T0"], TUNE["a_T1"], TUNE["a_levels"])
    return anneal(loads, due, tile_of, DistancePrices(distances + TUNE["a_ports"]), schedule, rng)


class DistancePrices:
    def __init__(self, distances):
        self._route = route_prices(distances)
        self._toll = np.zeros(len(distances))

    def __call__(self, layout, done):
        n = len(self._toll)
        per_tile = (layout.traffic * self._route[0]).sum() / n
        excess = layout.tiles.work - 1
        self._toll = np.maximum(self._toll + 0.2 * TUNE["a_k"] * (excess - TUNE.get("a_tol", 0.02)), 0)
        resource, slope = np.zeros((2, 3, n), np.float32)
        resource[WORK] = per_tile * (self._toll + TUNE["a_k"] * excess)
        slope[WORK] = per_tile * TUNE["a_k"]
        self.log = per_tile * n
        return Prices(self._route, resource, slope)
