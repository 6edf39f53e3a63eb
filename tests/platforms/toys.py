"""Devices with round figures and a batch small enough to work by hand."""

import numpy as np

from nocsim.base.settings import parse_spec
from nocsim.gnn import Block, Minibatch, load_workload
from nocsim.graphs import Graph
from nocsim.platforms.devices import Cpu, Gpu
from nocsim.platforms.host import Host
from nocsim.platforms.settings import SystemSpec
from nocsim.platforms.work import TrainingJob

SMALL_GRAPH = "community:vertices=600,degree=8"
SMALL_BATCH = {"sampler.batch": 32, "sampler.fanouts": [4, 3]}

# 1,000 FLOPs and 1,000 bytes a second.
_PROCESSOR = {
    "name": "toy",
    "cores": 2,
    "tflops": 1e-9,
    "memory_gb": 1,
    "memory_gb_per_second": 1e-6,
    "cache_mb": 1,
    "launch_us": 0,
    "dense_efficiency": 1,
    "sparse_efficiency": 1,
    "stream_efficiency": 1,
    "gather_efficiency": 1,
    "sampled_edges_per_second": 1,
    "idle_watts": 10,
    "pj_per_flop": 0,
    "memory_pj_per_byte": 0,
}
_GPU = {
    "half_tflops": 0,
    "half_pj_per_flop": 0,
    "link_gb_per_second": 1e-9,
    "link_efficiency": 1,
    "link_latency_us": 0,
    "link_pj_per_byte": 0,
    "nvlink_gb_per_second": 4e-9,
}


def toy_cpu(**changes):
    return Cpu(**_PROCESSOR | changes)


def toy_gpu(**changes):
    """Its host link carries a byte a second, and its NVLink four."""
    return Gpu(**_PROCESSOR | _GPU | changes)


def block(sources, n_destinations, edges):
    src, dst = np.array(edges, np.int32).reshape(-1, 2).T
    return Block(np.array(sources, np.int32), n_destinations, src, dst)


def toy_job(**settings):
    """One GCN layer, 16 values in and out, on targets 0 and 1 of ten vertices.

    Vertices 2, 3 and 4 send to 0, and vertex 4 sends to 1.
    """
    edges = [(2, 0), (3, 0), (4, 0), (4, 1)]
    graph = Graph.from_edges(*np.array(edges).T, 10, features=16, classes=16)
    batch = Minibatch((block(range(5), 2, edges),), np.array([0, 1]), n_sampled_edges=4)
    fixed = {"sampler.fanouts": [3], "model.kind": "gcn", "model.value_bytes": 4}
    return TrainingJob(graph, load_workload(None, fixed | settings), [batch])


def small_job(**settings):
    return TrainingJob.load(SMALL_GRAPH, load_workload(None, SMALL_BATCH | settings))


def toy_host(job=None, cpu=None, **settings):
    return Host(cpu or toy_cpu(), job or toy_job(), parse_spec(SystemSpec, {}, "test", settings))
