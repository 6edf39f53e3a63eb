"""Latency against offered load, under synthetic traffic."""

from nocsim.engine.load.curve import LoadCurve, sweep_load
from nocsim.engine.load.point import LoadPoint

__all__ = ["LoadCurve", "LoadPoint", "sweep_load"]
