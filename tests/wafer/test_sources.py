import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.base.presets import preset_files
from nocsim.wafer import build_wafer, describe_wafer, input_files, read_wafer_spec
from tests.wafer.routes import latencies

TOPOLOGIES = Path(__file__).parents[2] / "topologies"
TRIANGLE = {(0, 1): 1, (1, 0): 1, (1, 2): 3, (2, 1): 3, (0, 2): 2, (2, 0): 2}


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


def triangle():
    return nx.Graph([(a, b, {"latency_cycles": cycles}) for (a, b), cycles in TRIANGLE.items()])


def test_graph_attributes_set_tiles_links_and_ports():
    graph = nx.Graph()
    graph.add_node("hub", tiles=0)
    graph.add_node("big", tiles=2, memory_mib=1)
    graph.add_edge("hub", "small", cycles_per_flit=2, colour="red")
    graph.add_edge("hub", "big", link_class="Fast")
    wafer = build_wafer(graph, {"link.latency_cycles": 4, "link.classes.fast.latency_cycles": 2})
    network = wafer.network
    assert network.tile_router.tolist() == [1, 1, 2]
    assert network.tile_port.tolist() == [1, 2, 1]
    assert network.link_src_port.tolist() == [0, 1, 0, 0]
    assert latencies(wafer) == {(0, 1): 2, (1, 0): 2, (0, 2): 4, (2, 0): 4}
    assert network.link_cycles_per_flit.tolist() == [1, 2, 1, 2]
    assert (wafer.memory_bytes >> 20).tolist() == [1, 1, 64]


def test_numbered_routers_keep_their_order():
    assert set(latencies(build_wafer(nx.path_graph([10, 2, 7])))) == {
        (2, 0),
        (0, 2),
        (0, 1),
        (1, 0),
    }


@pytest.mark.parametrize("graph", [nx.star_graph(20), nx.complete_graph(8), nx.path_graph(700)])
def test_routers_without_positions_are_drawn_apart(graph):
    xy = build_wafer(graph, {"faults.tile_rate": 0.9}).network.router_xy
    assert np.isfinite(xy).all()
    assert len(np.unique(xy.round(2), axis=0)) == len(graph)


@pytest.mark.parametrize(
    "content",
    [
        "0 1\n1 2 3\n0 2 2\n",
        "src,dst,latency_cycles\n0,1,\n1,2,3\n0,2,2\n",
        "Latency (cycles);To;From\r\n1;1;0\r\n3;2;1\r\n2;2;0\r\n".encode("utf-16"),
        "# both ways\n0 1 1\n1 0 1\n1 2 3\n2 1 3\n0 2 2\n",
        "source,target,latency\nr0,r1,1\nr1,r2,3\nr0,r2,2\n",
        "0 1 {}\n1 2 {'latency_cycles': np.int64(3)}\n0 2 {'latency': 2, 'weight': 0.5}\n",
        "router 0 node 0 router 1 router 2 2\nrouter 1 node 1 router 2 3\n"
        "router 2 node 2 router 1 3 router 0 2\n",
        "\n".join(nx.generate_graphml(triangle())),
    ],
)
def test_every_format_gives_the_same_triangle(write, content):
    assert latencies(build_wafer(write("wafer.txt", content))) == TRIANGLE


def test_edge_list_may_be_one_way(write):
    path = write("ring.csv", "src,dst\n0,1\n1,2\n2,0\n")
    assert build_wafer(path, {"topology.directed": True}).hops[1].tolist() == [2, 0, 1]


def test_repeated_rows_draw_a_warning_but_the_way_back_does_not(write, recwarn):
    assert build_wafer(write("a.csv", "src,dst\n0,1\n1,0\n1,2\n")).network.n_links == 4
    assert not recwarn
    with pytest.warns(NocsimWarning, match="line 4: repeated rows .* merged"):
        assert build_wafer(write("b.csv", "src,dst\n0,1\n1,2\n0,1\n")).network.n_links == 4


@pytest.mark.parametrize(
    "text",
    [
        "4 5\n1 2 3\n0 2\n0 1 3\n0 2\n",
        "4 5\n2 3 4\n1 3\n1 2 4\n1 3\n",
        "4 5\n0 1\n0 2\n0 3\n1 2\n2 3\n",
    ],
    ids=["neighbours from 0", "neighbours from 1", "edges"],
)
def test_a_first_line_of_counts_is_no_link(write, text):
    wafer = build_wafer(write("net.txt", text))
    assert wafer.hops.tolist() == [[0, 1, 1, 1], [1, 0, 1, 2], [1, 1, 0, 1], [1, 2, 1, 0]]


