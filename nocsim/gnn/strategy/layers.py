"""Laying one batch's layers out on the tiles, under a placement and a strategy.

A feature cache and data parallelism both let several tiles work on copies of one vertex. Such a
layer gets a block of its own, in which each copy is a separate source with its own home. The
dataflow then plans the exchange of that block as it would any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nocsim.base.arrays import pair_keys, ranges
from nocsim.gnn.dataflows import find_dataflow
from nocsim.gnn.exchange.plan import (
    ExchangePlan,
    Leg,
    away_from_home,
    check_block_size,
    plan_between,
)
from nocsim.gnn.layers import LayerCost
from nocsim.gnn.minibatch import Block, Minibatch
from nocsim.gnn.placement import Placement
from nocsim.gnn.strategy.groups import TileGroups, tile_groups
from nocsim.gnn.workload import Workload
from nocsim.wafer import Wafer

_NO_ENTRIES = np.zeros(0, np.int32)
_NOTHING = Leg(_NO_ENTRIES, _NO_ENTRIES, _NO_ENTRIES, fans_out=True)


@dataclass(frozen=True, eq=False)
class PlacedLayer:
    """One layer of one batch: where its rows and edges are computed, and what travels."""

    cost: LayerCost
    block: Block
    """A vertex appears among the sources once for each tile that works on a copy of it."""
    home: np.ndarray
    """The tile of each of the block's sources."""
    plan: ExchangePlan
    """If the layer aggregates in slices, its homes and edge tiles are the groups' leaders."""
    groups: TileGroups
    """The tiles that share the input's columns. Only the first layer's groups exceed one tile."""
    fetch: Leg = _NOTHING
    """The input features that tiles get first, if data-parallel or from memory nodes.

    Its `vertex` is the graph's.
    """
    fetches_from_memory: bool = False

    @property
    def columns(self) -> np.ndarray:
        """By tile, how many of the input's columns it holds."""
        return self.groups.columns(self.cost.in_width)

    @property
    def aggregates_in_slices(self) -> bool:
        return self.groups.size > 1 and not self.cost.transform_first

    @property
    def row_width(self) -> np.ndarray | int:
        """The values in a row that travels: one number, or one for each sending tile."""
        return self.columns if self.aggregates_in_slices else self.cost.message_width

    @property
    def sum_width(self) -> np.ndarray | int:
        """The same, for a partial sum."""
        return self.columns if self.aggregates_in_slices else self.cost.sum_width

    @property
    def destination_home(self) -> np.ndarray:
        return self.home[: self.block.n_destinations]

    def per_tile(self, tiles: np.ndarray) -> np.ndarray:
        """Count the entries of `tiles` for each tile of the wafer."""
        return np.bincount(tiles, minlength=self.groups.n_tiles).astype(np.float64)

    def input_share(self, rows: np.ndarray) -> np.ndarray:
        """Share counts of input rows among each group's members, by the columns that they hold."""
        if self.groups.size == 1:
            return rows
        return np.asarray(self.groups.totals(rows) * self.columns / self.cost.in_width)

    def aggregation_share(self, counts: np.ndarray) -> np.ndarray:
        """Share counts of edges or sums in the same way, if the layer aggregates in slices."""
        return self.input_share(counts) if self.aggregates_in_slices else counts


def place_layers(
    batch: Minibatch,
    placement: Placement,
    wafer: Wafer,
    costs: Sequence[LayerCost],
    workload: Workload,
) -> list[PlacedLayer]:
    """Return the batch's layers, input layer first. `wafer` is the working wafer."""
    batch.require_layers(len(costs))
    for block in batch.blocks:
        check_block_size(block.n_edges)
    dataflow, groups = find_dataflow(placement.dataflow), tile_groups(wafer, workload)
    if dataflow.is_data_parallel:
        homed_blocks = _repeat_for_each_tile(batch, placement, wafer)
    else:
        homed_blocks = [(block, placement.homes(block.sources, wafer)) for block in batch.blocks]
        homed_blocks[0] = _use_cached_copies(*homed_blocks[0], placement, groups)

    lone_tiles = TileGroups(wafer.live_tiles[:, None], wafer.n_tiles)
    plans: dict[Block, ExchangePlan] = {}  # Layers that share a block share its plan.
    layers = []
    for index, (cost, (block, home)) in enumerate(zip(costs, homed_blocks, strict=True)):
        if index == 0 and groups.size > 1 and not cost.transform_first:
            plan = plan_between(block, home, dataflow, wafer, groups.leader)
            sums = tuple(map(groups.in_slices, plan.sums))
            plan = replace(plan, rows=groups.in_slices(plan.rows), sums=sums)
        else:
            plan = plans[block] = plans.get(block) or plan_between(block, home, dataflow, wafer)
        layers.append(PlacedLayer(cost, block, home, plan, lone_tiles if index else groups))
    if dataflow.is_data_parallel or placement.features_off_wafer:
        fetch = _missing_inputs(layers[0], placement, wafer)
        layers[0] = replace(
            layers[0], fetch=fetch, fetches_from_memory=placement.features_off_wafer
        )
    return layers


