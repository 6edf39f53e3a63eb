import csv
import hashlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nocsim.base.errors import InputError
from nocsim.gnn import Placement, check_placement_target, read_placement, write_placement
from nocsim.graphs import Graph
from tests.graphs.saving import COMBINED, EACH_ALONE, save
from tests.graphs.test_fuzz import ROUNDS, damage

ALIVE = np.array([True] * 30 + [False])
AWKWARD = [
    *("NA", "nan", "007", "7", "7.0", "=1+1", "'=1+1", "-5", "-a", "@bo", "#tag", "# c", "% d"),
    *("a,b", 'say "hi"', " pad ", "pad", "two\nlines", "vertex", "tile", "Zoë", "1e5", "", "#N/A"),
]


def graph_of(ids):
    dtype = np.int64 if all(isinstance(name, int) and name < 2**63 for name in ids) else object
    return Graph.from_edges([], [], len(ids), ids=np.fromiter(ids, dtype, len(ids)))


def round_trip(path, ids):
    graph, tiles = graph_of(ids), np.arange(len(ids))[::-1]
    write_placement(path, Placement(tiles), graph)
    assert read_placement(path, graph, ALIVE).tile_of.tolist() == tiles.tolist()


@pytest.mark.parametrize(
    "ids",
    [
        [0],
        [-3, 35, 2**53 + 1],
        [5, 2**64, 2**64 + 1],
        [(0, 0), (0, 1)],
        ["NA", "007", "=1+1"],
        ["1", "2", "3", "#4"],
        ["-", "1", "2"],
        ["--"],
        ["\n\t"],
        ['" '],
        AWKWARD,
    ],
    ids=range(11),
)
def test_any_ids_round_trip(tmp_path, ids):
    round_trip(tmp_path / "p.csv", ids)


@settings(max_examples=80)
@given(
    st.lists(st.text("ab10 \t\n,;|:\"'=#%-+./{}é", max_size=4), min_size=1, max_size=6, unique=True)
)
def test_random_ids_round_trip(tmp_path_factory, ids):
    round_trip(tmp_path_factory.getbasetemp() / "random-ids.csv", ids)


def test_the_file_has_the_user_s_ids_and_no_formula(tmp_path):
    write_placement(tmp_path / "p.csv", Placement([3, 1, 2]), graph_of(["NA", "007", "=1+1"]))
    assert (tmp_path / "p.csv").read_text() == "vertex,tile\nNA,3\n007,1\n'=1+1,2\n"
    write_placement(tmp_path / "p.csv", Placement([3, 1]), Graph.from_edges([], [], 2))
    with (tmp_path / "p.csv").open() as file:
        assert list(csv.reader(file)) == [["vertex", "tile"], ["0", "3"], ["1", "1"]]


def check_saved(folder, ids, way, header=("vertex", "tile")):
    rows = [(ids[2], 5), (ids[0], 0), (ids[1], 12)]
    path = save(folder / "p.csv", header, rows, **way)
    assert read_placement(path, graph_of(ids), ALIVE).tile_of.tolist() == [0, 12, 5]


IDS = pytest.mark.parametrize("ids", [[3, 40, 1200], ["NA", "José Li", "007"]], ids=["int", "text"])


@IDS
@pytest.mark.parametrize("way", EACH_ALONE, ids=lambda way: next(iter(way)))
def test_each_way_of_saving_gives_the_clean_placement(tmp_path, ids, way):
    check_saved(tmp_path, ids, way)


@IDS
@settings(max_examples=50)
@given(way=COMBINED)
def test_combined_ways_of_saving_give_the_clean_placement(tmp_path_factory, ids, way):
    check_saved(tmp_path_factory.getbasetemp(), ids, way)


@IDS
@pytest.mark.parametrize("header", [None, ("solmu", "laatta")])
def test_two_columns_need_no_known_header(tmp_path, ids, header):
    check_saved(tmp_path, ids, {}, header)


@IDS
@pytest.mark.parametrize(
    "content", ["0\n12\n5\n", "part\r\n0\r\n12\r\n5", [0, 12, 5], [[0.0], [12], [5]]]
)
def test_tiles_alone_are_in_the_order_of_the_vertices(tmp_path, ids, content):
    with (tmp_path / "g.part.4").open("wb") as file:
        file.write(content.encode()) if isinstance(content, str) else np.save(file, content)
    assert read_placement(tmp_path / "g.part.4", graph_of(ids), ALIVE).tile_of.tolist() == [
        0,
        12,
        5,
    ]


