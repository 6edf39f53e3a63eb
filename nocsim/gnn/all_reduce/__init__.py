"""The all-reduce of the weight gradients."""

from nocsim.gnn.all_reduce.schedule import AllReduce

__all__ = ["AllReduce"]