def _is_cached(placement: Placement, leader: np.ndarray, vertex: np.ndarray) -> np.ndarray:
    if placement.cache is None or len(vertex) == 0:
        return np.zeros(len(vertex), bool)
    return np.asarray(placement.cache[leader, vertex])


def _use_cached_copies(
    block: Block, home: np.ndarray, placement: Placement, groups: TileGroups
) -> tuple[Block, np.ndarray]:
    """Make each edge read the copy on its destination's tile, where there is one."""
    if placement.cache is None or placement.cache.nnz == 0:
        return block, home
    src_home, dst_home = home[block.edge_src], home[block.edge_dst]
    is_hit = _is_cached(placement, groups.leader[dst_home], block.sources[block.edge_src])
    destinations = pair_keys(home, np.arange(block.n_sources), block.n_sources)
    edge_sources = pair_keys(np.where(is_hit, dst_home, src_home), block.edge_src, block.n_sources)
    copies, home, _ = _block_of_copies(
        block, destinations[: block.n_destinations], edge_sources, block.edge_dst
    )
    return copies, home


def _repeat_for_each_tile(
    batch: Minibatch, placement: Placement, wafer: Wafer
) -> list[tuple[Block, np.ndarray]]:
    """Give each tile its own copy of everything that its targets depend on."""
    placement.homes(batch.inputs, wafer)  # It refuses a placement that misses an input.
    outputs = batch.blocks[-1].destinations
    position = np.flatnonzero(np.isin(outputs, batch.targets))
    tile = placement.homes(outputs[position], wafer)
    homed_blocks: list[tuple[Block, np.ndarray]] = []
    for block in reversed(batch.blocks):
        degrees = np.bincount(block.edge_dst, minlength=block.n_destinations)
        first_edge, n_edges = (np.cumsum(degrees) - degrees)[position], degrees[position]
        check_block_size(int(n_edges.sum()))
        edges = np.argsort(block.edge_dst, kind="stable")[ranges(first_edge, n_edges)]
        edge_dst = np.repeat(np.arange(len(position), dtype=np.int32), n_edges)
        copies, tile, position = _block_of_copies(
            block,
            pair_keys(tile, position, block.n_sources),
            pair_keys(tile[edge_dst], block.edge_src[edges], block.n_sources),
            edge_dst,
        )
        homed_blocks.insert(0, (copies, tile))
    return homed_blocks


def _block_of_copies(
    block: Block, destinations: np.ndarray, edge_sources: np.ndarray, edge_dst: np.ndarray
) -> tuple[Block, np.ndarray, np.ndarray]:
    """Return a block whose sources are copies, with each copy's tile and position in `block`.

    `destinations` and `edge_sources` name copies by the pair key of that tile and that position.
    """
    named = np.concatenate([destinations, edge_sources])
    keys, first_named, copy = np.unique(named, return_index=True, return_inverse=True)
    order = np.argsort(first_named)  # This puts the destinations first, as a block must.
    tile, position = np.divmod(keys[order], max(block.n_sources, 1))
    edge_src = np.argsort(order).astype(np.int32)[copy[len(destinations) :]]
    copies = Block(block.sources[position], len(destinations), edge_src, edge_dst)
    return copies, tile.astype(np.int32), position


def _missing_inputs(layer: PlacedLayer, placement: Placement, wafer: Wafer) -> Leg:
    """Return the input features that a group needs, and neither owns nor has cached."""
    groups, inputs = layer.groups, layer.block.sources
    owner = groups.leader[placement.feature_tiles(wafer)]
    vertex, user = away_from_home(inputs, groups.leader[layer.home], owner[inputs], groups.n_tiles)
    is_missing = ~_is_cached(placement, user, vertex)
    vertex, user = vertex[is_missing], user[is_missing]
    return groups.in_slices(Leg(vertex, owner[vertex], user, fans_out=True))
