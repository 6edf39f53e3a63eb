"""The hardware: topologies, defects, routes, geometry and energy."""

from nocsim.wafer.build import build_wafer
from nocsim.wafer.energy import EventCounts, price_energy
from nocsim.wafer.geometry import Geometry
from nocsim.wafer.network import Network
from nocsim.wafer.regions import compact_region
from nocsim.wafer.routing.function import Move, RouteQuery
from nocsim.wafer.summary import describe_wafer
from nocsim.wafer.tiles import TileRole
from nocsim.wafer.topology import Grid
from nocsim.wafer.wafer import Wafer

# isort: split
# For the other layers; not public.
from nocsim.wafer.build import read_wafer_spec as read_wafer_spec
from nocsim.wafer.counts import count_hardware as count_hardware
from nocsim.wafer.energy import idle_watts as idle_watts
from nocsim.wafer.routing.walk import Walk as Walk
from nocsim.wafer.sources import input_files as input_files
from nocsim.wafer.spec import RouterSpec as RouterSpec
from nocsim.wafer.spec import WaferSpec as WaferSpec
from nocsim.wafer.table import RouteTable as RouteTable
from nocsim.wafer.timing import RouterTiming as RouterTiming

__all__ = [
    "EventCounts",
    "Geometry",
    "Grid",
    "Move",
    "Network",
    "RouteQuery",
    "TileRole",
    "Wafer",
    "build_wafer",
    "compact_region",
    "describe_wafer",
    "price_energy",
]
