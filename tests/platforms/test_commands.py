import json

import pandas as pd
import pytest
from matplotlib.figure import Figure

from nocsim.base.errors import InputError
from nocsim.gnn import load_workload
from nocsim.graphs import Graph
from nocsim.platforms import explore, load_gpu
from nocsim.platforms.results import KINDS
from nocsim.platforms.work import TrainingJob
from nocsim.report.platforms import MEASURES, plot_design_space, plot_platforms, plot_stages
from nocsim.report.saving import render
from nocsim.study import run
from nocsim.study.platforms import compare_platforms
from tests.platforms.toys import SMALL_BATCH, SMALL_GRAPH

SMALL = ["--graph", SMALL_GRAPH, "--set", "sampler.batch=32"]
QUICK = ["--wafer", "mesh:2x2", "--mapper", "chunk-v", "--gpu-mapper", "chunk-v"]


def compare(graph=SMALL_GRAPH, settings=None, **choices):
    quick = {"wafer": "mesh:2x2", "mapper": "chunk-v", "gpu_mapper": "chunk-v"}
    return compare_platforms(graph, settings=SMALL_BATCH | (settings or {}), **quick | choices)


def test_platforms_needs_only_a_graph_and_writes_nothing(cli, tmp_path):
    rows = cli.json("platforms", "--graph", "community:vertices=300,degree=4")["platforms"]
    assert len({row["name"] for row in rows}) == len(rows)
    assert {row["kind"] for row in rows} == set(KINDS)
    for row in rows:
        assert [kind for kind in KINDS if kind in row["name"]] == [row["kind"]]
        assert row["step_seconds"] >= row["device_seconds"] > 0
        assert row["joules"] > 0
        assert ("simulated" in row["method"]) == (row["kind"] == "wafer")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "settings",
    [
        {"sampler.kind": "full", "model.kind": "gat"},
        {"sampler.kind": "saint-node", "model.kind": "gin", "offload.sampling": "device"},
        {"sampler.convention": "pyg", "training.inference": True},
        {"sampler.fanouts": [0], "sampler.batch": 1},
    ],
)
def test_names_do_not_depend_on_the_workload(settings):
    platforms = compare(settings=settings).platforms
    assert [each.name for each in platforms] == [each.name for each in compare().platforms]
    assert all(each.step_seconds > 0 and each.joules > 0 for each in platforms)


def test_the_wafers_row_is_the_step_that_run_simulates():
    settings = {"tile.clock_ghz": 2, "energy.idle_watts_per_tile": 3}
    alone = compare(settings=settings, seed=5, only="wafer")["wafer:mesh:2x2"]
    expected = run(SMALL_GRAPH, "mesh:2x2", "chunk-v", settings=SMALL_BATCH | settings, seed=5)
    assert alone.step_seconds == pytest.approx(expected.step_cycles / 2e9)
    assert alone.details["idle_joules"] == pytest.approx(4 * 3 * alone.step_seconds)
    events = sum(joules for part, joules in expected.joules_by_part.items() if part != "idle")
    assert alone.joules == pytest.approx(events + alone.details["idle_joules"])


def test_users_own_batches_go_to_every_platform():
    batches = TrainingJob.load(SMALL_GRAPH, load_workload(None, SMALL_BATCH), seed=0).batches
    other_size = {"sampler.batch": 200}
    own = compare(settings=other_size, batches=batches)
    for name in ("cpu:epyc-7763", "gpu:a100+x4", "fpga:u250", "wafer:mesh:2x2"):
        assert own[name].device_seconds == compare()[name].device_seconds


@pytest.mark.parametrize("function", [compare_platforms, explore])
def test_batches_that_are_empty_or_of_another_depth_are_refused(function):
    with pytest.raises(InputError, match="every batch is empty"):
        function(Graph.from_edges([], [], 5), settings={"sampler.kind": "saint-edge"})
    one_hop = TrainingJob.load(SMALL_GRAPH, load_workload(None, {"sampler.fanouts": [2]})).batches
    with pytest.raises(InputError, match="has 1 layers and the model 2"):
        function(SMALL_GRAPH, batches=one_hop)


