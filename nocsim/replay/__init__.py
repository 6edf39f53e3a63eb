"""Traces that other tools recorded, read and put on a wafer so that they can be simulated."""

from nocsim.replay.load import load_trace
from nocsim.replay.loaded import LoadedTrace

__all__ = ["LoadedTrace", "load_trace"]
