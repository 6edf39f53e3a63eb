import dataclasses
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nocsim
from nocsim.base.errors import InputError
from nocsim.study.stored import replace_report, write_results
from tests.study.small import GRAPH, SETTINGS, WAFER


def draw_nothing(folder):
    pass


@pytest.fixture(scope="module")
def comparison():
    wafers = {"grid": WAFER, "=1+1": nx.star_graph(3), "lone": "mesh:1x1"}
    mappers = "scalagraph,chunk-v,mini-cut"
    return nocsim.compare(GRAPH, wafers, mappers, settings=SETTINGS, baseline="chunk-v")


@pytest.fixture
def folder(comparison, tmp_path):
    write_results(comparison, tmp_path / "out", draw_nothing)
    return tmp_path / "out"


def test_stored_results_come_back_whole(comparison, folder):
    loaded = nocsim.load_results(folder)
    pd.testing.assert_frame_equal(loaded.table, comparison.table)
    assert json.dumps(loaded.to_dict()) == json.dumps(comparison.to_dict())
    assert len(loaded.skipped) == 1
    for before, after in zip(comparison.runs, loaded.runs, strict=True):
        for part in ("network", "step", "exchange"):
            np.testing.assert_equal(
                *(dataclasses.asdict(getattr(run.detail, part)) for run in (before, after))
            )
        pd.testing.assert_frame_equal(before.detail.tasks, after.detail.tasks)
        pd.testing.assert_frame_equal(before.detail.critical_path, after.detail.critical_path)


def test_speed_ups_can_be_taken_over_another_mapper(folder):
    table = nocsim.load_results(folder, baseline="mini-cut").table
    assert table.query("mapper == 'mini-cut'").step_speedup.tolist() == [1, 1, 1]
    with pytest.raises(InputError, match="did you mean 'mini-cut'"):
        nocsim.load_results(folder, baseline="minicut")


def test_a_smaller_result_replaces_a_larger_one_but_not_the_users_files(comparison, folder):
    (folder / "notes.txt").write_text("mine")
    write_results(nocsim.Comparison(comparison.runs[:1]), folder, draw_nothing)
    assert [path.name for path in (folder / "runs").iterdir()] == ["0.npz"]
    assert (folder / "notes.txt").read_text() == "mine"


def test_drawing_again_keeps_the_files_that_it_cannot_make(comparison, tmp_path):
    def draw(into):
        for name in ("plan.toml", "what_if.csv", "speedup.png"):
            (into / name).write_text(name)

    write_results(comparison, tmp_path, draw)
    replace_report(comparison, tmp_path, draw_nothing)
    assert [(tmp_path / name).read_text() for name in ("plan.toml", "what_if.csv")] == [
        "plan.toml", "what_if.csv",
    ]  # fmt: skip
    assert not (tmp_path / "speedup.png").exists()


def test_nothing_is_written_if_drawing_fails(comparison, tmp_path):
    with pytest.raises(ZeroDivisionError):
        write_results(comparison, tmp_path / "out", lambda folder: 1 / 0)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:2000]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"record.npy", b"rekord.npy")),
        lambda path: np.savez(path, record=np.array([{"pickled": 1}])),
        lambda path: np.savez(path, record=np.frombuffer(b"[]", np.uint8)),
    ],
)
def test_a_damaged_run_is_refused_by_name(folder, damage):
    damage(folder / "runs" / "1.npz")
    with pytest.raises(InputError, match=r"1\.npz"):
        nocsim.load_results(folder)


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(InputError, match="give a stored result"):
        nocsim.load_results(tmp_path)
    with pytest.raises(InputError, match=r"no such folder.*nocsim compare"):
        nocsim.load_results(tmp_path / "absent")


def test_runs_of_two_comparisons_are_not_mixed(folder):
    (folder / "runs" / "1.npz").write_bytes((folder / "runs" / "0.npz").read_bytes())
    with pytest.raises(InputError, match=r"1\.npz: changed"):
        nocsim.load_results(folder)


def test_a_baseline_that_was_skipped_stays_the_baseline(comparison, tmp_path):
    runs = tuple(run for run in comparison.runs if run.mapper != "scalagraph")
    write_results(nocsim.Comparison(runs, comparison.skipped, "scalagraph"), tmp_path, draw_nothing)
    assert nocsim.load_results(tmp_path).table.step_speedup.isna().all()


def test_a_design_search_is_saved_as_its_command_saves_it(tmp_path):
    found = nocsim.explore(GRAPH, settings=SETTINGS)
    with pytest.raises(InputError, match="leave out formats"):
        nocsim.save_results(found, tmp_path, "svg")
    nocsim.save_results(found, tmp_path)
    assert len(pd.read_csv(tmp_path / "design-space.csv")) == len(found.table)
