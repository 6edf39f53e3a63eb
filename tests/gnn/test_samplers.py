from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse, stats

from nocsim.base.errors import InputError
from nocsim.gnn import as_minibatch, sample_batches
from nocsim.graphs import load_graph
from tests.gnn import cases

KINDS = ["neighbor", "full", "saint-node", "saint-edge", "saint-walk", "cluster"]
STAR = cases.undirected([(0, leaf) for leaf in range(1, 5)], 5, train_vertices=np.array([0]))
CHAIN = cases.directed([(1, 2), (2, 3), (3, 4), (4, 5)], 6, train_vertices=np.array([5]))
PATH = cases.undirected([(0, 1), (1, 2), (2, 3)], 4)


def draw(graph, batches=1, seed=0, **sampler):
    settings = {f"sampler__{key}": value for key, value in sampler.items()}
    return sample_batches(graph, cases.workload(training__batches=batches, **settings), seed)


def assert_frequencies(vertex_sets, chances):
    counts = Counter(tuple(sorted(vertices.tolist())) for vertices in vertex_sets)
    assert set(counts) == set(chances)
    expected = [chance * counts.total() for chance in chances.values()]
    assert stats.chisquare([counts[key] for key in chances], expected).pvalue > 1e-3


def test_targets_without_neighbours():
    (batch,) = draw(cases.directed([], 5, train_vertices=np.array([1, 2])))
    assert batch.inputs.tolist() == batch.targets.tolist() == [1, 2]
    assert [block.n_edges for block in batch.blocks] == [0, 0]


@pytest.mark.parametrize(("fanout", "n_edges"), [(-1, 4), (10, 4), (4, 4), (2, 2), (0, 0)])
def test_fanouts_on_a_star(fanout, n_edges):
    for batch in draw(STAR, 20, fanouts=[fanout]):
        assert batch.blocks[0].n_edges == len(set(cases.edge_list(batch.blocks[0]))) == n_edges
        assert len(batch.inputs) == 1 + n_edges


def test_a_fanout_below_minus_one_is_refused():
    with pytest.raises(InputError, match=r"sampler.fanouts\[0\] = -2"):
        draw(STAR, fanouts=[-2])


@pytest.mark.parametrize(
    ("settings", "n_sampled", "edges", "destinations"),
    [
        ({"convention": "dgl"}, 6, [3, 2, 1], [3, 2, 1]),
        ({"convention": "pyg"}, 3, [3, 3, 3], [4, 4, 4]),
        ({"convention": "pyg", "trim": True}, 3, [3, 2, 1], [3, 2, 1]),
    ],
)
def test_conventions_on_a_chain(settings, n_sampled, edges, destinations):
    (batch,) = draw(CHAIN, fanouts=[1, 1, 1], **settings)
    assert batch.n_sampled_edges == n_sampled
    assert [block.n_edges for block in batch.blocks] == edges
    assert [block.n_destinations for block in batch.blocks] == destinations
    assert cases.edge_list(batch.blocks[0]) == [(2, 3), (3, 4), (4, 5)]
    assert batch.targets.tolist() == [5]


def test_fanouts_run_from_the_targets_outward():
    complete = cases.undirected(list(combinations(range(30), 2)), 30)
    first, last = draw(complete, batch=1, fanouts=[5, 2])[0].blocks
    assert (last.n_edges, first.n_edges) == (5, 6 * 2)


def test_only_dgl_samples_a_target_afresh():
    def repeats(**settings):
        batches = draw(STAR, 400, fanouts=[1, 1], **settings)
        return np.mean([len(batch.inputs) == 2 for batch in batches])

    assert repeats(convention="dgl") == pytest.approx(1 / 4, abs=0.07)
    assert repeats(convention="pyg") == 1


def test_a_narrow_adjacency_keeps_its_degree():
    adjacency = sparse.lil_array((201, 201), dtype=np.int8)
    adjacency[0, 1:] = 1
    graph = load_graph(sparse.csr_array(adjacency + adjacency.T))
    assert np.bincount(draw(graph, fanouts=[-1])[0].blocks[0].edge_dst).max() == 200
    assert np.bincount(draw(graph, fanouts=[150])[0].blocks[0].edge_dst).max() == 150


def test_every_set_of_neighbours_is_equally_likely():
    batches = draw(STAR, 1500, fanouts=[2])
    pairs = dict.fromkeys(combinations(range(1, 5), 2), 1 / 6)
    assert_frequencies([batch.inputs[1:] for batch in batches], pairs)


