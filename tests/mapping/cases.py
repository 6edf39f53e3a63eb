"""Small graphs and wafers for the mappers' tests."""

import functools

import numpy as np

from nocsim.engine import simulate
from nocsim.gnn import build_step, layer_costs, load_workload, sample_batches
from nocsim.graphs import Graph, load_graph
from nocsim.mapping.expected.model import model_step
from nocsim.mapping.expected.sites import Sites

FULL_BATCH = load_workload(None, {"sampler.kind": "full"})
SAMPLED = load_workload(None, {"sampler.batch": 128})


@functools.cache
def communities(vertices=1200):
    return load_graph(f"community:vertices={vertices},degree=8")


def directed(edges, n_vertices):
    src, dst = np.array(edges, int).reshape(-1, 2).T
    return Graph.from_edges(src, dst, n_vertices)


def path(n_vertices):
    steps = [(v, v + 1) for v in range(n_vertices - 1)]
    return directed(steps + [step[::-1] for step in steps], n_vertices)


def tile_sites(wafer):
    """A site for each live tile, in the order of their ids."""
    return Sites.of(wafer, wafer.live_tiles[:, None], weight_bytes=0)


def tile_model(problem):
    return model_step(problem, tile_sites(problem.wafer), problem.dataflow)


def simulated_cycles(placement, graph, wafer, workload, trace="exchange_trace"):
    layers = layer_costs(graph, workload)
    steps = [
        build_step(b, placement, wafer, layers, workload) for b in sample_batches(graph, workload)
    ]
    return np.mean([simulate(getattr(step, trace), wafer).cycles for step in steps])
