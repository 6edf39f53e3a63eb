"""The PyG adapter on real PyG objects. `real_pyg_loaders.py` adds the compiled samplers."""

import pytest

from nocsim.gnn import as_minibatch, load_workload
from nocsim.graphs import load_graph
from nocsim.platforms.work import TrainingJob
from tests.gnn.pyg_cases import GRAPH, edge_set, edges_among, pyg_data


@pytest.mark.parametrize("compressed", [False, True])
def test_a_random_node_loader(pyg, compressed):
    import torch

    data = pyg_data(n_id=torch.arange(GRAPH.n_vertices))
    assert (load_graph(data).in_edges != GRAPH.in_edges).nnz == 0
    for theirs in pyg.loader.RandomNodeLoader(data, num_parts=2):
        if compressed:
            theirs = pyg.transforms.ToSparseTensor(layout=torch.sparse_csr)(theirs)
        batch = as_minibatch(theirs, GRAPH)
        assert len(batch.targets) == 100
        assert edge_set(batch.blocks[0]) == edges_among(batch.inputs) != set()


def test_a_node_loader_s_batch_is_trimmed_as_pyg_trims_it(pyg):
    from nocsim.platforms.measured.pyg_step import endless_batches

    settings = {"sampler.convention": "pyg", "sampler.trim": True, "sampler.batch": 5}
    workload = load_workload(None, settings | {"sampler.fanouts": [3, 2]})
    theirs = next(endless_batches(TrainingJob.load(GRAPH, workload)))
    batch = as_minibatch(theirs, GRAPH, workload)
    assert batch.targets.tolist() == sorted(theirs.n_id[:5].tolist())
    ids, edges = theirs.n_id, theirs.edge_index
    for index, block in enumerate(batch.blocks):
        counts = theirs.num_sampled_nodes, theirs.num_sampled_edges
        ids, edges, _ = pyg.utils.trim_to_layer(index, *counts, ids, edges)
        assert edge_set(block) == set(map(tuple, ids[edges].T.tolist()))
