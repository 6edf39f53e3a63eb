"""The report of real simulations, whose phases and tables the made-up runs only imitate."""

import json

import pandas as pd
import pytest

import nocsim
from nocsim.report import write_perfetto, write_report
from nocsim.report.measures import tile_activity

SMALL = {"training.batches": 1, "sampler.batch": 32, "graph.features": 8, "model.hidden": 8}


@pytest.fixture(scope="module")
def comparison():
    wafers = ["mesh:1x1", "torus:3x2"]
    return nocsim.compare("community:vertices=200", wafers, "chunk-v,scalagraph", settings=SMALL)


def test_every_phase_and_activity_of_a_step_is_known(comparison):
    for run in comparison.runs:
        stages, activities = run.critical_path.by_part, run.critical_path.by_activity
        assert stages["other"] == 0
        assert len(activities) == 4
        assert sum(stages.values()) == sum(activities.values()) == run.step_cycles


def test_timelines_add_up_to_each_tiles_busy_cycles(comparison, tmp_path):
    run = comparison.runs[-1]
    busy, _ = tile_activity(run, 37)
    expected = run.step.tiles["busy_cycles"]
    assert busy.mean(axis=1) * run.step_cycles == pytest.approx(expected.to_numpy())
    write_perfetto(run, tmp_path / "step.json")
    events = json.loads((tmp_path / "step.json").read_text())["traceEvents"]
    assert sum(event["dur"] for event in events if event["ph"] == "X") == expected.sum()


@pytest.mark.filterwarnings("error")
def test_the_heat_maps_numbers_are_the_engines_even_beside_a_wafer_without_links(
    comparison, tmp_path
):
    write_report(comparison, tmp_path)
    links = pd.read_csv(tmp_path / "link_load.csv").query("mapper == 'scalagraph'")
    engine = comparison.runs[-1].exchange.links
    assert engine["flits"].sum() > 0
    assert links[["src", "dst", "exchange_flits"]].values.tolist() == (
        engine[["src", "dst", "flits"]].values.tolist()
    )
