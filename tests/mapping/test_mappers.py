import re
import shutil
import signal
import subprocess

import networkx as nx
import numpy as np
import pytest

from nocsim.base.errors import NotApplicableError
from nocsim.base.parallel import map_jobs
from nocsim.gnn import load_workload
from nocsim.graphs import load_graph
from nocsim.mapping import MAPPERS, MappingProblem, estimate, place
from nocsim.wafer import build_wafer
from tests.mapping.cases import FULL_BATCH, SAMPLED, communities, directed, path, simulated_cycles

WEIGHTED = ["aster", "congestion", "scotch", "mt-kahypar"]


@pytest.fixture
def mapper(request):
    if request.param == "scotch" and not (shutil.which("scotch_gmap") or shutil.which("gmap")):
        pytest.skip("Scotch is not installed")
    if request.param == "mt-kahypar":
        pytest.importorskip("mtkahypar")
    return request.param


def each(mappers):
    return pytest.mark.parametrize("mapper", mappers, indirect=True)


@each(MAPPERS)
def test_as_many_vertices_as_tiles_or_fewer_get_a_tile_each(mapper):
    for n_vertices in (1, 3, 16):
        tile_of = place(mapper, path(n_vertices), build_wafer("mesh:4x4")).tile_of
        assert len(set(tile_of)) == n_vertices


@each(MAPPERS)
def test_one_tile_has_no_traffic(mapper):
    graph, wafer = path(40), build_wafer("mesh:1x1")
    placement = place(mapper, graph, wafer)
    found = estimate(placement, MappingProblem.of(graph, wafer))
    assert (found.byte_hops, found.busiest_link, found.busiest_port) == (0, None, None)
    assert 0 < simulated_cycles(placement, graph, wafer, FULL_BATCH, "trace") < np.inf


@each(MAPPERS)
def test_a_graph_without_edges_is_spread_evenly(mapper):
    tile_of = place(mapper, directed([], 40), build_wafer("mesh:2x2")).tile_of
    assert np.bincount(tile_of).tolist() == [10] * 4


@each(["mini-cut", "aster", "congestion"])
def test_a_directed_graph_with_repeats_and_a_loop(mapper):
    graph = directed([(0, 1), (0, 1), (1, 1), (1, 2), (2, 3)], 4)
    a, b, c, d = place(mapper, graph, build_wafer("mesh:2x1")).tile_of
    assert a == b != c == d


@each(MAPPERS)
def test_live_tiles_are_all_used_and_a_seed_repeats_in_any_thread(mapper):
    wafer = build_wafer("mesh:3x3", {"faults.tiles": [0, 4]})
    first, again = map_jobs(
        lambda _: place(mapper, communities(400), wafer, SAMPLED, seed=3).tile_of, "ab", 2, ""
    )
    assert set(first) == {1, 2, 3, 5, 6, 7, 8}
    assert (first == again).all()


def test_chunks_by_hand():
    # Out-degrees 4, 1, 1, 1, 1, 0: the hub alone has half of the edges.
    graph = directed([(0, 1), (0, 2), (0, 3), (0, 4), (1, 5), (2, 5), (3, 5), (4, 5)], 6)
    wafer = build_wafer("mesh:3x1", {"faults.tiles": [1]})
    assert place("chunk-v", graph, wafer).tile_of.tolist() == [0, 0, 0, 2, 2, 2]
    assert place("chunk-e", graph, wafer).tile_of.tolist() == [0, 2, 2, 2, 2, 2]
    assert place("chunk-e", graph, build_wafer("mesh:3x1")).tile_of.tolist() == [0, 1, 1, 2, 2, 2]


def test_hashed_homes_are_even_and_break_up_strides():
    tile_of = place("scalagraph", path(1600), build_wafer("mesh:4x4")).tile_of
    assert np.bincount(tile_of).tolist() == [100] * 16
    assert len(set(tile_of[::16])) > 12


