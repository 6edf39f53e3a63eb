"""The reference engine: routers, links, network interfaces and compute tiles as SimPy processes."""

from nocsim.engine.reference.interface import NetworkInterface
from nocsim.engine.reference.link import Link
from nocsim.engine.reference.model import Model
from nocsim.engine.reference.router import Router
from nocsim.engine.reference.tile import ComputeTile

__all__ = ["ComputeTile", "Link", "Model", "NetworkInterface", "Router"]
