"""The all-reduce of the weight gradients."""

from nocsim.collectives.schedule import AllReduce

__all__ = ["AllReduce"]
