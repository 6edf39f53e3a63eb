from dataclasses import replace

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from nocsim import report
from nocsim.base.errors import InputError
from nocsim.report.measures import tile_activity
from nocsim.report.scenarios import labels_of
from nocsim.study import Comparison
from nocsim.study.critical_path import STEP_PARTS
from tests.report.networks import grid
from tests.report.results import run, sweep, two_wafers

PLOTS = ["speedup", "latency", "link_load", "step_time", "energy", "sweep"]


def bar_ends(collection):
    return [path.vertices[:, 0].max() for path in collection.get_paths()]


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_on_the_axes_that_it_is_given(name):
    left, right = Figure().subplots(1, 2)
    assert getattr(report, f"plot_{name}")(sweep(), right) is right
    assert right.has_data() and not left.has_data()


def test_bars_are_the_speedups_of_the_time_asked_for():
    step = report.plot_speedup(two_wafers())
    assert bar_ends(step.collections[0]) == [1, 0.1, 2, 1, 1.25]
    assert step.get_xlabel() == "Step speed-up over mini-cut"
    exchange = report.plot_speedup(two_wafers(), time="exchange", wafer="torus:3x3")
    assert bar_ends(exchange.collections[0]) == [1, 1.5]
    assert [label.get_text() for label in exchange.get_yticklabels()] == ["mini-cut", "aster"]


