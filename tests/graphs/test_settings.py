"""The `[graph]` section, and `nocsim graph`."""

from pathlib import Path

import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.graphs import GraphSpec, input_files, load_graph
from tests.graphs.edges import both_ways, edges_of
from tests.graphs.test_binary_formats import GRAPHSAINT, saved, write_files

NUMBERS = "10 20\n20 30\n30 40\n"
NAMES = "src,dst\nAnn Lee,NA\nNA,Bo\nBo,Cy Yu\n"


@pytest.mark.parametrize(
    ("edges", "listed"),
    [
        (NUMBERS, b"40\n20\n20\n"),
        (NUMBERS, b"[40, 20]"),
        (NUMBERS, b"Knoten\r\n4.0e+01\r\n20.0\r\n"),
        (NUMBERS, b",vertex,label\n0,40,a\n1,20,b\n"),
        (NUMBERS, saved(np.save, [40, 20])),
        (NUMBERS, saved(np.save, [False, True, False, True])),
        (NAMES, b"Cy Yu\nNA\n"),
        (NAMES, b"NA\nCy Yu\n"),
        (NAMES, b"person\nNA\nCy Yu\n"),
        (NAMES, b"vertex\nCy Yu\nNA\n"),
        (NAMES, saved(np.save, ["Cy Yu", "NA"])),
    ],
    ids=range(11),
)
def test_training_vertices_from_a_file_of_ids(read, tmp_path, edges, listed):
    (tmp_path / "train").write_bytes(listed)
    assert read(edges, train_vertices=str(tmp_path / "train")).train_vertices.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("listed", "message"),
    [("10\n\n25\n", "line 3: vertex 25 is not in"), ("", "empty"), ("vertex\n", "no vertex")],
)
def test_a_faulty_list_of_training_vertices(read, tmp_path, listed, message):
    (tmp_path / "train").write_text(listed)
    with pytest.raises(InputError, match=message):
        read(NUMBERS, train_vertices=str(tmp_path / "train"))


def test_settings_win_over_the_data_set_s_own(tmp_path):
    spec = GraphSpec(features=7, train_vertices="all")
    graph = load_graph(write_files(tmp_path, GRAPHSAINT), spec)
    assert (graph.features, graph.classes, graph.train_vertices) == (7, 4, None)


def test_undirected_and_isolated_vertices_can_be_asked_for_twice(read):
    spec = {"undirected": True, "vertices": 50}
    graph = load_graph(read(NUMBERS, **spec), GraphSpec(**spec))
    assert (graph.n_vertices, edges_of(graph)) == (50, both_ways({(10, 20), (20, 30), (30, 40)}))
    with pytest.raises(InputError, match=r"graph\.vertices = 40"):
        read(NUMBERS, vertices=40)


def test_input_files(tmp_path):
    folder = write_files(tmp_path, GRAPHSAINT)
    names = {path.name for path in input_files(folder, GraphSpec(train_vertices="train.txt"))}
    assert names == {"adj_full.npz", "feats.npy", "role.json", "class_map.json", "train.txt"}
    assert input_files("community:vertices=9") == input_files(np.eye(3)) == []


def test_the_command_describes_a_graph(cli):
    Path("g.csv").write_text("Von;Nach\n1;2\n2;1\n2;3\n2;3\n9;9\n", "utf-16")
    facts = cli.json("graph", "g.csv")
    expected = {"vertices": 4, "undirected_edges": 2, "directed_edges": 3, "directed": True}
    expected |= {"max_degree": 2, "isolated_vertices": 1, "components": 2, "synthetic": False}
    assert {key: facts[key] for key in expected} == expected
    text = cli("graph", "g.csv")
    for said in "utf-16", "semicolons", "header on line 1", "1 self loop", "graph.undirected":
        assert said in text
    facts = cli.json("graph", "g.csv", "--set", "graph.undirected=true")
    assert (facts["directed_edges"], facts["directed"]) == (4, False)
    assert "reverse edges added" in facts["notes"][-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv: no such file"),
        ([""], "no such file"),
        (["x" * 5000], "no such file"),
        (["g.txt", "--set", "graph.haeder=true"], "did you mean 'header'"),
        (["g.txt", "--set", "graph.columns=[0,1]"], "counted from 1"),
        (["g.txt", "--set", "graph.columns=[1,9]"], "line 1: target is missing"),
        (["g.txt", "--set", "graph.columns=[a,b]"], "no column 'a, b'"),
        (["g.txt", "--set", "graph.encoding=klingon"], "unknown encoding: klingon"),
        (["g.txt", "--set", "graph.format=gml"], "line 1"),
        (["g.txt", "--set", "graph.features=0"], "graph.features = 0"),
    ],
    ids=range(10),
)
def test_the_command_refuses_bad_input(cli, arguments, message):
    Path("g.txt").write_text(NUMBERS)
    assert message in cli.error("graph", *arguments)
