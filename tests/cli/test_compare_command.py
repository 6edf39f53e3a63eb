"""`compare`, `run` and `report`."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

import nocsim
from nocsim.cli.app import app
from nocsim.mapping import DEFAULT_MAPPERS, MAPPERS
from tests.study.small import GRAPH, SET_OPTIONS, SETTINGS, WAFER

SMALL = ("--graph", GRAPH, "--wafer", WAFER, *SET_OPTIONS)
NO_FIGURES = ("--formats", "")
RUN_KEYS = {
    "graph", "wafer", "mapper", "map_seconds", "step_cycles", "bound_cycles", "exchange_cycles",
    "byte_hops",
}  # fmt: skip
LOUD_MAPPER = """
def place(problem):
    print("thinking aloud")
    open("called", "w").close()
    return [vertex % 4 for vertex in range(problem.graph.n_vertices)]
"""


def test_run_prints_what_python_gives_and_writes_nothing(cli, tmp_path):
    printed = cli.json("run", *SMALL, "--mapper", "chunk-e", "--seed", 3)
    run = nocsim.run(GRAPH, WAFER, "chunk-e", settings=SETTINGS, seed=3)
    assert printed.keys() >= RUN_KEYS
    assert printed | {"map_seconds": 0} == json.loads(json.dumps(run.to_dict())) | {
        "map_seconds": 0
    }
    text = cli("run", *SMALL, "--mapper", "chunk-e", "--seed", 3)
    assert f"{run.step_cycles:,.0f} cycles" in text
    assert list(tmp_path.iterdir()) == []


def test_run_writes_a_report_and_a_timeline_if_asked(cli, tmp_path):
    cli("run", *SMALL, "--mapper", "chunk-v", "--out", "one", "--perfetto", "t.json", *NO_FIGURES)
    assert (tmp_path / "one" / "report.html").is_file()
    assert len(nocsim.load_results("one").runs) == 1
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"]


def test_compare_writes_its_results_and_report_redraws_them(cli, tmp_path):
    printed = cli.json("compare", *SMALL, "--mappers", "chunk-v,mini-cut", *NO_FIGURES)
    assert [run["mapper"] for run in printed["runs"]] == ["chunk-v", "mini-cut"]
    assert all(run.keys() >= RUN_KEYS for run in printed["runs"])
    out = tmp_path / "nocsim-out"
    table = pd.read_csv(out / "results.csv")
    assert table.step_cycles.tolist() == [run["step_cycles"] for run in printed["runs"]]
    first = {name: (out / name).read_bytes() for name in ("report.html", "results.csv")}
    assert b"--mappers chunk-v,mini-cut" in first["report.html"]

    (out / "report.html").unlink()
    assert cli.json("report", "--formats", "pdf")["runs"] == printed["runs"]
    assert {name: (out / name).read_bytes() for name in first} == first
    assert (out / "speedup.pdf").read_bytes().startswith(b"%PDF")

    cli("report", "nocsim-out", "--out", "copy", "--baseline", "chunk-v", *NO_FIGURES)
    assert pd.read_csv("copy/results.csv").step_speedup[0] == 1
    assert (out / "results.csv").read_bytes() == first["results.csv"]


def test_with_no_inputs_every_usual_mapper_runs_on_a_mesh_and_a_torus(cli, monkeypatch):
    monkeypatch.setattr("nocsim.study.compare_mappers.DEFAULT_GRAPH", GRAPH)
    runs = cli.json("compare", *SET_OPTIONS, "--set", "topology.size=2x2", *NO_FIGURES)["runs"]
    assert [(run["graph"], run["wafer"], run["mapper"]) for run in runs] == [
        (GRAPH, wafer, mapper) for wafer in ("mesh:8x8", "torus:8x8") for mapper in DEFAULT_MAPPERS
    ]


def test_the_table_fits_100_columns_and_shows_both_speed_ups(cli, tmp_path):
    name = "a_very_long_name_" * 5 + ",with_a_comma.py"
    (tmp_path / name).write_text(LOUD_MAPPER)
    mappers = "--mappers", "mini-cut", "--mappers", f"{name}:place"
    lines = cli("compare", *SMALL, *mappers, "--repeats", 2, *NO_FIGURES).splitlines()
    assert max(map(len, lines)) <= 100
    row = pd.read_csv("nocsim-out/summary.csv").iloc[1]
    (line,) = (line for line in lines if "comma.py:place" in line)
    assert line.split()[1:6] == [
        f"{row.step_cycles:,.0f}",
        f"{row.step_speedup:.2f}x",
        f"{row.bound_cycles:,.0f}",
        f"{row.exchange_cycles:,.0f}",
        f"{row.exchange_speedup:.2f}x",
    ]


def test_what_a_mapper_prints_stays_out_of_the_json(cli, tmp_path):
    (tmp_path / "loud.py").write_text(LOUD_MAPPER)
    for command in ("run", "map", "trace"):
        assert cli.json(command, *SMALL, "--mapper", "loud.py:place")["mapper"] == "loud.py:place"


def test_compare_goes_on_past_a_mapper_that_does_not_apply(cli):
    options = "--graph", GRAPH, "--wafer", "round:5", *SET_OPTIONS, *NO_FIGURES
    printed = cli.json("compare", *options, "--mappers", "scalagraph,chunk-v")
    assert [run["mapper"] for run in printed["runs"]] == ["chunk-v"]
    assert "rows" in printed["skipped"][0]["reason"]
    assert "rows" in cli.error("compare", *options, "--mappers", "scalagraph")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--graph", "absent.npz"], "absent.npz"),
        (["--wafer", "mesh:-1x4"], "mesh:-1x4"),
        (["--set", "router.vsc=2"], "did you mean 'vcs'"),
        (["--workload", "absent.toml"], "absent.toml"),
        (["--mappers", "astre"], "did you mean 'aster'"),
        (["--formats", "jpeg"], "jpeg"),
        (["--out", "loud.py"], "is a file"),
        (["--out", "loud.py/below"], "is a file"),
        (["--out", "figure.pdf"], "--out figure --formats pdf"),
        (["--out", "table.csv"], "a folder"),
        (["--out", ""], "empty"),
        (["--out", "mine"], "report.html exists"),
    ],
)
def test_compare_refuses_bad_input_before_mapping_and_writes_nothing(cli, tmp_path, options, words):
    (tmp_path / "loud.py").write_text(LOUD_MAPPER)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "report.html").write_text("my own")
    assert words in cli.error("compare", *SMALL, "--mappers", "loud.py:place", *options)
    assert {path.name for path in tmp_path.iterdir()} - {"__pycache__"} == {"loud.py", "mine"}
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["my own"]


def test_the_help_agrees_with_the_mappers_and_defaults_that_exist(cli):
    from nocsim.cli import studies

    assert studies.MAPPER_HELP.startswith(", ".join(MAPPERS))
    assert MAPPERS[:6] == DEFAULT_MAPPERS and "the first six" in " ".join(
        cli("compare", "-h").split()
    )


def test_only_a_file_that_is_in_the_way_is_refused_and_before_mapping(cli, tmp_path):
    (tmp_path / "loud.py").write_text(LOUD_MAPPER)
    (tmp_path / "speedup.pdf").write_text("mine")
    options = "compare", *SMALL, "--graph", f"{GRAPH}0", "--out", ".", *NO_FIGURES
    cli(*options, "--mappers", "chunk-v")
    next(tmp_path.glob("latency_*.csv")).write_text("mine")
    assert "has been edited" in cli.error(*options, "--mappers", "loud.py:place")
    assert not (tmp_path / "called").exists()


def test_the_table_of_the_usual_mappers_fits_a_terminal_of_80_columns(cli):
    lines = cli("compare", *SMALL, "--mappers", "scalagraph", *NO_FIGURES).splitlines()
    assert max(map(len, lines)) <= 76  # That leaves room for times in the millions.


def test_a_name_that_the_output_cannot_encode_is_escaped(cli, tmp_path):
    (tmp_path / "\u56fe.py").write_text(LOUD_MAPPER)
    for command in ["run"], ["compare", "--out", "\u56fe", *NO_FIGURES]:
        arguments = [*command, *SMALL, "--mapper", "\u56fe.py:place"]
        printed = CliRunner(charset="cp1252").invoke(app, arguments, catch_exceptions=False)
        assert r"\u56fe.py:place" in printed.stdout


def test_what_a_mappers_own_program_prints_stays_off_standard_output(cli, tmp_path, capfd):
    (tmp_path / "loud.py").write_text(LOUD_MAPPER.replace("print(", "__import__('os').write(1, b"))
    cli("map", *SMALL, "--mapper", "loud.py:place")
    assert capfd.readouterr() == ("", "thinking aloud")


def test_every_public_name_loads():
    assert all(getattr(nocsim, name) is not None for name in dir(nocsim))
    assert set(nocsim.__all__) <= set(dir(nocsim))
    assert not hasattr(nocsim, "absent")
