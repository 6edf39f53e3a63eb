"""What each layer of a model costs: FLOPs, message widths and weights."""

from dataclasses import dataclass

from nocsim.base.errors import InputError
from nocsim.gnn.minibatch import Block
from nocsim.gnn.workload import CustomLayer, ModelSpec, PassFlops, Workload
from nocsim.graphs import Graph, widths_under

LOSS_FLOPS_PER_CLASS = 5  # Softmax with cross-entropy, and its gradient.


@dataclass(frozen=True)
class InputProduct:
    """A matrix product whose input has the layer's `in_width`, so tiles can share its columns."""

    is_per_source: bool
    """It takes a row for each source of a block, and otherwise one for each destination."""
    out_width: int
    n_matrices: int = 1
    """GraphSAGE adds the products of two rows: a vertex's own, and its neighbours' mean."""

    @property
    def weights_per_column(self) -> int:
        return self.n_matrices * self.out_width


@dataclass(frozen=True)
class LayerCost:
    """What one layer costs. Widths are in values. Bias, activation and dropout are left out."""

    in_width: int
    out_width: int
    message_width: int
    """A source's row as it crosses the network, and its gradient on the way back."""
    sum_width: int
    """A destination's partial sum, and its gradient."""
    score_width: int
    """What a destination sends ahead to a tile that sums for it, and its gradient. Only GAT's."""
    weights: int
    transform_first: bool
    sends_backward: bool
    """False in inference, and for a first layer that aggregates first."""
    forward: PassFlops
    backward: PassFlops
    """All zero in inference. A first layer needs no gradient of its input."""
    input_products: tuple[InputProduct, ...] = ()
    """The products, already counted above, that take the input. A custom layer states none."""

    def flops(self, block: Block, *, backward: bool = False) -> tuple[float, float]:
        """Return the dense and the sparse FLOPs of one pass over a block, on one machine."""
        cost = self.backward if backward else self.forward
        return (
            cost.dense_per_source * block.n_sources
            + cost.dense_per_destination * block.n_destinations,
            cost.sparse_per_edge * block.n_edges
            + cost.sparse_per_destination * block.n_destinations,
        )


def layer_costs(graph: Graph, workload: Workload) -> tuple[LayerCost, ...]:
    """Return the costs of each layer, input layer first."""
    model, n_layers = workload.model, workload.n_layers
    widths = widths_under(graph, workload.graph)
    width, classes = widths["features"], widths["classes"]
    layers = []
    for index in range(n_layers):
        hidden = model.hidden[min(index, len(model.hidden) - 1)]
        last = index == n_layers - 1
        shape = _Shape(
            f=width,
            g=classes if last else hidden,
            hidden=hidden,
            heads=1 if last else model.heads,
            needs_input_gradient=index > 0,
        )
        layers.append(_layer_cost(model, index, shape, workload.training.inference))
        width = layers[-1].out_width
    return tuple(layers)


@dataclass(frozen=True)
class _Shape:
    f: int  # the input's width
    g: int  # the output's width
    hidden: int
    heads: int
    needs_input_gradient: bool

    def matrix_backward(self, forward_flops: int) -> int:
        """Return the backward FLOPs of a product that takes the layer's input."""
        return forward_flops * (2 if self.needs_input_gradient else 1)


def _layer_cost(model: ModelSpec, index: int, shape: _Shape, inference: bool) -> LayerCost:
    transformed_width = shape.hidden if model.kind == "gin" else shape.g
    if model.kind == "custom":
        layer = model.custom[index]
    elif model.kind == "gat":
        layer = _gat(shape)
    else:
        order = model.order_of(index)
        narrows = order == "narrowest" and transformed_width < shape.f
        build = {"gcn": _gcn, "sage": _sage, "gin": _gin}[model.kind]
        layer = build(shape, narrows or order == "transform-first")
    scores = shape.heads if model.kind == "gat" else 0
    sends_backward = not inference and (layer.transform_first or shape.needs_input_gradient)
    backward = PassFlops() if inference else layer.backward
    if backward.sparse_per_edge and not sends_backward:
        raise InputError(
            "model.custom[0]: backward.sparse_per_edge needs gradients to go back along the "
            "edges; set transform_first = true, or leave it out"
        )
    return LayerCost(
        in_width=shape.f,
        out_width=layer.out_width,
        message_width=layer.message_width,
        # A row has one score per head; a partial sum has a running maximum and a normaliser.
        sum_width=layer.message_width + scores,
        score_width=scores,
        weights=layer.weights,
        transform_first=layer.transform_first,
        sends_backward=sends_backward,
        forward=layer.forward,
        backward=backward,
        input_products=_input_products(model.kind, layer.transform_first, transformed_width),
    )


