"""One layer's forward or backward pass, as stages on every tile and the messages between them.

The two passes mirror each other. Values spread from their homes to the tiles that compute edges,
and the results are collected at the homes of the edges' other ends. Forward, that is rows and then
partial sums. Backward, it is the sums' gradients and then the rows'. Each tile goes through:

    start    the work on its own vertices that the values to spread need
    early    edges whose input is at home and whose output is not
    local    edges with both ends at home, while the network is busy
    late     edges whose input had to arrive
    finish   adding up what was collected, and the work on the outputs
"""

from collections.abc import Sequence

import numpy as np

from nocsim.gnn.exchange import Leg
from nocsim.gnn.step.products import InputProducts
from nocsim.gnn.step.program import Sent, TileProgram
from nocsim.gnn.strategy.layers import PlacedLayer
from nocsim.gnn.workload import PassFlops
from nocsim.trace.builder import NO_WORK, Stage, Work


class LayerPasses:
    """Writes the passes of one layer, apart from the work that `products` does for it."""

    def __init__(self, program: TileProgram, layer: PlacedLayer, products: InputProducts) -> None:
        self._program = program
        self._layer = layer
        self._products = products

    def forward(self, weights: Sequence[Stage], product_weights: Sequence[Stage]) -> None:
        """Write the forward pass. The arguments are the last step's updates, if it must wait."""
        program, layer, products = self._program, self._layer, self._products
        cost, flops = layer.cost, layer.cost.forward

        arrivals = program.send([layer.fetch], layer.columns)
        arrivals = products.multiply(arrivals, product_weights, per_source=True)
        program.stage(self._source_work(flops), arrivals, weights if cost.transform_first else ())
        sums = self._forward_edges()
        summing, finishing = self._destination_work(flops)
        if products.of_destinations and not cost.transform_first:
            program.stage(summing, sums)
            summing, sums = NO_WORK, []
        sums += products.multiply([], product_weights, per_source=False)
        program.stage(summing + finishing, sums, weights)

    def backward(self) -> None:
        """Write the backward pass."""
        cost = self._layer.cost
        summing, finishing = self._destination_work(cost.backward)
        self._program.stage(summing + finishing)
        row_gradients = self._backward_edges() if cost.sends_backward else []
        self._program.stage(self._source_work(cost.backward), row_gradients)

    def _forward_edges(self) -> list[Sent]:
        """Send the rows, compute the edges, and return the partial sums on their way home."""
        program, layer = self._program, self._layer
        plan, cost, block = layer.plan, layer.cost, layer.block
        early, local, late = self._edge_work(cost.forward, block.edge_src, block.edge_dst)

        def send_sums() -> list[Sent]:
            # Merging GAT's partial sums rescales them, which a router's adder cannot do.
            return program.send(plan.sums, layer.sum_width, routers_can_add=not cost.score_width)

        scores = program.send(_retraced(plan.sums), cost.score_width)
        rows = program.send([plan.rows], layer.row_width)
        program.stage(early, scores)
        sums = [] if plan.sums_need_rows else send_sums()
        program.stage(local)
        program.stage(late, rows)
        return send_sums() if plan.sums_need_rows else sums

    def _backward_edges(self) -> list[Sent]:
        """Send the sums' gradients, compute the edges, and return the rows' gradients."""
        program, layer = self._program, self._layer
        plan, cost, block = layer.plan, layer.cost, layer.block
        early, local, late = self._edge_work(cost.backward, block.edge_dst, block.edge_src)
        rows_back = _retraced([plan.rows])

        sums = program.send(_retraced(plan.sums), layer.sum_width)
        program.stage(early)
        rows = [] if plan.sums_need_rows else program.send(rows_back, layer.row_width)
        program.stage(local)
        program.stage(late, sums)
        if plan.sums_need_rows:
            rows = program.send(rows_back, layer.row_width)
        return rows + program.send(plan.sums, cost.score_width)

    def _source_work(self, flops: PassFlops) -> Work:
        """Return the work on the sources: reading them and, if that comes first, transforming."""
        layer = self._layer
        sources = layer.per_tile(layer.home)
        dense_per_source = flops.dense_per_source - self._products.flops_per_row(per_source=True)
        values = layer.input_share(sources) * layer.cost.in_width
        return Work(dense_per_source * sources, 0, values * self._program.value_bytes)

    def _destination_work(self, flops: PassFlops) -> tuple[Work, Work]:
        """Return the work of completing the destinations' sums, and that of making outputs."""
        layer, products = self._layer, self._products
        destinations = layer.per_tile(layer.destination_home)
        dense_per_row = flops.dense_per_destination - products.flops_per_row(per_source=False)
        weights_read = (layer.per_tile(layer.home) > 0) * (layer.cost.weights - products.n_weights)
        values = destinations * layer.cost.out_width + weights_read
        return (
            Work(sparse_flops=flops.sparse_per_destination * layer.aggregation_share(destinations)),
            Work(dense_per_row * destinations, 0, values * self._program.value_bytes),
        )

    def _edge_work(
        self, flops: PassFlops, input_end: np.ndarray, output_end: np.ndarray
    ) -> list[Work]:
        """Return the work on each tile's early, local and late edges."""
        layer, tile, home = self._layer, self._layer.plan.edge_tile, self._layer.plan.home
        kind = np.where(tile == home[input_end], tile == home[output_end], np.int32(2))
        counts = np.bincount(tile * 3 + kind, minlength=3 * layer.groups.n_tiles).reshape(-1, 3)
        row_bytes = layer.cost.message_width * self._program.value_bytes
        per_edge = Work(0, flops.sparse_per_edge, row_bytes)
        return [per_edge * layer.aggregation_share(edges) for edges in counts.T.astype(np.float64)]


def _retraced(legs: Sequence[Leg]) -> list[Leg]:
    return [leg.reversed() for leg in reversed(legs)]
