"""The hardware: topologies, defects, routes, geometry and energy."""

from nocsim.wafer.build import build_wafer, read_wafer_spec
from nocsim.wafer.energy import EventCounts, price_energy
from nocsim.wafer.geometry import Geometry
from nocsim.wafer.network import Network
from nocsim.wafer.routing.function import Move, RouteQuery
from nocsim.wafer.sources import input_files
from nocsim.wafer.spec import RouterSpec, WaferSpec
from nocsim.wafer.summary import describe_wafer
from nocsim.wafer.table import RouteTable
from nocsim.wafer.topology import Grid
from nocsim.wafer.wafer import Wafer

__all__ = [
    "EventCounts",
    "Geometry",
    "Grid",
    "Move",
    "Network",
    "RouteQuery",
    "RouteTable",
    "RouterSpec",
    "Wafer",
    "WaferSpec",
    "build_wafer",
    "describe_wafer",
    "input_files",
    "price_energy",
    "read_wafer_spec",
]
