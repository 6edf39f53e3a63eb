"""Runs made up by hand, so that every figure that a report should show is known beforehand."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nocsim.study import LATENCY_LEVELS, Comparison, Detail, RecordedTraffic, Run
from tests.report.networks import grid

PHASES = ["forward 1", "loss", "backward 1", "all-reduce", "update"]


def traffic(network, cycles, hot_link=0, bins=4):
    """Only `hot_link` carries flits: one a cycle, for the first half of the time."""
    flits = np.zeros((bins, network.n_links), np.int64)
    flits[: bins // 2, hot_link : hot_link + 1] = cycles // bins
    ports = np.arange(network.n_tiles)
    latency = 10 + LATENCY_LEVELS * cycles / 2
    stalls = np.zeros(network.n_routers, int)
    return RecordedTraffic(
        cycles, cycles // bins, flits, ports, ports[::-1], stalls, latency, latency / 2
    )


def run(mapper="mini-cut", step=1000, exchange=400, network=None, hot_link=0, **fields):
    """A tenth of the step computes forward, a half sends forward, and the rest is all-reduce.

    A fifth of the step is the delay of hops.
    """
    network = network or grid(2)
    tasks = {"tile": [0, 0], "started": [0, step // 2], "finished": [step // 10, step * 3 // 4]}
    tasks["phase"] = pd.Categorical(["forward 1", "backward 1"], PHASES)
    path = {
        "phase": pd.Categorical(["forward 1", "forward 1", "all-reduce"], PHASES),
        "activity": ["compute", "network", "network"],
        "cycles": [step // 10, step // 2, step - step // 10 - step // 2],
    }
    loads = traffic(network, step, hot_link), traffic(network, exchange, hot_link)
    usual = {
        "graph": "web",
        "wafer": "mesh:2x2",
        "dataflow": "pull",
        "map_seconds": 0.25,
        "clock_ghz": 1.0,
        "by_batch": {
            "step_cycles": [step],
            "bound_cycles": [step / 2],
            "exchange_cycles": [exchange],
            "exchange_bound_cycles": [exchange / 2],
            "byte_hops": [5000],
        },
        "limit": "link",
        "limit_where": "the link from router 0 to router 1",
        "exchange_limit": "ejection",
        "exchange_limit_where": "the ejection port of tile 3",
        "events": {"link_flits": 100},
        "joules_by_part": {"link": step * 1e-9, "memory": 2e-6},
        "settings": {"router.vcs": 4, "sampler.fanouts": [25, 10], **fields.get("varied", {})},
        "detail": Detail(network, *loads, pd.DataFrame(tasks), pd.DataFrame(path), step // 5),
    }
    return Run(mapper=mapper, **usual | fields)


def two_wafers():
    """On the mesh aster's step is 2 and its exchange 4 times as fast; on the torus 1.25 and 1.5."""
    torus = {"wafer": "torus:3x3", "network": grid(3, spans=(1, 2))}
    runs = (
        run("mini-cut", 1000, 400),
        run("chunk-v", 10000, 800, hot_link=1),
        run("aster", 500, 100, hot_link=2),
        run("mini-cut", 1000, 300, **torus),
        run("aster", 800, 200, **torus),
    )
    return Comparison(runs, command="nocsim compare --wafer mesh:2x2 --wafer torus:3x3")


def sweep(vcs=(1, 2, 4, 8), routings=("xy", "yx")):
    """A step takes 8000 / vcs cycles, half that with aster, and 100 more under yx."""
    runs = [
        run(mapper, 8000 // count // gain + 100 * (routing == "yx"), varied=varied)
        for count in vcs
        for routing in routings
        for varied in [{"router.vcs": count, "router.routing": routing}]
        for mapper, gain in (("mini-cut", 1), ("aster", 2))
    ]
    return Comparison(tuple(runs))


def with_noise(made, rng):
    """Load every link and tile at random, which is the worst case for compression."""
    network, bins, bin_cycles = made.detail.network, 64, 256
    flits = [rng.integers(0, bin_cycles, (bins, network.n_links)) for _ in range(2)]
    step, exchange = (
        replace(
            made.detail.step, cycles=bins * bin_cycles, bin_cycles=bin_cycles, link_flits_by_bin=f
        )
        for f in flits
    )
    edges = np.sort(rng.integers(0, step.cycles, (network.n_tiles, 60)), axis=1)
    tasks = {"started": edges[:, ::2].ravel(), "finished": edges[:, 1::2].ravel()}
    tasks["tile"] = np.repeat(np.arange(network.n_tiles), 30)
    tasks["phase"] = pd.Categorical(rng.choice(PHASES, len(tasks["tile"])), PHASES)
    detail = replace(made.detail, step=step, exchange=exchange, tasks=pd.DataFrame(tasks))
    return replace(made, detail=detail)
