"""The PyG adapter against PyG's own samplers, which need the packages pyg-lib and torch-sparse.

PyPI has neither as a wheel, so pytest runs this file only when it is named. docs/platforms.md says
how to install them. `test_pyg_loaders.py` has the loaders that need nothing compiled.
"""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch_geometric import loader, transforms
from torch_geometric.sampler import NegativeSampling

import nocsim
from nocsim.base.errors import InputError
from nocsim.gnn import as_minibatch, load_workload, sample_batches
from tests.gnn.pyg_cases import GRAPH, edge_set, edges_among, pyg_data

SEEDS = [7, 3, 150]
LINKS = [[7, 3], [150, 8]]


def first(batches, **settings):
    return as_minibatch(next(iter(batches)), GRAPH, load_workload(None, settings))


def neighbours(data=None, seeds=SEEDS, fanouts=(-1, -1), **options):
    options = {"input_nodes": torch.tensor(seeds), "batch_size": len(seeds)} | options
    return loader.NeighborLoader(data or pyg_data(), list(fanouts), **options)


def own_batch(seeds, **settings):
    graph = replace(GRAPH, train_vertices=np.sort(seeds))
    every = {"sampler.fanouts": [-1, -1], "sampler.convention": "pyg"}
    return sample_batches(graph, load_workload(None, every | settings))[0]


def assert_same(batch, expected):
    assert sorted(batch.targets) == sorted(expected.targets)
    assert list(map(edge_set, batch.blocks)) == list(map(edge_set, expected.blocks))
    assert [b.n_edges for b in batch.blocks] == [b.n_edges for b in expected.blocks]
    assert [b.n_sources for b in batch.blocks] == [b.n_sources for b in expected.blocks]


@pytest.mark.parametrize("trim", [False, True])
@pytest.mark.parametrize("form", ["edge_index", "SparseTensor"])
def test_all_neighbours_are_those_that_nocsim_samples(form, trim):
    data = pyg_data()
    if form != "edge_index":
        data = transforms.ToSparseTensor()(data)
    settings = {"sampler.trim": trim}
    assert_same(first(neighbours(data), **settings), own_batch(SEEDS, **settings))


@pytest.mark.parametrize("options", [{}, {"replace": True}, {"subgraph_type": "induced"}])
def test_every_drawn_edge_is_kept(options):
    theirs = next(iter(neighbours(fanouts=[3, 2], **options)))
    block = first([theirs]).blocks[0]
    assert (block.n_sources, block.n_edges) == (theirs.num_nodes, theirs.num_edges)


def test_trimming_keeps_the_edges_that_pyg_keeps():
    theirs = next(iter(neighbours(fanouts=[3, 2])))
    blocks = first([theirs], **{"sampler.trim": True}).blocks
    assert [b.n_edges for b in blocks] == np.cumsum(theirs.num_sampled_edges)[::-1].tolist()


def test_a_repeated_seed_is_named():
    with pytest.raises(InputError, match="seed 7 twice"):
        first(neighbours(seeds=[7, 3, 7, 150]))


def test_links_in_the_data_do_not_make_a_batch_of_links():
    data = pyg_data(edge_label_index=torch.tensor(LINKS))
    assert_same(first(neighbours(data)), own_batch(SEEDS))


def test_disjoint_neighbourhoods_are_refused():
    with pytest.raises(InputError, match="disjoint=False"):
        first(neighbours(seeds=list(range(50)), disjoint=True))


def test_edges_that_the_loader_made_two_way_are_refused():
    with pytest.raises(InputError, match="two-way"):
        first(neighbours(subgraph_type="bidirectional"))


def links(**options):
    return loader.LinkNeighborLoader(
        pyg_data(), [-1, -1], edge_label_index=torch.tensor(LINKS), batch_size=2, **options
    )


def test_the_ends_of_links_are_the_targets():
    assert_same(first(links()), own_batch([3, 7, 8, 150]))


@pytest.mark.parametrize("mode", ["binary", "triplet"])
def test_negative_samples_are_targets_too(mode):
    theirs = next(iter(links(neg_sampling=NegativeSampling(mode, amount=2))))
    assert_same(first([theirs]), own_batch(theirs.n_id[: theirs.num_sampled_nodes[0]].tolist()))


def test_the_older_neighbour_sampler():
    theirs = loader.NeighborSampler(
        pyg_data().edge_index, [-1, -1], torch.tensor(SEEDS), batch_size=3
    )
    assert_same(first(theirs), own_batch(SEEDS, **{"sampler.convention": "dgl"}))


SUBGRAPHS = {
    "nodes": lambda data: loader.GraphSAINTNodeSampler(data, 60),
    "edges": lambda data: loader.GraphSAINTEdgeSampler(data, 30),
    "walks": lambda data: loader.GraphSAINTRandomWalkSampler(data, 20, walk_length=2),
    "shadow": lambda data: loader.ShaDowKHopSampler(data, 2, 3, torch.tensor([7]), batch_size=1),
}


@pytest.mark.parametrize("name", SUBGRAPHS)
def test_a_subgraph_has_all_the_edges_among_its_vertices(name):
    data = pyg_data(n_id=torch.arange(GRAPH.n_vertices))
    batch = first(SUBGRAPHS[name](data))
    assert edge_set(batch.blocks[0]) == edges_among(batch.inputs) != set()
    assert sorted(batch.targets) == ([7] if name == "shadow" else sorted(batch.inputs))


def test_clusters_have_all_the_edges_among_their_vertices():
    data = transforms.ToUndirected()(pyg_data(n_id=torch.arange(GRAPH.n_vertices)))  # For METIS.
    theirs = next(iter(loader.ClusterLoader(loader.ClusterData(data, 8), batch_size=2)))
    batch = as_minibatch(theirs, replace(GRAPH, in_edges=GRAPH.undirected))
    one_way = edges_among(batch.inputs)
    assert edge_set(batch.blocks[0]) == one_way | {(v, u) for u, v in one_way} != set()


def test_a_whole_loader_is_simulated():
    batches = loader.NeighborLoader(pyg_data(), [3, 2], batch_size=64)
    result = nocsim.run(GRAPH, "mesh:2x2", "chunk-v", batches=batches)
    assert len(result.by_batch["step_cycles"]) == len(batches) == 4
