import pickle

import networkx as nx
import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.engine import simulate
from nocsim.wafer import build_wafer, describe_wafer
from tests.wafer.routes import all_to_all, latencies, router_graph


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("mesh:5x3", nx.grid_graph([5, 3])),
        ("mesh:2x3x4", nx.grid_graph([2, 3, 4])),
        ("torus:5x3", nx.grid_graph([5, 3], periodic=True)),
        ("torus:3x3x3", nx.grid_graph([3, 3, 3], periodic=True)),
        ("ring:7", nx.cycle_graph(7)),
        ("hypercube:4", nx.hypercube_graph(4)),
        ("flatfly:4x3", nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(3))),
        ("hex:4x5", nx.triangular_lattice_graph(4, 7).subgraph(np.ndindex(4, 5))),
        ("chiplets:2x3,chiplet=3x2", nx.grid_graph([6, 6])),
        ("cmesh:3x2", nx.grid_graph([3, 2])),
        ("express:7,span=3", nx.Graph([*nx.path_graph(7).edges, (0, 3), (3, 6)])),
        (
            "oneway-torus:4x3",
            nx.cartesian_product(*(nx.cycle_graph(n, nx.DiGraph) for n in (4, 3))),
        ),
    ],
)
def test_shape_is_the_graph_that_networkx_builds(source, expected):
    wafer = build_wafer(source)
    assert wafer.network.n_links == expected.to_directed().number_of_edges()
    assert nx.is_isomorphic(nx.DiGraph(router_graph(wafer)), expected.to_directed())


@pytest.mark.parametrize(
    ("source", "links", "total_hops"),
    [("torus:2x2", 16, 16), ("torus:1x4", 8, 16), ("torus:3x3", 36, 108), ("mesh:1x1", 0, 0)],
)
def test_tiny_dimensions_deliver_every_pair(source, links, total_hops):
    wafer = build_wafer(source)
    assert wafer.network.n_links == links
    assert (wafer.network.link_src != wafer.network.link_dst).all()
    assert wafer.hops.sum() == total_hops
    result = simulate(all_to_all(wafer, flits=1), wafer)
    assert result.links.flits.sum() == total_hops
    assert result.tiles.ejected_flits.tolist() == [wafer.n_tiles] * wafer.n_tiles


@pytest.mark.parametrize("settings", [{}, {"faults.links": [[5, 4]]}])
def test_grid_keeps_booksims_ids_and_ports(settings):
    wafer = build_wafer("mesh:4x3", settings)
    network = wafer.network
    assert wafer.grid.shape == (4, 3)
    assert wafer.grid.coordinates[6].tolist() == [2, 1]
    leaving = network.link_src == 5
    ports = dict(zip(network.link_dst[leaving], network.link_src_port[leaving], strict=True))
    assert ports == {6: 0, 9: 2, 1: 3} | ({} if settings else {4: 1})
    assert (network.link_dst_port == network.link_src_port ^ 1).all()
    assert (network.tile_port == 4).all()


def test_concentrated_mesh_gives_each_router_a_block_of_tiles():
    wafer = build_wafer("cmesh:2x2")
    assert wafer.grid.shape == (4, 4)
    assert wafer.network.tile_router.tolist() == [0, 0, 1, 1] * 2 + [2, 2, 3, 3] * 2
    assert wafer.network.tile_port.tolist() == [4, 5, 4, 5, 6, 7, 6, 7] * 2
    assert wafer.hops[0, [5, 2, 15]].tolist() == [0, 1, 2]


def test_round_wafer_is_a_grid_without_its_corners():
    wafer = build_wafer("round:5")
    assert np.bincount(wafer.network.router_xy[:, 1].astype(int)).tolist() == [3, 5, 5, 5, 3]
    assert wafer.network.n_links == 2 * (40 - 8)
    assert wafer.grid is None


