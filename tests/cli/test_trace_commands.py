"""`map`, `trace` and `replay`."""

import pandas as pd
import pytest
from click.testing import CliRunner

from nocsim.cli.app import app
from tests.study.small import GRAPH, SET_OPTIONS, WAFER

SMALL = ("--graph", GRAPH, "--wafer", WAFER, *SET_OPTIONS)


def test_map_writes_the_users_own_vertex_ids(cli, tmp_path):
    (tmp_path / "pairs.txt").write_text("ann bob\nbob ann\ncat dan\ndan cat\n")
    options = "--graph", "pairs.txt", "--wafer", "mesh:2x1", "--mapper", "mini-cut"
    assert cli.json("map", *options, "--out", "tiles.csv")["map_seconds"] >= 0
    tile = pd.read_csv("tiles.csv", index_col="vertex")["tile"]
    assert tile["ann"] == tile["bob"] != tile["cat"] == tile["dan"]


def test_map_says_how_to_repeat_a_run_from_its_file(cli):
    arguments = ["map", *SMALL, "--mapper", "scalagraph", "--out", "tiles.csv"]
    advice = CliRunner().invoke(app, arguments).stderr.split()[-2:]
    assert advice == ["--set", "training.dataflow=row-column"]
    from_file = cli.json("run", *SMALL, "--mapper", "tiles.csv", *advice)
    assert from_file["by_batch"] == cli.json("run", *SMALL, "--mapper", "scalagraph")["by_batch"]


@pytest.mark.parametrize(
    ("options", "batch", "time"),
    [([], 0, "step_cycles"), (["--batch", 1, "--exchange"], 1, "exchange_cycles")],
)
def test_a_replayed_trace_takes_the_time_of_its_run(cli, options, batch, time):
    counts = cli.json("trace", *SMALL, "--mapper", "chunk-v", "--out", "step", *options)
    assert counts["tasks"] == len(pd.read_csv("step/tasks.csv"))
    assert counts["messages"] == len(pd.read_csv("step/messages.csv"))
    run = cli.json("run", *SMALL, "--mapper", "chunk-v")
    assert cli.json("replay", "step", "--wafer", WAFER)["cycles"] == run["by_batch"][time][batch]


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_replay_writes_whole_cycles_in_input_order(cli, tmp_path, engine):
    late = 2**31 + 5
    (tmp_path / "t.csv").write_text(f"note,cycle,src,dst,bytes\nb,{late},0,3,64\na,5,0,3,64\n")
    printed = cli.json("replay", "t.csv", "--wafer", WAFER, "--engine", engine, "--out", "o.csv")
    second, first = pd.read_csv("o.csv", dtype=str).to_dict("records")
    assert (first["cycle"], second["cycle"]) == ("5", str(late))
    for column in ("injected", "delivered"):
        assert int(second[column]) - int(first[column]) == late - 5
    assert printed["cycles"] == int(second["delivered"])
    assert printed["flit_traversals"] == 2 * 2 * 3  # Two messages of two flits, three routers.
    assert cli.json("replay", "o.csv", "--wafer", WAFER)["cycles"] == printed["cycles"]


def test_replay_refuses_a_tile_out_of_range_by_line(cli, tmp_path):
    (tmp_path / "t.csv").write_text("cycle,src,dst,bytes\n0,0,1,8\n0,0,4,8\n")
    message = cli.error("replay", "t.csv", "--wafer", WAFER, "--out", "o.csv")
    assert "t.csv" in message and "line 3" in message
    assert not (tmp_path / "o.csv").exists()


@pytest.mark.parametrize("command", [["replay", "t.csv"], ["map", *SMALL], ["trace", *SMALL]])
def test_a_users_file_is_never_overwritten(cli, tmp_path, command):
    text = "cycle,src,dst,bytes\n0,0,1,8\n"
    (tmp_path / "t.csv").write_text(text)
    assert "t.csv" in cli.error(*command, "--out", "t.csv")
    assert (tmp_path / "t.csv").read_text() == text


def test_trace_refuses_a_batch_that_is_not_timed(cli):
    assert "training.batches" in cli.error("trace", *SMALL, "--batch", 2)


def test_an_earlier_output_is_not_overwritten_while_it_is_the_input(cli, tmp_path):
    (tmp_path / "t.csv").write_text("cycle,src,dst,bytes\n0,0,1,8\n")
    cli("replay", "t.csv", "--out", "o.csv")
    cli("map", *SMALL, "--mapper", "chunk-v", "--out", "p.csv")
    assert "also an input" in cli.error("replay", "o.csv", "--out", "./o.csv")
    assert "also an input" in cli.error("map", *SMALL, "--mapper", "p.csv", "--out", "p.csv")


def test_two_outputs_cannot_share_a_path(cli, tmp_path):
    (tmp_path / "t.csv").write_text("cycle,src,dst,bytes\n0,0,1,8\n")
    for command in ["replay", "t.csv"], ["run", *SMALL]:
        assert "both name" in cli.error(*command, "--out", "same", "--perfetto", "./same")
    assert not (tmp_path / "same").exists()


@pytest.mark.parametrize("command", ["run", "compare", "map", "trace"])
def test_a_file_with_each_edge_one_way_gets_one_note(cli, tmp_path, command):
    (tmp_path / "once.txt").write_text("0 1\n1 2\n")
    arguments = [command, "--graph", "once.txt", "--wafer", WAFER, "--mapper", "chunk-v"]
    arguments += ["--formats", ""] * (command == "compare")
    assert CliRunner().invoke(app, arguments).stderr.count("graph.undirected=true") == 1
    assert not CliRunner().invoke(app, [*arguments, "--set", "graph.undirected=true"]).stderr
