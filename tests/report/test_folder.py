import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from nocsim.base.errors import InputError
from nocsim.report import folder, plot_link_load, report_files, write_report
from nocsim.report.findings import findings, headline
from nocsim.report.scenarios import scenarios_of
from nocsim.study import Comparison, Skipped
from nocsim.wafer import build_wafer
from tests.report.networks import grid
from tests.report.results import run, sweep, two_wafers

FIGURES = ["speedup", "latency", "link_load", "step_time", "energy"]
TABLES = {"report.html", "results.csv", "summary.csv", "summary.md", "summary.tex"}


def names_in(path):
    return {file.name for file in path.iterdir()}


def test_each_figure_has_its_numbers_beside_it(tmp_path):
    write_report(two_wafers(), tmp_path)
    expected = TABLES | {f"{name}.{suffix}" for name in FIGURES for suffix in ("png", "csv")}
    assert names_in(tmp_path) == expected <= set(report_files("png,pdf,svg"))

    def aster(name):
        return pd.read_csv(tmp_path / name).query("mapper == 'aster' and wafer == 'mesh:2x2'")

    assert aster("speedup.csv")[["step_speedup", "exchange_speedup"]].values.tolist() == [[2, 4]]
    loaded = aster("link_load.csv").query("exchange_flits > 0")
    assert loaded[["src", "dst", "exchange_flits", "step_flits"]].values.tolist() == [
        [1, 3, 50, 250]
    ]
    assert aster("latency.csv").query("quantile == 0.5")["latency_cycles"].tolist() == [135, 35]
    assert aster("step_time.csv")["cycles"].sum() == 500
    assert aster("energy.csv")["joules"].sum() == pytest.approx(2.5e-6)


def test_formats_are_chosen_and_checked_first(tmp_path):
    with pytest.raises(InputError, match="figure format 'jpeg'"):
        write_report(run(), tmp_path, ["png", "jpeg"])
    assert not names_in(tmp_path)
    write_report(run(), tmp_path, "SVG, pdf")
    assert {f.suffix for f in tmp_path.glob("energy.*")} == {".csv", ".svg", ".pdf"}


def test_a_report_replaces_its_own_files_and_no_others(tmp_path):
    write_report(run(step=1000), tmp_path, [])
    write_report(run(step=2000), tmp_path, [])
    assert "2,000" in (tmp_path / "summary.md").read_text("utf-8")
    (tmp_path / "summary.tex").write_text("my own table")
    with pytest.raises(InputError, match=r"summary\.tex exists"):
        write_report(run(step=3000), tmp_path, [])
    assert (tmp_path / "summary.tex").read_text() == "my own table"


def test_several_graphs_get_figures_under_safe_distinct_names(tmp_path):
    graphs = ["data/Web.npz", "web!", "../..", "x/cora.txt"]
    write_report(Comparison(tuple(run(graph=graph) for graph in graphs)), tmp_path, [])
    assert {file.stem for file in tmp_path.glob("energy*")} == {
        "energy_web", "energy_web_2", "energy_graph", "energy_cora",
    }  # fmt: skip


def test_a_sweep_gets_a_figure_for_each_setting_and_lists_its_failures(tmp_path):
    failure = Skipped(graph="web", wafer="mesh:2x2", mapper="aster", reason="boom", failed=True)
    write_report(replace(sweep(), skipped=(failure,)), tmp_path, [])
    line = pd.read_csv(tmp_path / "sweep_router_vcs.csv").query("mapper == 'aster'")
    assert line["step_cycles"].tolist() == [4000, 2000, 1000, 500, 4100, 2100, 1100, 600]
    assert len(pd.read_csv(tmp_path / "sweep_router_routing.csv")) == 16
    assert pd.read_csv(tmp_path / "skipped.csv")[["reason", "failed"]].values.tolist() == [
        ["boom", True]
    ]


def test_a_sweep_with_no_result_still_says_why(tmp_path):
    failure = Skipped(graph="web", wafer="mesh:2x2", mapper="aster", reason="boom", failed=True)
    write_report(Comparison((), (failure,)), tmp_path)
    assert names_in(tmp_path) == {"report.html", "skipped.csv"}
    assert "boom" in (tmp_path / "report.html").read_text("utf-8")


def test_no_cell_of_any_spreadsheet_is_a_formula(tmp_path):
    hostile = run("=1+1", graph="=2+2", wafer="@SUM(1)", varied={"a.b": "-1+A1"})
    write_report(hostile, tmp_path, [])
    for path in tmp_path.glob("*.csv"):
        cells = {cell for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row}
        assert {"'=1+1", "'=2+2", "'@SUM(1)", "'-1+A1"} <= cells
        assert not any(cell.startswith(("=", "@")) for cell in cells)


