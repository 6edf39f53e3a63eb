import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.engine import simulate, sweep_load
from nocsim.trace import Messages, Trace
from nocsim.wafer import Move, build_wafer, describe_wafer
from nocsim.wafer.routing import walk
from tests.wafer.routes import paths, router_graph, routes

WEST_FIRST = f"{Path(__file__).parents[2]}/topologies/west_first.py:route"
LOWER, UPPER, ALL = {0, 1}, {2, 3}, {0, 1, 2, 3}


def vcs_by_route(wafer, src, dst):
    ends = wafer.network.link_dst
    return {
        tuple(int(ends[link]) for link, _ in hops): [vcs for _, vcs in hops]
        for _, hops in routes(wafer, src, dst)
    }


@pytest.mark.parametrize(
    ("routing", "expected"),
    [
        ("auto", {(1, 2, 5): [ALL] * 3}),
        ("xy", {(1, 2, 5): [ALL] * 3}),
        ("DOR", {(1, 2, 5): [ALL] * 3}),
        ("yx", {(3, 4, 5): [ALL] * 3}),
        ("o1turn", {(1, 2, 5): [LOWER] * 3, (3, 4, 5): [UPPER] * 3}),
        (WEST_FIRST, {path: [ALL] * 3 for path in [(1, 2, 5), (1, 4, 5), (3, 4, 5)]}),
    ],
)
def test_routes_across_a_mesh(routing, expected):
    assert vcs_by_route(build_wafer("mesh:3x3", {"router.routing": routing}), 0, 5) == expected


def test_torus_keeps_its_class_over_the_wrap_link_and_chooses_again_in_each_dimension():
    wafer = build_wafer("torus:7x7")
    assert vcs_by_route(wafer, 5, 1) == {(6, 0, 1): [UPPER] * 3}
    assert vcs_by_route(wafer, 1, 5) == {(0, 6, 5): [LOWER] * 3}
    assert vcs_by_route(wafer, 6, 15) == {(0, 1, 8, 15): [UPPER, UPPER, LOWER, LOWER]}


def test_each_dimension_of_a_torus_has_its_own_coin():
    wafer = build_wafer("torus:4x4")
    assert [chance for chance, _ in routes(wafer, 0, 10)] == [0.25] * 4
    assert paths(wafer, 0, 10) == {(x, 2, y, 10) for x in (1, 3) for y in (6, 14)}


def test_one_way_ring_changes_class_at_its_dateline():
    assert vcs_by_route(build_wafer("oneway-torus:5"), 3, 2) == {
        (4, 0, 1, 2): [UPPER, UPPER, LOWER, LOWER]
    }


def test_adaptive_offers_every_shortest_path_and_escapes_by_xy():
    wafer = build_wafer("mesh:3x3", {"router.routing": "adaptive"})
    shortest = nx.all_shortest_paths(router_graph(wafer), 0, 8)
    assert paths(wafer, 0, 8) == {tuple(path[1:]) for path in shortest}
    assert wafer.routes.atomic_vcs == 0b1110
    (escape,) = [hops for _, hops in routes(wafer, 0, 8) if all(vcs == {0} for _, vcs in hops)]
    assert [wafer.network.link_dst[link] for link, _ in escape] == [1, 2, 5, 8]


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize(
    ("source", "settings"),
    [
        ("torus:4x3", {"faults.tiles": [5]}),
        ("cmesh:2x2,concentration=2", {"router.routing": "o1turn", "faults.tiles": [0]}),
        ("mesh:3x3", {"router.routing": "adaptive"}),
        ("hex:3x3", {"router.routing": "adaptive", "faults.links": [[3, 4]]}),
        ("oneway-torus:3x3", {"faults.routers": [4]}),
    ],
)
def test_loads_and_costs_are_those_of_the_listed_routes(source, settings, in_memory, monkeypatch):
    monkeypatch.setattr(walk, "_BLOCK_NODES", 40)
    monkeypatch.setattr(walk, "_KEPT_STEPS", 2**20 * in_memory)
    wafer = build_wafer(source, settings)
    rng = np.random.default_rng(0)
    traffic, link_cost = rng.random((wafer.n_tiles,) * 2), rng.random(wafer.network.n_links)
    loads, mean, least = np.zeros_like(link_cost), np.zeros_like(traffic), np.zeros_like(traffic)
    for pair in itertools.product(wafer.live_tiles, repeat=2):
        listed = [(chance, [link for link, _ in hops]) for chance, hops in routes(wafer, *pair)]
        least[pair] = min(link_cost[links].sum() for _, links in listed)
        for chance, links in listed:
            np.add.at(loads, links, chance * traffic[pair])
            mean[pair] += chance * link_cost[links].sum()
    for _ in range(2):  # The second time, the steps may come from memory.
        assert wafer.link_loads(traffic) == pytest.approx(loads)
        assert wafer.route_costs(link_cost) == pytest.approx(mean)
        assert wafer.route_costs(link_cost, best=True) == pytest.approx(least)


