"""Minibatches that were sampled elsewhere: plain arrays, DGL's and PyG's. Neither is imported."""

from nocsim.gnn.sampling.external.reading import as_minibatch, as_minibatches, minibatch_from_edges

__all__ = ["as_minibatch", "as_minibatches", "minibatch_from_edges"]
