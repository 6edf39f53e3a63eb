import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.engine import simulate
from nocsim.gnn import (
    DATAFLOWS,
    Placement,
    build_step,
    layer_costs,
    sample_batches,
    traffic_profile,
)
from nocsim.gnn.step import program
from nocsim.wafer import build_wafer
from tests.gnn import cases

GRAPH = cases.random_graph(200, 1500)
SMALL = {"sampler__batch": 20, "model__hidden": 16, "graph__features": 16}
SAMPLERS = ["neighbor", "full", "saint-node", "saint-edge", "saint-walk", "cluster"]


def step_on(wafer, dataflow="pull", graph=GRAPH, **settings):
    placement = cases.scattered(graph, wafer, dataflow)
    return cases.first_step(graph, placement, wafer, cases.workload(**SMALL | settings))


@pytest.mark.parametrize("dataflow", DATAFLOWS)
def test_the_exchange_is_the_step_without_compute_and_all_reduce(dataflow):
    step = step_on(cases.wafer("torus:3x3", (4,)), dataflow, model__kind="gat")
    whole, exchange = step.trace, step.exchange_trace
    assert whole.phases == (*exchange.phases, "all-reduce", "update")
    kept = whole.messages.take(whole.messages.phase < len(exchange.phases))
    np.testing.assert_equal(exchange.messages.columns(), kept.columns())
    assert whole.tasks.cycles.any() and not exchange.tasks.cycles.any()


def test_there_is_no_barrier():
    # Tiles 0 and 1 exchange nothing with tile 2, which has all the work.
    pairs = [(0, 1), *((u, v) for u in range(2, 40) for v in range(2, 40))]
    wafer, workload = cases.wafer("mesh:3x1"), cases.workload(sampler__kind="full")
    step = cases.first_step(
        cases.directed(pairs, 40), Placement([0, 1] + [2] * 38), wafer, workload
    )
    finished = simulate(step.trace, wafer).tasks.groupby(["tile", "phase"], observed=True).finished
    assert finished.max()[1, "backward 1"] < finished.max()[2, "forward 1"]


def test_each_tile_works_at_its_own_speed():
    slow = {"tiles": [1], "dense_flops_per_cycle": 0.5, "sparse_flops_per_cycle": 0.5}
    speeds = {"tile.dense_flops_per_cycle": 1, "tile.sparse_flops_per_cycle": 1}
    wafer = build_wafer("mesh:2x1", speeds | {"tile.classes": {"slow": slow}})
    step = cases.first_step(
        cases.undirected([(0, 1)], 2), Placement([0, 1]), wafer, cases.workload()
    )
    fast_cycles, slow_cycles = np.bincount(step.trace.tasks.tile, step.trace.tasks.cycles)
    assert slow_cycles == 2 * fast_cycles == step.dense_flops + step.sparse_flops


def test_inference_is_the_forward_pass_alone():
    wafer = cases.wafer("mesh:2x2")
    training, inference = step_on(wafer), step_on(wafer, training__inference=True)
    assert inference.trace.phases == ("forward 1", "forward 2")
    assert inference.all_reduce_bytes == 0
    for phase in inference.trace.phases:
        assert cases.sent(inference.trace, phase) == cases.sent(training.trace, phase)


@pytest.mark.parametrize("dataflow", DATAFLOWS)
def test_one_tile_has_no_traffic_and_a_finite_time(dataflow):
    wafer = cases.wafer("mesh:1x1")
    step = step_on(wafer, dataflow)
    assert step.byte_hops == step.trace.messages.bytes.sum() == 0
    assert simulate(step.trace, wafer).cycles > simulate(step.exchange_trace, wafer).cycles > 0


@pytest.mark.parametrize("dataflow", DATAFLOWS)
@pytest.mark.parametrize("kind", SAMPLERS)
@pytest.mark.parametrize("pairs", [[], [(0, 1), (1, 2)]])
def test_three_vertices_on_sixteen_tiles(dataflow, kind, pairs):
    graph, wafer = cases.directed(pairs, 3), cases.wafer("mesh:4x4")
    result = simulate(step_on(wafer, dataflow, graph, sampler__kind=kind).trace, wafer)
    assert sorted(result.tasks.tile[result.tasks.phase == "update"]) == list(range(16))
    profile = traffic_profile(graph, cases.workload(sampler__kind=kind), np.random.default_rng(0))
    assert np.isfinite(profile.dense_flops + profile.sparse_flops + profile.memory_bytes).all()


def test_a_batch_of_the_wrong_depth_is_refused():
    wafer, deep = cases.wafer("mesh:2x2"), cases.workload(sampler__fanouts=[2, 2, 2])
    batch = sample_batches(GRAPH, cases.workload())[0]
    with pytest.raises(InputError, match="2 layers and the model 3"):
        build_step(batch, cases.scattered(GRAPH, wafer), wafer, layer_costs(GRAPH, deep), deep)


def test_too_many_messages_are_refused(monkeypatch):
    monkeypatch.setattr(program, "MAX_MESSAGES", 50)
    with pytest.raises(InputError, match="over the limit of 50; sample smaller batches"):
        step_on(cases.wafer("mesh:2x2"))


def test_a_task_too_long_to_count_is_refused():
    wafer = build_wafer("mesh:1x1", {"tile.dense_flops_per_cycle": 1e-6})
    with pytest.raises(InputError, match="check the tiles' speeds"):
        step_on(wafer, graph__features=2**24, model__hidden=2**24)