def test_arrays_of_the_wrong_shape_are_refused():
    wafer = build_wafer("mesh:2x2")
    with pytest.raises(InputError, match=r"must be \(4, 4\)"):
        wafer.link_loads(np.ones((3, 3)))
    with pytest.raises(InputError, match=r"must be \(8,\)"):
        wafer.route_costs(np.ones(7))


@pytest.mark.parametrize("seed", range(5))
def test_auto_keeps_a_damaged_mesh_short_and_balanced(seed):
    wafer = build_wafer("mesh:16x16", {"faults.link_rate": 0.02}, seed=seed)
    facts = describe_wafer(wafer)
    assert facts["mean_hops"] <= 1.03 * nx.average_shortest_path_length(router_graph(wafer))
    assert facts["throughput_bound"] >= 0.7 * 4 / 16
    # No routing carries more than 4 / 16 across a healthy mesh's bisection.
    assert not sweep_load(wafer, 0.6 * 4 / 16, cycles=4000).points[0].saturated


def test_lone_stream_runs_at_full_rate_on_balanced_routes():
    wafer = build_wafer("hex:4x4")
    for src, dst in itertools.permutations(range(0, 16, 3), 2):
        cycles = simulate(Trace(Messages.of(src, dst, 400 * 32)), wafer).cycles
        assert cycles < 400 + 5 * wafer.hops[src, dst] + 15


def test_auto_steers_load_off_one_narrow_link():
    narrow = {"link.classes.narrow": {"between": [[27, 28]], "cycles_per_flit": 4}}
    by_xy = describe_wafer(build_wafer("mesh:8x8", {**narrow, "router.routing": "xy"}))
    assert by_xy["throughput_bound"] == pytest.approx(0.5 / 4)
    assert describe_wafer(build_wafer("mesh:8x8", narrow))["throughput_bound"] > 0.3


@pytest.mark.parametrize("vcs", [1, 2, 3, 5, 32])
def test_auto_routes_a_torus_with_any_number_of_vcs(vcs):
    wafer = build_wafer("torus:6x6", {"router.vcs": vcs})
    assert wafer.routing == ("balanced" if vcs == 1 else "dimension-order")
    assert np.bitwise_or.reduce(wafer.routes.option_vcs) == 2**vcs - 1


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (
            "mesh:3x3",
            {"router.routing": "xy", "faults.links": [[0, 1]]},
            "no live link at router 1",
        ),
        ("hex:3x3", {"router.routing": "yx"}, "rows and columns; set router.routing to 'auto'"),
        ("mesh:3x3", {"router.routing": "o1turn", "router.vcs": 1}, "4 channels wait"),
        ("mesh:3x3", {"router.routing": "adaptive", "router.vcs": 1}, "router.vcs to 2 or more"),
        ("oneway-torus:4", {"router.vcs": 1}, "router.vcs to 2 or more"),
        ("mesh:3x3", {"router.routing": "adaptve"}, "did you mean 'adaptive'"),
        ("mesh:3x3", {"router.routing": "none.py:route"}, "none.py: no such file"),
    ],
)
def test_routing_that_cannot_work_is_refused(source, settings, message):
    with pytest.raises(InputError, match=message):
        build_wafer(source, settings)


def test_function_can_keep_state_and_choose_vcs():
    def dateline(query):
        to = (query.router + 1) % 5
        return Move(to, vcs=[query.state], state=1 if to == 0 else query.state)

    wafer = build_wafer("ring:5", routing=dateline)
    assert vcs_by_route(wafer, 3, 1) == {(4, 0, 1): [{0}, {0}, {1}]}
    assert vcs_by_route(build_wafer(wafer, {"router.vcs": 2}), 4, 1) == {(0, 1): [{0}, {1}]}


def test_function_can_start_packets_in_several_states():
    def straight(query):
        return Move(query.destination, vcs=[query.state])

    straight.first_states = 3
    wafer = build_wafer("ring:3", routing=straight)
    assert [hops[0][1] for _, hops in routes(wafer, 0, 1)] == [{0}, {1}, {2}]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda query: query.neighbours[0], "loops through router"),
        (lambda query: 1 / 0, "at router 3, for destination 0 in state 0.*ZeroDivisionError"),
        (lambda query: None, "gave no move"),
        (lambda query: [], "gave no move"),
        (lambda query: "east", "use whole numbers"),
        (lambda query: 0, r"chose router 0; its live links lead to \(2,\)"),
        (lambda query: Move(2, vcs=[4]), "use some of 0 to 3"),
        (lambda query: Move(2, vcs=1), "a list of them for vcs"),
        (lambda query: Move(2, state=64), "use 0 to 63"),
        (lambda query: [Move(2), Move(2, vcs=[1])], "two moves to router 2 on one VC"),
    ],
)
def test_faulty_function_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        build_wafer("mesh:4x1", routing=function)
