import csv
import gzip
import io
import json

import networkx as nx
import numpy as np
import pytest
import scipy.io
from scipy import sparse

from nocsim.graphs import load_graph
from tests.graphs.edges import both_ways, edges_of

pytestmark = pytest.mark.filterwarnings("error")

# A triangle with a tail, and vertex 5 on its own.
KITE = both_ways({(1, 2), (1, 3), (2, 3), (3, 4)})
FILES = {
    "mtx": "%%MatrixMarket matrix coordinate pattern symmetric\n%\n5 5 4\n2 1\n3 1\n3 2\n4 3\n",
    "mtx with one percent sign": "%MatrixMarket matrix coordinate real symmetric\n5 5 4\n2 1 0\n"
    "3 1 1\n3 2 1\n4 3 1\n",
    "mtx with its sizes in a comment": "%%MatrixMarket matrix coordinate pattern symmetric\n"
    "%5 5 4\n2 1\n3 1\n3 2\n4 3\n",
    "metis": "% note\n5 4\n2 3\n1 3\n% here too\n1 2 4\n3\n\n",
    "metis without its last blank line": "5 4\n2 3\n1 3\n1 2 4\n3",
    "metis with edge weights": "5 4 001\n2 9 3 9\n1 9 3 9\n1 9 2 9 4 9\n3 9\n\n",
    "metis with sizes and two weights": "5 4 110 2\n1 7 7 2 3\n1 7 7 1 3\n1 7 7 1 2 4\n1 7 7 3\n"
    "1 7 7\n",
    "scotch": "0\n5 8\n1 000\n2 2 3\n2 1 3\n3 1 2 4\n1 3\n0\n",
    "scotch with labels and weights": "0\n5\t8\n0\t111\n5 7 0\n1 7 2 9 2 9 3\n2 7 2 9 1 9 3\n"
    "3 7 3 9 1 9 2 9 4\n4 7 1 9 3\n",
    "pajek matrix": "*Vertices 5\n*Matrix\n0 1 1 0 0\n1 0 2.5 0 0\n"
    "1 1 0 1 0\n0 0 1 0 0\n0 0 0 0 0\n",
    "dimacs": 'c note, "open\nc\np edge 5 4\nn 1 7\ne 1 2\ne 1 3\nc more\ne 2 3\ne 3 4\n',
    "dimacs counting both ways": "p col 5 8\ne 1 2\ne 1 3\ne 2 3\ne 3 4\n",
    "pace": "p tw 5 4\n1 2\n1 3\n2 3\n3 4\n",
    "pajek": "*Vertices 5\n*Arcs\n*Edges\n1 2 1.0\n1 3\n*Edgeslist\n3 2 4\n",
    "gml": 'Creator "Zoë [x]"\ngraph [\n'
    + "".join(f' node [ id {v} graphics [ x 1.5 fill "#fff" ] ]\n' for v in (5, 4, 3, 2, 1))
    + "".join(f" edge [ source {u} target {v} ]\n" for u, v in [*sorted(KITE), (1, 2)])
    + "]\n",
    "graphml": '<?xml version="1.0"?>\n<graphml>\n<graph edgedefault="undirected">\n'
    + "".join(f'<edge source="{u}" target="{v}"/>\n' for u, v in KITE if u < v)
    + "".join(f'<node id="{v}"><data key="k"><y:node/></data></node>\n' for v in (3, 2, 1, 4, 5))
    + "</graph>\n</graphml>\n",
    "json": '{"1": [2, 3], "2": [1, 3], "3": [1, 2, 4], "4": [3], "5": []}',
    "matrix under labels": "1,2,3,4,5\n0,1,1,0,0\n1,0,1,0,0\n1,1,0,1,0\n0,0,1,0,0\n0,0,0,0,0\n",
    "labelled matrix": ",1,2,3,4,5\n1,0,1,1,0,0\n2,1,0,2.5,0,0\n3,1,1,0,1,0\n4,0,0,1,0,0\n"
    "5,0,0,0,0,0\n",
}
SAVED = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def test_published_files_give_their_counts(data_dir):
    with (data_dir / "formats" / "expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        graph = load_graph(data_dir / "formats" / row["file"])
        expected = int(row["vertices"]), int(row["distinct_undirected_edges_without_self_loops"])
        assert (graph.n_vertices, graph.undirected.nnz // 2) == expected, row["file"]


def test_published_files_are_known_without_their_names(data_dir, read):
    for path in filter(lambda path: path.is_file(), (data_dir / "formats").iterdir()):
        if path.name != "expected.csv":
            assert edges_of(read(path.read_bytes(), "download")) == edges_of(load_graph(path))


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_vertices_in_the_same_order(read, kind, saved):
    graph = read(SAVED[saved](FILES[kind]), "no-suffix")
    assert graph.vertex_ids.tolist() == [1, 2, 3, 4, 5]
    assert edges_of(graph) == KITE


def _node_link(graph, file):
    file.write(json.dumps(nx.node_link_data(graph, edges="links")).encode())


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize(
    "write", [nx.write_gml, nx.write_graphml, nx.write_gexf, nx.write_pajek, _node_link]
)
def test_what_networkx_writes(read, write, kind):
    original = kind([("Zoë & Co", "NA"), ("NA", "007"), ("007", "a b"), ("NA", "007")])
    original.add_node("alone")
    file = io.BytesIO()
    write(original, file)
    graph = read(file.getvalue())
    assert set(graph.vertex_ids) == set(original)
    assert edges_of(graph) == set(original.to_directed().edges())


def test_networkx_s_adjacency_list_is_known_by_its_comments(read):
    file = io.BytesIO()
    nx.write_adjlist(nx.star_graph(3), file)
    assert edges_of(read(file.getvalue())) == {(0, 1), (0, 2), (0, 3)}


def test_adjacency_list_keeps_isolated_vertices(read):
    original = nx.DiGraph([(3, 1), (3, 2), (1, 2)])
    original.add_node(9)
    graph = read("# note\n" + "\n".join(nx.generate_adjlist(original)), "g.adjlist")
    assert (graph.vertex_ids.tolist(), edges_of(graph)) == ([1, 2, 3, 9], set(original.edges))


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("dense", [False, True])
def test_what_scipy_writes_as_matrix_market(read, symmetry, dense):
    lower = np.tril(np.random.default_rng(1).integers(3, size=(6, 6)), -1) * 0.5
    matrix = lower + {"general": 0, "symmetric": 1, "skew-symmetric": -1}[symmetry] * lower.T
    file = io.BytesIO()
    scipy.io.mmwrite(file, matrix if dense else sparse.coo_array(matrix), symmetry=symmetry)
    assert edges_of(read(file.getvalue())) == set(map(tuple, (np.argwhere(matrix) + 1).tolist()))


@pytest.mark.parametrize("size", [3, 150])
@pytest.mark.parametrize(("fmt", "delimiter"), [("%d", ","), ("%.18e", " ")])
def test_a_saved_adjacency_matrix_is_not_taken_for_an_edge_list(read, size, fmt, delimiter):
    file = io.BytesIO()
    np.savetxt(file, np.eye(size, k=1), fmt, delimiter)
    assert edges_of(read(file.getvalue())) == {(v, v + 1) for v in range(size - 1)}


def test_a_matrix_of_comments_alone_is_refused(refuse):
    assert "only comments" in refuse("%a b\n", format="matrix")


def test_direction_is_kept(read):
    assert edges_of(read("p sp 3 2\na 1 2 7\na 3 2 7\n")) == {(1, 2), (3, 2)}
    assert edges_of(read("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n")) == {(1, 2), (2, 3), (3, 2)}
    mixed = (
        '<graphml><graph edgedefault="directed"><node id="a"/><node id="b"/><node id="c"/>'
        '<edge source="a" target="b"/><edge source="b" target="c" directed="false"/>'
        "</graph></graphml>"
    )
    assert edges_of(read(mixed)) == {("a", "b"), ("b", "c"), ("c", "b")}


@pytest.mark.parametrize(
    ("outer", "inner"), [("directed", "undirected"), ("undirected", "directed")]
)
def test_a_nested_graphml_graph_has_its_own_direction(read, outer, inner):
    graph = read(
        f'<graphml><graph edgedefault="{outer}"><node id="a"><graph edgedefault="{inner}">'
        '<node id="x"/><node id="y"/><edge source="x" target="y"/></graph></node>'
        '<node id="b"/><edge source="a" target="b"/></graph></graphml>'
    )
    way_back = ("b", "a") if outer == "undirected" else ("y", "x")
    assert edges_of(graph) == {("a", "b"), ("x", "y"), way_back}


@pytest.mark.parametrize("original", [nx.cubical_graph(), nx.cycle_graph(6), nx.star_graph(4)])
def test_counts_and_then_neighbours_counted_from_0(read, original):
    lines = [" ".join(map(str, original[vertex])) for vertex in range(len(original))]
    graph = read("\n".join([f"{len(original)} {original.size()}", *lines, ""]))
    assert edges_of(graph) == both_ways(original.edges)


def test_such_lists_with_a_fault_are_not_taken_for_edges(refuse):
    assert "promises 7 edges" in refuse("4 7\n1 2 3\n0 2 3\n0 1 3\n0 1 2\n")


@pytest.mark.parametrize("path", ["", "MOL_A.txt"])
def test_a_tu_data_set_keeps_its_isolated_vertices(tmp_path, path):
    (tmp_path / "MOL_A.txt").write_text("1, 2\n2, 1\n4, 5\n5, 4\n")
    (tmp_path / "MOL_graph_indicator.txt").write_text("1\n1\n1\n2\n2\n2\n")
    (tmp_path / "MOL_node_attributes.txt").write_text("0.5, 1.5\n" * 6)
    graph = load_graph(tmp_path / path)
    assert (graph.vertex_ids.tolist(), graph.features) == ([1, 2, 3, 4, 5, 6], 2)
    assert edges_of(graph) == both_ways({(1, 2), (4, 5)})


def test_content_wins_over_the_name(read):
    assert edges_of(read("1 2\n2 3\n3 4\n", "g.graph")) == {(1, 2), (2, 3), (3, 4)}
    assert edges_of(read("1 2\n2 3\n", "g.mtx")) == {(1, 2), (2, 3)}
    assert edges_of(read(FILES["metis"], "g.csv")) == KITE
    ring = "4 4\n2 4\n1 3\n2 4\n1 3\n"
    assert edges_of(read(ring)) == both_ways({(1, 2), (2, 3), (3, 4), (4, 1)})
    assert edges_of(read(ring, format="edgelist")) == {(2, 4), (1, 3)}


def test_a_hub_wider_than_a_block_of_cells(read):
    n = 3000
    text = f"{n} {n - 1}\n" + " ".join(map(str, range(2, n + 1))) + "\n" + "1\n" * (n - 1)
    assert read(text).in_degrees[:2].tolist() == [n - 1, 1]


MTX = "%%MatrixMarket matrix coordinate real general\n"
BOMB = '<?xml version="1.0"?>\n<!DOCTYPE g [<!ENTITY a "aaaa">]>\n<graphml>&a;</graphml>'


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "g.mtx",
            MTX + "3 3 3\n1 2 1\n",
            "line 2: the header promises 3 entries, but the file has 1",
        ),
        ("g.mtx", MTX + "3 3 1\n1 2 1\n2 3 1\n", "line 4: Too many lines"),
        ("g.mtx", MTX + "30 30 2\n1 2 1\n2 1", "line 4: the entry is cut short"),
        ("g.mtx", MTX + "3 3 1\n1 4 1\n", "line 3: Column index out of bounds"),
        ("g.mtx", MTX + "3 3 1\n0 1 1\n", "line 3: Row index out of bounds"),
        ("g.mtx", MTX + "3 3 1\n1 x 1\n", "line 3: Invalid integer"),
        ("g.mtx", MTX + "3 4 1\n1 2 1\n", "line 2: the matrix is 3 x 4"),
        ("g.mtx", MTX + "-3 -3 1\n1 2 1\n", "line 2: '-3 -3 1' should be the counts"),
        ("g.mtx", MTX + f"{10**12} {10**12} 1\n1 2 1\n", "line 2: 1,000,000,000,000 vertices"),
        ("g.mtx", MTX + f"3 3 {10**12}\n1 2 1\n", "line 2: 1,000,000,000,000 edges"),
        ("g.mtx", MTX, "only comments"),
        ("g.graph", "4 3\n2\n1 3\n", "line 1: the header promises 4 lines of neighbours"),
        ("g.graph", "3 5\n2\n1 3\n2\n", "line 1: the header promises 5 edges, but the file has 2"),
        ("g.graph", "3 2\n2\n1 3\n2\n1\n", "line 5: more lines than the header's 3"),
        ("g.graph", "3 2\n2\n1 9\n2\n", "line 3: neighbour 9 is outside"),
        ("g.graph", "3 2\n2 3\n1 3\n\n", "line 2: neighbour 3 does not list this vertex"),
        ("g.graph", "2 1 1\n2 5\n1\n", "line 3: a neighbour lacks the weight"),
        ("g.graph", f"{10**12} 3\n2 3\n1 3\n1 2\n", "line 1: 1,000,000,000,000 vertices"),
        ("g.graph", "100000000 1\n2\n1\n", "line 1: the header promises 100,000,000 lines"),
        ("g.txt", "9 9\n2 3 4\n1\n1 5\n", "line 1: the header promises 9 lines"),
        ("g.grf", "0\n2 2\n0 000\n1 1\n2 0\n", "line 5: the line does not list as many"),
        ("g.grf", "0\n2 2\n0 000\n1 1\n1 2\n", "line 5: number 2 is not a vertex"),
        ("g.grf", "0\n3 2\n0 000\n1 1\n1 0\n", "line 2: the header promises 3 vertices"),
        ("g.net", "*Vertices 2\n*Matrix\n0 1\n1\n", "line 2: the header promises 4 values"),
        ("g.gr", "p sp 3 3\na 1 2 5\n", "line 1: the header promises 3 edges"),
        ("g.gr", "p sp 3 1\na 1 4 5\n", "line 2: vertex 4 is outside"),
        ("g.gr", "p sp 3 1\na 1\n", "line 2: vertex is missing"),
        ("g.gr", "p sp 3 1\nq 1 2\n", "line 2: a line starts with 'q'"),
        ("g.gr", f"c x\np sp {10**12} 1\na 1 2 5\n", "line 2: 1,000,000,000,000 vertices"),
        ("g.gr", "a 1 2 5\n", "no line 'p KIND"),
        ("g.net", f"*Vertices {10**12}\n*Edges\n1 2\n", "line 1: 1,000,000,000,000 vertices"),
        ("g.net", "*Vertices 2\n*Edges\n1 2\n1 3\n", "line 4: vertex 3 is outside"),
        ("g.gml", "graph [\nnode [ id 1 ]\nnode [\nid 2", "line 3: 'node [' is never closed"),
        ("g.gml", "graph [\nnode [ id 1 ]\nnode [ id 1 ]\n]", "line 3: node '1' is declared twice"),
        ("g.gml", "graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ]\n]", "line 3: an edge names"),
        ("g.gml", "graph [ ]", "no vertices"),
        ("g.graphml", '<graphml>\n<graph>\n<node id="a"', "line 3: not well-formed"),
        ("g.graphml", BOMB, "line 2: declares an XML entity"),
        ("g.xml", '<?xml version="1.0"?><svg/>', "XML of <svg>"),
        ("g.json", '{"nodes": [\n{"id": 1},', "not valid JSON"),
        ("g.json", '{"name": "x"}', "no graph"),
        ("g.json", "[" * 5000, "too deep"),
        ("g.dot", "digraph G {\n a -> b;\n}\n", "Graphviz"),
        ("g.csv", "0,1,0,0\n1,0,1,0\n0,1,0,1\n", "a matrix of 3 x 4"),
    ],
    ids=lambda value: value[:24],
)
def test_a_faulty_file_is_refused_with_its_line(refuse, name, text, message):
    assert message in refuse(text, name)
