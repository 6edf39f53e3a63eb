import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from nocsim.base.errors import NocsimWarning
from nocsim.graphs import load_graph
from tests.graphs.edges import both_ways, edges_of
from tests.graphs.saving import COMBINED, EACH_ALONE, save

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = [(7, 3), (3, 1200), (1200, 7), (40, 3), (7, 40)]
NAMES = [("Ann Lee", "NA"), ("NA", "José"), ("José", "Lee, Bo"), ("null", "Ann Lee")]
PATH = {(1, 2), (2, 3), (3, 4)}
WORDS = {("ann", "bob"), ("bob", "cy"), ("cy", "ann")}


def check_saved(folder, edges, way, header=("source", "target")):
    graph = load_graph(save(folder / "edges.csv", header, edges, **way))
    assert edges_of(graph) == set(edges)
    in_order = list(dict.fromkeys(end for edge in edges for end in edge))
    assert graph.vertex_ids.tolist() == (sorted(in_order) if edges is NUMBERS else in_order)


@pytest.mark.parametrize("edges", [NUMBERS, NAMES], ids=["numbers", "names"])
@pytest.mark.parametrize("way", EACH_ALONE, ids=lambda way: next(iter(way)))
def test_each_way_of_saving_gives_the_clean_graph(tmp_path, edges, way):
    check_saved(tmp_path, edges, way)


@pytest.mark.parametrize("edges", [NUMBERS, NAMES], ids=["numbers", "names"])
@settings(max_examples=80)
@given(way=COMBINED)
def test_combined_ways_of_saving_give_the_clean_graph(tmp_path_factory, edges, way):
    check_saved(tmp_path_factory.getbasetemp(), edges, way)


@settings(max_examples=80)
@given(way=COMBINED)
def test_so_they_do_under_a_header_in_unknown_words(tmp_path_factory, way):
    way = way | {"reverse": False}
    check_saved(tmp_path_factory.getbasetemp(), NUMBERS, way, ("lähtö", "päätös"))


@settings(max_examples=80)
@given(way=COMBINED)
def test_so_they_do_without_a_header(tmp_path_factory, way):
    way = way | {"reverse": False, "index": None, "title": None}
    check_saved(tmp_path_factory.getbasetemp(), NUMBERS, way, header=None)


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n3 4",
        "4\n3\n1 2\n2 3\n3 4\n",
        "  1\t2\n  2   3\n\t3 4 \n",
        "1\t\t2\n2\t3\n3\t\t\t4\n",
        "1, 2\n2, 3\n3, 4\n",
        "1::2::5\n2::3::4\n3::4::1\n",
        "1 -> 2\n2 -> 3\n3 -> 4\n",
        "1;2;0,5\n2;3;1,5\n3;4;2\n",
        "1,2,a;b\n2,3,c;d\n3,4,e;f\n",
        "1 2 0.5 1700000000\n2 3\n3 4 2.5\n",
        "1 2\t0.5\n2 3\t1\n3 4\t2\n",
        "1 2 # first\n#9 9\n% other\n// more\n2 3\n3 4\n",
        "1,2 # first\n2,3\n3,4\n",
        "# Directed graph\n# Nodes: 4 Edges: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t4\n",
        "# dst,src\n2,1\n3,2\n4,3\n",
        "起点ノード,終点ノード\n1,2\n2,3\n3,4\n",
        "πηγή\tτέλη\n1\t2\n2\t3\n3\t4\n",
        "Node A Node B\n1 2\n2 3\n3 4\n",
        "node_id\tnode_id\n1\t2\n2\t3\n3\t4\n",
        "My graph\nExported: 2024\n\n1 2\n2 3\n3 4\n",
        "My graph\n\n1,2\n2,3\n3,4\n",
        "Edges from Alice to Bob\nx y\n1 2\n2 3\n3 4\n",
        "sep=;\na;b\n1;2\n2;3\n3;4\n",
        ",0,1\n0,1,2\n1,2,3\n2,3,4\n",
        '"a" "b"\n"1" 1 2\n"2" 2 3\n"3" 3 4\n',
        '"","a","b"\n"1",1,2\n"2",2,3\n"3",3,4\n',
        "id,a,b\n10,1,2\n11,2,3\n12,3,4\n",
        "id,parent_id,weight\n1,2,9\n2,3,9\n3,4,9\n",
        "wer,wen,lat1,lat2\n1,2,7,8\n2,3,7,8\n3,4,7,8\n",
        "from\tto\tw\n1\t2\t1\n1\t2\t1\n2\t3\t1\n3\t4\t",
        "tail,head\n1,2\n2,3\n3,4\n",
        "TARGET_PAGE,SOURCE_PAGE\n2,1\n3,2\n4,3\n",
        "#,from,to\n1,1,2\n2,2,3\n3,3,4\n",
        "weight,Target,Source\n0.5,2,1\n1,3,2\n2,4,3\n",
        "src,dst\n1,2,0.5\n2,3,1\n3,4,2\n",
        "src,dst\n1,2,checked\n2,3\n3,4\n",
        "src,dst\n1,2\n\ufeffsrc,dst\n2,3\n3,4\n\x1a",
        'src,dst,note\n1,2,"two\nlines, ""quoted"""\n2,3,5" disk\n3,4,\n',
        "```csv\nsrc,dst\n1,2\n2,3\n3,4\n```\n",
        "| src | dst |\n|---|---|\n| 1 | 2 |\n| 2 | 3 |\n| 3 | 4 |\n",
        "src;dst\n1,0;2,0\n2,0;3,0\n3,0;4,0\n",
        "1.000 2.000\n2.000 3.000\n3.000 4.000\n",
        "1,2.0\n2,3.0\n3,4.0\n",
        "\uff11,\uff12\n2,3\n3,4\n",
    ],
)
def test_ways_to_write_a_path(read, text):
    graph = read(text)
    assert edges_of(graph) == PATH
    assert graph.n_vertices == 4