@each(["aster", "congestion"])
def test_a_grid_of_cliques_is_laid_out_as_that_grid(mapper):
    graph = nx.disjoint_union_all([nx.complete_graph(12)] * 16)
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4))
    graph.add_edges_from((12 * a + b % 12, 12 * b + a % 12) for a, b in grid.edges)
    wafer = build_wafer("mesh:4x4")
    tile_of = place(mapper, load_graph(graph), wafer, FULL_BATCH).tile_of.reshape(16, 12)
    assert (tile_of == tile_of[:, :1]).all()
    assert {wafer.hops[tile_of[a, 0], tile_of[b, 0]] for a, b in grid.edges} == {1}


@pytest.mark.parametrize("shape", ["mesh:4x4", "torus:4x4", "ring:12"])
def test_the_simulated_exchange_shortens_from_mini_cut_to_aster_to_congestion(shape):
    graph, wafer = communities(), build_wafer(shape)
    mini_cut, aster, congestion = (
        simulated_cycles(place(mapper, graph, wafer, SAMPLED), graph, wafer, SAMPLED)
        for mapper in ("mini-cut", "aster", "congestion")
    )
    assert mini_cut > aster > congestion


@pytest.mark.slow
def test_aster_does_not_herd_vertices_onto_few_tiles_of_a_large_wafer():
    graph, wafer = load_graph("community:vertices=30000,degree=10"), build_wafer("mesh:32x32")
    vertices_by_tile = np.bincount(place("aster", graph, wafer).tile_of)
    assert vertices_by_tile.max() < 3 * graph.n_vertices / wafer.n_tiles


@each(["scotch", "mt-kahypar"])
@pytest.mark.parametrize("faults", [{}, {"faults.routers": [0]}])
def test_outside_mappers_are_told_the_wafers_shape(mapper, faults):
    graph, wafer = load_graph(nx.grid_2d_graph(48, 12)), build_wafer("mesh:8x2", faults)
    tile_of = place(mapper, graph, wafer, FULL_BATCH).tile_of
    src, dst = graph.in_edges.nonzero()
    hops = wafer.hops[tile_of[src], tile_of[dst]]
    assert hops[hops > 0].mean() < 1.6  # Two tiles drawn at random are 3.3 hops apart.


def test_outside_mappers_say_when_they_cannot_run(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(NotApplicableError, match="install Scotch"):
        place("scotch", path(9), build_wafer("mesh:2x2"))
    with pytest.raises(NotApplicableError, match=r"at most 64 tiles|not installed"):
        place("mt-kahypar", path(9), build_wafer("mesh:9x9"))


@each(["scotch", "mt-kahypar"])
def test_an_outside_mapper_that_crashes_does_not_end_a_comparison(mapper, monkeypatch):
    crashed = subprocess.CompletedProcess([], -signal.SIGSEGV, "", "")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: crashed)
    with pytest.raises(NotApplicableError, match=f"mapper {mapper} crashed"):
        place(mapper, path(9), build_wafer("mesh:2x2"))


@pytest.mark.parametrize(("used", "other"), [("push", "pull"), ("pull", "push")])
def test_congestion_prices_the_dataflow_in_use(used, other):
    graph, wafer = communities(600), build_wafer("mesh:4x4")
    workloads = [load_workload(SAMPLED, {"training.dataflow": flow}) for flow in (used, other)]
    problem = MappingProblem.of(graph, wafer, workloads[0])
    right, wrong = (estimate(place("congestion", graph, wafer, w), problem) for w in workloads)
    assert right.port_cycles < wrong.port_cycles


@each(WEIGHTED)
def test_memory_is_respected_or_the_need_is_stated(mapper):
    graph = communities(400)
    with pytest.raises(NotApplicableError, match="does not fit") as refusal:
        place(mapper, graph, build_wafer("mesh:3x2", {"tile.memory_mib": 0.15}), SAMPLED)
    enough = float(re.search(r"memory_mib to ([\d.]+)", str(refusal.value))[1])
    wafer = build_wafer("mesh:3x2", {"tile.memory_mib": enough})
    placement = place(mapper, graph, wafer, SAMPLED)
    assert 0.6 < estimate(placement, MappingProblem.of(graph, wafer, SAMPLED)).memory_share <= 1
