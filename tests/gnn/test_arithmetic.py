"""The proof that the simulated messages are the ones that train the network."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nocsim import Kind, simulate
from nocsim.gnn import DATAFLOWS, build_step, layer_costs, sample_batches
from nocsim.gnn.strategy.groups import working_wafer
from nocsim.gnn.strategy.layers import place_layers
from nocsim.mapping import place
from nocsim.wafer import build_wafer
from tests.collectives.executor import all_reduce_values, recording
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
    "subgraph": {"graph__features": 9, "sampler__kind": "saint-walk"},
}
ROUTERS = {
    "plain": {},
    "multicast": {"router.multicast": True},
    "reduce": {"router.reduce": True},
    "both": {"router.multicast": True, "router.reduce": True, "tile.ports": 2},
}
STRATEGIES = {
    "small cache": {"training__feature_cache_mib": 40 / 2**20},
    "whole cache": {"training__feature_cache_mib": "auto"},
    "split": {"training__feature_split": 3},
    "fewer tiles": {"training__tiles": 6},
    "overlap": {"training__overlap": True},
    "sharded update": {"training__shard_update": True},
    "several steps": {"training__steps": 3},
    "accumulation": {"training__accumulate": 2},
}


def make_problem(kind, shape, n_vertices=40, **more):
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
        **SHAPES[shape] | more,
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


def check_against_one_machine(problem, placement, layers, network):
    """Train on `problem.batch` both ways, and return each layer's gradients summed over tiles."""
    _, expected_rows, expected_gradients = one_machine.train(problem)
    rows, by_tile = tile_by_tile.train(problem, placement, layers, network)
    assert sorted(rows) == sorted(problem.batch.targets)
    outputs = problem.batch.blocks[-1].destinations.tolist()
    for vertex, row in rows.items():
        np.testing.assert_allclose(row, expected_rows[outputs.index(vertex)], rtol=0, atol=1e-9)
    gradients = []
    for learned, wanted in zip(by_tile, expected_gradients, strict=True):
        gradients.append({name: 0 * matrix for name, matrix in wanted.items()})
        for (_tile, name), gradient in learned.items():
            gradients[-1][name] += gradient
        for name in wanted:
            np.testing.assert_allclose(gradients[-1][name], wanted[name], rtol=0, atol=1e-9)
    return gradients


def check_training(problem, wafer, dataflow):
    """Train all the workload's steps tile by tile, and hold the trace to what that moved."""
    graph, workload, training = problem.graph, problem.workload, problem.workload.training
    working = working_wafer(wafer, workload)
    placement = place(cases.scattered(graph, working, dataflow), graph, wafer, workload)
    batches, network = sample_batches(graph, workload), tile_by_tile.Network()
    for step in range(training.steps):
        gradients = []
        for number in range(step * training.accumulate, (step + 1) * training.accumulate):
            problem.batch = batches[number % len(batches)]
            layers = place_layers(problem.batch, placement, working, problem.costs, workload)
            gradients.append(check_against_one_machine(problem, placement, layers, network))
        for of_batch in gradients:
            for weights, gradient in zip(problem.weights, of_batch, strict=True):
                for name in weights:
                    weights[name] -= 0.1 * gradient[name]

    with recording() as all_reduces:
        step = build_step(batches, placement, wafer, problem.costs, workload)
    is_idealised = dataflow == "row-column" and not (wafer.router.multicast or wafer.router.reduce)
    for phase in step.exchange_trace.phases:
        needed = Counter()
        for leg, widths, add in network.log[phase]:
            needed += needed_sends(leg, widths, add, wafer, is_idealised)
        assert traced_sends(step.trace, phase) == needed, phase
    reads = step.trace.messages.take(step.trace.messages.kind == Kind.READ)
    assert Counter(zip(reads.src, reads.dst, reads.bytes, strict=True)) == network.reads
    check_all_reduces(problem, step.trace, all_reduces, layers[0].groups.members)
    return step


