"""The feature cache: copies of other tiles' input features, as in PaGraph.

Each group of tiles keeps the vertices that it most expects to need. That is judged from the traffic
profile, never from the batches that are timed.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from nocsim.base.arrays import ranges
from nocsim.gnn.dataflows import find_dataflow
from nocsim.gnn.layers import layer_costs
from nocsim.gnn.memory import MIB, TileMemory
from nocsim.gnn.placement import Placement
from nocsim.gnn.profile import LayerProfile, TrafficProfile
from nocsim.gnn.strategy.groups import TileGroups, tile_groups
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph
from nocsim.wafer import Wafer

_PAIRS_AT_A_TIME = 2**25  # Of a group and a vertex; this bounds the memory that ranking takes.


def fill_cache(
    placement: Placement,
    graph: Graph,
    wafer: Wafer,
    workload: Workload,
    profile: TrafficProfile,
    memory_of: Callable[[Placement], TileMemory],
) -> Placement:
    """Return the placement with as many copies as the setting and the spare memory allow."""
    groups, limit_mib = tile_groups(wafer, workload), workload.training.feature_cache_mib
    columns = groups.columns(layer_costs(graph, workload)[0].in_width)
    copy_bytes = columns[groups.members] * workload.model.value_bytes

    def copies_that_fit(room_bytes: np.ndarray) -> np.ndarray:
        return np.asarray((room_bytes[groups.members] // copy_bytes).min(axis=1), np.int64)

    def with_copies(group: np.ndarray, vertex: np.ndarray) -> Placement:
        entries = np.ones(len(vertex), bool), (groups.members[group, 0], vertex)
        return replace(
            placement, cache=sparse.csr_array(entries, (wafer.n_tiles, graph.n_vertices))
        )

    room_bytes = memory_of(replace(placement, cache=None)).spare_bytes
    if limit_mib != "auto":
        room_bytes = np.minimum(room_bytes, limit_mib * MIB)
    n_copies = copies_that_fit(room_bytes).clip(min=0)
    group, vertex, rank = _most_needed(placement, graph, profile, groups, n_copies)
    n_copies = np.bincount(group, minlength=len(n_copies))
    # Copies change what else a tile holds, as when it transforms them, so the account is checked.
    while True:
        is_kept = rank < n_copies[group]
        filled = with_copies(group[is_kept], vertex[is_kept])
        fewer = (n_copies + copies_that_fit(memory_of(filled).spare_bytes)).clip(0, n_copies)
        if (fewer == n_copies).all():
            return filled
        n_copies = fewer


def _most_needed(
    placement: Placement,
    graph: Graph,
    profile: TrafficProfile,
    groups: TileGroups,
    n_copies: np.ndarray,
) -> np.ndarray:
    """Return the group, the vertex and the rank of each group's `n_copies` most needed vertices."""
    # A data-parallel tile needs the inputs of its targets; any other, of its first layer's edges.
    is_data_parallel = find_dataflow(placement.dataflow).is_data_parallel
    layers = profile.layers[::-1] if is_data_parallel else profile.layers[:1]
    reads = [_chance_of_reading(graph, layer) for layer in layers]
    n_groups, n_vertices = len(groups.members), graph.n_vertices
    group_of_tile = np.zeros(groups.n_tiles, np.int64)
    group_of_tile[groups.members] = np.arange(n_groups)[:, None]
    home_group = group_of_tile[placement.tile_of]
    computes = sparse.csr_array(
        (layers[0].destination_probability, (home_group, np.arange(n_vertices))),
        (n_groups, n_vertices),
    )
    parts, step = [], max(_PAIRS_AT_A_TIME // n_vertices, 1)
    for first in range(0, n_groups, step):
        need = computes[first : first + step]
        for chance in reads:
            need = (need + need @ chance).minimum(1)
        need = need.tocoo()
        group, vertex = need.row + first, need.col
        is_elsewhere = (home_group[vertex] != group) | placement.features_off_wafer
        foreign = np.flatnonzero(is_elsewhere & (need.data > 0))
        foreign = foreign[np.lexsort((vertex[foreign], -need.data[foreign], group[foreign]))]
        rank = ranges(0, np.bincount(group[foreign]))
        ranked = np.array([group[foreign], vertex[foreign], rank], np.int32)
        parts.append(ranked[:, rank < n_copies[ranked[0]]])
    return np.concatenate(parts, axis=1)


def _chance_of_reading(graph: Graph, layer: LayerProfile) -> sparse.csr_array:
    """Return [v, u]: the chance that computing v in this layer reads u."""
    is_computed = np.repeat(layer.destination_probability, graph.in_degrees)
    chance = layer.edge_probability / np.maximum(is_computed, np.finfo(np.float32).tiny)
    edges = graph.in_edges
    return sparse.csr_array((chance.clip(max=1), edges.indices, edges.indptr), edges.shape)
