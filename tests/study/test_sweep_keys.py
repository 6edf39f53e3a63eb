"""What makes a sweep run a stored point again, and what does not. No point is run here."""

import shutil
from pathlib import Path

import pytest
from pydantic import create_model

import nocsim
from nocsim.base.version import MAPPER_VERSIONS
from nocsim.study.sweeps.keys import hashed_settings
from nocsim.study.sweeps.points import list_points
from nocsim.study.sweeps.spec import read_sweep
from nocsim.study.sweeps.store import Store
from nocsim.wafer.spec import RouterSpec, WaferSpec

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def released(cli, tmp_path):
    """A store that nocsim 0.1.0 wrote, with classes of links, a custom model and a preset."""
    shutil.copytree(FIXTURES / "release-0.1.0" / "sweep", tmp_path, dirs_exist_ok=True)


def points_of(source):
    return list_points(*read_sweep(source, {}, {}), Path())


def test_the_first_stored_sweep_is_reused(cli, tmp_path):
    shutil.copytree(FIXTURES / "version-1", tmp_path, dirs_exist_ok=True)
    swept = nocsim.sweep("sweep.toml", "sweep")
    assert (swept.done, swept.reused, swept.failed) == (0, 2, 1)


def test_the_releases_points_and_placements_are_found(released):
    store, points = Store("store"), points_of("sweep.toml")
    assert {point.entry.key for point in points} == {entry.key for entry in store.entries()}
    for point in points:
        wafer = nocsim.build_wafer(point.wafer.located, point.wafer_settings)
        assert store.find_placement(point.placement_key(wafer))
    swept = nocsim.sweep("sweep.toml", "store")
    assert (swept.done, swept.reused) == (0, 8)
    assert nocsim.load_results("store").varied == ["router.vcs"]


def test_a_new_setting_enters_a_key_only_when_it_is_changed():
    router = create_model("Router", __base__=RouterSpec, lanes=(int, 1))
    later = create_model("Wafer", __base__=WaferSpec, router=(router, router()))
    today = hashed_settings(WaferSpec(router={"vcs": 2}))
    assert hashed_settings(later(router={"vcs": 2})) == today
    assert hashed_settings(later(router={"vcs": 2, "lanes": 1})) == today
    assert hashed_settings(later(router={"vcs": 2, "lanes": 2})) == today | {"router.lanes": 2}


def test_a_mappers_new_version_replaces_only_its_points_that_are_run_again(released, monkeypatch):
    store = Store("store")
    before = {entry.key for entry in store.entries()}
    monkeypatch.setitem(MAPPER_VERSIONS, "chunk-v", 99)
    entries = [point.entry for point in points_of("sweep.toml")]
    assert {entry.mapper for entry in entries if entry.key not in before} == {"chunk-v"}
    assert len(nocsim.load_results("store").runs) == 8

    store.register([entry for entry in entries if entry.wafer == "damaged"])
    dropped = before - {entry.key for entry in store.entries()}
    assert len(dropped) == 2
    kept = {(run.wafer, run.mapper) for run in nocsim.load_results("store").runs}
    assert kept == {("damaged", "mini-cut"), ("w.toml", "mini-cut"), ("w.toml", "chunk-v")}
