"""Samplers: each draws minibatches, and says how often every vertex and edge is in one."""

from nocsim.base.errors import InputError
from nocsim.base.progress import progress
from nocsim.base.seeds import rng_for
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.sampling.base import Sampler
from nocsim.gnn.sampling.neighbor import NeighborSampler
from nocsim.gnn.sampling.subgraph import ClusterSampler, FullBatch, SaintEdge, SaintNode, SaintWalk
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph

__all__ = ["make_sampler", "sample_batches"]

MAX_SAMPLED_ITEMS = 2**30
"""Vertices and edges in all the timed batches together."""

_SAMPLERS: dict[str, type[Sampler]] = {
    "neighbor": NeighborSampler,
    "full": FullBatch,
    "saint-node": SaintNode,
    "saint-edge": SaintEdge,
    "saint-walk": SaintWalk,
    "cluster": ClusterSampler,
}


def make_sampler(graph: Graph, workload: Workload) -> Sampler:
    return _SAMPLERS[workload.sampler.kind](graph, workload)


def sample_batches(graph: Graph, workload: Workload, seed: int = 0) -> list[Minibatch]:
    """Draw the batches to time, each on its own. A full batch never changes, so it comes once."""
    sampler = make_sampler(graph, workload)
    n_batches = 1 if workload.sampler.kind == "full" else workload.training.batches
    batches = []
    with progress("sampling", n_batches) as advance:
        for index in range(n_batches):
            batches.append(sampler.sample(rng_for(seed, "timed batch", index)))
            if index == 0 and n_batches > 1:
                _check_room(batches[0], n_batches)
            advance(1)
    return batches


def _check_room(batch: Minibatch, n_batches: int) -> None:
    items = sum(block.n_sources + block.n_edges for block in set(batch.blocks))
    if items * n_batches > MAX_SAMPLED_ITEMS:
        raise InputError(
            f"{n_batches} batches of {items:,} vertices and edges are over the limit of "
            f"{MAX_SAMPLED_ITEMS:,} in all; lower training.batches"
        )
