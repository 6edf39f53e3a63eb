"""Files as NetworkX, pandas, NumPy and SciPy write them, against the graph that was written."""

import io
import json
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.graphs import load_graph
from nocsim.trace import read_trace
from tests.graphs.edges import edges_of
from tests.graphs.test_fuzz import ROUNDS, damage

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = nx.gnm_random_graph(30, 90, seed=1, directed=True)
nx.set_edge_attributes(NUMBERS, {(u, v): 1 + (u + v) % 5 for u, v in NUMBERS.edges}, "weight")
NAMES = nx.relabel_nodes(NUMBERS, lambda n: f"{'abcdef'[n % 6]}n {'uvwxy'[n // 6]}o")
EDGES = set(NUMBERS.edges)
FRAME = nx.to_pandas_edgelist(NUMBERS)
ENDS = FRAME[["source", "target"]]
MATRIX = nx.to_numpy_array(NUMBERS, dtype=int) + 7 * np.eye(30, dtype=int)


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(*(file if argument is ... else argument for argument in arguments), **options)
    return file.getvalue()


FILES = {
    "multi-line": written(nx.write_multiline_adjlist, NUMBERS, ...),
    "colons": "".join(f"{u}: {', '.join(map(str, NUMBERS[u]))}\n" for u in NUMBERS),
    "dashes": "".join(f"{u} -- {v}\n" for u, v in EDGES),
    "shuffled index": ENDS.sample(frac=1, random_state=0).to_csv(sep=" "),
    "R's row names": '"from" "to"\n'
    + "".join(f'"{3 * row}" {u} {v}\n' for row, (u, v) in enumerate(EDGES)),
    "commas in the comment": written(np.savetxt, ..., ENDS.to_numpy()[:, ::-1], header="dst,src"),
    "edge_index": written(np.savetxt, ..., ENDS.to_numpy().T),
    "edge_index frame": pd.DataFrame(ENDS.to_numpy().T).to_csv(),
    "matrix with loops": written(np.savetxt, ..., MATRIX),
    "matrix with a header": pd.DataFrame(MATRIX).to_csv(index=False),
    "matrix with an index": pd.DataFrame(MATRIX).to_csv(header=False),
    "matrix with NaN": written(np.savetxt, ..., np.where(MATRIX, MATRIX, np.nan), fmt="%g"),
    "adjacency JSON": json.dumps(nx.adjacency_data(NUMBERS)),
    "Cytoscape JSON": json.dumps(nx.cytoscape_data(NUMBERS)),
    "nested JSON": json.dumps(nx.to_dict_of_dicts(NUMBERS)),
    "JSON columns": FRAME.to_json(),
    "JSON lists": json.dumps(FRAME.to_dict("list")),
    "JSON split": FRAME.iloc[:, ::-1].to_json(orient="split"),
    "JSON edge_index": json.dumps({"edge_index": ENDS.to_numpy().T.tolist()}),
    "JSON rows": json.dumps(ENDS.to_numpy().T.tolist()),
}


@pytest.mark.parametrize("form", FILES)
def test_each_writer_gives_the_graph_that_it_wrote(read, form):
    graph = read(FILES[form])
    assert edges_of(graph) == EDGES
    assert graph.vertex_ids.tolist() == list(range(30))


