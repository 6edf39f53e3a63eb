from types import SimpleNamespace

import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.gnn import Block, Minibatch, as_minibatch, minibatch_from_edges
from tests.gnn import cases

PAIRS = [(1, 2), (2, 3), (3, 4), (4, 5), (0, 5)]
GRAPH = cases.directed(PAIRS, 6, train_vertices=np.array([3, 5]))
TWO_HOPS = [[(0, 5), (3, 4), (4, 5)], [(4, 5)]]


class Tensor:
    """Like a tensor on a GPU, it gives its values only through `cpu()`."""

    def __init__(self, values):
        self._values = np.array(values)

    def cpu(self):
        return self._values

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return map(Tensor, self._values)

    def __array__(self, *_arguments, **_options):
        raise TypeError("copy it to the host first")


def dgl_block(sources, n_destinations, src, dst):
    return SimpleNamespace(
        srcdata={"_ID": Tensor(sources)},
        dstdata={"_ID": Tensor(sources[:n_destinations])},
        edges=lambda: (Tensor(src), Tensor(dst)),
    )


def pyg_batch(**changes):
    fields = {
        "n_id": Tensor([5, 4, 3]),
        "edge_index": Tensor([[1, 2], [0, 1]]),
        "batch_size": 1,
    }
    return SimpleNamespace(**fields | changes)


def edges_of(batch):
    return [cases.edge_list(block) for block in batch.blocks]


def test_plain_arrays():
    batch = minibatch_from_edges(GRAPH, [5], [np.transpose(layer) for layer in TWO_HOPS])
    assert edges_of(batch) == TWO_HOPS
    assert [block.sources.tolist() for block in batch.blocks] == [[5, 4, 0, 3], [5, 4]]
    assert (batch.targets.tolist(), batch.n_sampled_edges) == ([5], 4)


def test_a_graph_s_own_ids_with_a_self_loop_a_repeat_and_an_empty_layer():
    graph = cases.directed(PAIRS, 6, ids=np.array(list("uvwxyz"), object))
    batch = minibatch_from_edges(graph, ["z"], [([], []), (["y", "y", "z"], ["z", "z", "z"])])
    assert edges_of(batch) == [[], [(4, 5), (4, 5)]]
    with pytest.raises(InputError, match="no edge x -> z"):
        minibatch_from_edges(graph, ["z"], [(["x"], ["z"])])
    with pytest.raises(InputError, match="no vertex 'q'"):
        minibatch_from_edges(graph, ["q"], [([], [])])


def test_dgl_blocks_alone_or_as_the_loader_gives_them():
    blocks = [dgl_block([5, 4, 3, 0], 2, [1, 2, 3], [0, 1, 0]), dgl_block([5, 4], 1, [1], [0])]
    assert edges_of(as_minibatch(blocks, GRAPH)) == TWO_HOPS
    assert edges_of(as_minibatch((Tensor([5, 4, 3, 0]), Tensor([5]), blocks), GRAPH)) == TWO_HOPS
    with pytest.raises(InputError, match="input layer first"):
        as_minibatch([blocks[0], dgl_block([5], 1, [], [])], GRAPH)


def test_a_dgl_subgraph_serves_every_layer():
    subgraph = SimpleNamespace(ndata={"_ID": Tensor([4, 3])}, edges=lambda: ([1, 1], [0, 1]))
    batch = as_minibatch(subgraph, GRAPH, cases.workload(sampler__fanouts=[1, 1, 1]))
    assert (edges_of(batch), batch.targets.tolist()) == ([[(3, 4)]] * 3, [3])


def test_a_dgl_subgraph_that_is_held_in_compressed_form_alone():
    as_pairs = {"coo": SimpleNamespace(edges=lambda: ([1], [0]))}
    subgraph = SimpleNamespace(ndata={"_ID": Tensor([4, 3])}, formats=as_pairs.get)
    assert edges_of(as_minibatch(subgraph, GRAPH)) == [[(3, 4)]] * 2


def test_a_pyg_batch_whole_and_trimmed():
    whole = as_minibatch(pyg_batch(), GRAPH)
    trimmed = as_minibatch(pyg_batch(), GRAPH, cases.workload(sampler__trim=True))
    assert edges_of(whole) == [[(3, 4), (4, 5)]] * 2
    assert edges_of(trimmed) == [[(3, 4), (4, 5)], [(4, 5)]]
    assert whole.targets.tolist() == trimmed.targets.tolist() == [5]
    assert as_minibatch(pyg_batch(batch_size=None), GRAPH).targets.tolist() == [5, 3]


def test_graphbolt_names_only_the_first_blocks_sources():
    def bare(sources, n_destinations, src, dst):
        return SimpleNamespace(
            srcdata={"_ID": Tensor(sources)} if sources else {},
            dstdata={},
            edges=lambda: (Tensor(src), Tensor(dst)),
            num_dst_nodes=lambda: n_destinations,
        )

    blocks = [bare([5, 4, 3, 0], 2, [1, 2, 3], [0, 1, 0]), bare(None, 1, [1], [0])]
    batch = as_minibatch(SimpleNamespace(sampled_subgraphs=[], blocks=blocks), GRAPH)
    assert (edges_of(batch), batch.targets.tolist()) == (TWO_HOPS, [5])


