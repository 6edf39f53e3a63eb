"""A minibatch: the vertices and edges that each layer works on."""

from dataclasses import dataclass

import numpy as np

from nocsim.base.errors import InputError


@dataclass(frozen=True, eq=False)
class Block:
    """One layer's bipartite graph. As in DGL, the destinations are the first of the sources.

    Self loops are never listed; the models that have them count them per destination.
    """

    sources: np.ndarray
    """int32 vertex numbers, all different."""
    n_destinations: int
    edge_src: np.ndarray
    """int32 positions in `sources`."""
    edge_dst: np.ndarray
    """int32 positions in `destinations`."""

    @property
    def destinations(self) -> np.ndarray:
        return self.sources[: self.n_destinations]

    @property
    def n_sources(self) -> int:
        return len(self.sources)

    @property
    def n_edges(self) -> int:
        return len(self.edge_src)


@dataclass(frozen=True, eq=False)
class Minibatch:
    """Each block's destinations are the next one's sources, in the same order."""

    blocks: tuple[Block, ...]
    """Input layer first. Layers that work on the same subgraph share one object."""
    targets: np.ndarray
    """The vertices that have a loss: some or all of the last block's destinations."""
    n_sampled_edges: int
    """The edges that the sampler drew. A subgraph that every layer uses counts once."""

    @property
    def inputs(self) -> np.ndarray:
        """The vertices whose features are read."""
        return self.blocks[0].sources

    def require_layers(self, n_layers: int) -> None:
        if len(self.blocks) != n_layers:
            raise InputError(
                f"the batch has {len(self.blocks)} layers and the model {n_layers}; "
                "give sampler.fanouts one entry per layer of the batch"
            )
