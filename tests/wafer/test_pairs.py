import numpy as np
import pytest

from nocsim import InputError
from nocsim.wafer import Walk, build_wafer

WAFERS = [
    ("torus:4x4", {}),
    ("mesh:4x3", {"router.routing": "adaptive"}),
    ("mesh:4x4", {"router.routing": "o1turn"}),
    ("cmesh:2x2", {}),
    ("mesh:5x5", {"faults.routers": [6], "faults.tiles": [13]}),
    ("mesh:1x1", {}),
]


@pytest.mark.parametrize(("name", "settings"), WAFERS)
def test_pairs_agree_with_the_arrays_of_all_pairs(name, settings):
    wafer, rng = build_wafer(name, settings), np.random.default_rng(0)
    src, dst = rng.integers(wafer.n_tiles, size=(2, 80))
    amount, cost = rng.random(80), rng.random(wafer.network.n_links)
    traffic = np.zeros((wafer.n_tiles,) * 2)
    np.add.at(traffic, (src, dst), amount)
    assert np.array_equal(wafer.hops_between(src, dst), wafer.hops[src, dst])
    assert np.allclose(wafer.link_loads_between(src, dst, amount), wafer.link_loads(traffic))
    for best in (False, True):
        expected = wafer.route_costs(cost, best)[src, dst]
        assert np.array_equal(wafer.route_costs_between(src, dst, cost, best), expected)


def test_hops_on_a_mesh_are_manhattan_distances():
    wafer = build_wafer("mesh:4x4")
    assert wafer.hops_between([[0], [5]], [0, 3, 15]).tolist() == [[0, 3, 6], [2, 3, 4]]
    assert wafer.hops_between([], []).shape == (0,)


@pytest.mark.parametrize("tile", [-1, 4, 0.5])
def test_a_tile_that_does_not_exist_is_refused(tile):
    with pytest.raises(InputError, match="0 to 3"):
        build_wafer("mesh:2x2").hops_between(0, tile)


def test_loads_can_be_kept_apart_by_class_of_vcs():
    wafer, traffic = build_wafer("ring:5"), np.zeros((5, 5))
    traffic[0, 1], traffic[4, 1] = 1, 10  # Only the second crosses the wrap link.
    vc_class = (wafer.routes.option_vcs == 0b1100).astype(int)
    loads = Walk(wafer.network, wafer.routes, wafer.live_tiles, vc_class).link_loads(traffic)
    link = (wafer.network.link_src == 0) & (wafer.network.link_dst == 1)
    assert loads.reshape(-1, 2)[link].tolist() == [[1, 10]]
