"""Expected traffic and work: all that a mapper may know of the minibatches."""

from dataclasses import dataclass

import numpy as np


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
    """What every tile holds beside its vertices: the weights and their gradients."""
