"""The proof that the simulated messages are the ones that train the network."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from nocsim.gnn import DATAFLOWS, build_step, layer_costs, plan_exchange, sample_batches
from tests.gnn import cases, one_machine, tile_by_tile

MODELS = ["gcn", "sage", "gin", "gat"]
WAFERS = [
    ("mesh:4x3", ()),
    ("torus:5x4", ()),
    ("mesh:4x4", (1, 6, 7, 12)),
    ("mesh:3x3x2", ()),
    ("torus:3x2x2x2", (4, 13)),
]
# The first layer widens and so aggregates first, then narrows and so transforms first.
SHAPES = {
    "widening": {"graph__features": 3, "sampler__fanouts": [3, 3, 2]},
    "narrowing": {"graph__features": 7, "sampler__fanouts": [4, 3], "sampler__convention": "pyg"},
    "full": {"graph__features": 4, "sampler__kind": "full"},
}


def make_problem(kind, shape, n_vertices=40):
    rng = np.random.default_rng(1)
    graph = cases.random_graph(
        n_vertices, 5 * n_vertices, train_vertices=np.arange(0, n_vertices, 2)
    )
    workload = cases.workload(
        model__kind=kind,
        model__hidden=4,
        model__heads=2,
        graph__classes=3,
        sampler__batch=6,
        **SHAPES[shape],
    )
    costs = layer_costs(graph, workload)
    return SimpleNamespace(
        kind=kind,
        graph=graph,
        workload=workload,
        costs=costs,
        batch=sample_batches(graph, workload, 0)[0],
        features=rng.normal(size=(n_vertices, costs[0].in_width)),
        labels=rng.integers(3, size=n_vertices),
        norm=1 / np.sqrt(graph.in_degrees + 1),
        weights=[random_weights(kind, cost, cost is costs[-1], rng) for cost in costs],
    )


def random_weights(kind, cost, last, rng):
    f, g, heads = cost.in_width, cost.out_width, 1 if last else 2
    shapes = {
        "gcn": {"w": (f, g)},
        "sage": {"w": (f, g), "own": (f, g)},
        "gin": {"w": (f, 4), "second": (4, g)},
        "gat": {"w": (f, g), "source": (heads, g // heads), "destination": (heads, g // heads)},
    }
    return {name: rng.normal(scale=0.5, size=shape) for name, shape in shapes[kind].items()}


def check_against_one_machine(problem, plans, expected):
    _, expected_rows, expected_gradients = expected
    rows, gradients, log = tile_by_tile.train(problem, plans)
    np.testing.assert_allclose(rows, expected_rows, rtol=0, atol=1e-9)
    for found, wanted in zip(gradients, expected_gradients, strict=True):
        for name in wanted:
            np.testing.assert_allclose(found[name], wanted[name], rtol=0, atol=1e-9)
    return log


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("shape", SHAPES)
def test_one_machine_matches_finite_differences(kind, shape):
    problem = make_problem(kind, shape)
    gradients = one_machine.train(problem)[2]
    for weights, gradient, cost in zip(problem.weights, gradients, problem.costs, strict=True):
        assert cost.weights == sum(matrix.size for matrix in weights.values())
        assert np.abs(gradient["w"]).max() > 1e-3
        for name, matrix in weights.items():
            for index in np.ndindex(matrix.shape):
                losses, value = [], matrix[index]
                for nudge in (1e-6, -1e-6):
                    matrix[index] = value + nudge
                    losses.append(one_machine.train(problem)[0])
                matrix[index] = value
                slope = (losses[0] - losses[1]) / 2e-6
                assert slope == pytest.approx(gradient[name][index], abs=1e-7)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("dataflow", DATAFLOWS)
@pytest.mark.parametrize("shape", SHAPES)
def test_tiles_train_the_network_with_exactly_the_bytes_of_the_trace(kind, dataflow, shape):
    problem = make_problem(kind, shape)
    expected = one_machine.train(problem)
    for name, dead_tiles in WAFERS:
        wafer = cases.wafer(name, dead_tiles)
        placement = cases.scattered(problem.graph, wafer, dataflow)
        plans = [plan_exchange(block, placement, wafer) for block in problem.batch.blocks]
        log = check_against_one_machine(problem, plans, expected)

        step = build_step(problem.batch, placement, wafer, problem.costs, problem.workload)
        for phase in step.exchange_trace.phases:
            needed, traced = Counter(), Counter()
            for leg, width in log[phase]:
                pairs = farthest_stops(leg, wafer) if dataflow == "row-column" else ends(leg)
                needed.update(pair for pair in pairs for _ in range(2 * width))
            for src, dst, size in cases.sent(step.trace, phase):
                traced[src, dst] += size
            assert traced == needed, (name, phase)
        assert step.exchange_bytes == step.exchange_trace.messages.bytes.sum() > 0


def ends(leg):
    return [(src, dst) for _, src, dst in tile_by_tile.entries(leg)]


def farthest_stops(leg, wafer):
    """Walk out from each row's hub along every line, and keep the last stop met."""
    grid, kept = wafer.grid, []
    tile_at = {tuple(place): tile for tile, place in enumerate(grid.coordinates.tolist())}
    stops = {}
    for vertex, src, dst in tile_by_tile.entries(leg):
        hub, stop = (src, dst) if leg.fans_out else (dst, src)
        stops.setdefault((vertex, hub), set()).add(stop)
    for (_, hub), waiting in stops.items():
        last_stops = []
        for axis, size in enumerate(grid.shape):
            for step in (1, -1):
                place, met = grid.coordinates[hub].tolist(), []
                for _ in range(size // 2 if grid.wraps[axis] else size):
                    place[axis] = (
                        (place[axis] + step) % size if grid.wraps[axis] else place[axis] + step
                    )
                    met += waiting & {tile_at.get(tuple(place))}
                waiting -= set(met)
                last_stops += met[-1:]
        kept += [(hub, stop) if leg.fans_out else (stop, hub) for stop in [*last_stops, *waiting]]
    return kept


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("dataflow", DATAFLOWS)
def test_dropping_any_planned_row_is_noticed(kind, dataflow):
    problem, wafer = make_problem(kind, "full", n_vertices=10), cases.wafer("mesh:2x2x2")
    expected = one_machine.train(problem)
    placement = cases.scattered(problem.graph, wafer, dataflow)
    plan = plan_exchange(problem.batch.blocks[0], placement, wafer)
    check_against_one_machine(problem, [plan, plan], expected)

    legs = [plan.rows, *plan.sums]
    assert sum(map(len, legs)) > 15
    for which, leg in enumerate(legs):
        for dropped in range(len(leg)):
            kept = np.arange(len(leg)) != dropped
            faulty = list(legs)
            faulty[which] = replace(
                leg, vertex=leg.vertex[kept], src=leg.src[kept], dst=leg.dst[kept]
            )
            broken = replace(plan, rows=faulty[0], sums=tuple(faulty[1:]))
            with pytest.raises((KeyError, AssertionError)):
                check_against_one_machine(problem, [broken, plan], expected)
