"""A built wafer: its hardware and its proved routes."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.wafer.geometry import Geometry, fit_geometry
from nocsim.wafer.hardware import link_lengths
from nocsim.wafer.network import Network
from nocsim.wafer.routing.function import RoutingFunction
from nocsim.wafer.routing.walk import Walk
from nocsim.wafer.spec import RouterSpec, WaferSpec
from nocsim.wafer.table import RouteTable
from nocsim.wafer.topology import Grid, Lattice, Topology


@dataclass(frozen=True, eq=False, repr=False)
class Wafer:
    """Made by `build_wafer`. Arrays by tile include the dead ones, since ids never shift."""

    name: str
    spec: WaferSpec
    network: Network
    routes: RouteTable
    routing: str  # the one in use: never "auto"
    dense_flops_per_cycle: np.ndarray  # float64[tile]
    sparse_flops_per_cycle: np.ndarray  # float64[tile]
    memory_bytes: np.ndarray  # int64[tile]
    link_pj_per_bit: np.ndarray  # float64[link]
    seed: int
    _topology: Topology
    _lattice: Lattice | None  # with the network's live links only
    _routing_function: RoutingFunction | None

    @property
    def router(self) -> RouterSpec:
        return self.spec.router

    @property
    def clock_ghz(self) -> float:
        return self.spec.tile.clock_ghz

    @property
    def n_tiles(self) -> int:
        """Dead ones included."""
        return self.network.n_tiles

    @property
    def grid(self) -> Grid | None:
        """The tiles' rows and columns, or None where there are no full ones."""
        return self._topology.grid

    @cached_property
    def live_tiles(self) -> np.ndarray:
        return np.flatnonzero(self.network.tile_alive)

    @property
    def hops(self) -> np.ndarray:
        """float32[src, dst], the mean number of links between routers on the real routes."""
        return self._survey[0]

    @cached_property
    def geometry(self) -> Geometry:
        lengths = link_lengths(self.network, self.router)
        routed = self.hops if (lengths == 1).all() else self.route_costs(lengths)
        cube = self._topology.cube_coordinates
        return fit_geometry(self.network, self._lattice, cube, lengths, routed)

    def link_loads(self, traffic: np.ndarray) -> np.ndarray:
        """Return what each link carries of traffic[src, dst], leaving out that of dead tiles.

        Where packets have a choice, they split evenly over first states and a rule's ports.
        """
        traffic = np.asarray(traffic)
        self._check_shape("traffic", traffic, (self.n_tiles, self.n_tiles))
        return self._walk.link_loads(traffic)

    def route_costs(self, link_cost: np.ndarray, best: bool = False) -> np.ndarray:
        """Return float32[src, dst], the expected or the least sum of `link_cost` on a route.

        It is 0 to and from a dead tile.
        """
        link_cost = np.array(link_cost, np.float64)
        self._check_shape("link_cost", link_cost, (self.network.n_links,))
        return self._walk.route_costs(link_cost, bool(best))

    @cached_property
    def _survey(self) -> tuple[np.ndarray, np.ndarray]:
        return self._walk.survey()

    @cached_property
    def _walk(self) -> Walk:
        return Walk(self.network, self.routes)

    def _check_shape(self, name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
        if array.shape != shape:
            raise InputError(f"{name} has shape {array.shape}; on {self.name} it must be {shape}")

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is worked out on demand, and a function that may not be picklable."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return {**state, "_routing_function": None}

    def __repr__(self) -> str:
        return f"<Wafer {self.name}: {len(self.live_tiles)} live tiles, {self.routing} routing>"
