import importlib.util
import subprocess
import sys
import time

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.base.parallel import map_jobs
from nocsim.graphs.partition import partition


@pytest.fixture(params=["pymetis", "mtkahypar"], autouse=True)
def library(request, monkeypatch):
    pytest.importorskip(request.param)
    if request.param == "mtkahypar":
        find = importlib.util.find_spec
        monkeypatch.setattr(
            importlib.util, "find_spec", lambda n, *a: None if n == "pymetis" else find(n, *a)
        )


def adjacency(graph):
    return nx.to_scipy_sparse_array(graph).astype(bool)


def test_a_ring_of_cliques_is_cut_between_the_cliques():
    part_of = partition(adjacency(nx.ring_of_cliques(4, 10)), 4).reshape(4, 10)
    assert (part_of == part_of[:, :1]).all()
    assert sorted(part_of[:, 0]) == [0, 1, 2, 3]


@pytest.mark.parametrize("vertices", [16, 17, 20, 40])
@pytest.mark.parametrize("shape", [nx.path_graph, nx.empty_graph, nx.complete_graph])
def test_no_part_is_empty_and_nothing_is_printed(shape, vertices, capfd):
    weights = np.arange(1.0, vertices + 1) ** 6
    for vertex_weights in (None, weights):
        part_of = partition(adjacency(shape(vertices)), 16, vertex_weights=vertex_weights)
        assert set(part_of) == set(range(16))
    assert capfd.readouterr().out == ""


def test_heavy_edges_stay_uncut():
    ring = sparse.csr_array(([0.01, 5.0] * 4, (np.arange(8), (np.arange(8) + 1) % 8)))
    part_of = partition(ring + ring.T, 4)
    assert (part_of[1::2] == np.roll(part_of, -1)[1::2]).all()


def test_parts_follow_their_shares_of_the_weight():
    weights = np.linspace(1, 3, 400)
    grid = adjacency(nx.grid_2d_graph(20, 20))
    part_of = partition(grid, 3, vertex_weights=weights, shares=np.array([1, 1, 2]))
    assert np.bincount(part_of, weights) == pytest.approx([200, 200, 400], rel=0.07)


def test_threads_get_the_same_answer():
    graph = adjacency(nx.gnm_random_graph(300, 1200, seed=1))
    first, *others = map_jobs(lambda _: partition(graph, 12, seed=5), range(4), 4, "")
    assert all((other == first).all() for other in others)


def test_directions_repeats_and_loops_are_ignored():
    edges = sparse.coo_array((np.ones(5, np.int8), ([0, 0, 1, 1, 2], [1, 1, 1, 2, 3])), (4, 4))
    a, b, c, d = partition(edges, 2)
    assert a == b != c == d


@pytest.mark.parametrize(
    "wrong",
    [{"parts": 0}, {"parts": 1.5}, {"vertex_weights": [1, 2]}, {"shares": [1, 0]},
     {"adjacency": np.ones((2, 3))}, {"adjacency": -np.ones((3, 3))}, {"imbalance": -1},
     {"adjacency": object()}, {"seed": None}],
)  # fmt: skip
def test_bad_arguments_never_reach_the_library(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        partition(**{"adjacency": np.ones((3, 3)), "parts": 2, **wrong})


@pytest.mark.slow
def test_sigterm_during_metis_ends_the_process():
    program = """
import sys, nocsim, pymetis
from nocsim.mapping import partition
edges, part_graph = nocsim.load_graph("community:vertices=200000").undirected, pymetis.part_graph
def announced(*arguments, **keywords):
    print("partitioning", file=sys.stderr, flush=True)
    return part_graph(*arguments, **keywords)
pymetis.part_graph = announced
partition(edges, 1024)
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as child:
        assert child.stderr.readline() == b"partitioning\n"
        time.sleep(0.3)
        child.terminate()
        assert child.wait(timeout=120) != 0
