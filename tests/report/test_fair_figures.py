"""Figures and tables that compare several graphs, clocks or settings."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from nocsim import report
from nocsim.report import folder, write_report
from nocsim.report.scenarios import scenarios_of
from nocsim.report.trends import series_along, sweep_figure
from nocsim.study import Comparison
from tests.report.results import run, sweep
from tests.report.test_folder import check_labels


def three_graphs():
    """Aster is 2, 4 and 8 times as fast. scalagraph has only one graph."""
    runs = [run("scalagraph", 1600, graph="a", idealised=True)]
    for graph, gain in zip("abc", (2, 4, 8), strict=True):
        runs += [run("mini-cut", 800, graph=graph), run("aster", 800 // gain, graph=graph)]
    return Comparison(tuple(runs))


def two_clocks():
    runs = [
        run(mapper, cycles, wafer=wafer, clock_ghz=clock, hardware={"tiles": tiles})
        for wafer, cycles, clock, tiles in [("slow", 10_000, 1, 4), ("fast", 12_000, 2, 9)]
        for mapper in ("mini-cut", "aster")
    ]
    return Comparison(tuple(runs))


def test_several_graphs_get_grouped_bars_a_geometric_mean_and_a_line_at_1(tmp_path):
    ax = report.plot_speedup(three_graphs())
    heights = {bars.get_label(): [bar.get_height() for bar in bars] for bars in ax.containers}
    assert heights["aster"] == pytest.approx([2, 4, 8, 4])
    np.testing.assert_equal(heights["scalagraph (idealised)"], [0.5, np.nan])
    assert [tick.get_text() for tick in ax.get_xticklabels()] == [*"abc", "geomean"]
    assert list(ax.lines[0].get_ydata()) == [1, 1]
    write_report(three_graphs(), tmp_path, "")
    means = pd.read_csv(tmp_path / "speedup.csv").query("mapper == 'aster'")["step_speedup_geomean"]
    assert means.tolist() == pytest.approx([4] * 3)


def test_a_mappers_colour_does_not_depend_on_its_place():
    def colours(*mappers):
        lines = report.plot_latency(Comparison(tuple(map(run, mappers)))).lines
        return {line.get_label(): to_hex(line.get_color()) for line in lines}

    first = colours("mini-cut", "mine", "aster", "yours")
    assert colours("yours", "aster", "mine", "mini-cut") == first
    assert colours("aster")["aster"] == first["aster"]
    assert len(set(first.values())) == 4


def test_wafers_with_different_clocks_are_compared_in_seconds():
    assert "| fast | aster | **12,000** | 6.00 |" in report.format_table(two_clocks())
    assert "| slow | aster | **10,000** | 10.0 |" in report.format_table(two_clocks())
    ax = report.plot_step_time(two_clocks())
    ends = [path.vertices[:, 0].max() for path in ax.collections[-1].get_paths()]
    assert ends == pytest.approx([10, 10, 6, 6]) and ax.get_xlabel().endswith("(µs)")


def test_a_sweep_of_the_clock_is_drawn_in_seconds():
    runs = [run(step=4000, clock_ghz=ghz, varied={"tile.clock_ghz": ghz}) for ghz in (1, 2)]
    ax = report.plot_sweep(Comparison(tuple(runs)))
    assert ax.lines[0].get_ydata().tolist() == pytest.approx([4, 2])


def test_every_value_of_a_second_setting_is_drawn():
    lines = {line.get_label(): line.get_ydata()[0] for line in report.plot_sweep(sweep()).lines}
    assert len(lines) == 4 and lines["aster, router.routing = yx"] == 4100
    figure = sweep_figure(series_along(scenarios_of(sweep()), "router.vcs"), "router.vcs")
    assert [ax.lines[0].get_ydata()[0] for ax in figure.axes[:2]] == [8000, 8100]


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [three_graphs, two_clocks])
def test_no_label_is_cut_off_or_overlaps_another(make, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "save_figure", check_labels)
    write_report(make(), tmp_path)
