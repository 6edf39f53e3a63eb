"""`aster` and `congestion` follow the strategy, and can share their work."""

import numpy as np
import pytest

from nocsim.gnn import load_workload
from nocsim.mapping import MappingProblem, SharedWork, estimate, place
from nocsim.mapping.mappers import first_placement
from nocsim.wafer import build_wafer
from tests.mapping.cases import FULL_BATCH, SAMPLED, communities, directed, simulated_cycles

both = pytest.mark.parametrize("mapper", ["aster", "congestion"])
WIDE = load_workload(SAMPLED, {"graph.features": 1024, "model.order": "aggregate-first"})


def with_and_without(mapper, settings, workload=WIDE):
    """The placements made with and without knowing of a strategy, both run under it."""
    graph, wafer = communities(600), build_wafer("mesh:4x4")
    told = load_workload(workload, settings)
    untold = place(place(mapper, graph, wafer, workload).tile_of, graph, wafer, told)
    placed = place(mapper, graph, wafer, told)
    return placed, untold, MappingProblem.of(graph, wafer, told)


@both
def test_placing_on_groups_sends_less_than_placing_on_tiles(mapper):
    settings = {"training.feature_split": 4, "training.dataflow": "pull"}
    placed, untold, problem = with_and_without(mapper, settings)
    ours, blind = (estimate(each, problem) for each in (placed, untold))
    assert ours.traffic_bytes.sum() < blind.traffic_bytes.sum()
    assert len(set(placed.tile_of)) == 16


@both
def test_rows_that_the_cache_serves_make_way_for_even_work(mapper):
    settings = {"training.feature_cache_mib": "auto", "training.dataflow": "pull"}
    placed, untold, problem = with_and_without(
        mapper, settings, load_workload(WIDE, {"sampler.kind": "full"})
    )
    assert estimate(placed, problem).imbalance < estimate(untold, problem).imbalance


@both
@pytest.mark.filterwarnings("ignore:training.feature_cache_mib has no effect")
def test_a_cache_that_holds_no_row_changes_no_placement(mapper):
    tiny = load_workload(WIDE, {"training.feature_cache_mib": 1e-6})
    with_cache, without = (place(mapper, communities(400), "mesh:3x2", w) for w in (tiny, WIDE))
    assert with_cache.tile_of.tolist() == without.tile_of.tolist()


@both
def test_data_parallel_spreads_the_targets_and_not_their_inputs(mapper, tmp_path):
    # Four targets read the same 40 vertices, and nothing else is a target.
    graph = directed([(source, target) for target in range(4) for source in range(4, 44)], 44)
    (tmp_path / "targets.txt").write_text("0\n1\n2\n3\n")
    settings = {
        "training.dataflow": "data-parallel",
        "graph.train_vertices": str(tmp_path / "targets.txt"),
        "model.hidden": 4096,
    }
    tile_of = place(mapper, graph, "mesh:2x2", load_workload(None, settings)).tile_of
    assert sorted(tile_of[:4]) == [0, 1, 2, 3]


@both
@pytest.mark.parametrize(
    "settings",
    [
        {"training.tiles": 6, "training.feature_split": 2, "training.feature_cache_mib": 0.02},
        {"training.feature_split": 4, "model.order": "transform-first"},
        {"training.feature_split": 4, "training.dataflow": "data-parallel"},
        {"training.feature_split": 12, "sampler.fanouts": [5]},
        {"training.feature_split": 12},
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_working_tile_gets_vertices(mapper, settings):
    workload = load_workload(WIDE, settings)
    wafer = build_wafer("torus:3x4", {"router.multicast": True, "router.reduce": True})
    working = MappingProblem.of(communities(400), wafer, workload).wafer.live_tiles
    assert set(place(mapper, communities(400), wafer, workload).tile_of) == set(working)


def test_aster_balances_the_work_where_that_is_most_of_the_step():
    graph, wafer = communities(), build_wafer("mesh:4x4")
    workload = load_workload(FULL_BATCH, {"graph.features": 8000, "training.inference": True})
    aster, mini_cut = (
        simulated_cycles(place(mapper, graph, wafer, workload), graph, wafer, workload, "trace")
        for mapper in ("aster", "mini-cut")
    )
    assert aster < 1.02 * mini_cut


@both
def test_a_wafer_with_several_windows_is_placed_well(mapper):
    graph, wafer = communities(), build_wafer("mesh:12x12")
    problem = MappingProblem.of(graph, wafer, SAMPLED)
    ours, cut = (estimate(place(m, graph, wafer, SAMPLED), problem) for m in (mapper, "mini-cut"))
    assert ours.byte_hops < 0.7 * cut.byte_hops


def test_shared_work_partitions_once_and_changes_no_placement(monkeypatch):
    def placed(mapper, shared, seed=0, workload=SAMPLED):
        return place(mapper, communities(400), "mesh:3x2", workload, seed=seed, shared=shared)

    alone = {mapper: placed(mapper, None).tile_of for mapper in ("aster", "congestion")}
    calls, shared, partition = [], SharedWork(), first_placement.partition
    monkeypatch.setattr(
        first_placement, "partition", lambda *a, **k: calls.append(1) or partition(*a, **k)
    )

    for mapper, tile_of in alone.items():
        assert np.array_equal(placed(mapper, shared).tile_of, tile_of)
    overlapping = load_workload(SAMPLED, {"training.overlap": True, "training.all_reduce": "tree"})
    assert np.array_equal(placed("aster", shared, workload=overlapping).tile_of, alone["aster"])

    assert len(calls) == 1
    assert shared.saved_seconds > 0
    placed("aster", shared, seed=1)
    placed("aster", shared, workload=WIDE)
    assert len(calls) == 3
