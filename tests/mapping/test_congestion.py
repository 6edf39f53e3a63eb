"""What `congestion` and `estimate` know of links, VC classes, ports, multicasts and sums."""

import numpy as np
import pytest

from nocsim.gnn import load_workload
from nocsim.graphs import Graph
from nocsim.mapping import MappingProblem, estimate, place
from nocsim.mapping.expected.sites import Flows, Sites
from nocsim.mapping.mappers.congestion import TUNING
from nocsim.mapping.refine.draft import Draft
from nocsim.mapping.refine.links import LinkLoads
from nocsim.mapping.refine.prices import StepPrices
from nocsim.mapping.refine.trees import sample_trees, shares_left
from nocsim.wafer import build_wafer
from tests.mapping.cases import FULL_BATCH, communities, directed, tile_model, tile_sites

TREES = {"router.multicast": True, "router.reduce": True}
ONE_EXCHANGE = load_workload(
    FULL_BATCH, {"model.layers": 1, "model.order": "aggregate-first", "training.inference": True}
)


def loads_of(wafer, *flows):
    links = LinkLoads(tile_sites(wafer))
    return links.loads(links.channel_flits(Flows(*np.array(flows).T)))


def test_a_mesh_has_only_its_links():
    wafer = build_wafer("mesh:3x1", {"link.cycles_per_flit": 2})
    assert sorted(loads_of(wafer, (0, 2, 10))[:4]) == [0, 0, 20, 20]


def test_flows_in_one_class_weigh_more_than_flows_that_only_share_the_wire():
    wafer = build_wafer("torus:7x1")
    n_links = wafer.network.n_links
    # Both pairs of flows meet on the link from 1 to 2, but 6 to 2 wraps round, in the other class.
    same, apart = (loads_of(wafer, (1, 3, 10), (src, 2, 10)) for src in (0, 6))
    assert same[:n_links].max() == apart[:n_links].max() == 20
    assert same[n_links:].max() > 1.1 * apart[n_links:].max()


@pytest.mark.parametrize("form", ["mesh:3x3", "torus:4x4", "torus:3x3x3"])
@pytest.mark.parametrize("n_flows", [5, 500])
def test_route_prices_are_the_derivative_of_the_weighted_loads(form, n_flows):
    wafer, rng = build_wafer(form), np.random.default_rng(0)
    links = LinkLoads(tile_sites(wafer))
    flows = Flows(*rng.integers(wafer.n_tiles, size=(2, n_flows)), rng.random(n_flows))
    loads = links.loads(links.channel_flits(flows))
    weights = rng.random(len(loads))

    by_channel = links.channel_prices(weights, 0.5)
    there = links.route_prices(by_channel, 0 * by_channel)
    back = links.route_prices(0 * by_channel, by_channel)

    expected = weights @ loads + 0.5 * flows.flits @ wafer.hops[flows.src, flows.dst]
    assert flows.flits @ there[flows.src, flows.dst] == pytest.approx(expected, rel=1e-5)
    assert np.array_equal(back, there.T)


@pytest.mark.parametrize("routing", ["xy", "o1turn", "adaptive"])
def test_route_prices_of_groups_are_the_mean_over_their_members(routing):
    wafer = build_wafer("mesh:4x3", {"router.routing": routing})
    sites = Sites.of(wafer, np.array([[5, 0], [2, 11], [7, 8], [9, 3]]), weight_bytes=0)
    by_link = np.random.default_rng(0).random(wafer.network.n_links)
    links = LinkLoads(sites)
    by_channel = by_link.repeat(links.n_classes)
    prices = links.route_prices(by_channel, 0 * by_channel)
    assert prices == pytest.approx(sites.between(wafer.route_costs(by_link)), rel=1e-5)