def test_every_set_of_training_vertices_is_equally_likely():
    graph = cases.directed([], 9, train_vertices=np.array([1, 4, 5, 8]))
    pairs = dict.fromkeys(combinations([1, 4, 5, 8], 2), 1 / 6)
    assert_frequencies([batch.targets for batch in draw(graph, 1000, batch=2)], pairs)


def test_saint_node_draws_by_degree():
    share = [1 / 6, 2 / 6, 2 / 6, 1 / 6]
    chances = {(v,): share[v] ** 2 for v in range(4)}
    chances |= {(u, v): 2 * share[u] * share[v] for u, v in combinations(range(4), 2)}
    assert_frequencies([b.inputs for b in draw(PATH, 2000, kind="saint-node", batch=2)], chances)


def test_saint_edge_favours_edges_between_low_degrees():
    # The weights are 3/2, 1 and 3/2, so a budget of 2 keeps the edges with these chances.
    end, middle = 3 / 4, 1 / 2
    chances = {
        (): (1 - end) ** 2 * (1 - middle),
        (1, 2): (1 - end) ** 2 * middle,
        (0, 1, 2, 3): end**2,
        **dict.fromkeys([(0, 1), (2, 3)], end * (1 - end) * (1 - middle)),
        **dict.fromkeys([(0, 1, 2), (1, 2, 3)], end * (1 - end) * middle),
    }
    assert_frequencies([b.inputs for b in draw(PATH, 2000, kind="saint-edge", batch=2)], chances)


def test_saint_walk_follows_out_edges_and_stops_at_a_dead_end():
    fork = cases.directed([(0, 1), (1, 2), (1, 3)], 4)
    chances = dict.fromkeys([(0, 1, 2), (0, 1, 3), (1, 2), (1, 3)], 1 / 8)
    chances |= {(2,): 1 / 4, (3,): 1 / 4}
    assert_frequencies([b.inputs for b in draw(fork, 1500, kind="saint-walk", batch=1)], chances)


def test_clusters_are_joined_evenly_with_the_edges_between_them():
    cliques = [tuple(range(start, start + 5)) for start in range(0, 20, 5)]
    bridges = [(4, 5), (9, 10), (14, 15)]
    graph = cases.undirected([*(e for c in cliques for e in combinations(c, 2)), *bridges], 20)
    batches = draw(graph, 600, kind="cluster", clusters=4, clusters_per_batch=2)
    assert_frequencies(
        [b.inputs for b in batches], {a + b: 1 / 6 for a, b in combinations(cliques, 2)}
    )
    assert {batch.n_sampled_edges for batch in batches} == {40, 42}


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_subgraph_has_all_its_edges_and_a_loss_on_its_training_vertices(kind):
    graph = cases.random_graph(300, 2000, train_vertices=np.arange(100))
    batch = draw(graph, kind=kind, batch=40)[0]
    inside = set(batch.inputs.tolist())
    edges = [(u, v) for v, u in zip(*graph.in_edges.nonzero(), strict=True) if {u, v} <= inside]
    assert cases.edge_list(batch.blocks[0]) == cases.edge_list(batch.blocks[1]) == sorted(edges)
    assert set(batch.targets.tolist()) == inside & set(range(100))


@pytest.mark.parametrize("kind", KINDS)
def test_batches_are_sound_and_follow_the_seed(kind):
    graph = cases.random_graph(300, 2000)

    def inputs(batches, seed):
        drawn = draw(graph, batches, seed, kind=kind, batch=10, fanouts=[3, 2])
        return [tuple(as_minibatch(batch, graph).inputs) for batch in drawn]

    assert inputs(2, seed=1) == inputs(3, seed=1)[:2]
    assert len({*inputs(3, seed=1), *inputs(3, seed=2)}) == (1 if kind == "full" else 6)


def test_a_full_batch_comes_once():
    assert len(draw(PATH, 5, kind="full")) == 1


def test_no_training_vertices_is_refused():
    with pytest.raises(InputError, match="no training vertices"):
        draw(cases.directed([], 3, train_vertices=np.array([], int)))


def test_absurd_sizes_are_refused_before_they_are_drawn():
    with pytest.raises(InputError, match=r"lower sampler\.batch"):
        draw(PATH, kind="saint-walk", batch=2 * 10**9)
    with pytest.raises(InputError, match=r"lower training\.batches"):
        draw(cases.random_graph(5000, 100_000), 10_000, batch=5000, fanouts=[-1, -1])