def test_dgl_loaders_for_links_and_for_shadow_subgraphs():
    blocks = [dgl_block([5, 4, 3, 0], 2, [1, 2, 3], [0, 1, 0]), dgl_block([5, 4], 1, [1], [0])]
    assert edges_of(as_minibatch(["inputs", "links", "negatives", blocks], GRAPH)) == TWO_HOPS
    subgraph = SimpleNamespace(ndata={"_ID": Tensor([4, 3])}, edges=lambda: ([1], [0]))
    assert as_minibatch((Tensor([4, 3]), Tensor([4]), subgraph), GRAPH).targets.tolist() == [4]


def test_pyg_s_transposed_adjacency_and_its_older_sampler():
    transposed = SimpleNamespace(coo=lambda: (Tensor([0, 1]), Tensor([1, 2]), None))
    whole = as_minibatch(pyg_batch(edge_index=None, adj_t=transposed), GRAPH)
    assert edges_of(whole) == [[(3, 4), (4, 5)]] * 2
    hops = [SimpleNamespace(adj_t=transposed), SimpleNamespace(edge_index=Tensor([[1], [0]]))]
    older = as_minibatch((1, Tensor([5, 4, 3]), hops), GRAPH)
    assert edges_of(older) == [[(3, 4), (4, 5)], [(4, 5)]]


def test_the_ends_of_pyg_s_links_to_predict_are_the_targets():
    links = pyg_batch(batch_size=None, input_id=[0], edge_label_index=Tensor([[0], [1]]))
    assert as_minibatch(links, GRAPH).targets.tolist() == [4, 5]


def test_a_batch_of_nodes_may_carry_the_whole_graph_s_links_to_predict():
    nodes = pyg_batch(input_id=[0], edge_label_index=Tensor([[0, 4], [5, 3]]))
    assert as_minibatch(nodes, GRAPH).targets.tolist() == [5]


def test_the_ends_of_pyg_s_triplets_are_the_targets():
    ends = {"src_index": [0], "dst_pos_index": [1], "dst_neg_index": [[0, 0]]}
    triplets = pyg_batch(batch_size=None, input_id=[0], **ends)
    assert as_minibatch(triplets, GRAPH).targets.tolist() == [4, 5]


@pytest.mark.parametrize(
    ("name", "cause"), [("cora", "Planetoid"), ("Reddit,features=8", "DGL reorders")]
)
@pytest.mark.parametrize("vertices", [[5, 3, 4], [5, 4, 6]])
def test_a_library_s_own_numbering_of_a_data_set_is_named(name, cause, vertices):
    with pytest.raises(InputError, match=f"numbering may differ.*{cause}"):
        as_minibatch(pyg_batch(n_id=Tensor(vertices)), cases.directed(PAIRS, 6, name=name))


def test_a_batch_deeper_than_the_model_is_refused_unless_the_depth_is_stated():
    with pytest.raises(InputError, match="more hops than the model's 1 layers"):
        as_minibatch(pyg_batch(), GRAPH, cases.workload(sampler__fanouts=[1]))
    stated = cases.workload(sampler__convention="pyg", model__layers=1)
    assert edges_of(as_minibatch(pyg_batch(), GRAPH, stated)) == [[(3, 4), (4, 5)]]
    with pytest.raises(InputError, match="has 1 layers and the model 2"):
        as_minibatch([dgl_block([5, 4], 1, [1], [0])], GRAPH, cases.workload())


@pytest.mark.parametrize(
    ("targets", "layers", "message"),
    [
        ([5], [([5], [4])], "edge into vertex 4"),
        ([5], [([3], [5])], "no edge 3 -> 5"),
        ([6], [([], [])], "vertex 6 is not among the 6"),
        ([5], [([-1], [5])], "vertex -1"),
        ([5], [([4.5], [5])], "whole numbers"),
        ([5], [([4, 0], [5])], "equally long"),
        ([5], [4], "equally long"),
        (5, [([4], [5])], "flat list"),
        ([5], [], "each layer"),
    ],
)
def test_bad_arrays_are_refused(targets, layers, message):
    with pytest.raises(InputError, match=message):
        minibatch_from_edges(GRAPH, targets, layers)


def lone(vertex):
    return Block(np.array([vertex]), 1, np.zeros(0, int), np.zeros(0, int))


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ("batch.pt", "cannot read a str"),
        (pyg_batch(n_id=None), "no n_id"),
        (pyg_batch(n_id=[5, 4, 4]), "vertex 4 twice"),
        (pyg_batch(n_id=[5, 5, 4], batch_size=2), "seed 5 twice"),
        (pyg_batch(edge_index=[[3], [0]]), "vertex 3 is not among the 3"),
        ([SimpleNamespace(srcdata={}, dstdata={}, edges=lambda: ([], []))], "dgl.NID"),
        (Minibatch((lone(1), lone(2)), np.array([2]), 0), "not layer 2's sources"),
        (Minibatch((lone(1),), np.array([2]), 0), "every target"),
    ],
)
def test_bad_objects_are_refused(batch, message):
    with pytest.raises(InputError, match=message):
        as_minibatch(batch, GRAPH)