def test_what_does_not_fit_says_so_and_the_rest_go_on(cli):
    tight = ["--set", "gpu.memory_gb=1e-5", "--set", "tile.memory_mib=0.01"]
    for row in cli.json("platforms", *SMALL, *QUICK, *tight)["platforms"]:
        fits = row["kind"] in ("cpu", "fpga")
        assert (row["fits"], row["step_seconds"] is not None) == (fits, fits)
        assert ("does not fit" in row["note"]) != fits
    assert "gpu:a100: does not fit" in cli("platforms", *SMALL, *QUICK, *tight)


def test_a_dataflow_that_makes_no_sense_is_not_called_too_large(cli):
    no_rows = ["--wafer", "round:5", "--set", "training.dataflow=row-column"]
    printed = cli("platforms", *SMALL, *no_rows, "--only", "wafer", "--mapper", "chunk-v")
    assert "does not apply" in printed
    assert "does not fit" not in printed


def test_a_gpu_that_mostly_launches_kernels_says_so(cli):
    def gpu(launch_us):
        return compare(settings={"gpu.launch_us": launch_us}, only="gpu")["gpu:a100"]

    saved = gpu(7).device_seconds - gpu(0).device_seconds
    assert gpu(7).details["launch_seconds"] == pytest.approx(saved)
    arguments = ["platforms", *SMALL, *QUICK, "--only", "gpu", "--set"]
    assert "100% of its device time is gpu.launch_us" in cli(*arguments, "gpu.launch_us=1e6")
    assert "launch_us" not in cli(*arguments, "gpu.launch_us=0")


def test_a_placement_that_overfills_one_tile_does_not_fit():
    comparison = compare(settings={"tile.memory_mib": 0.3}, mapper=[2] * 600, only="wafer")
    assert "on tile 2" in comparison["wafer:mesh:2x2"].note


def test_devices_of_one_name_are_told_apart():
    names = compare(fpga=["u250", "u250"], only=["fpga"]).table["name"]
    assert names.tolist() == ["fpga:u250", "fpga:u250#2"]


@pytest.mark.slow
def test_out_writes_tables_and_figures(cli, tmp_path):
    printed = cli.json("platforms", *SMALL, *QUICK, "--out", "out")
    assert json.loads((tmp_path / "out/platforms.json").read_text()) == printed
    table = pd.read_csv("out/platforms.csv")
    assert table["joules"].tolist() == pytest.approx([p["joules"] for p in printed["platforms"]])
    assert len(list(tmp_path.glob("out/*.png"))) == len(list(tmp_path.glob("out/*.pdf"))) == 5
    cli("platforms", *SMALL, *QUICK, "--out", "table.csv")
    pd.testing.assert_frame_equal(pd.read_csv("table.csv"), table)


@pytest.mark.parametrize("out", ["design.toml", "search"])
def test_platforms_takes_the_design_that_explore_saves(cli, out):
    small_board = ["--set", "fpga.dsps=500"]
    best = cli.json("explore", *SMALL, *small_board, "--out", out)["best"]
    assert 5 * best["m"] + 112 * best["n"] < 500
    other = ["--graph", SMALL_GRAPH, "--set", "sampler.kind=full", "--set", "model.hidden=1"]
    (row,) = cli.json("platforms", *other, "--only", "fpga", "--fpga", out)["platforms"]
    assert (row["details"]["m"], row["details"]["n"]) == (best["m"], best["n"])


