"""Expected values of the script form come from running the authors' script."""

import pytest

from nocsim.base.errors import InputError
from nocsim.platforms.devices import Design, load_fpga
from nocsim.platforms.hpgnn.script import script_search, script_shape
from nocsim.platforms.hpgnn.timing import layer_seconds, training_seconds, traversed_vertices

U250 = load_fpga("u250").fpga


def point(sampler, m, n):
    return next(p for p in script_search(sampler).points if (p.m, p.n) == (m, n))


@pytest.mark.parametrize(
    ("m", "n", "dsps", "luts", "neighbor", "subgraph"),
    [
        (64, 1, 432, 51_795, 52.6114, 7.0312),
        (256, 4, 1728, 244_060, 180.7386, 28.1250),
        (1024, 4, 5568, 605_020, 192.4860, 45.4045),
        (1024, 16, 6912, 1_123_760, 192.4860, 112.5000),
    ],
)
def test_the_scripts_points(m, n, dsps, luts, neighbor, subgraph):
    for sampler, millions in [("neighbor", neighbor), ("subgraph", subgraph)]:
        found = point(sampler, m, n)
        assert (found.dsps, found.luts, found.feasible) == (dsps, luts, True)
        assert found.vertices_per_second / 1e6 == pytest.approx(millions, abs=5.1e-5)


def test_the_scripts_infeasible_point():
    found = point("neighbor", 1, 32)
    assert (found.dsps, found.luts) == (3589, 1_432_950)
    assert not found.feasible
    assert found.vertices_per_second is None


@pytest.mark.parametrize(
    ("sampler", "best", "microseconds"),
    [
        ("neighbor", (1024, 4), [(2271.48, 916.13, 480.00), (66.49, 56.70, 54.61)]),
        ("subgraph", (1024, 16), [(60.95, 90.85, 146.67), (20.32, 90.85, 146.67)]),
    ],
)
def test_the_scripts_optima(sampler, best, microseconds):
    space = script_search(sampler)
    assert (space.best.m, space.best.n) == best
    assert space.n_feasible == 59
    times = layer_seconds(script_shape(sampler), U250, space.best.design)
    assert [tuple(round(1e6 * time, 2) for time in layer) for layer in times] == microseconds


@pytest.mark.parametrize(
    ("widths", "neighbor", "subgraph"),
    [
        ((500, 256, 7), 8.729, 3.107),
        ((602, 256, 41), 7.275, 2.642),
        ((300, 256, 100), 14.351, 4.500),
        ((200, 256, 107), 21.167, 5.863),
    ],
)
def test_the_papers_form_has_real_widths_and_a_backward_pass(widths, neighbor, subgraph):
    for sampler, millions in [("neighbor", neighbor), ("subgraph", subgraph)]:
        shape = script_shape(sampler, widths)
        seconds = training_seconds(shape, U250, Design(m=1024, n=16))
        assert traversed_vertices(shape) / seconds / 1e6 == pytest.approx(millions, abs=5.1e-4)


def test_a_larger_board_is_searched_to_its_own_limits():
    board = load_fpga("u250", {"fpga.dsps": 10**6, "fpga.luts": 10**8})
    best = script_search("subgraph", board).best
    assert best.m > 2048
    assert best.n > 32


@pytest.mark.parametrize(
    ("key", "value", "needed"), [("fpga.dsps", 117, "117 DSPs"), ("fpga.luts", 1000, "22,185 LUTs")]
)
def test_a_board_too_small_for_any_design(key, value, needed):
    with pytest.raises(InputError, match=f"too small for any design.*{needed}.*{key}"):
        script_search("neighbor", load_fpga("u250", {key: value}))


def test_a_board_with_room_for_one_design():
    space = script_search("neighbor", load_fpga("u250", {"fpga.dsps": 118}))
    assert (space.n_feasible, space.best.m, space.best.n) == (1, 1, 1)