def test_links_between_chiplets_are_slower_until_told_otherwise():
    wafer = build_wafer("chiplets:2,chiplet=2")
    assert [latencies(wafer)[a, a + 1] for a in range(3)] == [1, 4, 1]
    assert sorted(wafer.network.link_cycles_per_flit) == [1, 1, 1, 1, 2, 2]
    wafer = build_wafer("chiplets:2,chiplet=2", {"link.classes.die.latency_cycles": 7})
    assert [latencies(wafer)[a + 1, a] for a in range(3)] == [1, 7, 1]


@pytest.mark.parametrize(
    ("source", "diameter", "mean_hops", "bound"),
    [
        # A k x k mesh: 2k/3 hops, and the k links across its middle carry a quarter of all flits.
        ("mesh:8x8", 14, 16 / 3, 4 / 8),
        ("torus:10x10", 10, 5 * 100 / 99, 8 / 10),
        ("torus:2x2", 2, 16 / 12, 1),
        ("hypercube:6", 6, 3 * 64 / 63, 1),
        ("oneway-torus:8", 7, 4, 2 / 7),
        ("cmesh:4x4", 6, 2.5 * 64 / 63, 4 / 16),
        ("chiplets:2x2", 14, 16 / 3, 4 / 8 / 2),
        ("mesh:1x1", 0, 0, 1),
    ],
)
def test_summary_matches_the_textbook(source, diameter, mean_hops, bound):
    facts = describe_wafer(build_wafer(source))
    assert facts["diameter"] == diameter
    assert facts["mean_hops"] == pytest.approx(mean_hops)
    assert facts["shortest_mean_hops"] == pytest.approx(mean_hops)
    assert facts["throughput_bound"] == pytest.approx(bound)


def test_bound_of_adaptive_routing_is_the_bisection_and_not_an_even_split():
    wafer = build_wafer("mesh:8x8", {"router.routing": "adaptive"})
    assert wafer.link_loads(np.full((64, 64), 1 / 64)).max() > 2.1
    assert describe_wafer(wafer)["throughput_bound"] == pytest.approx(0.5)


def test_wafer_pickles_without_what_it_worked_out():
    wafer = build_wafer("torus:4x4", {"faults.links": [[0, 1]]})
    bare = pickle.dumps(wafer)
    hops = wafer.hops
    assert pickle.dumps(wafer) == bare
    assert (pickle.loads(bare).hops == hops).all()


def test_settings_laid_over_a_wafer_keep_its_defects():
    wafer = build_wafer("mesh:6x6", {"faults.link_rate": 0.05}, seed=3)
    assert build_wafer(wafer) is wafer
    changed = build_wafer(wafer, {"router.vcs": 2})
    assert changed.router.vcs == 2
    assert changed.network.dead_links.tolist() == wafer.network.dead_links.tolist()
    assert build_wafer(wafer, {"topology.size": [7, 7]}).n_tiles == 49


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("mesh:100000x100000", {}, "10,000,000,000 tiles, and the limit is 16,384"),
        ("hypercube:40", {}, "limit is 16,384"),
        ("hypercube:16000", {}, "far too many tiles"),
        ("round:150", {}, "limit is 16,384"),
        ("round:9000", {}, "limit is 16,384"),
        ("chiplets:8x8,chiplet=100x100", {}, "640,000 tiles"),
        ("flatfly:40x40", {}, "79 ports, and the limit is 64"),
        ("cmesh:2x2,concentration=64", {}, "68 ports, and the limit is 64"),
        ("mesh:64x64", {"router.buffer_flits": 4096}, "335,544,320 flits, and the limit"),
        ("torus:32x32x16", {}, "4.0 GiB, and the limit is 2 GiB"),
        ("mesh:2x2", {"router.vcs": 33}, "router.vcs = 33"),
    ],
)
def test_wafer_past_a_limit_is_refused(source, settings, message):
    with pytest.raises(InputError, match=message):
        build_wafer(source, {"router.routing": "xy", **settings})
