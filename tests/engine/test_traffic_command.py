"""`nocsim traffic`."""

import pandas as pd
import pytest

from nocsim.base.errors import InputError
from nocsim.engine import sweep_load
from nocsim.report import plot_load_curve

SMALL = "traffic", "--wafer", "mesh:4x4", "--cycles", 2000


def test_json_holds_a_point_for_each_load(cli, tmp_path):
    document = cli.json(*SMALL, "--load", "0.1,1", "--set", "router.routing_cycles=0")

    stable, overloaded = document["points"]
    assert (stable["offered"], stable["saturated"]) == (0.1, False)
    assert stable["latency_cycles"] == pytest.approx(4 * 2.5 + 9, rel=0.05)
    assert (overloaded["saturated"], overloaded["latency_cycles"]) == (True, None)
    assert document["flit_traversals"] == stable["flit_traversals"] + overloaded["flit_traversals"]
    assert document["engine_seconds"] > 0
    assert not list(tmp_path.iterdir())


def test_without_loads_it_draws_the_curve_up_to_saturation(cli, tmp_path):
    assert "Highest stable load: 0.7" in cli(*SMALL, "--out", "curve.png")

    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv("curve.csv").saturated.tolist() == [False] * 9 + [True]


def test_a_figure_can_hold_only_saturated_points(cli, tmp_path):
    assert "saturated" in cli(*SMALL, "--load", "1", "--out", "curve.pdf")
    assert (tmp_path / "curve.pdf").exists()


def test_a_matrix_file_sets_the_flows(cli, tmp_path):
    (tmp_path / "flows.csv").write_text("src,dst,weight\n0,15,2.5\n")

    (point,) = cli.json(*SMALL, "--load", "0.02", "--pattern", "flows.csv")["points"]

    assert point["p50_cycles"] == 5 * 6 + 10


def test_a_users_file_beside_the_figure_is_left_alone(cli, tmp_path):
    (tmp_path / "curve.csv").write_text("mine\n")

    assert "curve.csv exists" in cli.error(*SMALL, "--out", "curve.png")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine\n"]


def test_an_unknown_suffix_is_told_all_that_would_do(cli):
    assert "end it in .csv, or in .png" in cli.error(*SMALL, "--out", "curve.txt")


def test_a_load_that_is_no_number_is_refused(cli):
    assert "such as 0.1,0.2" in cli.error(*SMALL, "--load", "low")


def test_a_users_function_that_prints_does_not_spoil_the_json(cli, tmp_path):
    (tmp_path / "pair.py").write_text(
        "import networkx\ndef make():\n    print('made')\n    return networkx.path_graph(2)\n"
    )

    assert len(cli.json("traffic", "--wafer", "pair.py:make", "--load", 0.1)["points"]) == 1


def test_curves_saturated_at_one_load_each_keep_an_arrow_and_the_grid():
    curve = sweep_load("mesh:4x4", [0.1, 1.0], cycles=1000)

    ax = plot_load_curve(curve, plot_load_curve(curve))

    assert len({arrow.xy for arrow in ax.texts}) == 2
    assert ax.get_ygridlines()[0].get_visible()
    with pytest.raises(InputError, match="give what sweep_load returns"):
        plot_load_curve(curve.table)