def check_all_reduces(problem, trace, all_reduces, groups):
    """Each tile's weights are summed once a step, on real numbers, over all who hold them."""
    summed_bytes, rng = Counter(), np.random.default_rng(0)
    for recorded in all_reduces:
        tiles = recorded.job.tiles.tolist()
        values = {tile: rng.normal(size=recorded.job.size_bytes // 2) for tile in tiles}
        for found in all_reduce_values(trace, recorded, values).values():
            np.testing.assert_allclose(found, sum(values.values()), rtol=0, atol=1e-9)
        summed_bytes[frozenset(tiles)] += recorded.job.size_bytes

    matrices = [matrix for name, matrix in problem.weights[0].items() if name in ("w", "own")]
    n_whole = sum(cost.weights for cost in problem.costs) - sum(m.size for m in matrices)
    step_bytes = 2 * problem.workload.training.steps
    held_bytes = Counter({frozenset(groups.ravel().tolist()): step_bytes * n_whole})
    cuts = np.arange(groups.shape[1] + 1) * problem.costs[0].in_width // groups.shape[1]
    for holders, start, stop in zip(groups.T.tolist(), cuts, cuts[1:], strict=False):
        held_bytes[frozenset(holders)] += step_bytes * sum(m[start:stop].size for m in matrices)
    assert summed_bytes == held_bytes


def needed_sends(leg, widths, add, wafer, is_idealised):
    """Return bytes by (senders, receivers). Routers can copy a row, or add by plain addition."""
    needed, entries = Counter(), list(tile_by_tile.entries(leg))
    width_from = {src: width for (_, src, _), width in zip(entries, widths, strict=True)}
    has_trees = wafer.router.multicast if leg.fans_out else wafer.router.reduce and add is np.add
    pairs_by_send = {}
    if is_idealised:
        entries = [(number, *pair) for number, pair in enumerate(farthest_stops(leg, wafer))]
    for vertex, src, dst in entries:
        send = (vertex, src if leg.fans_out else dst) if has_trees else (vertex, src, dst)
        pairs_by_send.setdefault(send, []).append((src, dst))
    for pairs in pairs_by_send.values():
        needed[tuple(map(frozenset, zip(*pairs, strict=True)))] += 2 * width_from[pairs[0][0]]
    return needed


def traced_sends(trace, phase):
    messages = trace.messages.take(trace.messages.kind == Kind.SEND)
    messages = messages.take((messages.phase == trace.phases.index(phase)) & (messages.bytes > 0))
    rows_by_send, traced = {}, Counter()
    for row, groups in enumerate(zip(messages.multicast, messages.sum, strict=True)):
        rows_by_send.setdefault(groups if max(groups) >= 0 else row, []).append(row)
    for rows in rows_by_send.values():
        ends = frozenset(messages.src[rows].tolist()), frozenset(messages.dst[rows].tolist())
        traced[ends] += int(messages.bytes[rows[0]])
    return traced


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("dataflow", DATAFLOWS)
@pytest.mark.parametrize("shape", SHAPES)
def test_tiles_train_the_network_with_exactly_the_bytes_of_the_trace(kind, dataflow, shape):
    turn = MODELS.index(kind) + list(SHAPES).index(shape)
    for name, dead_tiles in WAFERS[turn % 5], WAFERS[(turn + 2) % 5]:
        step = check_training(make_problem(kind, shape), cases.wafer(name, dead_tiles), dataflow)
        assert step.exchange_bytes > 0


@pytest.mark.parametrize(
    "kind", ["sage", *(pytest.param(m, marks=pytest.mark.slow) for m in ("gcn", "gin", "gat"))]
)
@pytest.mark.parametrize("shape", ["widening", "narrowing"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_trains_the_same_network(kind, shape, strategy):
    for dataflow in DATAFLOWS:
        problem = make_problem(kind, shape, **STRATEGIES[strategy])
        check_training(problem, cases.wafer("mesh:4x3", (5,)), dataflow)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("dataflow", DATAFLOWS)
def test_routers_that_copy_and_add_train_the_same_network(kind, dataflow):
    wafer = build_wafer("torus:4x3", ROUTERS["both"])
    messages = check_training(make_problem(kind, "full"), wafer, dataflow).trace.messages
    assert (messages.multicast >= 0).any()
    assert (messages.sum >= 0).any() == (dataflow != "data-parallel")


@pytest.mark.parametrize("dataflow", DATAFLOWS)
@pytest.mark.parametrize(
    ("kind", "shape", "strategy"),
    [("sage", "widening", "split"), ("gat", "narrowing", "overlap"), ("gcn", "narrowing", "split")],
)
def test_features_on_memory_nodes_train_the_same_network(kind, shape, strategy, dataflow):
    nodes = {"tiles": [0, 4, 8], "role": "memory", "memory_mib": 1}
    wafer = build_wafer("mesh:4x3", {"tile.memory_mib": 1e-4, "tile.classes.dram": nodes})
    problem = make_problem(kind, shape, **STRATEGIES[strategy])
    problem.memory_nodes = nodes["tiles"]
    trace = check_training(problem, wafer, dataflow).trace
    assert (trace.messages.kind == Kind.READ).sum() >= len(problem.batch.inputs)
    assert simulate(trace, wafer).messages.equals(simulate(trace, wafer, "simpy").messages)


@pytest.mark.filterwarnings("ignore:with one port a tile")
@settings(max_examples=40)
@given(
    kind=st.sampled_from(MODELS),
    shape=st.sampled_from(list(SHAPES)),
    dataflow=st.sampled_from(DATAFLOWS),
    strategies=st.sets(st.sampled_from(list(STRATEGIES)), min_size=2).map(sorted),
    order=st.sampled_from(["narrowest", "aggregate-first", "transform-first"]),
    all_reduce=st.sampled_from(["ring", "tree", "halving-doubling", "multi-port", "auto"]),
    wafer=st.sampled_from(WAFERS),
    routers=st.sampled_from(list(ROUTERS)),
)
@pytest.mark.slow
def test_strategies_combine(kind, shape, dataflow, strategies, order, all_reduce, wafer, routers):
    chosen = {key: value for name in strategies for key, value in STRATEGIES[name].items()}
    chosen |= {"model__order": "narrowest" if kind == "gat" else order}
    wafer = build_wafer(wafer[0], {"faults.tiles": wafer[1]} | ROUTERS[routers])
    problem = make_problem(kind, shape, 24, training__all_reduce=all_reduce, **chosen)
    trace = check_training(problem, wafer, dataflow).trace
    compiled, reference = simulate(trace, wafer), simulate(trace, wafer, "simpy")
    assert compiled.messages.equals(reference.messages)
    assert compiled.cycles == reference.cycles >= compiled.bound.cycles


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
    placement = cases.scattered(problem.graph, wafer, dataflow)
    first, second = place_layers(problem.batch, placement, wafer, problem.costs, problem.workload)

    legs = [first.fetch, first.plan.rows, *first.plan.sums]
    assert sum(map(len, legs)) > 15
    for which, leg in enumerate(legs):
        for dropped in range(len(leg)):
            kept = np.arange(len(leg)) != dropped
            faulty = list(legs)
            faulty[which] = replace(
                leg, vertex=leg.vertex[kept], src=leg.src[kept], dst=leg.dst[kept]
            )
            plan = replace(first.plan, rows=faulty[1], sums=tuple(faulty[2:]))
            layers = [replace(first, fetch=faulty[0], plan=plan), second]
            with pytest.raises((KeyError, AssertionError)):
                check_against_one_machine(problem, placement, layers, tile_by_tile.Network())
