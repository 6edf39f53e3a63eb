"""Our mapper."""

import numpy as np

from nocsim.mapping.annealing import Schedule, anneal
from nocsim.mapping.aster import aster, map_aster
from nocsim.mapping.compiled.moves import WORK, Prices
from nocsim.mapping.layout import Capacity, route_prices
from nocsim.mapping.nets import build_nets
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.tune import TUNE


def map_congestion(problem: MappingProblem) -> np.ndarray:
    live = problem.wafer.live_tiles
    if problem.graph.n_vertices <= len(live) or len(live) == 1 or problem.graph.n_edges == 0:
        return map_aster(problem)
    nets, capacity = build_nets(problem), Capacity.of(problem)
    tile_of = aster(problem, nets, capacity, TUNE.get("pre", 0))
    schedule = Schedule(TUNE["sweeps"], TUNE["T0"], TUNE["T1"], TUNE["levels"])
    prices = CongestionPrices(problem.wafer, nets.backward_share)
    tile_of = anneal(nets, capacity, tile_of, prices, schedule, problem.rng)
    if TUNE.get("again"):
        nets = build_nets(problem, tile_of)
        TUNE["p0"], p0 = TUNE["p1"], TUNE["p0"]
        tile_of = anneal(nets, capacity, tile_of, prices, Schedule(TUNE["again"], TUNE.get("T2", 0.08), TUNE["T1"], 1), problem.rng)
        TUNE["p0"] = p0
    return live[tile_of]


class CongestionPrices:
    def __init__(self, wafer, backward_share):
        self._wafer, self._back = wafer, backward_share
        self._weights = None
        self._work = None

    def __call__(self, layout, done):
        wafer, live = self._wafer, self._wafer.live_tiles
        n, grid = len(live), np.ix_(live, live)
        traffic = np.zeros((wafer.n_tiles,) * 2)
        traffic[grid] = layout.traffic
        p = TUNE["p0"] + (TUNE["p1"] - TUNE["p0"]) * done
        slow = wafer.network.link_cycles_per_flit
        port = TUNE["port"]
        phases = [(1 - self._back) * traffic + self._back * traffic.T]
        loads = np.array([np.concatenate([port * t.sum(1)[live], port * t.sum(0)[live], wafer.link_loads(t) * slow]) for t in phases])
        weights = (loads / loads.max(axis=1, keepdims=True)) ** (p - 1)
        weights /= weights.sum(axis=1, keepdims=True)
        eta = TUNE["eta"]
        self._weights = weights if self._weights is None else (1 - eta) * self._weights + eta * weights
        w = self._weights[0]
        c = wafer.route_costs((w[2 * n :] + TUNE["lin"] / len(slow)) * slow)[grid] + port * (w[:n, None] + w[n : 2 * n])
        cost = (1 - self._back) * c + self._back * c.T
        resource, slope = np.zeros((2, 3, n), np.float32)
        w = self._weights[0]
        level = (w * loads[0]).sum()
        slope[:2] = TUNE["slope"] * (p - 1) * np.maximum(w[: 2 * n], (w * w).sum() * TUNE.get("floor", 0.3)).reshape(2, n) / level
        work = layout.tiles.work
        pw = TUNE["pw"]
        ww = (work / work.max()) ** (pw - 1)
        ww /= ww.sum()
        resource[WORK] = TUNE["work"] * ww
        slope[WORK] = TUNE["work"] * (pw - 1) * np.maximum(ww, 1 / n) / (ww * work).sum()
        self.log = f"port {loads[0,:2*n].max():.0f} link {loads[0,2*n:].max():.0f} mean link {loads[0,2*n:].mean():.0f} work {work.max():.0f}"
        return Prices(route_prices(cost), resource, slope)