@pytest.mark.parametrize(
    "text",
    [
        "ann bob\nbob cy\ncy ann\n",
        "ann bob 0.5\nbob cy\ncy ann 2\n",
        "ann,bob,friend\nbob,cy,foe\ncy,ann,friend\n",
        "Quelle;Ziel\nann;bob\nbob;cy\ncy;ann\n",
        "wer,wen,Gewicht\nann,bob,1\nbob,cy,2\ncy,ann,3\n",
        ",0,1\n0,ann,bob\n1,bob,cy\n2,cy,ann\n",
        "from to\nann bob 1\nbob cy 2\ncy ann 3\n",
        "People\n\nann,bob\nbob,cy\ncy,ann\n",
        "#exported today\nann,bob\n# a remark\nbob,cy\ncy,ann\n",
    ],
)
def test_ways_to_write_a_triangle_of_names(read, text):
    graph = read(text)
    assert edges_of(graph) == WORDS
    assert graph.vertex_ids.tolist() == ["ann", "bob", "cy"]


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("a b\nb c\n", {("a", "b"), ("b", "c")}),
        ("a b\nc d\nd e\n", {("a", "b"), ("c", "d"), ("d", "e")}),
        ("h i\ni j\nj k\n", {("h", "i"), ("i", "j"), ("j", "k")}),
        ("start end\nend rest\n", {("start", "end"), ("end", "rest")}),
        ("src,dst\nA\xa0B,c\nd,A B\n", {("A\xa0B", "c"), ("d", "A\xa0B")}),
        ("u v\nv w\n", {("u", "v"), ("v", "w")}),
        ("node1,node2\nnode3,node4\n", {("node1", "node2"), ("node3", "node4")}),
        ("007,7\n7,0\n", {("007", "7"), ("7", "0")}),
        ("-1 0\n0 -5\n", {(-1, 0), (0, -5)}),
        ("from,to\n#py,#go\n%a,#py\n", {("#py", "#go"), ("%a", "#py")}),
        ("source,target\nsource,sink\n", {("source", "sink")}),
        ("1e+03,2e+03\n2e+03,5\n", {(1000, 2000), (2000, 5)}),
        ("src,dst\n1e+05,2\n", {(100000, 2)}),
        ("src,dst\n12e3,ab\nab,1f\n", {("12e3", "ab"), ("ab", "1f")}),
        ('src,dst\n"1,200",5\n5,"12,000"\n', {(1200, 5), (5, 12000)}),
        ("src;dst\n1.200;5\n5;1.000.000\n", {(1200, 5), (5, 1000000)}),
        ("src;dst\n1\xa0200;5\n", {(1200, 5)}),
        ("10.0.0.1 10.0.0.2\n", {("10.0.0.1", "10.0.0.2")}),
        ("http://a/b,http://c\nhttp://c,x:y\n", {("http://a/b", "http://c"), ("http://c", "x:y")}),
        ("src,dst\nJos\xe9,a\nb,Jose\u0301\n", {("Jos\xe9", "a"), ("b", "Jos\xe9")}),
        ("Lee, A.;Poe, E.\nPoe, E.;Yu, B.\n", {("Lee, A.", "Poe, E."), ("Poe, E.", "Yu, B.")}),
    ],
)
def test_ids_stay_as_given(read, text, edges):
    assert edges_of(read(text)) == edges