def _input_products(kind: str, transform_first: bool, width: int) -> tuple[InputProduct, ...]:
    if kind == "custom":
        return ()
    if kind != "sage":
        return (InputProduct(transform_first, width),)
    if transform_first:
        return InputProduct(True, width), InputProduct(False, width)
    return (InputProduct(False, width, n_matrices=2),)


def _linear_layer(
    shape: _Shape,
    transform_first: bool,
    *,
    transformed_width: int,
    edge_flops_per_value: int,
    own_flops_per_value: int,
    other_weights: int = 0,
    other_backward_flops: int = 0,
) -> CustomLayer:
    """Cost a layer that sums rows and applies one matrix, in either order.

    `other_weights` are further matrices, which apply to the destinations only.
    """
    width = transformed_width if transform_first else shape.f
    matrix_flops = 2 * shape.f * transformed_width

    def one_pass(matrix: int, others: int, aggregates: bool) -> PassFlops:
        return PassFlops.model_construct(
            dense_per_source=matrix if transform_first else 0,
            dense_per_destination=others + (0 if transform_first else matrix),
            sparse_per_destination=own_flops_per_value * width * aggregates,
            sparse_per_edge=edge_flops_per_value * width * aggregates,
        )

    return CustomLayer.model_construct(
        out_width=shape.g,
        message_width=width,
        weights=shape.f * transformed_width + other_weights,
        transform_first=transform_first,
        forward=one_pass(matrix_flops, 2 * other_weights, True),
        backward=one_pass(
            shape.matrix_backward(matrix_flops),
            other_backward_flops,
            transform_first or shape.needs_input_gradient,
        ),
    )


def _gcn(shape: _Shape, transform_first: bool) -> CustomLayer:
    """Cost a GCN layer, in which every edge and every self loop is a multiply and an add."""
    return _linear_layer(
        shape,
        transform_first,
        transformed_width=shape.g,
        edge_flops_per_value=2,
        own_flops_per_value=2,
    )


def _sage(shape: _Shape, transform_first: bool) -> CustomLayer:
    """Cost a GraphSAGE layer: one matrix for the neighbours' mean, one for the vertex's own row."""
    return _linear_layer(
        shape,
        transform_first,
        transformed_width=shape.g,
        edge_flops_per_value=1,
        own_flops_per_value=1,
        other_weights=shape.f * shape.g,
        other_backward_flops=shape.matrix_backward(2 * shape.f * shape.g),
    )


def _gin(shape: _Shape, transform_first: bool) -> CustomLayer:
    """Cost a GIN layer: a sum with a fixed epsilon, then two matrices, `hidden` apart."""
    return _linear_layer(
        shape,
        transform_first,
        transformed_width=shape.hidden,
        edge_flops_per_value=1,
        own_flops_per_value=2,
        other_weights=shape.hidden * shape.g,
        other_backward_flops=4 * shape.hidden * shape.g,
    )


def _gat(shape: _Shape) -> CustomLayer:
    """Cost a GAT layer, which attends to the neighbours and to a self loop."""
    f, g, heads = shape.f, shape.g, shape.heads
    return CustomLayer.model_construct(
        out_width=g,
        message_width=g + heads,
        weights=f * g + 2 * g,
        transform_first=True,
        forward=PassFlops.model_construct(
            dense_per_source=2 * f * g + 2 * g,
            dense_per_destination=2 * g,
            sparse_per_destination=2 * g + 6 * heads,
            sparse_per_edge=2 * g + 6 * heads,
        ),
        backward=PassFlops.model_construct(
            dense_per_source=shape.matrix_backward(2 * f * g) + 4 * g,
            dense_per_destination=4 * g,
            sparse_per_destination=4 * g + 8 * heads,
            sparse_per_edge=4 * g + 8 * heads,
        ),
    )