def test_prices_that_follow_the_changes_end_as_those_of_a_fresh_start():
    model = tile_model(MappingProblem.of(communities(400), "torus:4x4", dataflow="cover"))
    before, after = (Draft(model, np.arange(400) // size % 16) for size in (1, 25))
    followed, fresh = (StepPrices(model, TUNING, LinkLoads(model.sites)) for _ in range(2))
    followed.update(before, 0.0)
    for _ in range(100):  # Prices take a step towards their new values each time.
        route = followed.update(after, 0.0)[0].route
    fresh_prices, flit_price = fresh.update(after, 0.0)
    assert route == pytest.approx(fresh_prices.route, rel=1e-4)
    assert flit_price == pytest.approx(np.average(route[0], weights=after.traffic), rel=1e-4)


def test_a_dense_graph_keeps_cover_on_plain_routers():
    src, dst = np.random.default_rng(0).integers(400, size=(2, 40_000))
    graph = Graph.from_edges(src, dst, 400)
    assert place("congestion", graph, "mesh:4x4", FULL_BATCH).dataflow == "cover"


def hub_on_a_line(dataflow, settings):
    """A hub on tile 0 sends to, or sums from, tiles 1 to 3. A row is 128 values: 8 flits."""
    edges = [(0, leaf) if dataflow == "pull" else (leaf, 0) for leaf in (1, 2, 3)]
    wafer = build_wafer("mesh:4x1", settings)
    return MappingProblem.of(directed(edges, 4), wafer, ONE_EXCHANGE, dataflow=dataflow)


@pytest.mark.parametrize(
    ("dataflow", "settings", "link_cycles", "port_cycles", "hops"),
    [
        ("pull", {}, 24, 24, 6),
        ("pull", {"tile.ports": 2}, 24, 12, 6),
        ("pull", {"router.reduce": True}, 24, 24, 6),
        ("pull", {"router.multicast": True}, 8, 8, 3),
        ("push", {"router.multicast": True}, 24, 24, 6),
        ("push", {"router.reduce": True}, 8, 8, 3),
    ],
)
def test_the_estimate_counts_a_tree_once(dataflow, settings, link_cycles, port_cycles, hops):
    found = estimate([0, 1, 2, 3], hub_on_a_line(dataflow, settings))
    assert (found.link_cycles, found.port_cycles) == (link_cycles, port_cycles)
    assert found.byte_hops == 256 * hops


@pytest.mark.parametrize(("dataflow", "hub_side"), [("pull", 0), ("push", 1)])
def test_a_tree_leaves_a_third_of_the_hubs_load(dataflow, hub_side):
    model = tile_model(hub_on_a_line(dataflow, TREES))
    trees = sample_trees(Draft(model, np.arange(4)), model.sites, np.random.default_rng(0))

    ports, links = shares_left(trees, model.sites.wafer, backward_share=0.0)

    assert ports[hub_side] == pytest.approx(1 / 3)
    assert ports[1 - hub_side] == 1
    assert links == pytest.approx(3 / (1 + 2 + 3))


def test_rows_that_only_one_tile_wants_save_nothing():
    # Beside the hub's tree of 6 hops, vertex 4 sends one row over 3 hops.
    edges, wafer = [(0, 1), (0, 2), (0, 3), (4, 5)], build_wafer("mesh:4x1", TREES)
    model = tile_model(MappingProblem.of(directed(edges, 6), wafer, ONE_EXCHANGE))
    draft = Draft(model, np.array([0, 1, 2, 3, 3, 0]))
    ports, links = shares_left(sample_trees(draft, model.sites, np.random.default_rng(0)), wafer, 0)
    assert (*ports, links) == pytest.approx((2 / 4, 1, 6 / 9))


def test_more_ports_make_a_port_cheaper():
    def hub_port_slope(ports):
        model = tile_model(hub_on_a_line("pull", {"tile.ports": ports}))
        prices = StepPrices(model, TUNING, LinkLoads(model.sites))
        return prices.update(Draft(model, np.arange(4)), 0.0)[0].slope[0, 0]

    assert hub_port_slope(4) < hub_port_slope(1) / 4