def test_misspelt_column_and_self_link_draw_warnings(write):
    with pytest.warns(NocsimWarning, match="column 'latncy' is ignored"):
        build_wafer(write("a.csv", "src,dst,latncy\n0,1,5\n1,2,5\n"))
    with pytest.warns(NocsimWarning, match="to itself"):
        assert build_wafer(write("b.csv", "src,dst\n0,1\n1,1\n")).network.n_links == 2


def test_anynet_numbers_its_own_tiles_and_sets_latency_one_way(write):
    path = write("net", "router 0 node 2 node 0 router 1 5\nnode 1 router 2\nrouter 1 router 2\n")
    wafer = build_wafer(path)
    assert wafer.network.tile_router.tolist() == [0, 2, 0]
    assert wafer.network.tile_port.tolist() == [1, 1, 2]
    assert latencies(wafer) == {(0, 1): 5, (1, 0): 1, (1, 2): 1, (2, 1): 1}


def test_booksims_own_anynet_sample(data_dir):
    wafer = build_wafer(data_dir / "booksim/anynet_example.txt")
    assert wafer.network.tile_router.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert set(latencies(wafer)) == set(TRIANGLE)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "src,dst,latency\n0,1,1\n1,2,0\n", "a.csv, line 3: latency_cycles = 0"),
        ("a.csv", "src,dst,latency\n0,1,1\n1,2,1.5\n", "a.csv, line 3: .*not a whole number"),
        (
            "a.csv",
            "src,dst,latency\n0,1,1\n0,1,2\n",
            "a.csv, line 3: the link from 0 to 1 is above",
        ),
        ("a.csv", "src,dst\n0,1\n2,3\n", "2 islands"),
        ("a.txt", "", "a.txt: the file is empty"),
        ("a.txt", "[router]\nvcs = 2\n", "ending in .toml"),
        ("a.txt", "router 0 node 0\nruoter 1 node 1\n", "line 2: 'ruoter 1' is not"),
        ("a.txt", "router 0 node 0 router\n", "line 1: 'router' is not"),
        ("a.txt", "router 0 node 0 router 2\n", "a router 2 but no router 1"),
        ("a.txt", "router 0 node 0 router 1\nrouter 1 node 0\n", "line 2: node 0 is on router 0"),
        ("a.txt", "router 0 node 0\nnode 0 node 1\n", "line 2: node 0 is attached to a node"),
        ("a.txt", "router 0 node 0 router 1 0\n", "line 1: latency_cycles = 0"),
        ("a.txt", "router 0 router 1\n", "has no tiles"),
        ("a.graphml", "<graphml><graph>", "a.graphml: not valid GraphML"),
        ("a.toml", "[router]\nvc = 2\n", "a.toml: router.vc: unknown key; did you mean 'vcs'"),
        ("a.toml", "[topology]\nsize = [-4, 4]\n", r"a.toml: topology.size\[0\] = -4"),
        ("a.toml", "[topology]\nspan = 2\n", "'span' does not apply to kind 'mesh'"),
        ("a.toml", "[topology]\nkind = 'ring'\n", "kind 'ring' needs 'size'"),
        ("a.toml", "[topology]\nfile = 'gone.csv'\n", "gone.csv"),
        ("a.toml", "[topology]\nkind = 'networkx'\n", "for a graph passed in Python"),
        ("a.toml", "[faults]\ntiles = [64]\n", "faults.tiles: there is no tile 64"),
        ("a.toml", "[faults]\nlinks = [[0, 9]]\n", "no link joins routers 0 and 9.*are 1, 8"),
        ("a.toml", "[faults]\ntile_rate = 1\n", "no live tile"),
        ("a.toml", "[link.classes.wrap]\nlatency_cycles = 2\n", "link.classes.wrap: .*no such"),
    ],
)
def test_bad_file_is_refused_with_its_place(write, name, content, message):
    with pytest.raises(InputError, match=message):
        build_wafer(write(name, content))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("mseh:4x4", "did you mean 'mesh'"),
        ("mesh", "no size"),
        ("mesh:4x", "such as 8x8"),
        ("mesh:-4x4", "such as 8x8"),
        ("mesh:0x4", "greater than or equal to 1"),
        ("mesh:4,4", "'4' is not key=value"),
        ("ring:4x4", "write it like ring:16"),
        ("cmesh:4x4,concentraton=2", "did you mean 'concentration'"),
        ("cerebra", "did you mean 'cerebras'"),
        ("gone.toml", "gone.toml: no such file"),
        (f"{TOPOLOGIES}/shortcuts.py:mesh", "no function 'mesh'"),
        (np.eye(3), "ndarray is not a wafer"),
    ],
)
def test_bad_source_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        build_wafer(source)


