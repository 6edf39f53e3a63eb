"""Chakra execution traces: for each rank, a graph of compute and communication nodes."""

from nocsim.replay.chakra.files import is_chakra
from nocsim.replay.chakra.program import load_chakra

__all__ = ["is_chakra", "load_chakra"]
