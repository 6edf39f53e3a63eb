import networkx as nx
import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.graphs import DEFAULT_GRAPH, load_graph
from tests.graphs.edges import edges_of


@pytest.mark.parametrize("kind", ["community", "rmat", "sbm"])
@pytest.mark.parametrize(
    ("parameters", "n_vertices", "n_edges"),
    [
        ("vertices=1e3,degree=7", 1000, 3500),
        ("vertices=300,edges=11", 300, 11),
        ("vertices=40,degree=39", 40, 780),
        ("vertices=5,degree=0", 5, 0),
        ("vertices=1", 1, 0),
    ],
)
def test_sizes_are_exact(kind, parameters, n_vertices, n_edges):
    graph = load_graph(f"{kind}:{parameters}")
    assert (graph.n_vertices, graph.n_edges) == (n_vertices, 2 * n_edges)
    assert graph.synthetic
    assert not graph.is_directed
    assert not graph.in_edges.diagonal().any()


@pytest.mark.parametrize("kind", ["community", "rmat", "sbm"])
def test_a_named_seed_wins_over_the_run_s(kind):
    def edges(more, seed):
        return edges_of(load_graph(f"{kind}:vertices=200{more}", seed=seed))

    assert edges("", 1) == edges("", 1) == edges(",seed=1", 2) != edges("", 2)


def test_the_default_graph_has_hubs_and_ids_that_give_nothing_away():
    graph = load_graph(DEFAULT_GRAPH)
    assert graph.in_degrees.max() > 20 * graph.in_degrees.mean()
    entries = graph.in_edges.tocoo()
    # Two uniform numbers lie a third of their range apart on average.
    assert np.abs(entries.row - entries.col).mean() / graph.n_vertices == pytest.approx(1 / 3, 0.03)


def test_another_library_finds_the_communities():
    def modularity(mixing):
        graph = nx.Graph(edges_of(load_graph(f"community:vertices=600,mixing={mixing}")))
        return nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))

    assert modularity(0.15) > 0.55
    assert modularity(1) < 0.35


def test_block_model_puts_its_share_of_edges_between_blocks():
    text = "sbm:vertices=8000,blocks=4,mixing=0.3,shuffle=false"
    entries = load_graph(text).in_edges.tocoo()
    assert np.mean(entries.row // 2000 != entries.col // 2000) == pytest.approx(0.3, abs=0.01)


def test_rmat_fills_its_quadrants_in_proportion():
    text = "rmat:vertices=65536,degree=1,a=0.4,b=0.3,c=0.1,shuffle=false"
    entries = load_graph(text).in_edges.tocoo()
    for bit in 15, 0:
        ones = (entries.row >> bit & 1) + (entries.col >> bit & 1)
        assert np.bincount(ones) / len(ones) == pytest.approx([0.4, 0.4, 0.2], abs=0.01)


def test_a_stand_in_has_the_published_sizes_and_says_that_it_is_synthetic():
    graph = load_graph("synthetic:Cora,seed=3")
    assert (graph.n_vertices, graph.n_edges, graph.features, graph.classes) == (
        2708,
        10556,
        1433,
        7,
    )
    assert graph.synthetic
    assert "synthetic stand-in" in graph.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("community:vertcies=10", "did you mean 'vertices'"),
        ("comunity:vertices=10", "did you mean 'community'"),
        ("community:vertices=-5", "vertices = -5"),
        ("community:vertices=1e12", "vertices = "),
        ("community:vertices=1e8,degree=1000", "lower degree"),
        ("community:vertices=5,degree=5", "the most for 5 vertices is 10"),
        ("community:degree=nan", "degree = nan"),
        ("community:degree=2,edges=3", "not both"),
        ("community:1000", "not key=value"),
        ("community:seed=1,seed=2", "twice"),
        ("rmat:a=0.9", "more than 1"),
        ("synthetic:redit", "did you mean 'reddit'"),
        ("synthetic:cora,vertices=9", "has the data set's vertices"),
    ],
)
def test_faulty_generators_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        load_graph(text)
