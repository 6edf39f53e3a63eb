"""Each vertex's expected work, in each stage of a step.

A *stage* here is the work between two exchanges. Each exchange makes the tiles wait for the slowest
of them, so a placement must balance every stage, and not only their sum. The backward pass has the
same stages in reverse, and is counted with the forward one:

    stage 0   the first layer's work on its sources, before any row travels
    stage 1   its work on edges and destinations, and the second layer's work on its sources
    stage 2   the rest. Deeper models have more stages, but those are small, and are merged here

An amount of *work* is three numbers: dense FLOPs, sparse FLOPs, and bytes to and from memory.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nocsim.gnn import Workload, layer_costs
from nocsim.gnn.profile import LayerProfile
from nocsim.graphs import Graph
from nocsim.mapping.expected.sites import Sites
from nocsim.trace.builder import Work, work_cycles

N_STAGES = 3


class ItemWork(NamedTuple):
    """A layer's work for one source, one edge and one destination, forward and backward."""

    source: np.ndarray
    edge: np.ndarray
    destination: np.ndarray


def item_work(graph: Graph, workload: Workload) -> list[ItemWork]:
    """Return each layer's work per item. The loss is too small to matter, and is left out."""
    items, size = [], workload.model.value_bytes
    for cost in layer_costs(graph, workload):
        by_pass = [
            [
                (flops.dense_per_source, 0, cost.in_width * size),
                (0, flops.sparse_per_edge, cost.message_width * size * has_edges),
                (flops.dense_per_destination, flops.sparse_per_destination, cost.out_width * size),
            ]
            for flops, has_edges in ((cost.forward, True), (cost.backward, cost.sends_backward))
        ]
        passes = np.array(by_pass[:1] if workload.training.inference else by_pass, float)
        items.append(ItemWork(*passes.sum(axis=0)))
    return items


def work_at_homes(
    graph: Graph,
    layers: Sequence[LayerProfile],
    items: Sequence[ItemWork],
    pushed: Sequence[np.ndarray],
) -> np.ndarray:
    """Return the work by [vertex, stage, 3] that each vertex brings to its home.

    `pushed` has each edge's chance, in each layer, of being computed at its source's home. It is
    otherwise computed at its destination's.
    """
    n, src = graph.n_vertices, graph.in_edges.indices
    dst = np.arange(n, dtype=np.int32).repeat(graph.in_degrees)
    work = np.zeros((n, N_STAGES, 3))
    for index, (layer, item, at_source) in enumerate(zip(layers, items, pushed, strict=True)):
        before, after = min(index, N_STAGES - 1), min(index + 1, N_STAGES - 1)
        edges = np.bincount(dst, (layer.edge_probability - at_source).clip(min=0), n)
        edges += np.bincount(src, at_source, n)
        work[:, before] += np.outer(layer.source_probability, item.source)
        work[:, after] += np.outer(edges, item.edge)
        work[:, after] += np.outer(layer.destination_probability, item.destination)
    return work


def work_of_targets(
    graph: Graph, layers: Sequence[LayerProfile], items: Sequence[ItemWork]
) -> np.ndarray:
    """Return the work by [vertex, 1, 3] under `data-parallel`, which has only one stage.

    A target's home computes the target's whole sampled tree. That counts twice what two targets
    on one tile share, but does so about equally on all tiles.
    """
    edges, tree = graph.in_edges, np.zeros((graph.n_vertices, 3))
    for layer, item in zip(layers, items, strict=True):
        is_computed = layer.destination_probability.repeat(graph.in_degrees)
        chance = layer.edge_probability / np.maximum(is_computed, np.float32(1e-30))
        reads = sparse.csr_array((chance.clip(max=1), edges.indices, edges.indptr), edges.shape)
        tree += item.source
        tree = tree + item.destination + reads @ (tree + item.edge)
    return np.asarray(layers[-1].destination_probability[:, None] * tree)[:, None]


def in_cycles(work: np.ndarray, sites: Sites) -> tuple[np.ndarray, np.ndarray]:
    """Turn work by [vertex, stage, 3] into cycles by [vertex, stage], on a site of mean speed.

    Also return float32[stage, site]: how many times longer than that each site takes. Stages that
    take no time are left out, unless that is all of them.
    """
    wafer, tiles = sites.wafer, sites.tiles
    # A vertex's share of a stage counts each kind of work by the time that it would take alone.
    cycles_per_unit = [work_cycles(Work(*unit), wafer, tiles).mean() for unit in np.eye(3)]
    cycles, slowness = [], []
    for stage in work.transpose(1, 0, 2):
        # A group's members have equal slices, so the group waits for its slowest.
        by_site = work_cycles(Work(*stage.sum(axis=0)), wafer, tiles).max(axis=1) / sites.n_members
        if by_site.any():
            by_vertex = (stage * cycles_per_unit).sum(axis=1)
            cycles.append(by_vertex * (by_site.mean() / by_vertex.sum()))
            slowness.append(by_site / by_site.mean())
    if not cycles:
        return np.zeros((len(work), 1)), np.ones((1, len(sites)), np.float32)
    return np.column_stack(cycles), np.array(slowness, np.float32)