def test_ids_past_64_bits_stay_distinct_and_sorted(read):
    big = 2**64
    graph = read(f"{big + 1} {big}\n{big} 5\n{2**63 - 1} {2**53 + 1}\n")
    assert graph.vertex_ids.tolist() == [5, 2**53 + 1, 2**63 - 1, big, big + 1]
    assert edges_of(graph) == {(big + 1, big), (big, 5), (2**63 - 1, 2**53 + 1)}


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("NA,1\n1,2\n2,NA\n", 1),
        ("1,2\n2,NA\nNA,1\n", 2),
        ("wer,wen\nNA,1\n1,2\n2,NA\n", 2),
        ("src,dst\n1.0,2.0\nNA,1.0\n2.0,NA\n", 3),
    ],
)
def test_a_vertex_called_na_among_numbers_is_kept_with_a_warning(read, text, line):
    with pytest.warns(NocsimWarning, match=f"line {line}: .*'NA'"):
        graph = read(text)
    assert edges_of(graph) == {("NA", "1"), ("1", "2"), ("2", "NA")}


@pytest.mark.parametrize("data", [True, False, ["weight"]])
@pytest.mark.parametrize("delimiter", [" ", ","])
@pytest.mark.parametrize("label", [int, "v{}".format])
def test_networkx_edge_lists(read, data, delimiter, label):
    graph = nx.relabel_nodes(nx.karate_club_graph(), label)
    nx.set_edge_attributes(graph, "a, b", "note")
    file = io.BytesIO()
    nx.write_edgelist(graph, file, data=data, delimiter=delimiter)
    assert edges_of(read(file.getvalue())) == set(graph.edges)


def test_networkx_grid_with_tuples_for_ids(read):
    grid = nx.grid_2d_graph(2, 3)
    graph = read("\n".join(nx.generate_edgelist(grid)))
    assert edges_of(graph) == {(str(u), str(v)) for u, v in grid.edges}


def test_konect_and_snap_comments_give_the_direction(read):
    assert edges_of(read("% sym unweighted\n% 2 3 3\n1 2\n2 3\n")) == both_ways({(1, 2), (2, 3)})
    assert edges_of(read("% asym unweighted\n1 2\n2 3\n")) == {(1, 2), (2, 3)}
    assert edges_of(read("# Undirected graph: x.txt\n1\t2\n")) == {(1, 2), (2, 1)}


def test_the_sides_of_a_bipartite_konect_file_stay_apart(read):
    graph = read("% bip unweighted\n1 1\n1 2\n2 1\n")
    assert edges_of(graph) == both_ways({("L1", "R1"), ("L1", "R2"), ("L2", "R1")})


def test_a_first_line_of_counts_is_not_an_edge(read):
    graph = read("5 6\n0 1\n0 2\n0 3\n1 2\n1 3\n2 3\n")
    assert (graph.n_vertices, graph.n_edges) == (5, 6)


def test_a_counter_without_a_header_is_not_taken_for_the_sources(read, refuse):
    ends = np.random.default_rng(0).integers(30, size=(150, 2))
    text = pd.DataFrame(ends).to_csv(header=False)
    assert "graph.columns=[1,2] or [2,3]" in refuse(text)
    assert edges_of(read(text, columns=(2, 3))) == {(u, v) for u, v in ends.tolist() if u != v}


