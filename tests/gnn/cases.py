"""Small graphs, wafers and steps for the tests in this folder."""

import functools

import networkx as nx
import numpy as np

from nocsim.gnn import Placement, build_step, layer_costs, load_workload, sample_batches
from nocsim.graphs import Graph
from nocsim.wafer import build_wafer


def directed(pairs, n_vertices, **fields):
    src, dst = np.array(pairs, int).reshape(-1, 2).T
    return Graph.from_edges(src, dst, n_vertices, **fields)


def undirected(pairs, n_vertices, **fields):
    return directed([*pairs, *((v, u) for u, v in pairs)], n_vertices, **fields)


def random_graph(n_vertices, n_edges, seed=0, **fields):
    pairs = np.random.default_rng(seed).integers(n_vertices, size=(n_edges, 2))
    return directed(pairs, n_vertices, **fields)


def workload(**settings):
    """Take `sampler__batch=4` for `sampler.batch = 4`."""
    return load_workload(None, {key.replace("__", "."): value for key, value in settings.items()})


@functools.cache
def wafer(name, dead_tiles=()):
    return build_wafer(name, {"faults.tiles": dead_tiles})


def scattered(graph, on, dataflow="pull", seed=0):
    return Placement(np.random.default_rng(seed).choice(on.live_tiles, graph.n_vertices), dataflow)


def first_step(graph, placement, on, work):
    batch = sample_batches(graph, work, 0)[0]
    return build_step(batch, placement, on, layer_costs(graph, work), work)


def edge_list(block):
    src, dst = block.sources[block.edge_src], block.destinations[block.edge_dst]
    return sorted(zip(src.tolist(), dst.tolist(), strict=True))


def sent(trace, phase):
    """Return (src, dst, bytes) of a phase's messages that enter the network, in order."""
    messages = trace.messages
    real = messages.take((messages.phase == trace.phases.index(phase)) & (messages.bytes > 0))
    return list(zip(real.src.tolist(), real.dst.tolist(), real.bytes.tolist(), strict=True))


def task_graph(trace):
    tasks = nx.DiGraph()
    tasks.add_nodes_from(range(len(trace.tasks)))
    tasks.add_edges_from(
        zip(trace.messages.after.tolist(), trace.messages.feeds.tolist(), strict=True)
    )
    return tasks