def long_names():
    mappers = ["mini-cut", *(f"my_own_mapper.py:with_a_long_name_{i}" for i in range(8))]
    damaged = grid(4, dead_links=[(0, 1)], dead_tiles=[3])
    runs = [
        run(mapper, 10_000_000 + 900_000 * i, network=damaged, wafer=wafer, graph="g" * 90)
        for wafer in ("$x_$", "a_wafer_whose_name_goes_on_and_on_and_on")
        for i, mapper in enumerate(mappers)
    ]
    return Comparison(tuple(runs))


def many_settings():
    keys = ["router.vcs", "router.buffer_flits", "tile.dense_flops_per_cycle"]
    runs = [
        run(mapper, 1000 * (1 + i), wafer=wafer, varied=dict(zip(keys, values, strict=True)))
        for wafer in ("mesh:2x2", "torus:2x2", "ring:4")
        for values in [(1, 8, 8192), (2, 8, 8192), (1, 16, 8192), (1, 8, 16384)]
        for i, mapper in enumerate(["mini-cut", "aster", "chunk-v"])
    ]
    return Comparison(tuple(runs))


def without_baseline():
    return Comparison((run("mini-cut"), run("aster", wafer="ring:4")))


def shown_texts(figure):
    """Return each label that is really drawn, and its box."""
    renderer, boxes = FigureCanvasAgg(figure).get_renderer(), {}
    draw_text = renderer.draw_text

    def record(*arguments, mtext=None, **options):
        if isinstance(mtext, Text):
            boxes[mtext] = mtext.get_window_extent(renderer)
        draw_text(*arguments, mtext=mtext, **options)

    renderer.draw_text = record
    figure.draw(renderer)
    return [(text.get_text(), box.padded(-1)) for text, box in boxes.items()]


def check_labels(figure, path=None):
    texts = shown_texts(figure)
    assert len(texts) > 3
    for index, (text, box) in enumerate(texts):
        assert np.all(box.min >= 0) and np.all(box.max <= figure.bbox.max), (path, text)
        assert not [other for other, near in texts[:index] if box.overlaps(near)], (path, text)


@pytest.mark.parametrize("shape", ["mesh:16x1", "mesh:1x16"])
def test_the_colour_bar_of_a_thin_wafer_can_be_read(shape):
    check_labels(plot_link_load(run(network=build_wafer(shape).network)).figure)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [two_wafers, long_names, without_baseline, many_settings])
@pytest.mark.slow
def test_no_label_is_cut_off_or_overlaps_another(make, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "save_figure", check_labels)
    write_report(make(), tmp_path)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([run(step=1500)], "A training step takes 1.50 µs"),
        (two_wafers().runs, "The mapper aster gives the shortest step in both cases"),
        ([run("a"), run("b"), run("c", 2000)], "The mappers a and b tie for the shortest step"),
        (
            [*sweep().runs[:4], run("mini-cut", wafer="w"), run("aster", 2000, wafer="w")],
            "The mapper aster gives the shortest step in 2 of 3 cases",
        ),
    ],
)
def test_the_headline_is_the_answer(runs, expected):
    assert headline(scenarios_of(Comparison(tuple(runs)))) == expected


@pytest.mark.parametrize(("cycles", "doubtful"), [((900, 1060), True), ((990, 1970), False)])
def test_a_lead_that_seeds_do_not_agree_on_is_said_to_be_doubtful(cycles, doubtful):
    runs = [run("mini-cut", 1000, seed=0), run("mini-cut", 1000 if doubtful else 1980, seed=1)]
    runs += [run("aster", step, seed=seed) for seed, step in enumerate(cycles)]
    (finding,) = findings(scenarios_of(Comparison(tuple(runs))))
    assert ("within one standard deviation" in finding.sentences["Step"]) == doubtful


def test_drawing_again_gives_the_same_bytes(tmp_path):
    for name in "ab":
        write_report(run(), tmp_path / name)
    first, second = ({f.name: f.read_bytes() for f in (tmp_path / n).iterdir()} for n in "ab")
    assert first == second


def test_the_report_names_the_version_that_gave_the_results(tmp_path):
    write_report(replace(run(), nocsim_version="0.0.7", model_version=0), tmp_path, "")
    assert "nocsim 0.0.7, model version 0." in (tmp_path / "report.html").read_text("utf-8")


def test_a_title_added_later_keeps_the_print_size():
    assert plot_link_load(run()).set_title("Mine").get_fontsize() == 8
