import re

import numpy as np
import pytest

from nocsim.base.errors import NotApplicableError
from nocsim.gnn import load_workload
from nocsim.mapping import MappingProblem, estimate, place
from nocsim.wafer import build_wafer
from tests.mapping.cases import FULL_BATCH, SAMPLED, communities, directed, path, simulated_cycles

both = pytest.mark.parametrize("mapper", ["aster", "congestion"])


def judged(mapper, wafer, workload=SAMPLED):
    placement = place(mapper, communities(600), wafer, workload)
    return placement, estimate(placement, MappingProblem.of(communities(600), wafer, workload))


@both
def test_slow_tiles_get_less_work(mapper):
    slow = {"tiles": [0, 5, 6], "dense_flops_per_cycle": 1024, "sparse_flops_per_cycle": 64}
    wafer = build_wafer("mesh:3x3", {"tile.classes": {"slow": slow}})
    placement, found = judged(mapper, wafer)
    assert len(set(placement.tile_of)) == 9
    assert found.compute_cycles < 0.5 * judged("mini-cut", wafer)[1].compute_cycles


@both
def test_a_small_memory_holds_less_and_the_others_share_the_rest(mapper):
    wafer = build_wafer("mesh:3x2", {"tile.classes": {"small": {"tiles": [1], "memory_mib": 0.15}}})
    placement, found = judged(mapper, wafer)
    assert judged("chunk-v", wafer)[1].memory_share > 1 >= found.memory_share
    assert len(set(placement.tile_of)) == 6
    assert found.imbalance < 1.7


@both
def test_slow_links_are_spared(mapper):
    wafer = build_wafer("chiplets:2x1,chiplet=2x3")
    assert wafer.network.link_cycles_per_flit.max() > 1
    assert judged(mapper, wafer)[1].link_cycles < 0.8 * judged("mini-cut", wafer)[1].link_cycles


def test_congestion_shortens_the_row_column_exchange():
    graph, wafer = communities(600), build_wafer("mesh:4x4")
    workload = load_workload(SAMPLED, {"training.dataflow": "row-column"})

    def mean_cycles(mapper):
        placements = (place(mapper, graph, wafer, workload, seed=seed) for seed in range(3))
        return np.mean([simulated_cycles(each, graph, wafer, workload) for each in placements])

    assert mean_cycles("congestion") < min(mean_cycles("scalagraph"), mean_cycles("mini-cut"))


@both
@pytest.mark.parametrize(
    "settings",
    [
        {"sampler.fanouts": [0, 0]},
        {"sampler.batch": 1, "training.inference": True},
        {"sampler.kind": "saint-walk", "sampler.batch": 20, "model.kind": "gat"},
        {"sampler.kind": "cluster", "sampler.clusters": 10, "sampler.clusters_per_batch": 2},
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_workload_on_a_star_with_strays(mapper, settings):
    star = directed([(0, leaf) for leaf in range(1, 60)], 90)
    tile_of = place(mapper, star, build_wafer("torus:2x3"), load_workload(None, settings)).tile_of
    assert np.bincount(tile_of, minlength=6).min() > 0


@both
def test_a_refusal_says_that_a_class_has_its_own_memory(mapper):
    def wafer_with(mib):
        return build_wafer("mesh:2x2", {"tile.classes": {"a": {"tiles": [1], "memory_mib": mib}}})

    # The weights and their gradients: 2 * (128 * 128 + 128 * 16) values of 2 bytes, twice.
    reason = r"tile 1 holds 0.125 MiB and the weights alone take 0.141 MiB.* class"
    with pytest.raises(NotApplicableError, match=reason) as refusal:
        place(mapper, path(8), wafer_with(0.125))
    enough = float(re.search(r"memory_mib to ([\d.]+)", str(refusal.value))[1])
    assert len(set(place(mapper, path(8), wafer_with(enough)).tile_of)) == 4


@both
def test_more_tiles_are_not_advised_where_they_cannot_help(mapper):
    with pytest.raises(NotApplicableError, match="largest vertex") as refusal:
        place(mapper, path(2), build_wafer("mesh:4x4", {"tile.memory_mib": 0.141}))
    assert "more tiles" not in str(refusal.value)


@both
@pytest.mark.parametrize("small_tile", range(4))
def test_a_tile_too_small_for_the_hub_still_gets_a_leaf(mapper, small_tile):
    star, workload = directed([(leaf, 0) for leaf in range(1, 5)], 5), FULL_BATCH
    profile = MappingProblem.of(star, "mesh:2x2", workload).profile
    one_leaf = (profile.weight_bytes + profile.memory_bytes[1] + 1) / 2**20
    small = {"tiles": [small_tile, (small_tile + 1) % 4], "memory_mib": one_leaf}
    wafer = build_wafer("mesh:2x2", {"tile.classes": {"small": small}})
    tile_of = place(mapper, star, wafer, workload).tile_of
    assert set(tile_of) == {0, 1, 2, 3}
    assert tile_of[0] not in small["tiles"]
