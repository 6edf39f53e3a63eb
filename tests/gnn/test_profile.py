import numpy as np
import pytest

from nocsim.gnn import Placement, layer_costs, sample_batches, traffic_profile
from nocsim.graphs import load_graph
from tests.gnn import cases

N_BATCHES = 1500
TREE = cases.undirected([(v, (v - 1) // 3) for v in range(1, 40)], 40)
NEIGHBOR_CONVENTIONS = [
    {"sampler__convention": "dgl"},
    {"sampler__convention": "pyg"},
    {"sampler__convention": "pyg", "sampler__trim": True},
]


def profile_of(graph, workload, **options):
    return traffic_profile(graph, workload, np.random.default_rng(0), **options)


def sampled_frequencies(graph, workload):
    """Count with dense matrices, and yield (edge, source, destination) for each layer."""
    batches, n = sample_batches(graph, workload, 3), graph.n_vertices
    for blocks in zip(*(batch.blocks for batch in batches), strict=True):
        edges, sources, destinations = np.zeros((n, n)), np.zeros(n), np.zeros(n)
        for block in blocks:
            edges[block.sources[block.edge_dst], block.sources[block.edge_src]] += 1
            sources[block.sources] += 1
            destinations[block.destinations] += 1
        yield [
            count / len(batches)
            for count in (edges[graph.in_edges.nonzero()], sources, destinations)
        ]


def chances(layer):
    return layer.edge_probability, layer.source_probability, layer.destination_probability


def assert_profile_matches_batches(graph, slack=0.0, **settings):
    workload = cases.workload(training__batches=N_BATCHES, **settings)
    layers = profile_of(graph, workload).layers
    for layer, counted in zip(layers, sampled_frequencies(graph, workload), strict=True):
        for expected, found in zip(chances(layer), counted, strict=True):
            spread = np.sqrt(expected * (1 - expected) / N_BATCHES)
            assert (np.abs(found - expected) <= 4.5 * spread + slack + 2 / N_BATCHES).all()
            assert found.sum() == pytest.approx(expected.sum(), rel=0.01 + slack)


@pytest.mark.parametrize("convention", NEIGHBOR_CONVENTIONS)
def test_neighbour_sampling_on_a_forest(convention):
    # Without cycles the closed form errs only in taking the targets as independent.
    pairs = [(root + v, root + (v - 1) // 3) for root in range(0, 390, 13) for v in range(1, 13)]
    settings = {"sampler__batch": 40, "sampler__fanouts": [2, 2, 1]}
    assert_profile_matches_batches(cases.undirected(pairs, 390), **settings, **convention)


@pytest.mark.parametrize("convention", NEIGHBOR_CONVENTIONS[:2])
def test_neighbour_sampling_on_a_directed_graph_with_training_vertices(convention):
    graph = cases.random_graph(120, 600, train_vertices=np.arange(60))
    settings = {"sampler__batch": 10, "sampler__fanouts": [3, 2]}
    assert_profile_matches_batches(graph, slack=0.025, **settings, **convention)


@pytest.mark.parametrize("convention", NEIGHBOR_CONVENTIONS[:2])
def test_a_vertex_does_not_find_itself(convention):
    # One end of the edge is the target half the time. So, with chances taken as independent,
    # each end is found with chance 3/4, and a second hop adds nothing.
    pair = cases.directed([(0, 1), (1, 0), (2, 0)], 3, train_vertices=np.array([0, 1]))
    workload = cases.workload(sampler__batch=1, sampler__fanouts=[-1, -1, -1], **convention)
    assert profile_of(pair, workload).layers[0].source_probability == pytest.approx([0.75] * 3)


@pytest.mark.parametrize("kind", ["full", "saint-node", "saint-edge", "saint-walk", "cluster"])
def test_subgraph_samplers(kind):
    settings = {"sampler__batch": 15, "sampler__clusters": 6, "sampler__clusters_per_batch": 3}
    noise = 0.04 if kind == "saint-walk" else 0.01  # Its profile is itself a sample.
    graph = cases.random_graph(60, 200)
    assert_profile_matches_batches(graph, noise, sampler__kind=kind, model__layers=1, **settings)


@pytest.mark.parametrize("name", ["cora", "facebook"])
def test_expected_sizes_on_real_graphs(data_dir, name):
    graph = load_graph(data_dir / "graphs" / f"{name}.npz")
    workload = cases.workload(training__batches=10)
    batches = sample_batches(graph, workload)
    for index, layer in enumerate(profile_of(graph, workload).layers):
        edges = np.mean([batch.blocks[index].n_edges for batch in batches])
        sources = np.mean([batch.blocks[index].n_sources for batch in batches])
        assert layer.edge_probability.sum() == pytest.approx(edges, rel=0.04)
        assert layer.source_probability.sum() == pytest.approx(sources, rel=0.08)


def test_a_profile_can_be_counted_over_given_batches():
    workload = cases.workload(sampler__batch=3, training__batches=7)
    layers = profile_of(TREE, workload, batches=sample_batches(TREE, workload, 3)).layers
    for layer, counted in zip(layers, sampled_frequencies(TREE, workload), strict=True):
        for found, expected in zip(chances(layer), counted, strict=True):
            assert found == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["gcn", "sage", "gin", "gat"])
@pytest.mark.parametrize("inference", [False, True])
def test_work_of_a_full_batch_is_that_of_its_step(kind, inference):
    workload = cases.workload(
        sampler__kind="full",
        model__kind=kind,
        training__inference=inference,
        training__update_flops=0,
    )
    profile = profile_of(TREE, workload)
    step = cases.first_step(TREE, Placement(np.zeros(40, int)), cases.wafer("mesh:1x1"), workload)
    assert profile.dense_flops.sum() == pytest.approx(step.dense_flops)
    assert profile.sparse_flops.sum() == pytest.approx(step.sparse_flops)


@pytest.mark.parametrize("kind", ["sage", "gat"])
@pytest.mark.parametrize(("dataflow", "unit"), [("pull", "row"), ("push", "sum")])
def test_bytes_of_a_crossing_are_those_of_its_step(kind, dataflow, unit):
    graph, workload = (
        cases.directed([(0, 1)], 2),
        cases.workload(sampler__kind="full", model__kind=kind),
    )
    step = cases.first_step(graph, Placement([0, 1], dataflow), cases.wafer("mesh:2x1"), workload)
    messages, layers = step.exchange_trace.messages, profile_of(graph, workload).layers
    for src, direction in enumerate(["forward", "backward"]):
        expected = sum(getattr(layer, f"{direction}_{unit}_bytes") for layer in layers)
        assert messages.bytes[messages.src == src].sum() == expected


def test_memory_by_hand():
    graph, workload = cases.directed([(0, 2), (1, 2)], 3), cases.workload(sampler__kind="full")
    profile = profile_of(graph, workload)
    # Features; layer 1's sum and output; layer 2's message and output. Then an offset and edges.
    values = 128 + (128 + 128) + (16 + 16)
    assert profile.memory_bytes.tolist() == [2 * values + 4, 2 * values + 4, 2 * values + 12]
    assert profile.weight_bytes == 2 * 2 * sum(
        cost.weights for cost in layer_costs(graph, workload)
    )
