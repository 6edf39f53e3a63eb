"""What each strategy does to a step, apart from the arithmetic that test_arithmetic.py proves."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from nocsim import InputError, NotApplicableError, simulate
from nocsim.gnn import Placement, build_step, layer_costs, load_workload, sample_batches
from nocsim.gnn.strategy.groups import tile_groups, working_wafer
from nocsim.mapping import MappingProblem, place
from nocsim.wafer import build_wafer
from tests.gnn import cases

GRAPH = cases.random_graph(300, 2400)
MESH = cases.wafer("mesh:4x4")
WIDE = {"graph__features": 512, "model__hidden": 32, "sampler__batch": 64}
EXAMPLE = Path(__file__).parents[2] / "workloads" / "lower_degree_dataflow.py"


def placed(wafer=MESH, dataflow="pull", graph=GRAPH, **settings):
    workload = cases.workload(**WIDE | settings)
    homes = cases.scattered(graph, working_wafer(wafer, workload), dataflow)
    return place(homes, graph, wafer, workload), workload


def step_with(wafer=MESH, dataflow="pull", **settings):
    placement, workload = placed(wafer, dataflow, **settings)
    batches = sample_batches(GRAPH, workload)
    return build_step(batches, placement, wafer, layer_costs(GRAPH, workload), workload)


def cycles_with(wafer=MESH, **settings):
    return simulate(step_with(wafer, **settings).trace, wafer).cycles


def memory_with(wafer=MESH, dataflow="pull", **settings):
    placement, workload = placed(wafer, dataflow, **settings)
    return MappingProblem.of(GRAPH, wafer, workload).memory(placement)


def test_data_parallel_tiles_fetch_inputs_and_compute_hidden_rows_again():
    # Targets 3 and 4, on two tiles, both read vertex 2, which reads 0 and 1 on a third tile.
    graph = cases.directed([(0, 2), (1, 2), (2, 3), (2, 4)], 5, train_vertices=np.array([3, 4]))
    workload = cases.workload(graph__features=16, model__hidden=16, model__kind="gcn")
    wafer = cases.wafer("mesh:3x1")
    step = cases.first_step(graph, Placement([1, 1, 1, 0, 2], "data-parallel"), wafer, workload)
    assert sorted(cases.sent(step.trace, "forward 1")) == [(1, 0, 3 * 32), (1, 2, 3 * 32)]
    assert step.exchange_bytes == 6 * 32
    # Each target's tile has 2 rows in layer 1 and 1 in layer 2. Only layer 2 has an input gradient.
    assert step.dense_flops == 2 * (2 * 16 * 16) * (2 * 2 + 1 * 3)


@pytest.mark.parametrize("dataflow", ["pull", "cover", "data-parallel"])
@pytest.mark.parametrize("order", ["aggregate-first", "transform-first"])
def test_a_whole_cache_leaves_nothing_to_send_in_layer_1(dataflow, order):
    step = step_with(MESH, dataflow, training__feature_cache_mib="auto", model__order=order)
    assert cases.sent(step.trace, "forward 1") == cases.sent(step.trace, "backward 1") == []


def test_a_cache_keeps_the_rows_that_are_needed_most():
    # Tile 0 has the targets 0, 1 and 2. They read vertex 3 once, 4 three times and 5 twice.
    pairs = [(3, 0), (4, 0), (4, 1), (4, 2), (5, 1), (5, 2)]
    graph, wafer = cases.directed(pairs, 6, train_vertices=np.arange(3)), cases.wafer("mesh:2x1")
    for n_rows, expected in (1, [4]), (2.9, [4, 5]), (9, [3, 4, 5]):
        workload = cases.workload(
            sampler__batch=1, sampler__fanouts=[5], training__feature_cache_mib=n_rows * 256 / 2**20
        )
        cache = place([0, 0, 0, 1, 1, 1], graph, wafer, workload).cache
        assert [ids.tolist() for ids in cache.nonzero()] == [[0] * len(expected), expected]


@pytest.mark.parametrize("dataflow", ["pull", "push", "data-parallel"])
@pytest.mark.parametrize("order", ["aggregate-first", "transform-first"])
@pytest.mark.parametrize("split", [1, 4])
def test_a_cache_takes_only_the_spare_memory(dataflow, order, split):
    settings = {"model__order": order, "training__feature_split": split}
    needed = memory_with(MESH, dataflow, **settings).total_bytes.max()
    tight = build_wafer("mesh:4x4", {"tile.memory_mib": (needed + 9000) / 2**20})
    memory = memory_with(tight, dataflow, training__feature_cache_mib="auto", **settings)
    assert memory.parts["copies"].sum() > 0
    assert memory.share <= 1


def test_with_no_spare_memory_a_cache_changes_nothing():
    full = build_wafer("mesh:4x4", {"tile.memory_mib": 0.01})
    cached, plain = step_with(full, training__feature_cache_mib=5).trace, step_with(full).trace
    np.testing.assert_equal(cached.messages.columns(), plain.messages.columns())
    np.testing.assert_equal(cached.tasks.columns(), plain.tasks.columns())


def test_a_cache_does_not_depend_on_the_timed_batches():
    few, many = (placed(training__feature_cache_mib=0.01, training__batches=n)[0] for n in (1, 9))
    assert few.cache.nnz == 16 * 10 and (few.cache != many.cache).nnz == 0


def test_a_step_refuses_a_placement_whose_cache_was_never_filled():
    workload = cases.workload(training__feature_cache_mib=1)
    with pytest.raises(InputError, match=r"nocsim\.mapping\.place"):
        cases.first_step(GRAPH, cases.scattered(GRAPH, MESH), MESH, workload)


def test_the_account_of_a_tile_by_hand():
    # Vertices 0 and 1 live on tile 0, and vertex 2 on tile 1. A value takes 2 bytes.
    graph, wafer = cases.directed([(0, 2), (1, 2), (2, 0)], 3), cases.wafer("mesh:2x1")
    workload = cases.workload(
        sampler__kind="full",
        model__kind="gcn",
        graph__features=4,
        model__hidden=8,
        graph__classes=2,
    )
    parts = MappingProblem.of(graph, wafer, workload).memory(Placement([0, 0, 1])).parts
    assert {name: held.tolist() for name, held in parts.items()} == {
        "features": [2 * 4 * 2, 4 * 2],
        "copies": [0, 0],
        "edges": [(2 + 1) * 4, 3 * 4],
        "activations": [2 * (4 + 8 + 2 + 2) * 2, (4 + 8 + 2 + 2) * 2],
        "weights": [2 * (4 * 8 + 8 * 2) * 2] * 2,
        "rows_in_flight": [4 * 2, 2 * 4 * 2],
    }


def test_groups_go_down_the_columns_and_leave_spare_tiles_idle():
    split = cases.workload(training__feature_split=2)
    assert tile_groups(MESH, split).members[:4].tolist() == [[0, 4], [8, 12], [9, 13], [1, 5]]
    assert tile_groups(cases.wafer("mesh:3x3"), split).members.shape == (4, 2)
    for wafer in build_wafer(nx.petersen_graph()), cases.wafer("ring:6"), cases.wafer("round:6"):
        assert sorted(tile_groups(wafer, split).members.ravel()) == wafer.live_tiles.tolist()


@pytest.mark.parametrize("kind", ["sage", "gcn", "gin", "gat"])
@pytest.mark.parametrize("order", ["aggregate-first", "transform-first"])
@pytest.mark.parametrize("strategy", [{"training__feature_split": 4}, {"training__overlap": True}])
def test_products_that_stand_apart_cost_the_same_arithmetic(kind, order, strategy):
    model = {"model__kind": kind, "model__order": "narrowest" if kind == "gat" else order}
    expected = step_with(**model).dense_flops
    assert step_with(**model, **strategy).dense_flops == pytest.approx(expected, rel=1e-12)


def test_weights_that_overflow_a_tile_fit_once_they_are_split():
    small = build_wafer("mesh:4x4", {"tile.memory_mib": 3})
    wide = {"graph.features": 8192, "model.hidden": 64, "sampler.batch": 16}  # 4 MiB of weights.
    with pytest.raises(NotApplicableError, match="weights alone"):
        place("aster", GRAPH, small, load_workload(None, wide))
    split = load_workload(None, wide | {"training.feature_split": 4})
    placement = place("aster", GRAPH, small, split)
    assert MappingProblem.of(GRAPH, small, split).memory(placement).share <= 1


def test_only_the_chosen_tiles_work():
    trace = step_with(training__tiles=4).trace
    x, y = MESH.grid.coordinates[np.unique(trace.tasks.tile)].T
    assert len(x) == 4 and np.ptp(x) == np.ptp(y) == 1


def test_a_sharded_update_changes_each_weight_once():
    n_weights = sum(cost.weights for cost in layer_costs(GRAPH, cases.workload(**WIDE)))
    saved = step_with().sparse_flops - step_with(training__shard_update=True).sparse_flops
    assert saved == pytest.approx(2 * n_weights * 15)


def test_accumulation_sums_the_gradients_once():
    one, three = step_with(), step_with(training__accumulate=3)
    assert three.all_reduce_bytes == one.all_reduce_bytes
    assert three.exchange_bytes == pytest.approx(3 * one.exchange_bytes, rel=0.1)


def test_overlap_and_steps_in_flight_hide_time():
    slow = build_wafer("mesh:4x4", {"tile.dense_flops_per_cycle": 512})
    assert cycles_with(slow, training__overlap=True) < 0.9 * cycles_with(slow)
    fetching = {"model__order": "aggregate-first", "training__batches": 1}
    assert cycles_with(slow, training__steps=3, **fetching) < 0.95 * 3 * cycles_with(
        slow, **fetching
    )


@pytest.mark.parametrize("order", ["aggregate-first", "transform-first"])
@pytest.mark.parametrize("split", [1, 2])
@pytest.mark.parametrize("overlap", [False, True])
def test_no_step_reads_stale_weights_or_sums_a_gradient_too_early(order, split, overlap):
    # At these speeds a task's cycles are its dense FLOPs or, in an update, its count of weights.
    speeds = {"tile.dense_flops_per_cycle": 1, "tile.sparse_flops_per_cycle": 1e15}
    wafer = build_wafer("mesh:2x2", speeds)
    trace = step_with(
        wafer, model__kind="gcn", model__order=order, training__feature_split=split,
        training__overlap=overlap, training__steps=2, training__update_flops=1e15,
        training__batches=1,
    ).trace  # fmt: skip
    tasks, graph = trace.tasks, cases.task_graph(trace)
    cycles = np.where(tasks.cycles > 1, tasks.cycles, 0)
    held = [512 * 32 // split, 32 * 16]

    def of(phase, tile):
        is_wanted = (tasks.phase == trace.phases.index(phase)) & (tasks.tile == tile)
        return np.flatnonzero(is_wanted & (cycles > 0))

    def done_before(task, phase, tile):
        return cycles[list(nx.ancestors(graph, task) & set(of(phase, tile)))].sum()

    for layer in (0, 1):
        work = of(f"forward {layer + 1}", 0)
        second_step = work[work > of("update", 0)[0]]
        for task, share in zip(second_step, np.cumsum(cycles[second_step]), strict=True):
            needed = sum(held[:layer]) + held[layer] * share / cycles[second_step].sum()
            assert done_before(task, "update", 0) >= 0.99 * needed

    updates = of("update", 0)
    first_step = updates[: len(updates) // 2]
    of_layer_1 = first_step[cycles[first_step] != held[1]]
    assert len(of_layer_1) == (8 if overlap else 1)
    for number, task in enumerate(of_layer_1, 1):
        for tile in (0, 1):  # Both hold the first slice.
            whole = cycles[of("backward 1", tile)].sum() / 2
            assert done_before(task, "backward 1", tile) >= 0.99 * whole * number / len(of_layer_1)


def test_a_task_takes_the_longer_of_its_arithmetic_and_its_memory_traffic():
    graph, workload = cases.directed([], 1), cases.workload(training__inference=True)
    for bytes_per_cycle, expected in (1e6, 8), (2, 128 + 2 * 128 * 128):
        wafer = build_wafer("mesh:1x1", {"tile.memory_bytes_per_cycle": bytes_per_cycle})
        tasks = cases.first_step(graph, Placement([0]), wafer, workload).trace.tasks
        # Layer 1 reads its two matrices and writes one row, in 4 x 128 x 128 FLOPs and a few more.
        assert tasks.cycles[tasks.phase == 0].max() in (expected, expected + 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"training__tiles": 17}, "has 16 live tiles"),
        ({"training__feature_split": 32}, "has 16 live tiles"),
        ({"training__tiles": 6, "training__feature_split": 4}, "whole groups"),
        ({"training__feature_split": 4, "graph__features": 3}, "cannot share 3 feature columns"),
        ({"training__feature_cache_mib": -1}, 'or "auto"'),
        ({"training__feature_cache_mib": True}, 'or "auto"'),
        ({"training__steps": 100, "training__accumulate": 100}, "limit of 1024"),
        ({"training__all_reduce": "rign"}, "did you mean 'ring'"),
        ({"model__order": ["aggregate-first", "wide"]}, "unknown order"),
        ({"model__order": ["narrowest"] * 3}, "more than the model's 2 layers"),
    ],
)
def test_settings_without_a_meaning_are_refused_with_the_reason(settings, message):
    with pytest.raises(InputError, match=message):
        step_with(**settings)


def test_custom_layers_cannot_be_split():
    with pytest.raises(InputError, match="custom layers do not say"):
        load_workload("custom-layers", {"training.feature_split": 2})


def test_each_layer_can_have_its_own_order():
    workload = cases.workload(**WIDE, model__order=["aggregate-first", "narrowest"])
    assert [cost.message_width for cost in layer_costs(GRAPH, workload)] == [512, 16]


def test_a_dataflow_can_be_a_function_or_a_file():
    as_pull = step_with(training__dataflow=lambda edges: edges.dst_home).trace
    np.testing.assert_equal(as_pull.messages.columns(), step_with().trace.messages.columns())
    own = step_with(training__dataflow=f"{EXAMPLE}:lower_degree").exchange_bytes
    assert step_with(MESH, "cover").exchange_bytes < own < step_with(MESH, "pull").exchange_bytes


@pytest.mark.parametrize(
    ("dataflow", "message"),
    [
        (lambda edges: edges.dst_home[1:], "a tile for each of the"),
        (lambda edges: edges.dst_home / 2, "whole numbers"),
        (lambda edges: edges.dst_home + 99, "which does no work"),
        (lambda edges: edges.missing, "raised AttributeError at .*test_strategies.py, line"),
    ],
)
def test_a_faulty_dataflow_is_named(dataflow, message):
    with pytest.raises(InputError, match=f"dataflow <lambda>.*{message}"):
        step_with(training__dataflow=dataflow)
