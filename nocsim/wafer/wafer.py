"""A built wafer: its hardware, its routes, and questions about them."""

from copy import deepcopy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from nocsim.base.errors import InputError
from nocsim.wafer.geometry import Geometry, fit_geometry
from nocsim.wafer.hardware import link_lengths
from nocsim.wafer.interfaces import TileInterfaces
from nocsim.wafer.network import Network
from nocsim.wafer.routing.function import RoutingFunction
from nocsim.wafer.routing.group_trees import count_crossings, multicast_trees, sum_trees
from nocsim.wafer.routing.proof import rank_channels
from nocsim.wafer.routing.walk import Walk
from nocsim.wafer.spec import RouterSpec, TileClassSpec, WaferSpec
from nocsim.wafer.table import RouteTable
from nocsim.wafer.timing import TILE_LATENCY_CYCLES, RouterTiming
from nocsim.wafer.topology import Grid, Lattice, Topology


@dataclass(frozen=True, eq=False, repr=False)
class Wafer:
    """A network of tiles, with routes that are proved free of deadlock. `build_wafer` makes one.

    Arrays by tile include the tiles that do not compute, so that ids never shift.
    """

    name: str
    spec: WaferSpec
    network: Network
    routes: RouteTable
    timing: RouterTiming
    routing: str  # the one in use: never "auto"
    dense_flops_per_cycle: np.ndarray  # float64[tile]
    sparse_flops_per_cycle: np.ndarray  # float64[tile]
    memory_bytes: np.ndarray  # int64[tile]
    memory_bytes_per_cycle: np.ndarray  # float64[tile], infinite where unlimited
    interfaces: TileInterfaces
    link_pj_per_bit: np.ndarray  # float64[link]
    seed: int
    _topology: Topology
    _lattice: Lattice | None  # with the network's live links only
    _routing_function: RoutingFunction | None
    _n_planes: int = 1  # above 1 only on the wafers of `split_into_planes`

    @property
    def router(self) -> RouterSpec:
        return self.spec.router

    @property
    def clock_ghz(self) -> float:
        return self.spec.tile.clock_ghz

    @property
    def n_tiles(self) -> int:
        """The number of tiles, whether or not they compute."""
        return self.network.n_tiles

    @cached_property
    def live_tiles(self) -> np.ndarray:
        """The ids of the tiles that compute, in rising order."""
        return np.flatnonzero(self.network.tile_alive)

    @property
    def ports_per_tile(self) -> int:
        """How many messages a tile can send at once, on all its networks together."""
        return self.spec.tile.ports * self.spec.networks.count

    @property
    def memory_nodes(self) -> np.ndarray:
        """The ids of the tiles that can hold data off the wafer: memory tiles with a given size."""
        classes = self.spec.tile.classes.values()
        sized = [tile for each in classes if each.memory_mib is not None for tile in each.tiles]
        return np.intersect1d(self.network.memory_tiles, np.array(sized, np.int64))

    @property
    def grid(self) -> Grid | None:
        """The tiles' rows and columns, or None where there are no full ones."""
        return self._topology.grid

    @property
    def tile_latency_cycles(self) -> np.ndarray:
        """int64[tile], the latency of the link between each tile and its router, either way."""
        usual = np.full(self.n_tiles, TILE_LATENCY_CYCLES)
        return self._topology.tile_values.get("latency_cycles", usual)

    @property
    def tile_coordinates(self) -> np.ndarray | None:
        """int64[tile, dimension], or None without rows. Unlike in `grid`, rows may be ragged."""
        if self.grid is not None:
            return self.grid.coordinates
        lattice = self._lattice
        return None if lattice is None else lattice.coordinates[self.network.tile_router]

    @cached_property
    def link_lengths(self) -> np.ndarray:
        """float64[link]: how many times slower or narrower each link is than the best one."""
        return link_lengths(self.network, self.router)

    @cached_property
    def geometry(self) -> Geometry:
        """Coordinates for the tiles, and a metric that matches the lengths of the routes."""
        lengths = self.link_lengths
        routed = self.hops if (lengths == 1).all() else self.route_costs(lengths)
        cube = self._topology.cube_coordinates
        return fit_geometry(self.network, self._lattice, cube, lengths, routed)

    def with_live_tiles(self, tiles: ArrayLike) -> "Wafer":
        """Return the same wafer, with the same routes, on which only `tiles` compute.

        The other live tiles become idle: their routers go on forwarding traffic.
        """
        kept = self.checked_live_tiles(tiles)
        if len(kept) == len(self.live_tiles):
            return self
        idle = np.union1d(self.network.idle_tiles, np.setdiff1d(self.live_tiles, kept))
        is_kept = np.isin(np.arange(self.n_tiles), kept)
        # The spec records it too, so that `build_wafer(wafer, settings)` leaves those tiles idle.
        left_out = TileClassSpec(tiles=tuple(idle.tolist()), role="idle")
        classes = {**self.spec.tile.classes, "left out": left_out}
        tile_spec = self.spec.tile.model_copy(update={"classes": classes})
        return replace(
            self,
            spec=self.spec.model_copy(update={"tile": tile_spec}),
            network=replace(self.network, tile_alive=is_kept, idle_tiles=idle),
        )

    def checked_live_tiles(self, tiles: ArrayLike) -> np.ndarray:
        """Return `tiles` as an array, after checking that they are live and all different."""
        ids = np.asarray(tiles)
        if ids.ndim != 1 or len(ids) == 0 or ids.dtype.kind not in "iu":
            raise InputError("tiles must be a list of one or more whole numbers, the tiles' ids")
        for tile in ids[~np.isin(ids, self.live_tiles)][:1]:
            raise InputError(f"tile {tile} is not a live tile of {self.name}; choose another")
        ids = ids.astype(np.int64)
        for tile in np.flatnonzero(np.bincount(ids) > 1)[:1]:
            raise InputError(f"tile {tile} is listed twice; list each tile once")
        return ids

    def copy(self) -> "Wafer":
        """Return a copy whose arrays may be changed. It shares the route table, which is large."""
        copied = deepcopy(self, {id(self.routes): self.routes})
        return replace(copied, _routing_function=self._routing_function)

    # Questions about chosen pairs of tiles. Their cost grows with the pairs and not with the wafer.

    def hops_between(self, src: ArrayLike, dst: ArrayLike) -> np.ndarray:
        """Return the mean number of links between routers on the route from each src to its dst."""
        return self.route_costs_between(src, dst, np.ones(self.network.n_links))

    def route_costs_between(
        self, src: ArrayLike, dst: ArrayLike, link_cost: ArrayLike, best: bool = False
    ) -> np.ndarray:
        """Return the sum of `link_cost` on the route from each src to its dst, as float32.

        Where packets have a choice of routes it is the mean, or with `best` the least. It is 0 to
        and from a dead tile. `src` and `dst` are broadcast against each other.
        """
        src, dst = np.broadcast_arrays(self._checked_ids(src), self._checked_ids(dst))
        link_cost = self._checked_link_cost(link_cost)
        costs = self._walk.costs_between(src.ravel(), dst.ravel(), link_cost, bool(best))
        return costs.reshape(src.shape)

    def link_loads_between(self, src: ArrayLike, dst: ArrayLike, amount: ArrayLike) -> np.ndarray:
        """Return what each link carries when each src sends its `amount` to its dst."""
        columns = np.broadcast_arrays(self._checked_ids(src), self._checked_ids(dst), amount)
        return self._walk.loads_between(*(column.ravel() for column in columns))

    def multicast_links(self, group: ArrayLike, src: ArrayLike, dst: ArrayLike) -> csr_array:
        """Return, by [group, link], how many copies of a multicast's flit cross a link on average.

        Give one entry for each destination. Groups count from 0, and each has one source.
        """
        rows = np.broadcast_arrays(np.asarray(group, int), *map(self._checked_ids, (src, dst)))
        trees = multicast_trees(self.network, self.routes, self.channel_ranks, *rows)
        n_states = self.routes.first_states
        groups = trees.n_roots // n_states, trees.root // n_states
        return count_crossings(self.network, *groups, trees.link) / n_states

    def channel_ranks(self) -> np.ndarray:
        """Return int64[link, VC]: an order in which packets only wait for higher ranks."""
        return self._channel_ranks

    @cached_property
    def _channel_ranks(self) -> np.ndarray:
        return rank_channels(self.network, self.routes, self.router.vcs)

    def sum_links(self, group: ArrayLike, src: ArrayLike, dst: ArrayLike) -> csr_array:
        """Return, by [group, link], how often a flit of a sum crosses a link.

        Give one entry for each source. Groups count from 0, and each has one destination.
        """
        rows = np.broadcast_arrays(np.asarray(group, int), *map(self._checked_ids, (src, dst)))
        trees = sum_trees(self.network, self.routes, *rows)
        return count_crossings(self.network, rows[0].max(initial=-1) + 1, trees.group, trees.link)

    # The same questions about all pairs at once, as arrays by [src tile, dst tile].

    @cached_property
    def hops(self) -> np.ndarray:
        """float32[src, dst]: `hops_between` for all live tiles, and 0 for others."""
        return self.route_costs(np.ones(self.network.n_links))

    def route_costs(self, link_cost: np.ndarray, best: bool = False) -> np.ndarray:
        """Return float32[src, dst]: `route_costs_between` for all live tiles, and 0 for others."""
        return self._walk.route_costs(self._checked_link_cost(link_cost), bool(best))

    def link_loads(self, traffic: np.ndarray) -> np.ndarray:
        """Return what each link carries of the traffic[src, dst] between live tiles.

        Where packets have a choice of routes, they split evenly at each choice.
        """
        traffic = np.asarray(traffic)
        self._check_shape("traffic", traffic, (self.n_tiles, self.n_tiles))
        return self._walk.link_loads(traffic)

    @cached_property
    def _walk(self) -> Walk:
        return Walk(self.network, self.routes, self.live_tiles)

    def _checked_ids(self, tiles: ArrayLike) -> np.ndarray:
        ids = np.asarray(tiles)
        if ids.size and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() >= self.n_tiles):
            raise InputError(f"{self.name}: tile ids are whole numbers, 0 to {self.n_tiles - 1}")
        return ids.astype(np.int32, copy=False)

    def _checked_link_cost(self, link_cost: ArrayLike) -> np.ndarray:
        costs = np.array(link_cost, np.float64)
        self._check_shape("link_cost", costs, (self.network.n_links,))
        return costs

    def _check_shape(self, name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
        if array.shape != shape:
            raise InputError(f"{name} has shape {array.shape}; on {self.name} it must be {shape}")

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is worked out on demand, and a function that may not be picklable."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return {**state, "_routing_function": None}

    def __repr__(self) -> str:
        return f"<Wafer {self.name}: {len(self.live_tiles)} live tiles, {self.routing} routing>"
