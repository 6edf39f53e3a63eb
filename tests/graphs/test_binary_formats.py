import gzip
import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from scipy import sparse

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.graphs import input_files, load_graph
from tests.graphs.edges import both_ways, edges_of

EDGES = {(0, 1), (1, 2), (3, 1)}
EDGE_INDEX = np.array(sorted(EDGES)).T
MATRIX = sparse.csr_array((np.ones(3), tuple(EDGE_INDEX)), shape=(5, 5))
CSR = {"data": MATRIX.data, "indices": MATRIX.indices, "indptr": MATRIX.indptr, "shape": (5, 5)}


def saved(write, *arguments, **arrays):
    file = io.BytesIO()
    write(file, *arguments, **arrays)
    return file.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder


class Trap:
    """Unpickling one creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_scipy_npz(read, layout):
    graph = read(saved(sparse.save_npz, MATRIX.asformat(layout)), "no-suffix")
    assert (graph.n_vertices, edges_of(graph)) == (5, EDGES)


def test_an_int8_matrix_with_a_vertex_of_degree_200(read):
    star = sparse.lil_array((201, 201), dtype=np.int8)
    star[0, 1:] = star[1:, 0] = 1
    graph = read(saved(sparse.save_npz, star.tocsr()), "star.npz")
    assert graph.in_degrees[0] == graph.out_degrees[0] == 200


@pytest.mark.parametrize("prefix", ["adj_", "adj_matrix."])
def test_gnn_benchmark_npz_leaves_its_pickled_extras_alone(read, tmp_path, prefix):
    arrays = {prefix + key: value for key, value in CSR.items()}
    trap = np.array([Trap(tmp_path / "sprung")])
    graph = read(saved(np.savez, **arrays, attr_shape=(5, 33), labels=[0, 2, 1, 1, 0], meta=trap))
    assert (edges_of(graph), graph.features, graph.classes) == (EDGES, 33, 3)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "array",
    [
        EDGE_INDEX,
        EDGE_INDEX.T,
        np.asfortranarray(EDGE_INDEX),
        EDGE_INDEX.astype(np.float32),
        EDGE_INDEX.astype(">u2"),
        MATRIX.toarray()[:4, :4],
    ],
)
def test_npy(read, array):
    assert edges_of(read(saved(np.save, array))) == EDGES
    assert edges_of(read(gzip.compress(saved(np.save, array)))) == EDGES


def test_npz_of_edges_and_vertex_data(read):
    mask = np.array([0, 1, 0, 0, 0, 1], bool)
    graph = read(saved(np.savez, edge_index=EDGE_INDEX, x=np.zeros((6, 9)), train_mask=mask))
    assert (graph.n_vertices, edges_of(graph), graph.features) == (6, EDGES, 9)
    assert graph.train_vertices.tolist() == [1, 5]


OGB = {
    "raw/edge.csv.gz": "0,1\n1,2\n3,1\n",
    "raw/num-node-list.csv.gz": "5\n",
    "raw/num-edge-list.csv.gz": "3\n",
    "raw/node-feat.csv.gz": "0.1,0.2,0.3\n" * 5,
    "raw/node-label.csv.gz": "0\n3\n1\n1\n0\n",
    "split/time/train.csv.gz": "4\n0\n",
    "split/time/test.csv.gz": "1\n",
    "RELEASE_v1.txt": "v1",
}
OGB_BINARY = {
    "raw/data.npz": saved(
        np.savez, edge_index=EDGE_INDEX, num_nodes_list=[5], node_feat=np.zeros((5, 3))
    ),
    "raw/node-label.npz": saved(np.savez, node_label=[[0], [3], [np.nan], [1], [0]]),
    "split/time/train.csv.gz": "4\n0\n",
}
GRAPHSAINT = {
    "adj_full.npz": saved(sparse.save_npz, MATRIX),
    "adj_train.npz": saved(sparse.save_npz, MATRIX * 0),
    "feats.npy": saved(np.save, np.zeros((5, 3))),
    "role.json": json.dumps({"tr": [4, 0], "va": [1], "te": [2, 3]}),
    "class_map.json": json.dumps(dict(enumerate([0, 3, 1, 1, 0]))),
}
MULTI_LABEL = GRAPHSAINT | {"class_map.json": json.dumps({v: [0, 1, 0, 1] for v in range(5)})}
REDDIT = {
    "reddit_graph.npz": saved(sparse.save_npz, MATRIX.tocoo()),
    "reddit_data.npz": saved(
        np.savez, feature=np.zeros((5, 3)), label=[0, 3, 1, 1, 0], node_types=[1, 2, 3, 3, 1]
    ),
}


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
@pytest.mark.parametrize("files", [OGB, OGB_BINARY, GRAPHSAINT, MULTI_LABEL, REDDIT])
def test_data_set_folders_and_their_archives(tmp_path, files, packing):
    path = write_files(tmp_path / "top" / "set", files)
    if packing:
        path = shutil.make_archive(tmp_path / "packed", packing, path.parent)
    graph = load_graph(path)
    assert (graph.n_vertices, edges_of(graph)) == (5, EDGES)
    assert (graph.features, graph.classes, graph.train_vertices.tolist()) == (3, 4, [0, 4])


def test_ogb_graphs_are_joined_from_any_of_their_paths(tmp_path):
    files = {
        "raw/edge.csv.gz": "0,1\n0,1\n1,2\n",
        "raw/num-node-list.csv.gz": "2\n1\n3\n",
        "raw/num-edge-list.csv.gz": "1\n0\n2\n",
        "split/scaffold/train.csv.gz": "0\n",
    }
    write_files(tmp_path, files)
    for path in tmp_path, tmp_path / "raw", tmp_path / "raw" / "edge.csv.gz":
        graph = load_graph(path)
        assert (edges_of(graph), graph.train_vertices) == ({(0, 1), (3, 4), (4, 5)}, None)
        assert set(input_files(path)) == set((tmp_path / "raw").iterdir())


def test_ogb_products_gets_its_reverse_edges(tmp_path):
    assert edges_of(load_graph(write_files(tmp_path / "ogbn_products", OGB))) == both_ways(EDGES)


@pytest.mark.parametrize(
    "files",
    [
        {"out.x": "% asym\n1 2\n", "README.x": "text", "meta.x": "name: x"},
        {"x.cites": "1\t2\n", "x.content": "1 0 0 a", "README": "text"},
        {"x_edges.csv": "a,b\n1,2\n", "x_target.csv": "id,y\n1,0\n", "README.txt": "text"},
        {"set.mtx": "%%MatrixMarket matrix coordinate\n2 2 1\n1 2\n", "set_coord.mtx": "other"},
    ],
)
def test_the_graph_is_found_among_a_download_s_other_files(tmp_path, files):
    write_files(tmp_path / "top" / "set", files)
    archive = shutil.make_archive(tmp_path / "packed", "bztar", tmp_path / "top", ".")
    assert edges_of(load_graph(archive)) == {(1, 2)}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.edges": "1 2", "b.edges": "1 2"}, r"holds 2 files \(a.edges, b.edges\)"),
        ({}, "holds 0 files"),
        (OGB | {"raw/num-edge-list.csv.gz": "4\n"}, "has 3 edges"),
        (OGB | {"raw/num-node-list.csv.gz": "3\n"}, "line 3: source 3 is past the count"),
        (OGB | {"raw/num-node-list.csv.gz": f"{10**15}\n"}, "outside the range"),
        (OGB | {"split/time/train.csv.gz": "1\n5\n"}, "line 2: vertex 5 is not in the graph"),
        (GRAPHSAINT | {"role.json": '{"tr": [9]}'}, "role.json: some training vertices"),
        (GRAPHSAINT | {"role.json": '{"tr": ['}, "role.json: not valid JSON"),
    ],
)
def test_a_faulty_folder_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_graph(write_files(tmp_path, files))


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("wrap", [lambda trap: trap, lambda trap: {0: [trap]}])
def test_a_pickle_is_never_loaded(refuse, tmp_path, protocol, wrap):
    content = pickle.dumps(wrap(Trap(tmp_path / "sprung")), protocol)
    assert "pickle" in refuse(content, "ind.cora.graph")
    assert not (tmp_path / "sprung").exists()


def test_nor_is_one_inside_an_array(refuse, tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")])
    assert "pickled" in refuse(saved(np.save, trap))
    assert "pickled" in refuse(saved(np.savez, adj_matrix=trap, labels=[1]))
    assert not (tmp_path / "sprung").exists()


def _absurd_npy():
    header = {"descr": "<i8", "fortran_order": False, "shape": (2, 10**9)}
    return saved(np.lib.format.write_array_header_1_0, header) + bytes(64)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n\r\n", "empty"),
        (np.random.default_rng(0).bytes(5000), "binary data"),
        (bytes(5000), "binary data"),
        (b"1 2\n" * 20_000 + bytes(9), "line 20001: binary data"),
        (gzip.compress(b"1 2\n" * 1000)[:-9], "damaged or truncated"),
        (saved(sparse.save_npz, MATRIX)[:-30], "damaged or truncated"),
        (saved(np.save, EDGE_INDEX)[:-8], "promises 48 bytes"),
        (_absurd_npy(), "promises 16,000,000,000 bytes"),
        (saved(np.save, np.arange(6)), "shape (6,)"),
        (saved(np.save, EDGE_INDEX - 1), "names vertex -1"),
        (saved(np.save, EDGE_INDEX / 2), "no ids"),
        (saved(np.savez, **CSR | {"indices": [1, 2, 99]}), "not a valid sparse matrix"),
        (saved(np.savez, **CSR | {"indptr": [0, 9, 2, 2, 3, 3]}), "not a valid sparse matrix"),
        (saved(np.savez, **CSR | {"shape": (10**12, 10**12)}), "outside the range"),
        (saved(np.savez, **CSR | {"shape": (5, 6)}), "5 x 6"),
        (saved(np.savez, a=[1], b=[2]), "no graph among the arrays a, b"),
        (saved(scipy.io.savemat, {"A": MATRIX}), "MATLAB"),
        (b"<!DOCTYPE html>\n<html>Not found</html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_graph_is_refused(refuse, content, message):
    assert message in refuse(content)


RING = np.array([np.arange(6), (np.arange(6) + 1) % 6])
SPLITS = np.array([[1, 0, 1, 0, 0, 0], [0, 1, 0, 1, 1, 0]], bool)


@pytest.mark.parametrize("masks", [SPLITS, SPLITS.T])
def test_of_several_training_masks_the_first_is_used_and_noted(read, masks):
    graph = read(saved(np.savez, edges=RING.T, train_masks=masks, val_masks=~masks))
    assert graph.train_vertices.tolist() == [0, 2]
    assert "training vertices from the first split of 'train_masks'" in graph.notes


def test_an_array_that_may_be_the_training_set_is_not_ignored_in_silence(read):
    with pytest.warns(NocsimWarning, match="'my_train_set' is ignored"):
        assert read(saved(np.savez, edges=RING.T, my_train_set=[1])).train_vertices is None


@pytest.mark.parametrize(
    "arrays",
    [
        {"val_mask": SPLITS[1], "train_mask": SPLITS[0].astype(np.uint8)},
        {"test_idx": [1], "train_idx": [2, 0]},
        {"arr_0": [0, 2]},
    ],
)
def test_training_vertices_from_an_npz_of_splits(read, tmp_path, arrays):
    np.savez(tmp_path / "split.npz", **arrays)
    graph = read(saved(np.save, RING), train_vertices=str(tmp_path / "split.npz"))
    assert graph.train_vertices.tolist() == [0, 2]
