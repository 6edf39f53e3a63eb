"""The one account of what each tile must hold. Whatever asks "does it fit?" asks here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nocsim.gnn.layers import LayerCost, layer_costs
from nocsim.gnn.minibatch import Minibatch
from nocsim.gnn.placement import Placement
from nocsim.gnn.strategy.groups import tile_groups, working_wafer
from nocsim.gnn.strategy.layers import PlacedLayer, place_layers
from nocsim.gnn.workload import Workload
from nocsim.graphs import Graph
from nocsim.wafer import Wafer

MIB = 2**20
INDEX_BYTES = 4


@dataclass(frozen=True, eq=False)
class TileMemory:
    """Bytes on each tile of the wafer."""

    parts: dict[str, np.ndarray]
    """What the tiles hold: features, copies, edges, activations, weights and rows_in_flight."""
    capacity_bytes: np.ndarray

    @property
    def total_bytes(self) -> np.ndarray:
        return np.asarray(np.sum(list(self.parts.values()), axis=0))

    @property
    def spare_bytes(self) -> np.ndarray:
        """Negative on a tile that overflows."""
        return np.asarray(self.capacity_bytes - self.total_bytes)

    @property
    def fullest_tile(self) -> int:
        return int(np.argmax(self.total_bytes / np.maximum(self.capacity_bytes, 1)))

    @property
    def share(self) -> float:
        """What the fullest tile needs over what it has, which is above 1 if it overflows."""
        tile = self.fullest_tile
        return float(self.total_bytes[tile] / max(self.capacity_bytes[tile], 1))

    def describe_overflow(self) -> str:
        """Say what the fullest tile needs and has, or return nothing if every tile fits."""
        if self.share <= 1:
            return ""
        tile = self.fullest_tile
        return (
            f"tile {tile} needs {self.total_bytes[tile] / MIB:,.4g} MiB and has "
            f"{self.capacity_bytes[tile] / MIB:,.4g} MiB"
        )


def tile_memory(
    graph: Graph,
    placement: Placement,
    wafer: Wafer,
    workload: Workload,
    batches: Sequence[Minibatch],
) -> TileMemory:
    """Return what each tile holds. Activations and rows in flight are means over `batches`."""
    wafer = working_wafer(wafer, workload)
    groups, costs = tile_groups(wafer, workload), layer_costs(graph, workload)
    value_bytes, columns = workload.model.value_bytes, groups.columns(costs[0].in_width)
    activations, in_flight = np.zeros((2, wafer.n_tiles))
    for batch in batches:
        layers = place_layers(batch, placement, wafer, costs, workload)
        # Training keeps every layer's activations for the backward pass. Inference does not.
        combine = np.max if workload.training.inference else np.sum
        activations += combine([_activations(layer) for layer in layers], axis=0)
        in_flight += np.max([_values_in_flight(layer) for layer in layers], axis=0)

    def by_group(amount: np.ndarray | None) -> np.ndarray:
        return groups.totals(np.bincount(placement.tile_of, amount, wafer.n_tiles))

    copies = np.zeros(wafer.n_tiles) if placement.cache is None else np.diff(placement.cache.indptr)
    feature_values = by_group(None) * columns
    if placement.features_off_wafer:
        rows = np.bincount(placement.feature_tiles(wafer), minlength=wafer.n_tiles)
        feature_values = rows * costs[0].in_width
    parts = {
        "features": feature_values * value_bytes,
        "copies": groups.totals(copies) * columns * value_bytes,
        "edges": by_group(edge_bytes(graph)),
        "activations": activations * value_bytes / len(batches),
        "weights": (columns > 0) * _weight_bytes(costs, workload, columns),
        "rows_in_flight": in_flight * value_bytes / len(batches),
    }
    return TileMemory(parts, wafer.memory_bytes)


def edge_bytes(graph: Graph) -> np.ndarray:
    """Return the size of each vertex's list of in-edges."""
    return np.asarray((graph.in_degrees + 1) * INDEX_BYTES)


def most_weight_bytes(costs: Sequence[LayerCost], workload: Workload) -> int:
    """Return the size of the weights and their gradients, on the tiles that hold most of them."""
    widest_slice = np.array(-(-costs[0].in_width // workload.training.feature_split))
    return int(_weight_bytes(costs, workload, widest_slice))


def _weight_bytes(
    costs: Sequence[LayerCost], workload: Workload, columns: np.ndarray
) -> np.ndarray:
    """Return the size of the weights and their gradients, on tiles with so many feature columns."""
    per_column = sum(product.weights_per_column for product in costs[0].input_products)
    held_elsewhere = (costs[0].in_width - columns) * per_column
    n_weights = sum(cost.weights for cost in costs) - held_elsewhere
    return n_weights * workload.model.value_bytes * (1 if workload.training.inference else 2)


def _activations(layer: PlacedLayer) -> np.ndarray:
    """Count the values that a layer keeps on each tile: its outputs, and what led to them."""
    cost, destinations = layer.cost, layer.per_tile(layer.destination_home)
    rows = layer.per_tile(layer.home) if cost.transform_first else layer.input_share(destinations)
    return rows * cost.message_width + destinations * cost.out_width


def _values_in_flight(layer: PlacedLayer) -> np.ndarray:
    """Count the values that wait on each tile to be used or sent, in a layer's forward pass."""
    plan = layer.plan
    values = layer.per_tile(layer.fetch.dst) * layer.columns
    values += layer.per_tile(plan.rows.dst) * layer.row_width
    for leg in plan.sums:
        values += (layer.per_tile(leg.src) + layer.per_tile(leg.dst)) * layer.sum_width
    for product in layer.cost.input_products if layer.groups.size > 1 else ():
        homes = layer.home if product.is_per_source else layer.destination_home
        values += layer.groups.totals(layer.per_tile(homes)) * product.out_width
    return values
