"""The hardware: topologies, defects, routes, geometry and energy."""

from nocsim.wafer.build import build_wafer
from nocsim.wafer.energy import EventCounts, price_energy
from nocsim.wafer.geometry import Geometry
from nocsim.wafer.network import Network
from nocsim.wafer.sources import input_files
from nocsim.wafer.spec import RouterSpec, WaferSpec
from nocsim.wafer.table import RouteTable
from nocsim.wafer.topology import Grid
from nocsim.wafer.wafer import Wafer

__all__ = [
    "EventCounts",
    "Geometry",
    "Grid",
    "Network",
    "RouteTable",
    "RouterSpec",
    "Wafer",
    "WaferSpec",
    "build_wafer",
    "input_files",
    "price_energy",
]