def test_zeros_that_a_spreadsheet_dropped_do_no_harm(tmp_path):
    (tmp_path / "p.csv").write_text("vertex,tile\n8,1\n7,2\n")
    placement = read_placement(tmp_path / "p.csv", graph_of(["007", "008"]), ALIVE)
    assert placement.tile_of.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "vertex,tile\n1,0\n2,0\n",
            "no row for 1 of the 3 vertices of graph, the first being vertex 3",
        ),
        ("vertex,tile\n", "no row for 3 of the 3"),
        ("vertex,tile\n1,0\n2,0\n\n1,0\n3,0\n", "line 5: vertex 1 is on line 2 too"),
        ("vertex,tile\n0,0\n1,0\n2,0\n", r"line 2: vertex 0 is not in graph; .*\(1, 2, 3"),
        ("vertex,tile\n1,0\n2,30\n3,0\n", "line 3: tile 30 is a dead tile"),
        ("vertex,tile\n1,0\n2,31\n3,0\n", "line 3: tile 31 is not a tile of this wafer"),
        ("vertex,tile\n1,0\n2,-1\n3,0\n", "line 3: tile '-1' is not a tile"),
        ("vertex,tile\n1,0\n2,1.5\n3,0\n", "line 3: tile '1.5' is not a whole number"),
        ("vertex,tile\n1,0\n2,\n3,0\n", "line 3: tile is missing"),
        ("0\n1\n", "has 2 tiles for the 3 vertices"),
        ("0\n30\n1\n", "line 2: tile 30 is a dead tile"),
        ("vertex\n1\n2\n3\n", "no column 'tile'"),
        ("tile,name\n0,1\n0,2\n0,3\n", "no column 'vertex'"),
        ("0,1,0\n1,2,0\n2,3,0\n", "more than two columns"),
    ],
)
def test_a_faulty_placement_is_refused(tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=rf"p\.csv.*{message}"):
        read_placement(tmp_path / "p.csv", graph_of([1, 2, 3]), ALIVE)


def test_another_file_is_never_replaced(tmp_path):
    (tmp_path / "edges.csv").write_text("1,2\n")
    with pytest.raises(InputError, match="not an earlier output"):
        write_placement(tmp_path / "edges.csv", Placement([0]), graph_of([1]))
    assert (tmp_path / "edges.csv").read_text() == "1,2\n"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NOCSIM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def place(path, tile):
    check_placement_target(path)
    write_placement(path, Placement([tile]), graph_of([1]))
    return path.read_text()


def test_an_earlier_output_is_replaced_until_it_is_edited(tmp_path, cache):
    path = tmp_path / "out" / "p.csv"
    assert place(path, 0) == place(path, 0) == "vertex,tile\n1,0\n"
    assert place(path, 1) == "vertex,tile\n1,1\n"
    assert (cache / "placements" / hashlib.sha256(path.read_bytes()).hexdigest()).is_file()
    path.write_text("vertex,tile\n1,7\n")
    with pytest.raises(InputError, match="has been edited"):
        check_placement_target(path)
    with pytest.raises(InputError, match="has been edited"):
        write_placement(path, Placement([0]), graph_of([1]))
    assert path.read_text() == "vertex,tile\n1,7\n"
    assert list(path.parent.iterdir()) == [path]
    write_placement(path, Placement([7]), graph_of([1]))


def test_without_a_cache_only_the_same_placement_is_written_again(tmp_path, cache):
    cache.write_text("a file, so no folder can be made here")
    assert place(tmp_path / "p.csv", 0) == place(tmp_path / "p.csv", 0)
    with pytest.raises(InputError, match="not an earlier output"):
        place(tmp_path / "p.csv", 1)
    assert (tmp_path / "p.csv").read_text() == "vertex,tile\n1,0\n"


def test_map_refuses_a_hand_written_placement_before_it_loads_the_graph(cli, tmp_path, cache):
    (tmp_path / "p.csv").write_text("vertex,tile\n1,7\n")
    assert "p.csv exists" in cli.error("map", "--graph", "missing.txt", "--out", "p.csv")


@IDS
def test_damaged_files_give_a_placement_or_a_message(tmp_path, ids):
    rng, graph, path, refused = np.random.default_rng(0), graph_of(ids), tmp_path / "p.csv", 0
    write_placement(path, Placement([0, 1, 2]), graph)
    clean = path.read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(damage(clean, rng))
        try:
            assert ALIVE[read_placement(path, graph, ALIVE).tile_of].all()
        except InputError as error:
            assert "p.csv" in str(error)
            refused += 1
    assert refused