def test_toml_file_finds_its_files_beside_itself(write, tmp_path):
    for name in "shortcuts.py", "west_first.py":
        shutil.copy(TOPOLOGIES / name, tmp_path)
    path = write(
        "wafer.toml",
        """
        topology.function = "shortcuts.py:mesh_with_shortcuts"
        topology.arguments = {side = 3, shortcuts = 0}
        router.routing = "west_first.py:route"
        """,
    )
    assert build_wafer(path).network.n_links == 24
    assert input_files(path) == [path, tmp_path / "shortcuts.py", tmp_path / "west_first.py"]
    assert input_files("mesh:2x2", {"router.routing": "r.py:f"}) == [Path("r.py")]
    assert read_wafer_spec(path, {"router.vcs": 2}).router.vcs == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", preset_files("topologies"))
def test_presets_load_by_name_without_warnings(name):
    tiles = {"cerebras": 84, "dojo": 100, "simba": 144, "wormhole": 80, "fred": 20, "damaged": 108}
    assert len(build_wafer(name).live_tiles) == tiles[name]


def test_command_describes_and_draws(cli):
    facts = cli.json("wafer", "mesh:3x3", "--set", "faults.routers=[4]", "--out", "wafer.png")
    # What is left is a ring of 8.
    assert (facts["tiles"], facts["links"], facts["diameter"]) == (8, 16, 4)
    assert facts["shortest_mean_hops"] == pytest.approx(16 / 7)
    assert Path("wafer.png").read_bytes().startswith(b"\x89PNG")
    assert "5.333 between different tiles" in cli("wafer")


def test_command_refuses_without_writing(cli):
    assert "no tile 99" in cli.error("wafer", "--set", "faults.tiles=[99]", "--out", "wafer.png")
    assert list(Path().iterdir()) == []


def test_link_attributes_are_read_in_any_case_and_as_delay():
    graph = nx.Graph([(0, 1, {"delay": 5}), (1, 2, {"Latency": 7})])

    assert build_wafer(graph).network.link_latency_cycles.tolist() == [5, 5, 7, 7]


@pytest.mark.parametrize(
    ("on_link", "on_router"), [({"latency_cycle": 5}, {}), ({"weight": 5}, {}), ({}, {"tile": 2})]
)
def test_an_attribute_that_seems_meant_but_is_not_read_gets_a_warning(on_link, on_router):
    graph = nx.Graph([(0, 1, on_link | {"colour": "red"})])
    graph.add_node(0, label="first", **on_router)

    with pytest.warns(NocsimWarning) as caught:
        build_wafer(graph)

    (key,) = on_link | on_router
    assert [f"'{key}' is ignored" in str(warning.message) for warning in caught] == [True]


@pytest.mark.parametrize(
    ("source", "message"),
    [("round:100000", "7,853,981,633 tiles"), ("hypercube:20000", "far too many"), (".", "folder")],
)
def test_a_refusal_says_what_was_really_asked_for(source, message):
    with pytest.raises(InputError, match=message):
        build_wafer(source)


def test_a_setting_of_another_section_is_not_blamed_on_the_wafer():
    with pytest.raises(InputError, match=r"^setting sampler\.batch: no section 'sampler' here"):
        build_wafer("mesh:2x2", {"sampler.batch": 3})


def test_a_short_form_can_be_described_without_building_it_first():
    assert describe_wafer("mesh:2x2")["links"] == 8


@pytest.mark.parametrize("setting", [{"topology.size": [2, 2]}, {"topology.kind": "torus"}])
def test_a_short_form_that_no_longer_describes_its_wafer_is_warned_of(setting):
    with pytest.warns(NocsimWarning, match="mesh:3x3 keeps that name"):
        build_wafer("mesh:3x3", setting)


@pytest.mark.filterwarnings("error")
def test_a_name_that_is_still_true_gets_no_warning(write):
    path = write("mesh.toml", "[router]\nvcs = 2\n")

    assert build_wafer(str(path), {"topology.size": [2, 2]}).n_tiles == 4
    assert build_wafer("mesh:2x2", {"topology.size": [2, 2]}).n_tiles == 4
