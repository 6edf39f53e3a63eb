"""Expected traffic and work: all that a mapper may know of the minibatches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nocsim.base.arrays import pair_keys
from nocsim.gnn.layers import LOSS_FLOPS_PER_CLASS, LayerCost, layer_costs
from nocsim.gnn.memory import edge_bytes, most_weight_bytes
from nocsim.gnn.sampling import make_sampler
from nocsim.gnn.sampling.base import Frequencies, edge_destinations
from nocsim.gnn.sampling.external import as_minibatches
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph


@dataclass(frozen=True, eq=False)
class LayerProfile:
    """Layers that work on the same subgraph share their arrays."""

    edge_probability: np.ndarray
    """float32, aligned with `graph.in_edges.indices`: the chance of being in a batch's block."""
    source_probability: np.ndarray
    """float32[vertex]"""
    destination_probability: np.ndarray
    """float32[vertex]"""
    forward_row_bytes: int
    """A source's row, from its home to a tile that needs it."""
    backward_row_bytes: int
    """Its gradient, the other way; 0 if none is sent."""
    forward_sum_bytes: int
    """A partial sum, to its destination's home, with all else that goes that way for it."""
    backward_sum_bytes: int
    """All that goes the other way for a partial sum: its gradient, and GAT's scores."""
    edge_flops: float
    """Sparse FLOPs per edge, forward and backward together."""


@dataclass(frozen=True, eq=False)
class TrafficProfile:
    layers: tuple[LayerProfile, ...]
    """Input layer first."""
    dense_flops: np.ndarray
    """float64[vertex], expected in a step."""
    sparse_flops: np.ndarray
    """float64[vertex], expected in a step, with each edge counted at its destination."""
    memory_bytes: np.ndarray
    """float64[vertex]: its features, its in-edges and its expected activations."""
    weight_bytes: int
    """What every tile holds beside its vertices: its weights and their gradients."""


def traffic_profile(
    graph: Graph,
    workload: Workload,
    rng: np.random.Generator,
    *,
    batches: Sequence[Any] | None = None,
) -> TrafficProfile:
    """Work out what a step is expected to move and compute, from the sampler's settings.

    For a sampler of your own, give `batches` to count over: not those that you will time.
    """
    costs = layer_costs(graph, workload)
    value_bytes = workload.model.value_bytes
    if batches is None:
        frequencies, target_probability = make_sampler(graph, workload).frequencies(rng)
    else:
        frequencies, target_probability = _counted(batches, graph, workload)
    narrowed = {id(layer): _as_float32(layer) for layer in _different(frequencies)}
    layers = tuple(
        _layer_profile(narrowed[id(layer)], cost, value_bytes)
        for layer, cost in zip(frequencies, costs, strict=True)
    )
    dense_flops, sparse_flops = _expected_flops(graph, layers, costs)
    trains = not workload.training.inference
    if trains:
        sparse_flops += target_probability * (LOSS_FLOPS_PER_CLASS * costs[-1].out_width)
    stored_values = costs[0].in_width + _expected_activations(layers, costs, trains)
    return TrafficProfile(
        layers=layers,
        dense_flops=dense_flops,
        sparse_flops=sparse_flops,
        memory_bytes=stored_values * value_bytes + edge_bytes(graph),
        weight_bytes=most_weight_bytes(costs, workload),
    )


def _counted(
    batches: Sequence[Any], graph: Graph, workload: Workload
) -> tuple[list[Frequencies], np.ndarray]:
    """Count how often the batches use each edge and vertex in each layer, and each target."""
    batches = as_minibatches(batches, graph, workload)
    edge_keys = pair_keys(edge_destinations(graph), graph.in_edges.indices, graph.n_vertices)
    sizes = graph.n_edges, graph.n_vertices, graph.n_vertices
    layers = [Frequencies(*map(np.zeros, sizes)) for _ in range(workload.n_layers)]
    targets, share = np.zeros(graph.n_vertices), 1 / len(batches)
    for batch in batches:
        targets[batch.targets] += share
        for layer, block in zip(layers, batch.blocks, strict=True):
            src, dst = block.sources[block.edge_src], block.sources[block.edge_dst]
            layer.edge[np.searchsorted(edge_keys, pair_keys(dst, src, graph.n_vertices))] += share
            layer.source[block.sources] += share
            layer.destination[block.destinations] += share
    return layers, targets


def _different(layers: list[Frequencies]) -> list[Frequencies]:
    return list({id(layer): layer for layer in layers}.values())


def _as_float32(layer: Frequencies) -> Frequencies:
    return Frequencies(*(np.minimum(chance, 1, dtype=np.float32) for chance in layer))


def _layer_profile(chance: Frequencies, cost: LayerCost, value_bytes: int) -> LayerProfile:
    row, partial_sum = cost.message_width * value_bytes, cost.sum_width * value_bytes
    scores, back = cost.score_width * value_bytes, int(cost.sends_backward)
    return LayerProfile(
        edge_probability=chance.edge,
        source_probability=chance.source,
        destination_probability=chance.destination,
        forward_row_bytes=row,
        backward_row_bytes=row * back,
        forward_sum_bytes=partial_sum + scores * back,
        backward_sum_bytes=partial_sum * back + scores,
        edge_flops=cost.forward.sparse_per_edge + cost.backward.sparse_per_edge,
    )


def _expected_flops(
    graph: Graph, layers: tuple[LayerProfile, ...], costs: tuple[LayerCost, ...]
) -> tuple[np.ndarray, np.ndarray]:
    dense, sparse = np.zeros((2, graph.n_vertices))
    edge_dst = edge_destinations(graph)
    for layer, cost in zip(layers, costs, strict=True):
        sparse += layer.edge_flops * np.bincount(edge_dst, layer.edge_probability, len(sparse))
        for flops in (cost.forward, cost.backward):
            dense += flops.dense_per_source * layer.source_probability
            dense += flops.dense_per_destination * layer.destination_probability
            sparse += flops.sparse_per_destination * layer.destination_probability
    return dense, sparse


def _expected_activations(
    layers: tuple[LayerProfile, ...], costs: tuple[LayerCost, ...], trains: bool
) -> np.ndarray:
    """Return the values that each vertex is expected to keep. Inference keeps one layer's."""
    values = np.zeros(len(layers[0].source_probability))
    for layer, cost in zip(layers, costs, strict=True):
        holder = layer.source_probability if cost.transform_first else layer.destination_probability
        held = holder * cost.message_width + layer.destination_probability * cost.out_width
        values = values + held if trains else np.maximum(values, held)
    return values