def test_many_text_ids_above_numeric_ones_are_no_title(read):
    edges = [(f"a{n}", f"b{n}") for n in range(12)] + [(str(n), str(n + 1)) for n in range(30)]
    assert edges_of(read("".join(f"{u},{v}\n" for u, v in edges))) == set(edges)


def test_nor_are_times(refuse):
    text = "".join(f"{900 + 20 * t} {t % 13} {t * 5 % 13}\n" for t in range(40))
    assert "graph.columns=[1,2] or [2,3]" in refuse(text)


@pytest.mark.parametrize(
    ("top", "edge"),
    [
        ("source,target\nroot,hub", ("root", "hub")),
        ("from,to\nalpha,beta", ("alpha", "beta")),
        ("source,target\nnote:,1", ("note:", "1")),
        ("root,1,0.5", ("root", "1")),
        ("root,hub,0.5", ("root", "hub")),
    ],
)
@pytest.mark.parametrize("separator", ", ")
def test_a_first_edge_of_words_above_numbers_is_kept(read, top, edge, separator):
    with pytest.warns(NocsimWarning):
        graph = read(f"{top}\n1,2\n2,3\n3,1\n".replace(",", separator))
    assert edges_of(graph) == {edge, ("1", "2"), ("2", "3"), ("3", "1")}


@pytest.mark.parametrize("units", ["[id],[id]", "(node),(node)", "int,int", "node id,node id"])
def test_a_row_of_units_is_no_edge(read, units):
    assert edges_of(read(f"source,target\n{units}\n1,2\n2,3\n3,4\n")) == PATH


@pytest.mark.parametrize("top", ["Exported,2024\nfoo,bar", "Graph,2024\n", "a,b\nsource,target"])
def test_a_title_that_could_be_an_edge_is_skipped_with_a_warning(read, top):
    with pytest.warns(NocsimWarning, match="line 1: .*skipped as a title.*graph.header=false"):
        assert edges_of(read(f"{top}\n1,2\n2,3\n3,4\n")) == PATH


RATINGS = "user_id,movie_id,rating\n0,0,4\n0,1,5\n1,1,3\n"


def test_users_and_items_that_share_ids_draw_a_warning_whose_advice_works(read):
    with pytest.warns(NocsimWarning, match="'user_id' and 'movie_id' share ids.*'% bip'"):
        assert read(RATINGS).n_vertices == 2
    assert edges_of(read("% bip\n" + RATINGS)) == both_ways(
        {("L0", "R0"), ("L0", "R1"), ("L1", "R1")}
    )
    assert read("user,item\n0,7\n1,7\n").n_vertices == 3
    assert read("user_a,user_b\n0,1\n1,2\n").n_vertices == 3


@pytest.mark.parametrize("settings", [{}, {"columns": (2, 4)}])
def test_the_tab_files_of_linqs(read, settings):
    text = "DIRECTED\tcites\nNO_FEATURES\n70\tp:1\t|\tp:2\n71\tp:3\t|\tp:1\n"
    assert edges_of(read(text, **settings)) == {("p:1", "p:2"), ("p:3", "p:1")}
    assert read("UN" + text).n_edges == 4


def test_a_weighted_ring_is_not_taken_for_a_counter(read):
    text = "".join(f"{v} {(v + 1) % 20} {v * 7 % 20}\n" for v in range(20))
    assert edges_of(read(text)) == {(v, (v + 1) % 20) for v in range(20)}


