from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.graphs import load_graph
from tests.graphs.edges import both_ways, edges_of

EDGES = {(0, 1), (1, 2), (3, 1)}
EDGE_INDEX = np.array(sorted(EDGES)).T
MATRIX = sparse.coo_array((np.ones(3), tuple(EDGE_INDEX)), shape=(4, 4))


class Tensor:
    """As a torch tensor on a GPU, it gives its values only after `cpu()`."""

    def __init__(self, values, device="cuda"):
        self._values, self._device = np.asarray(values), device
        self.shape = self._values.shape

    def detach(self):
        return self

    def cpu(self):
        return Tensor(self._values, "cpu")

    def numpy(self):
        assert self._device == "cpu"
        return self._values


FEATURES, LABELS = Tensor(np.zeros((6, 9))), Tensor([0, 1, 4, 1, 0, 0])
MASK = Tensor(np.array([1, 0, 0, 0, 0, 1], bool))


class DglGraph:
    ntypes, etypes = ("_N",), ("_E",)

    def __init__(self):
        self.ndata = {"feat": FEATURES, "label": LABELS, "train_mask": MASK}

    def edges(self):
        return Tensor(EDGE_INDEX[0]), Tensor(EDGE_INDEX[1])

    def num_nodes(self):
        return 6


@pytest.mark.parametrize(
    "source",
    [
        *(MATRIX.asformat(layout) for layout in ("csr", "csc", "coo", "lil", "dok", "bsr")),
        sparse.csr_matrix(MATRIX),
        MATRIX.toarray(),
        EDGE_INDEX,
        EDGE_INDEX.T,
        EDGE_INDEX.tolist(),
        sorted(EDGES),
        tuple(EDGE_INDEX),
        Tensor(EDGE_INDEX),
        nx.DiGraph([(3, 1), (1, 2), (0, 1)]),
        nx.MultiDiGraph([*EDGES, *EDGES, (2, 2)]),
        pd.DataFrame({"w": 0.5, "Target": EDGE_INDEX[1], "Source": EDGE_INDEX[0]}),
        pd.DataFrame(MATRIX.toarray()),
        {"edge_index": EDGE_INDEX, "num_nodes": 4},
    ],
    ids=lambda source: type(source).__name__,
)
def test_objects_give_the_same_graph(source):
    graph = load_graph(source)
    assert (graph.n_vertices, graph.ids, edges_of(graph)) == (4, None, EDGES)
    assert (graph.features, graph.classes) == (128, 16)


@pytest.mark.parametrize(
    "source",
    [
        SimpleNamespace(edge_index=Tensor(EDGE_INDEX), x=FEATURES, y=LABELS, train_mask=MASK),
        SimpleNamespace(
            edge_index=None,
            adj_t=SimpleNamespace(coo=lambda: (Tensor(EDGE_INDEX[1]), Tensor(EDGE_INDEX[0]), None)),
            num_nodes=6,
            x=FEATURES,
            y=LABELS,
            train_mask=MASK,
        ),
        DglGraph(),
    ],
)
def test_pyg_and_dgl_graphs_keep_their_data(source):
    graph = load_graph(source)
    assert (graph.n_vertices, edges_of(graph)) == (6, EDGES)
    assert (graph.features, graph.classes, graph.train_vertices.tolist()) == (9, 5, [0, 5])


def test_networkx_nodes_are_the_ids():
    grid = nx.grid_2d_graph(2, 2)
    grid.add_node("alone")
    graph = load_graph(grid)
    assert graph.ids.tolist() == list(grid)
    assert edges_of(graph) == both_ways(grid.edges)


def test_two_edges_are_columns_in_an_array_and_rows_in_a_list_of_pairs():
    assert edges_of(load_graph(np.array([[0, 1], [2, 3]]))) == {(0, 2), (1, 3)}
    assert edges_of(load_graph([(0, 1), (2, 3)])) == {(0, 1), (2, 3)}


@pytest.mark.parametrize("big", [10**15, 2**63 + 1, 2**70])
def test_sparse_ids_make_no_vertices_between_them(big):
    edges = [(5, big), (big, big + 1), (big + 1, 5)]
    assert edges_of(load_graph(edges)) == set(edges)


def test_repeats_of_a_narrow_type_do_not_sum_to_nothing():
    ends = np.zeros(256, int), np.ones(256, int)
    assert edges_of(load_graph(sparse.coo_array((np.ones(256, np.int8), ends), (2, 2)))) == {(0, 1)}


def test_a_stored_zero_is_no_edge_and_the_matrix_is_left_alone():
    matrix = sparse.csr_array(([0.0, -2.0], ([0, 1], [1, 0])))
    assert edges_of(load_graph(matrix)) == {(1, 0)}
    assert matrix.nnz == 2


def test_an_edge_among_70000_vertices_in_32_bits():
    graph = load_graph(np.array([[69_999], [69_998]], np.int32))
    assert (graph.n_vertices, edges_of(graph)) == (70_000, {(69_999, 69_998)})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "cannot read a NoneType"),
        (sparse.csr_array((2, 3)), "2 x 3"),
        (nx.Graph(), "no vertices"),
        (nx.Graph([(1, "1")]), "same text"),
        ([(0, 1), (2,)], "not an array"),
        (np.array([[0, 1, np.nan], [1, 2, 0]]), "no ids"),
        (pd.DataFrame({"a": [1, None], "b": [2, 3]}), "missing id"),
        (SimpleNamespace(edge_index=EDGE_INDEX, num_nodes=3), "names vertex 3"),
        (SimpleNamespace(edge_index=EDGE_INDEX, train_mask=MASK), "mask of shape"),
        (SimpleNamespace(num_classes=7, download=print, __getitem__=print), r"dataset\[0\]"),
        (SimpleNamespace(edge_types=["a", "b"]), "to_homogeneous"),
    ],
)
def test_faulty_objects_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        load_graph(source)


def test_a_sparse_tensor_keeps_its_isolated_vertices():
    entries = SimpleNamespace(
        indices=lambda: Tensor([[0, 1], [1, 2]]), values=lambda: Tensor([2.0, 0.0])
    )
    tensor = SimpleNamespace(
        layout="torch.sparse_csr",
        shape=(5, 5),
        to_sparse_coo=lambda: SimpleNamespace(coalesce=lambda: entries),
    )
    graph = load_graph(tensor)
    assert (graph.n_vertices, edges_of(graph)) == (5, {(0, 1)})


def test_labels_of_a_type_that_numpy_lacks():
    labels = SimpleNamespace(dtype="torch.bfloat16", float=lambda: Tensor([0.0, 2.0]))
    assert load_graph(SimpleNamespace(edge_index=Tensor([[0], [1]]), y=labels)).classes == 3


def test_a_dgl_graph_in_one_compressed_form():
    graph = DglGraph()
    graph.edges, graph.formats = pytest.fail, lambda form: {"coo": DglGraph()}[form]
    assert edges_of(load_graph(graph)) == EDGES


def test_a_pyg_graph_without_edges_is_called_that():
    with pytest.raises(InputError, match="set its edge_index"):
        load_graph(SimpleNamespace(edge_index=None, x=FEATURES))


def test_settings_may_be_a_dict():
    graph = load_graph([(0, 1)], {"undirected": True, "graph.features": 3})
    assert (graph.n_edges, graph.features) == (2, 3)
    with pytest.raises(InputError, match="undirected"):
        load_graph([(0, 1)], {"undirectd": True})
