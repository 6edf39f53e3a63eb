"""What `congestion` knows of VC classes, and when it gives up `cover`."""

import numpy as np
import pytest

from nocsim.gnn import load_workload
from nocsim.graphs import Graph
from nocsim.mapping import place
from nocsim.mapping.refine.link_costs import LinkLoads
from nocsim.wafer import build_wafer
from tests.mapping.cases import FULL_BATCH, communities, simulated_cycles


def dense_graph():
    src, dst = np.random.default_rng(0).integers(400, size=(2, 40_000))
    return Graph.from_edges(src, dst, 400)


def one_flow(n_tiles, src, dst, flits):
    traffic = np.zeros((n_tiles, n_tiles))
    traffic[src, dst] = flits
    return traffic


def test_a_mesh_has_only_its_links():
    wafer = build_wafer("mesh:3x1", {"link.cycles_per_flit": 2})
    loads = LinkLoads(wafer).loads(one_flow(3, 0, 2, 10))
    assert sorted(loads) == [0, 0, 20, 20]


def test_flows_in_one_class_weigh_more_than_flows_that_only_share_the_wire():
    wafer = build_wafer("torus:7x1")
    lanes, n_links = LinkLoads(wafer), wafer.network.n_links
    # Both pairs of flows meet on the link from 1 to 2, but 6 to 2 wraps round, in the other class.
    same = lanes.loads(one_flow(7, 1, 3, 10) + one_flow(7, 0, 2, 10))
    apart = lanes.loads(one_flow(7, 1, 3, 10) + one_flow(7, 6, 2, 10))
    assert same[:n_links].max() == apart[:n_links].max() == 20
    assert same[n_links:].max() > 1.1 * apart[n_links:].max()


@pytest.mark.parametrize("form", ["mesh:3x3", "torus:4x4", "torus:3x3x3"])
def test_route_costs_are_the_gradient_of_the_weighted_loads(form):
    wafer, rng = build_wafer(form), np.random.default_rng(0)
    lanes, traffic = LinkLoads(wafer), rng.random((wafer.n_tiles,) * 2)
    loads = lanes.loads(traffic)
    weights = rng.random(len(loads))
    expected = weights @ loads + 0.5 * (traffic * wafer.hops).sum()
    assert (lanes.route_costs(weights, 0.5) * traffic).sum() == pytest.approx(expected, rel=1e-5)


def test_a_dense_graph_falls_back_on_row_column_and_says_so(capsys):
    graph, wafer = dense_graph(), build_wafer("mesh:4x4")
    covering = load_workload(FULL_BATCH, {"training.dataflow": "cover"})
    forbidden = place("congestion", graph, wafer, covering)
    assert forbidden.dataflow == "cover"
    assert "row-column" not in capsys.readouterr().err

    ours, hashed = (place(name, graph, wafer, FULL_BATCH) for name in ("congestion", "scalagraph"))

    assert ours.dataflow == "row-column"
    assert "congestion uses the row-column dataflow" in capsys.readouterr().err
    cycles = [simulated_cycles(p, graph, wafer, FULL_BATCH, "trace") for p in (ours, hashed)]
    assert cycles[0] <= 1.02 * cycles[1]
    assert cycles[1] < simulated_cycles(forbidden, graph, wafer, covering, "trace")


def test_a_sparse_graph_keeps_cover():
    placement = place("congestion", communities(600), build_wafer("mesh:4x4"), FULL_BATCH)
    assert placement.dataflow == "cover"


@pytest.mark.parametrize(
    ("form", "chosen"), [("flatfly:4x4", {}), ("mesh:4x4", {"faults.routers": [5]})]
)
def test_routes_that_skip_stops_or_detour_keep_cover(form, chosen):
    wafer = build_wafer(form, chosen)
    assert place("congestion", dense_graph(), wafer, FULL_BATCH).dataflow == "cover"


def test_slow_tiles_are_not_given_an_equal_share_by_the_fallback():
    slow = {"tiles": [0, 5, 6], "dense_flops_per_cycle": 128, "sparse_flops_per_cycle": 8}
    graph, wafer = dense_graph(), build_wafer("mesh:4x4", {"tile.classes": {"slow": slow}})
    ours, hashed = (
        simulated_cycles(place(name, graph, wafer, FULL_BATCH), graph, wafer, FULL_BATCH, "trace")
        for name in ("congestion", "scalagraph")
    )
    assert ours < hashed / 2