@pytest.mark.parametrize(
    ("text", "option", "settings", "edges"),
    [
        ("wer,wen\nann,bob\nbob,cy\ncy,ann\n", "graph.header", {"header": True}, WORDS),
        (
            "dee,eve\nann,bob\nbob,cy\ncy,ann\n",
            "graph.header",
            {"header": False},
            WORDS | {("dee", "eve")},
        ),
        (
            "ann\tknows\tbob\nbob\tknows\tcy\ncy\tlikes\tann\n",
            "graph.columns",
            {"columns": (1, 3)},
            WORDS,
        ),
        ("protein1 protein2\nann bob\nbob cy\ncy ann\n", "graph.header", {"header": True}, WORDS),
        ("u v\nann bob\nbob cy\ncy ann\n", "graph.header", {"header": True}, WORDS),
        ("0,ann,bob\n1,bob,cy\n2,cy,ann\n", "graph.columns", {"columns": (2, 3)}, WORDS),
        ("time,node1,node2\n9,1,2\n9,2,3\n9,3,4\n", "graph.columns", {"columns": (2, 3)}, PATH),
        ("1\xa02\n2\xa03\n3\xa04\n", "graph.separator", {"separator": "\xa0"}, PATH),
        ("1!2\n2!3\n3!4\n", "graph.separator", {"separator": "!"}, PATH),
        (
            "1 2\n2 3\n3 1.5\n",
            "graph.text_ids",
            {"text_ids": True},
            {("1", "2"), ("2", "3"), ("3", "1.5")},
        ),
        ("1 2 3 4\n2 3 4\n3 4\n", "graph.format", {"format": "edgelist"}, PATH),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    read, refuse, text, option, settings, edges
):
    assert option in refuse(text)
    assert edges_of(read(text, **settings)) == edges


def test_columns_and_encoding_by_name(read):
    text = "год,кто,кого\n2020,Аня,Боб\n".encode("cp1251")
    graph = read(text, columns="кого,кто", encoding="cp1251")
    assert edges_of(graph) == {("Боб", "Аня")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n2 3\n3\n4 5\n", "line 3: target is missing"),
        ("1 2\n2 3\n3", "line 3: target is missing"),
        (",2\n2,3\n3,4\n", "line 1: source is missing"),
        ("#DIV/0!,2\n2,3\n3,4\n", "line 1: source '#DIV/0!' is a spreadsheet error"),
        ("v 0 1\nv 1 1\nv 2 1\nv 3 1\ne 0 1\ne 1 2\ne 2 3\n", "may be the columns [2,3]"),
        ("source target\nAnn Lee Bob Roe\n", "line 2: 4 cells where"),
        ("7,\n1,2\n2,3\n", "line 1: target is missing"),
        ("this is not a graph\n", "line 1: 5 words"),
        ("src,dst\n\n1,2\n,3\n", "line 4: source is missing"),
        ("1\t2\t5\n2\t\t6\n3\t4\t7\n", "line 2: target is missing"),
        ("1 2 5\n2 3 5\n3 4 5\n4 1", "line 4: the file ends after 2 of this row's 3 cells"),
        ("src,dst\n1,2\n1,200,3\n3,4\n", "line 3: 3 cells where other rows have 2"),
        ("src,dst\nann,bob\nLee, A,bob\ncy,ann\n", "line 3: 3 cells"),
        ("Ann Lee Bob\nBob Cy\nCy Ann Lee\n", "line 2: 2 cells"),
        ('src,dst\n"1","2"\n"2","3', "line 3: the quote"),
        ("src,dst\n1,2\n#N/A,3\n3,4\n", "line 3: source '#N/A' is a spreadsheet error"),
        ("src,dst\n1,2\n3,#REF!\n", "line 3: target '#REF!' is a spreadsheet error"),
        ("src,dst\n1.23457E+17,2\n", "line 2: source '1.23457E+17' has lost digits"),
        ("src,dst\n1.000,2\n", "could mean 1.000 or 1000"),
        ("src,dst,SRC\n1,2,3\n", "line 1: two columns are called 'src'"),
        ("source\nann\nbob\n", "no column 'target'"),
        ("src,dst\n", "no edges"),
        ("# only a comment\n", "only comments"),
        ("# Nodes: 9 Edges: 9\n1 2\n2 3", "line 3: the comments promise 9 edges"),
        ("% sym unweighted\n% 99999999999999 9 9\n1 2\n", "outside the range"),
    ],
)
def test_a_faulty_list_is_refused_with_its_line(refuse, text, message):
    assert message in refuse(text)


def test_a_list_cut_at_a_line_end_is_read_with_a_warning(read):
    with pytest.warns(NocsimWarning, match="promise 9 edges"):
        assert read("# Nodes: 9 Edges: 9\n1 2\n2 3\n").n_edges == 2


def test_an_edge_among_70000_vertices_does_not_overflow(read):
    graph = read("".join(f"{v + 1} {v}\n" for v in range(69_999)))
    assert (graph.n_vertices, graph.n_edges) == (70_000, 69_999)
    assert graph.in_edges[[69_998]].indices.tolist() == [69_999]
    assert graph.in_degrees[69_999] == 0
