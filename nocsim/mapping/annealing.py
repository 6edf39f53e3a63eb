"""Improving a placement by letting clusters, and then vertices, choose tiles as noise dies away."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nocsim.base.progress import progress
from nocsim.mapping.compiled.clusters import join_clusters
from nocsim.mapping.compiled.moves import Prices
from nocsim.mapping.layout import Capacity, Layout
from nocsim.mapping.nets import Nets, contract
from nocsim.mapping.tune import TUNE

Pricing = Callable[[Layout, float], Prices]
"""Gives the prices for the next round, from the layout and the share of the level that is done."""


@dataclass(frozen=True)
class Schedule:
    sweeps: int
    hottest: float
    coldest: float
    levels: int


def anneal(nets, capacity, tile_of, pricing, schedule, rng):
    stack = []
    shares = capacity.shares(nets.needs)
    for _ in range(schedule.levels - 1):
        cluster_of = _cluster(nets, capacity, tile_of, rng)
        n = cluster_of.max() + 1
        if n > 0.8 * nets.n_nodes:
            break
        stack.append((nets, cluster_of))
        coarse = np.empty(n, np.int32)
        coarse[cluster_of] = tile_of
        nets, tile_of = contract(nets, cluster_of), coarse
    hot = schedule.hottest
    while True:
        sweeps = schedule.sweeps * (1 if not stack else TUNE["cshare"])
        cold = schedule.coldest if not stack else TUNE.get("ccold", 0.05)
        tile_of = _anneal_level(Layout(nets, capacity, tile_of), pricing, sweeps, hot, cold, rng)
        hot = TUNE["Tfine"] if len(stack) == 1 else TUNE.get("Tmid", 0.1)
        if not stack:
            return tile_of
        nets, cluster_of = stack.pop()
        tile_of = tile_of[cluster_of]


def _anneal_level(layout, pricing, sweeps, hot, cold, rng):
    nets = layout.nets
    affinity = nets.affinity(TUNE["sharing"])
    strength = np.sqrt((affinity * affinity).sum(axis=1)).astype(float)
    typical = (strength**2).sum() / strength.sum()
    strength = typical * (strength / typical) ** TUNE["gamma"]
    per = TUNE["rounds"]
    rounds = int(sweeps * per)
    for index in range(rounds):
        if index % per == 0:
            batches = [np.sort(b) for b in np.array_split(rng.permutation(nets.n_nodes), per)]
        done = index / (rounds - 1)
        prices = pricing(layout, done)
        traffic = layout.traffic
        flit_price = (traffic * prices.route[0]).sum() / max(traffic.sum(), 1e-30)
        heat = hot * (cold / hot) ** done * min(1, (1 - done) * 20)
        nodes = batches[index % per]
        moved = layout.visit(nodes, prices, strength[nodes] * (heat * flit_price), rng)
        if TUNE.get("log") and index % (rounds // 15) == 0:
            print(f"{nets.n_nodes} {done:.2f} heat {heat:.3f} moved {moved/len(nodes):.3f} vol {traffic.sum():.0f} work {layout.tiles.work.max()/layout.tiles.work.mean():.3f}", getattr(pricing, "log", ""))
    return layout.tiles.of_node


def _cluster(nets, capacity, tile_of, rng):
    affinity = nets.affinity(TUNE["sharing"])
    work = nets.needs[:, :2] @ capacity.cycles_per_flop.mean(axis=1)
    traffic = affinity.sum(axis=1)
    size = np.maximum(work / work.sum(), traffic / traffic.sum()) + 1e-12
    rows = np.repeat(np.arange(nets.n_nodes), np.diff(affinity.indptr))
    affinity.data[tile_of[rows] != tile_of[affinity.indices]] = 0
    affinity.eliminate_zeros()
    cluster_of = np.full(nets.n_nodes, -1, np.int64)
    join_clusters(
        affinity.indptr.astype(np.int64), affinity.indices.astype(np.int32), affinity.data,
        rng.permutation(nets.n_nodes), size, 1 / (TUNE["coarse"] * capacity.n_tiles), cluster_of, np.zeros(nets.n_nodes),
    )
    alone = cluster_of < 0
    cluster_of[alone] = np.flatnonzero(alone)
    return np.unique(cluster_of, return_inverse=True)[1].astype(np.int32)
