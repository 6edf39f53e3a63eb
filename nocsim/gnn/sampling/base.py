"""What every sampler offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.rounding import in_single
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph


class Frequencies(NamedTuple):
    """The chance of being in one layer's block."""

    edge: np.ndarray  # aligned with graph.in_edges.indices
    source: np.ndarray
    destination: np.ndarray


class Sampler(ABC):
    def __init__(self, graph: Graph, workload: Workload) -> None:
        self.graph = graph
        self.spec = workload.sampler
        self.n_layers = workload.n_layers
        given = graph.train_vertices
        self.train_vertices = np.arange(graph.n_vertices) if given is None else given
        if len(self.train_vertices) == 0:
            raise InputError(f"{graph.name}: there are no training vertices; give at least one")
        self.is_train = np.zeros(graph.n_vertices, bool)
        self.is_train[self.train_vertices] = True

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> Minibatch:
        """Draw one batch."""

    @abstractmethod
    def frequencies(self, rng: np.random.Generator) -> tuple[list[Frequencies], np.ndarray]:
        """Return each layer's frequencies, input layer first, and each vertex's as a target."""


def edge_destinations(graph: Graph) -> np.ndarray:
    """Return the destination of each edge in `graph.in_edges.indices`."""
    return np.repeat(np.arange(graph.n_vertices, dtype=np.int32), graph.in_degrees)


def log_of_complement(probability: np.ndarray) -> np.ndarray:
    """Return log(1 - p), kept finite so that a term can be taken out of a sum again."""
    below_one = np.minimum(probability, 1 - np.finfo(probability.dtype).epsneg)
    return (
        in_single(np.log1p, -below_one) if below_one.dtype == np.float32 else np.log1p(-below_one)
    )