def test_error_bars_are_one_standard_deviation_over_seeds():
    runs = [run("mini-cut", 1200, seed=seed) for seed in range(3)]
    runs += [run("aster", 1200 // gain, seed=gain - 2) for gain in (2, 3, 4)]
    ax = report.plot_speedup(Comparison(tuple(runs)))
    (bar,) = ax.containers[0].lines[2][0].get_segments()
    assert list(bar[:, 0]) == [2, 4]


@pytest.mark.parametrize(("counts", "rows"), [(10, 20), (20, 2)])
def test_a_large_sweep_gets_a_row_for_each_case_and_then_for_each_mapper(counts, rows):
    ax = report.plot_speedup(sweep(vcs=range(1, counts + 1)))
    assert len(ax.get_yticks()) == rows


def test_latency_has_a_curve_for_each_mapper():
    ax = report.plot_latency(two_wafers(), wafer="torus:3x3")
    ends = {line.get_label(): tuple(line.get_xydata()[-1]) for line in ax.lines}
    assert ends == {"mini-cut": (160, 100), "aster": (110, 100)}


def test_heat_maps_colour_the_loaded_link_on_a_scale_for_each_wafer():
    comparison = two_wafers()
    links = report.plot_link_load(comparison, mapper="aster").collections[0]
    assert list(links.get_array()) == [0] * 7 + [50]
    np.testing.assert_allclose(links.get_segments()[-1], [[1.1, 0], [1.1, 1]])  # router 1 to 3
    other = report.plot_link_load(comparison, wafer="torus:3x3").collections[0]
    assert (links.get_clim(), other.get_clim()) == ((0, 400), (0, 150))


def test_links_can_be_coloured_by_any_numbers():
    links = report.plot_links(grid(2), [0, 0, 0.4, 0, 0, 0, 0, 0.1]).collections[0]
    assert links.get_clim() == (0, 0.4)
    np.testing.assert_allclose(links.get_segments()[-1], [[1.1, 0], [1.1, 1]])  # router 1 to 3
    with pytest.raises(InputError, match="each of the wafer's 8 links"):
        report.plot_links(grid(2), [1, 2])


def test_a_narrow_link_is_hotter_for_the_same_flits():
    network = grid(2)
    network.link_cycles_per_flit[0] = 2
    ax = report.plot_link_load(run(exchange=400, network=network))
    assert ax.collections[0].get_array().max() == 400


@pytest.mark.parametrize(
    ("by", "parts"),
    [
        ("phase", {"forward": 600, "all-reduce": 1000}),
        ("activity", {"compute": 100, "network": 1000}),
    ],
)
def test_the_steps_time_is_stacked_up_to_its_cycles(by, parts):
    ax = report.plot_step_time(run(step=1000), by=by)
    names = [text.get_text() for text in ax.get_legend().texts]
    assert dict(zip(names, (bar_ends(c)[0] for c in ax.collections), strict=True)) == parts


def test_energy_is_the_mean_over_seeds_in_a_fitting_unit():
    ax = report.plot_energy(Comparison((run(step=1000, seed=0), run(step=3000, seed=1))))
    assert [bar_ends(part)[0] for part in ax.collections] == pytest.approx([2, 4])
    assert ax.get_xlabel().endswith("(µJ)")


def test_a_sweeps_line_is_in_order_holds_other_settings_and_breaks_at_a_failed_point():
    whole = sweep(vcs=(8, 1, 2, 4))
    runs = [r for r in whole.runs if (r.mapper, r.varied["router.vcs"]) != ("aster", 2)]
    ax = report.plot_sweep(replace(whole, runs=tuple(runs)), varied={"router.routing": "yx"})
    baseline, aster = ax.lines
    assert baseline.get_xydata().tolist() == [[1, 8100], [2, 4100], [4, 2100], [8, 1100]]
    np.testing.assert_equal(aster.get_ydata(), [4100, np.nan, 1100, 600])


def test_tile_activity_shares_a_task_among_the_spans_that_it_touches():
    # Tile 0 computes in cycles 0 to 100 and 500 to 750; a span is 200 cycles.
    busy, stage = tile_activity(run(step=1000), 5)
    np.testing.assert_allclose(busy, [[0.5, 0, 0.5, 0.75, 0], *np.zeros((3, 5))])
    assert [STEP_PARTS[index] for index in stage[0, [0, 2, 3]]] == [
        "forward",
        "backward",
        "backward",
    ]
    picture = report.plot_timeline(run(step=1000)).images[0].get_array()
    assert (picture[0] < 1).any(axis=1).mean() == pytest.approx(0.35)


@pytest.mark.parametrize("name", ["$x_$", "a$b$c", r"\$\frac", "_hidden", "<script>", "=1+1"])
def test_names_are_drawn_letter_for_letter(name):
    figure = report.plot_latency(run(name, wafer=name)).figure
    renderer, drawn = FigureCanvasAgg(figure).get_renderer(), []
    renderer.draw_text = lambda _gc, _x, _y, text, *_, ismath, **__: drawn.append((text, ismath))
    figure.draw(renderer)
    assert [(text.lstrip("\u200b"), math) for text, math in drawn].count((name, False)) == 2


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["../data/pubmed.npz", "C:\\graphs\\web.txt.gz", "cora"], ["pubmed", "web", "cora"]),
        (["a/web.npz", "b/web.npz"], ["a/web.npz", "b/web.npz"]),
        (["mine/place.py:greedy", "rmat:a=0.57"], ["place:greedy", "rmat:a=0.57"]),
    ],
)
def test_labels_drop_folders_and_suffixes_unless_that_confuses_two(names, labels):
    comparison = Comparison(tuple(run(graph=name) for name in names))
    assert list(labels_of(comparison, "graph").values()) == labels


def test_long_names_that_differ_in_the_middle_keep_distinct_labels():
    comparison = Comparison(tuple(run("x" * 50 + middle + "x" * 50) for middle in "ab"))
    assert len(set(labels_of(comparison, "mapper").values())) == 2


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        (report.plot_speedup, {"time": "exchnage"}, "did you mean 'exchange'"),
        (report.plot_latency, {"wafer": "mesh:2x3"}, "did you mean 'mesh:2x2'"),
        (report.plot_link_load, {"mapper": "astor"}, "did you mean 'aster'"),
        (report.plot_step_time, {"by": "layer"}, "choose from phase, activity"),
        (report.plot_energy, {"varied": {"router.vcs": 3}}, "choose from 1, 2, 4, 8"),
        (report.plot_sweep, {"setting": "router.vc"}, "did you mean 'router.vcs'"),
        (report.plot_sweep, {"measure": "joule"}, "did you mean 'joules'"),
        (report.plot_timeline, {}, "is of one run"),
        (report.plot_wafer, {}, "pass a wafer"),
    ],
)
def test_a_wrong_choice_names_the_fix(plot, options, message):
    with pytest.raises(InputError, match=message):
        plot(sweep(), **options)
