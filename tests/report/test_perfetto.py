import json

import pytest

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.engine import simulate
from nocsim.report import perfetto, write_perfetto
from nocsim.trace import Messages, Tasks, Trace
from nocsim.wafer import build_wafer
from tests.report.results import run, two_wafers

AWKWARD = 'say "@\\" \N{SNOWMAN}'


@pytest.fixture(scope="module")
def result():
    """Tile 0 computes for 10 cycles, then sends to tile 1, which computes for 7."""
    tasks = Tasks.of(tile=[0, 1, 1], cycles=[10, 7, 0], phase=[0, 1, 1])
    messages = Messages.of(src=0, dst=1, bytes=[64, 32, 0], after=0, feeds=1)
    return simulate(Trace(messages, tasks, ("first", AWKWARD)), build_wafer("mesh:2x1"), "simpy")


def events_of(source, path, kind):
    write_perfetto(source, path)
    return [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == kind]


def test_each_tile_has_a_named_track_of_its_tasks(result, tmp_path):
    path = tmp_path / "step.json"
    tracks = {e.get("tid"): e["args"]["name"] for e in events_of(result, path, "M")}
    tasks = [(tracks[e["tid"]], e["name"], e["ts"], e["dur"]) for e in events_of(result, path, "X")]
    assert tasks == [("tile 0", "first", 0, 10), ("tile 1", AWKWARD, result.cycles - 7, 7)]


def test_a_message_runs_from_injection_to_delivery(result, tmp_path):
    begins, ends = (events_of(result, tmp_path / "step.json", kind) for kind in "be")
    assert [e["id2"] for e in begins] == [e["id2"] for e in ends] == [{"local": i} for i in "01"]
    assert begins[0]["args"] == {"to tile": 1, "bytes": 64, "phase": "first", "released": 10}
    assert [e["ts"] for e in begins] == result.messages["injected"].tolist()[:2]
    assert [e["ts"] for e in ends] == result.messages["delivered"].tolist()[:2]


def test_a_stored_run_gives_its_tasks_and_link_load(tmp_path):
    path = tmp_path / "step.json"
    assert [e["dur"] for e in events_of(run(step=1000), path, "X")] == [100, 250]
    loads = {e["ts"]: e["args"]["on the busiest link"] for e in events_of(run(), path, "C")}
    assert loads == {0: 1, 250: 1, 500: 0, 750: 0, 1000: 0}


def test_too_many_messages_are_cut_with_a_warning(result, tmp_path, monkeypatch):
    monkeypatch.setattr(perfetto, "MAX_MESSAGES", 1)
    with pytest.warns(NocsimWarning, match="first 1 of 2 messages"):
        assert len(events_of(result, tmp_path / "step.json", "b")) == 1


def test_a_foreign_file_and_a_whole_comparison_are_refused(tmp_path):
    path = tmp_path / "mine.json"
    path.write_text('{"traceEvents": []}')
    with pytest.raises(InputError, match="not an earlier output"):
        write_perfetto(run(), path)
    with pytest.raises(InputError, match=r"comparison\.runs\[0\]"):
        write_perfetto(two_wafers(), tmp_path / "step.json")
