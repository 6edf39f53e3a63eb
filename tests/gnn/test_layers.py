import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.gnn import Block, layer_costs, load_workload
from tests.gnn import cases

S, D, E = 1000, 100, 5000
BLOCK = Block(np.arange(S), D, np.zeros(E, int), np.zeros(E, int))
GRAPH = cases.directed([], 1)
F = G = 64
H = 8
LOOPED = E + D

# Forward FLOPs, backward FLOPs always needed, those of the input's gradient, and message width.
TEXTBOOK = {
    ("gcn", "aggregate-first"): (
        2 * LOOPED * F + 2 * D * F * G,
        2 * D * F * G,
        2 * D * F * G + 2 * LOOPED * F,
        F,
    ),
    ("gcn", "transform-first"): (
        2 * S * F * G + 2 * LOOPED * G,
        2 * LOOPED * G + 2 * S * F * G,
        2 * S * F * G,
        G,
    ),
    ("sage", "aggregate-first"): (
        E * F + D * F + 4 * D * F * G,
        4 * D * F * G,
        4 * D * F * G + D * F + E * F,
        F,
    ),
    ("sage", "transform-first"): (
        2 * (S + D) * F * G + (E + D) * G,
        2 * (S + D) * F * G + (E + D) * G,
        2 * (S + D) * F * G,
        G,
    ),
    ("gin", "aggregate-first"): (
        E * F + 2 * D * F + 2 * D * G * (F + G),
        2 * D * F * G + 4 * D * G * G,
        2 * D * F * G + E * F + 2 * D * F,
        F,
    ),
    ("gat", "narrowest"): (
        2 * S * F * G + 2 * (S + D) * G + LOOPED * (2 * G + 6 * H),
        2 * S * F * G + 4 * (S + D) * G + LOOPED * (4 * G + 8 * H),
        2 * S * F * G,
        G + H,
    ),
}


def costs(graph=GRAPH, **settings):
    return layer_costs(graph, cases.workload(sampler__kind="full", **settings))


@pytest.mark.parametrize(("kind", "order"), TEXTBOOK)
def test_flops_and_widths(kind, order):
    forward, always, for_input, width = TEXTBOOK[kind, order]
    first, second, _ = costs(
        model__kind=kind, model__order=order, model__layers=3, model__hidden=G, graph__features=F
    )
    assert sum(first.flops(BLOCK)) == sum(second.flops(BLOCK)) == forward
    assert sum(first.flops(BLOCK, backward=True)) == always
    assert sum(second.flops(BLOCK, backward=True)) == always + for_input
    assert first.message_width == width
    assert (first.sends_backward, second.sends_backward) == (order != "aggregate-first", True)


def test_a_layer_transforms_first_only_if_that_narrows_its_messages():
    layers = costs(graph__features=100, model__hidden=[50, 50, 200], graph__classes=7)
    assert [(layer.in_width, layer.message_width, layer.out_width) for layer in layers] == [
        (100, 50, 50),
        (50, 50, 50),
        (50, 50, 200),
        (200, 7, 7),
    ]
    assert [layer.transform_first for layer in layers] == [True, False, False, True]


def test_widths_come_from_the_settings_then_the_graph_then_the_defaults():
    labelled = cases.directed([], 1, features=500, classes=3)
    for layers, widths in [
        (costs(), (128, 16)),
        (costs(labelled), (500, 3)),
        (costs(labelled, graph__features=20), (20, 3)),
    ]:
        assert (layers[0].in_width, layers[-1].out_width) == widths


def test_inference_has_no_backward_cost():
    for layer in costs(training__inference=True):
        assert layer.flops(BLOCK, backward=True) == (0, 0) and not layer.sends_backward


def test_a_custom_layer_keeps_its_costs():
    first, last = layer_costs(GRAPH, load_workload("custom-layers"))
    assert first.flops(BLOCK) == (2 * S * 128**2 + 4 * D * 128**2, 128 * E)
    assert (first.sends_backward, last.in_width, last.out_width) == (True, 128, 16)


def test_backward_edge_work_that_no_gradient_would_reach_is_refused():
    layer = {"out_width": 4, "message_width": 4, "backward": {"sparse_per_edge": 1}}
    with pytest.raises(InputError, match="transform_first = true"):
        costs(model__kind="custom", model__custom=[layer])


def test_the_gin_recipe_sends_whole_rows_of_features():
    graph = cases.directed([(0, 1)], 2, features=1433)
    assert layer_costs(graph, load_workload("gin"))[0].message_width == 1433
