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
from nocsim.gnn.layers import InputProduct
from nocsim.gnn.step.products import InputProducts
from nocsim.gnn.step.program import Sent, TileProgram
from nocsim.gnn.strategy.layers import PlacedLayer
from nocsim.gnn.workload import PassFlops
from nocsim.trace.builder import NO_WORK, Stage, Work


class LayerPasses:
    """Writes the passes of one layer: `start_forward`, then `finish_forward`, then `backward`.

    `apart` are the layer's input products that get stages of their own.
    """

    def __init__(
        self, program: TileProgram, layer: PlacedLayer, apart: Sequence[InputProduct] = ()
    ) -> None:
        self.layer = layer
        self.products = InputProducts(program, layer, apart)
        self._program = program
        block = layer.block
        self._early, self._local, self._late = self._edge_work(
            layer.cost.forward, block.edge_src, block.edge_dst
        )
        self._fetched: list[Sent] = []
        self._rows: list[Sent] = []
        self._sums: list[Sent] = []

    def start_forward(self) -> None:
        """Send whatever needs no weights: input features, or rows that are not yet transformed."""
        if self.layer.fetches_from_memory:
            self._fetched = self._program.read(self.layer.fetch, self.layer.columns)
        else:
            self._fetched = self._program.send([self.layer.fetch], self.layer.columns)
        if not self.layer.cost.transform_first:
            self._spread(self._fetched, weights=())

    def finish_forward(self, weights: Sequence[Stage], product_weights: Sequence[Stage]) -> None:
        """Write the rest of the forward pass. The arguments are the last step's updates."""
        program, products, cost = self._program, self.products, self.layer.cost
        if cost.transform_first:
            self._spread(
                products.multiply(self._fetched, product_weights, per_source=True), weights
            )
        program.stage(self._local)
        program.stage(self._late, self._rows)
        sums = self._send_sums() if self.layer.plan.sums_need_rows else self._sums
        summing, finishing = self._destination_work(cost.forward)
        if products.of_destinations and not cost.transform_first:
            program.stage(summing, sums)
            summing, sums = NO_WORK, []
        partial_outputs = products.multiply([], product_weights, per_source=False)
        program.stage(summing + finishing, sums + partial_outputs, weights)

    def backward(self) -> None:
        """Write the backward pass."""
        cost = self.layer.cost
        summing, finishing = self._destination_work(cost.backward)
        self._program.stage(summing + finishing)
        row_gradients = self._backward_edges() if cost.sends_backward else []
        self._program.stage(self._source_work(cost.backward), row_gradients)

    def _spread(self, arrivals: Sequence[Sent], weights: Sequence[Stage]) -> None:
        """Prepare and send the rows, compute the early edges, and send the sums that are ready."""
        program, layer, plan = self._program, self.layer, self.layer.plan
        program.stage(self._source_work(layer.cost.forward), arrivals, weights)
        scores = program.send(_retraced(plan.sums), layer.cost.score_width)
        self._rows = program.send([plan.rows], layer.row_width)
        program.stage(self._early, scores)
        if not plan.sums_need_rows:
            self._sums = self._send_sums()

    def _send_sums(self) -> list[Sent]:
        # Merging GAT's partial sums rescales them, which a router's adder cannot do.
        is_plain_sum = self.layer.cost.score_width == 0
        return self._program.send(
            self.layer.plan.sums, self.layer.sum_width, routers_can_add=is_plain_sum
        )

    def _backward_edges(self) -> list[Sent]:
        """Send the sums' gradients, compute the edges, and return the rows' gradients."""
        program, layer = self._program, self.layer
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
        layer = self.layer
        sources = layer.per_tile(layer.home)
        dense_per_source = flops.dense_per_source - self.products.flops_per_row(per_source=True)
        values = layer.input_share(sources) * layer.cost.in_width
        return Work(dense_per_source * sources, 0, values * self._program.value_bytes)

    def _destination_work(self, flops: PassFlops) -> tuple[Work, Work]:
        """Return the work of completing the destinations' sums, and that of making outputs."""
        layer, products = self.layer, self.products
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
        layer, tile, home = self.layer, self.layer.plan.edge_tile, self.layer.plan.home
        kind = np.where(tile == home[input_end], tile == home[output_end], np.int32(2))
        counts = np.bincount(tile * 3 + kind, minlength=3 * layer.groups.n_tiles).reshape(-1, 3)
        row_bytes = layer.cost.message_width * self._program.value_bytes
        per_edge = Work(0, flops.sparse_per_edge, row_bytes)
        return [per_edge * layer.aggregation_share(edges) for edges in counts.T.astype(np.float64)]


def _retraced(legs: Sequence[Leg]) -> list[Leg]:
    return [leg.reversed() for leg in reversed(legs)]