def test_explore_times_the_real_batch_in_the_papers_form(cli, tmp_path):
    settings = {"sampler.kind": "full", "graph.features": 64, "graph.classes": 8}
    found = explore(SMALL_GRAPH, settings=settings)
    edges = TrainingJob.load(SMALL_GRAPH, load_workload()).graph.n_edges
    updates = 600 * 2 * 64 * 128 / (256 * 3e8), 600 * 2 * 128 * 8 / (256 * 3e8)
    first = max(600 * 64 * 4 / (77e9 * 0.3), edges * 64 / (32 * 3e8), updates[0])
    second = max(600 * 128 * 4 / (77e9 * 0.9), edges * 128 / (32 * 3e8), updates[1])
    point = next(p for p in found.points if (p.m, p.n) == (256, 2))
    assert point.vertices_per_second == pytest.approx(1800 / (first + updates[0] + 2 * second))
    best = cli.json("explore", "--graph", SMALL_GRAPH)["best"]
    assert {"m", "n", "vertices_per_second"} <= set(best)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explore", "--set", "fpga.dsps=100"], "too small for any design"),
        (["explore", "--set", "fpga.on_chip_mb=0.001"], "weights need"),
        (["explore", "--set", "design.m=4"], "design"),
        (["platforms", "--set", "fpga.luts=100"], "too small for any design"),
        (["platforms", "--set", "design.m=4096", "--set", "design.n=1"], "design.m = 4096"),
        (["platforms", "--set", "gpu.tflops=-1"], "gpu.tflops = -1"),
        (["platforms", "--set", "host.sampling_workers=65"], "cpu.cores = 64"),
        (["platforms", "--set", "carbon.grams=1"], "grams_per_kwh"),
        (["platforms", "--only", "tpu"], "no kind of platform 'tpu'"),
        (["platforms", "--gpu-mapper", "astor"], "aster"),
    ],
)
def test_bad_input_is_refused(cli, arguments, message):
    assert message in cli.error(*arguments, *SMALL)


def test_figures_say_how_they_were_found_and_keep_names_as_text():
    odd = load_gpu(settings={"gpu.name": "$x_$", "gpu.memory_gb": 1e-6})
    comparison = compare(gpu=odd, settings={"offload.gpus": 1})
    axes = [plot_platforms(comparison, Figure().add_subplot(), measure=m) for m in MEASURES]
    axes += [plot_stages(comparison), plot_design_space(explore(SMALL_GRAPH))]
    for ax in axes:
        legend = (
            [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []
        )
        assert "modelled" in " ".join([*legend, ax.get_xlabel(), ax.get_title()])
    assert "simulated" in [text.get_text() for text in axes[0].get_legend().get_texts()]
    assert b"gpu:$x_$" in render(axes[0].figure, "svg").replace(b"\\", b"")


def test_a_wafers_strategy_is_priced_by_the_batch_and_leaves_the_gpus_alone():
    def platforms(**training):
        settings = {"sampler.batch": 16, "training": {"batches": 1, **training}}
        choices = {"wafer": "mesh:2x2", "mapper": "chunk-v", "gpu_mapper": "chunk-v"}
        return compare_platforms(SMALL_GRAPH, **choices, only="gpu,wafer", settings=settings)

    plain = platforms()
    changed = platforms(accumulate=4, steps=2, feature_split=2, dataflow="data-parallel")
    assert changed["gpu:a100+x4"] == plain["gpu:a100+x4"]
    wafer = changed["wafer:mesh:2x2"]
    assert wafer.step_seconds == pytest.approx(1e-9 * wafer.details["period_cycles"] / 4)


def test_the_wafer_takes_the_workloads_mapper_unless_one_is_given(cli):
    command = "platforms", *SMALL, "--wafer", "mesh:2x2", "--only", "wafer"
    for flags, mapper in ((), "chunk-e"), (("--mapper", "chunk-v"), "chunk-v"):
        rows = cli.json(*command, "--set", "training.mapper=chunk-e", *flags)["platforms"]
        assert rows[-1]["details"]["mapper"] == mapper


@pytest.mark.slow
def test_plan_as_the_mapper_changes_only_the_wafer():
    settings = {"training.mapper": "chunk-v", "training.tiles": 4, "training.dataflow": "pull"}
    settings |= {"training.batches": 1, "training.all_reduce": "ring", "training.feature_split": 1}
    plain, planned = (
        compare(settings=settings, mapper=mapper, only="cpu,wafer").platforms
        for mapper in ("chunk-v", "plan")
    )
    alone = run(SMALL_GRAPH, "mesh:2x2", "plan", settings=SMALL_BATCH | settings)
    assert (
        planned[-1].details["step_cycles"] == alone.step_cycles < plain[-1].details["step_cycles"]
    )
    assert planned[0].step_seconds == plain[0].step_seconds
