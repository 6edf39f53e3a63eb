"""The reference engine: routers, links, network interfaces and compute tiles as SimPy processes."""

from nocsim.engine.processes.interface import NetworkInterface
from nocsim.engine.processes.link import Link
from nocsim.engine.processes.model import Model
from nocsim.engine.processes.router import Router
from nocsim.engine.processes.tile import ComputeTile

__all__ = ["ComputeTile", "Link", "Model", "NetworkInterface", "Router"]
