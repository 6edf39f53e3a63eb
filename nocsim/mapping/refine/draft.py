"""A placement that is being improved, with the traffic and work that it gives."""

from dataclasses import dataclass

import numpy as np

from nocsim.base.rounding import in_single
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.refine import moves
from nocsim.mapping.refine.hypergraph import Hypergraph
from nocsim.mapping.refine.tuning import TUNING


@dataclass(frozen=True, eq=False)
class Capacity:
    """What the live tiles offer. Here and in `Draft`, tile i is the i-th live one."""

    cycles_per_flop: np.ndarray  # float32[2, tile], dense and sparse
    memory_bytes: np.ndarray  # float64[tile], beside the weights

    @classmethod
    def of(cls, problem: MappingProblem) -> "Capacity":
        wafer, live = problem.wafer, problem.wafer.live_tiles
        rates = np.array([wafer.dense_flops_per_cycle[live], wafer.sparse_flops_per_cycle[live]])
        memory_bytes = wafer.memory_bytes[live] - float(problem.profile.weight_bytes)
        return cls((1 / rates).astype(np.float32), memory_bytes)

    @property
    def n_tiles(self) -> int:
        return len(self.memory_bytes)

    def work_cycles(self, needs: np.ndarray, tile_of: np.ndarray) -> np.ndarray:
        cycles = (needs[:, :2] * self.cycles_per_flop.T[tile_of]).sum(axis=1)
        return np.bincount(tile_of, cycles, self.n_tiles)

    def free_bytes(self, sizes: np.ndarray, tile_of: np.ndarray) -> np.ndarray:
        return self.memory_bytes - np.bincount(tile_of, sizes, self.n_tiles)

    def mean_cycles(self, needs: np.ndarray) -> np.ndarray:
        """Each node's work on an average tile."""
        return np.asarray((needs[:, :2] * self.cycles_per_flop.mean(axis=1)).sum(axis=1))


class Draft:
    def __init__(self, hypergraph: Hypergraph, capacity: Capacity, tile_of: np.ndarray) -> None:
        self.hypergraph, n_tiles = hypergraph, capacity.n_tiles
        self._nodes = _pack_nodes(hypergraph)
        self._slots = _empty_slots(hypergraph, tile_of, n_tiles)
        self.tiles = moves.Tiles(
            of_node=tile_of.astype(np.int32),
            nodes=np.bincount(tile_of, minlength=n_tiles).astype(np.int64),
            traffic=np.zeros((n_tiles, n_tiles)),
            work=capacity.work_cycles(hypergraph.needs, tile_of),
            free_bytes=capacity.free_bytes(hypergraph.needs[:, 2], tile_of),
            cycles_per_flop=capacity.cycles_per_flop,
        )
        self._scratch = moves.Scratch(
            cost=np.zeros(n_tiles, np.float32),
            flits=np.zeros(2 * n_tiles, np.float32),
            listed=np.zeros(2 * n_tiles + 1, np.int64),
            demand=np.zeros(2, np.float32),
        )
        moves.fill_slots(self._nodes, self._slots, self.tiles)

    @property
    def traffic(self) -> np.ndarray:
        """Expected flits as [src, dst], all counted in the direction of the edges."""
        traffic = np.maximum(self.tiles.traffic, 0)
        np.fill_diagonal(traffic, 0)
        return traffic

    def visit(
        self,
        nodes: np.ndarray,
        prices: moves.MovePrices,
        temperatures: np.ndarray,
        rng: np.random.Generator,
    ) -> int:
        """Let each of the nodes choose its tile afresh, and return how many moved."""
        return moves.move_nodes(
            self._nodes, self._slots, self.tiles, prices, self._scratch,
            nodes, temperatures, rng.random(len(nodes)),
        )  # fmt: skip


def route_prices(cost: np.ndarray) -> np.ndarray:
    """Turn the cost of a flit from tile to tile into `MovePrices.route`."""
    route = np.array([cost, cost.T], np.float32, order="C")
    route[:, np.arange(len(cost)), np.arange(len(cost))] = 0
    return route


def _pack_nodes(hypergraph: Hypergraph) -> moves.Nodes:
    pins = hypergraph.pins
    return moves.Nodes(
        pin_start=pins.indptr.astype(np.int64),
        pin_net=pins.indices.astype(np.int32),
        pin_hazard=pins.data,
        pin_flits=hypergraph.pin_flits,
        pin_odds=hypergraph.flits[pins.indices] * in_single(np.expm1, pins.data),
        net_start=np.searchsorted(hypergraph.centre, np.arange(hypergraph.n_nodes + 1)).astype(
            np.int64
        ),
        net_flits=hypergraph.flits,
        needs=np.ascontiguousarray(hypergraph.needs, np.float64),
    )


def _empty_slots(hypergraph: Hypergraph, tile_of: np.ndarray, n_tiles: int) -> moves.Slots:
    pins = np.bincount(hypergraph.pins.indices, minlength=len(hypergraph.centre))
    is_full = pins >= TUNING.full_row_share * n_tiles
    room = np.where(is_full, n_tiles, pins)
    first = np.cumsum(room) - room
    of_net = np.column_stack(
        [tile_of[hypergraph.centre], hypergraph.kind, first, is_full * n_tiles]
    )
    tile = (np.arange(room.sum()) - np.repeat(first, room)).astype(np.uint16)
    return moves.Slots(
        of_net.astype(np.int64, order="C"),
        tile,
        np.zeros(len(tile)),
        np.ones(len(tile), np.float32),
    )
