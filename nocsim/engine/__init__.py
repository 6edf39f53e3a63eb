"""Two engines for one model, and the analytic bound."""

from nocsim.engine.bounds import Bound
from nocsim.engine.load import LoadCurve, LoadPoint, sweep_load
from nocsim.engine.reference import ComputeTile, Link, Model, NetworkInterface, Router
from nocsim.engine.result import Result
from nocsim.engine.simulation import bound, simulate

__all__ = [
    "Bound",
    "ComputeTile",
    "Link",
    "LoadCurve",
    "LoadPoint",
    "Model",
    "NetworkInterface",
    "Result",
    "Router",
    "bound",
    "simulate",
    "sweep_load",
]
