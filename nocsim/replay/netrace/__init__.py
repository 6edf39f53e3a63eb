"""Netrace: the packets of a cache-coherent processor, with the dependencies between them."""

from nocsim.replay.netrace.file import is_netrace
from nocsim.replay.netrace.program import load_netrace

__all__ = ["is_netrace", "load_netrace"]