@pytest.mark.parametrize("form", [f for f in FILES if "JSON" in f or f[0] in "mce"])
def test_damaged_copies_give_a_graph_or_a_message(read, form):
    rng, clean = np.random.default_rng(0), FILES[form]
    warnings.simplefilter("ignore", NocsimWarning)
    for _ in range(ROUNDS // 6):
        try:
            assert read(damage(clean.encode() if isinstance(clean, str) else clean, rng)).n_vertices
        except InputError as error:
            assert "graph.txt" in str(error)


def test_a_long_edge_index(read):
    ends = np.arange(40_000).reshape(2, -1)
    assert edges_of(read(written(np.savetxt, ..., ends, fmt="%d"))) == set(map(tuple, ends.T))


def test_names_with_spaces_in_an_adjacency_list(read):
    people = nx.DiGraph(list(nx.davis_southern_women_graph().edges))
    assert edges_of(read(written(nx.write_adjlist, people, ..., delimiter=","))) == set(
        people.edges
    )


def test_a_dense_complex_matrix(read):
    graph = read(written(scipy.io.mmwrite, ..., 1j * MATRIX))
    assert edges_of(graph) == {(u + 1, v + 1) for u, v in EDGES}


def test_the_column_numbers_of_pandas_are_no_edge(read):
    assert edges_of(read(pd.DataFrame(NAMES.edges).to_csv(index=False))) == set(NAMES.edges)
    floats = pd.DataFrame(ENDS.to_numpy(float)).to_csv(index=False)
    assert edges_of(read(floats)) == EDGES
    for unclear in ENDS.to_numpy() + 100, FRAME.to_numpy():
        text = pd.DataFrame(unclear).to_csv(index=False)
        with pytest.warns(NocsimWarning, match="line 1: .*may be a header.*graph.header"):
            read(text)
        assert edges_of(read(text, header=True)) == set(map(tuple, unclear[:, :2]))


def test_nor_are_they_a_message(tmp_path):
    pd.DataFrame([[5, 0, 1, 64]]).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r"line 1: .*pandas"):
        read_trace(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(1, 2)\n(2, 3)\n", "line 1: source '(1' has punctuation"),
        ("1 2;\n2 3;\n", "line 1: target '2;' has punctuation"),
        ("src,dst\n5,1.23457e+06\n", "line 2: target '1.23457e+06' has lost digits"),
        (written(np.savetxt, ..., [[1, 2], [2**60 + 1, 2**60]]), "line 2: source '1.15"),
        ("Id,Label\n1,Ann\n2,Bob\n", "no column 'source, target'"),
        (written(np.savetxt, ..., MATRIX[:20]), "a matrix of 20 x 30"),
        (pd.DataFrame(MATRIX)[::-1].to_csv(), "labels are not the columns'"),
        (FILES["multi-line"].rsplit(b"\n", 2)[0] + b"\n", "may be truncated"),
        (FILES["matrix with loops"].replace(b"0.000000000000000000e+00 ", b"", 1), "line 2: the"),
        (FILES["edge_index"][:-50], "line 2: 88 targets under 90 sources"),
        ("p edge 3 2\na 1 2\ne 2 3\n", "line 3: an edge among arcs"),
        ('*Vertices 5\n1 "a"\n2 "b"\n', "line 3: the file ends before any *Arcs"),
        ("[[0,1,0],[1,0,1],[0,1,0]]", "or a matrix"),
        ("[[1,2,3],[2,3,1]]", "or an edge_index"),
        ('{"u": [1,1,2,3], "v": [2,3,3,4]}', "may be a table"),
        ('{"1": [[2, 0.5]], "2": []}', "'1' does not list ids"),
    ],
    ids=range(16),
)
def test_what_would_be_misread_is_refused(refuse, text, message):
    assert message in refuse(text)


@pytest.mark.parametrize(
    "source",
    [
        NUMBERS.edges,
        list(NUMBERS.edges(data="weight")),
        pd.read_csv(io.StringIO(ENDS.set_axis(["a", "b"], axis=1).to_csv())),
        pd.DataFrame(ENDS.to_numpy().T),
        nx.to_pandas_adjacency(NUMBERS, nonedge=np.nan),
        nx.to_numpy_array(NUMBERS, nonedge=np.nan),
    ],
    ids=range(6),
)
def test_objects_that_those_libraries_give(source):
    assert edges_of(load_graph(source)) == EDGES


def test_three_weighted_edges_and_a_matrix_of_three_are_told_apart():
    assert edges_of(load_graph([(0, 1, 1.0), (1, 2, 1.0), (2, 0, 1.0)])) == {(0, 1), (1, 2), (2, 0)}
    chain = nx.path_graph(3, nx.DiGraph)
    assert edges_of(load_graph(nx.to_pandas_adjacency(chain))) == {(0, 1), (1, 2)}
    with pytest.raises(InputError, match="no source and target"):
        load_graph(pd.DataFrame({"weight": [0.5], "a": [1], "b": [2]}))


def test_a_folder_of_results_does_not_hide_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sbm").mkdir()
    (tmp_path / "sbm" / "results.csv").write_text("1,2\n")
    assert load_graph("sbm").n_vertices == 2
    (tmp_path / "sbm" / "nocsim.json").write_text("{}")
    assert load_graph("sbm").synthetic
