"""The first layer's matrix products, as stages of their own.

These products hold most of a model's weights, so two strategies treat them apart from the rest.
A feature split shares them among a group's tiles. Overlap cuts their gradient into chunks, each of
which can start its all-reduce while the next is computed.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from nocsim.gnn.layers import InputProduct
from nocsim.gnn.step.program import Sent, TileProgram
from nocsim.gnn.strategy.layers import PlacedLayer
from nocsim.trace.builder import NO_WORK, Stage, Work

_FLOPS_PER_WEIGHT = 2  # A multiply and an add for each row, forward and for the gradient alike.


class InputProducts:
    """Writes the stages that multiply a layer's input by its weights. `products` may be empty."""

    def __init__(
        self, program: TileProgram, layer: PlacedLayer, products: Sequence[InputProduct]
    ) -> None:
        self._program = program
        self._layer = layer
        self._by_kind = {product.is_per_source: product for product in products}
        self.weights_per_column = sum(product.weights_per_column for product in products)
        self.n_weights = self.weights_per_column * layer.cost.in_width
        self.of_destinations = False in self._by_kind

    def flops_per_row(self, *, per_source: bool) -> int:
        """Return the FLOPs of these products in one pass, for each source or destination."""
        product = self._by_kind.get(per_source)
        weights_per_column = product.weights_per_column if product else 0
        return _FLOPS_PER_WEIGHT * weights_per_column * self._layer.cost.in_width

    def multiply(
        self, arrivals: list[Sent], weights: Sequence[Stage], *, per_source: bool
    ) -> list[Sent]:
        """Multiply the sources' or the destinations' rows, once `arrivals` are there.

        A group adds its members' partial outputs round its ring, and each member computes its next
        term while the last is on the wire. The result is what the next stage must wait for.
        `weights` has a stage for each chunk of the weights that the last step is still updating.
        """
        product = self._by_kind.get(per_source)
        if product is None:
            return arrivals
        program, home = self._program, self._homes(product)
        legs = self._layer.groups.ring_to_homes(home)
        in_ring: list[Sent] = []
        for turn, tiles in enumerate([*(leg.src for leg in legs), home]):
            work = self._work(product, self._layer.per_tile(tiles))
            chunks = [[stage] for stage in weights] if weights and turn == 0 else [[]]
            for chunk in chunks:
                program.stage(work * (1 / len(chunks)), arrivals, chunk)
                arrivals = []
            if turn < len(legs):
                program.stage(arrivals=in_ring)
                in_ring = program.send([legs[turn]], product.out_width)
        return in_ring

    def gradient_chunks(self, n_chunks: int) -> Iterator[Stage]:
        """Compute the weights' gradient in equal chunks, and yield the stage that ends each.

        Each output's gradient goes from its home back round the group. The first chunks are
        computed as those rows pass, and the others afterwards.
        """
        if not self._by_kind:
            return
        program, layer = self._program, self._layer
        n_early = min(max(round(n_chunks * self._wire_over_compute_time()), 1), n_chunks)
        chunk_work = NO_WORK
        for product in self._by_kind.values():
            home = self._homes(product)
            legs = [leg.reversed() for leg in reversed(layer.groups.ring_to_homes(home))]
            arrivals: list[Sent] = []
            for turn, tiles in enumerate([home, *(leg.dst for leg in legs)]):
                program.stage(arrivals=arrivals)
                arrivals = program.send(legs[turn : turn + 1], product.out_width)
                work = self._work(product, layer.per_tile(tiles)) * (1 / n_chunks)
                program.stage(work * n_early)
            chunk_work += self._work(product, layer.groups.totals(layer.per_tile(home)))
        for chunk in range(n_chunks):
            if chunk >= n_early:
                program.stage(chunk_work * (1 / n_chunks))
            yield program.latest

    def _wire_over_compute_time(self) -> float:
        """Estimate how long the rows take round a group, over how long their products take."""
        wafer, layer = self._program.builder.wafer, self._layer
        values = sum(product.out_width for product in self._by_kind.values())
        flits = values * self._program.value_bytes / wafer.router.flit_bytes
        flops = _FLOPS_PER_WEIGHT * self.n_weights
        compute_cycles = flops / wafer.dense_flops_per_cycle[wafer.live_tiles].mean()
        return float(flits * (layer.groups.size - 1) / compute_cycles)

    def _homes(self, product: InputProduct) -> np.ndarray:
        return self._layer.home if product.is_per_source else self._layer.destination_home

    def _work(self, product: InputProduct, rows: np.ndarray) -> Work:
        """Return the work of each tile on so many rows, with its own slice of the weights."""
        weights = product.weights_per_column * self._layer.columns
        weight_bytes = weights * self._program.value_bytes
        return Work(_FLOPS_PER_WEIGHT * weights * rows, 0, (rows > 0) * weight_bytes)
