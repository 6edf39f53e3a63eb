"""Files in each version of each format, which every later release must open. Never remake them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nocsim
from nocsim.study.sweeps.store import Store

FIXTURES = Path(__file__).parents[1] / "fixtures" / "version-1"


@pytest.fixture
def kept(cli, tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    return tmp_path


def test_the_placement_opens(kept):
    run = nocsim.run("graph.txt", "mesh:2x1", "placement.csv")
    ids = nocsim.load_graph("graph.txt").vertex_ids.tolist()
    tile_of = dict(zip(ids, run.placement.tile_of.tolist(), strict=True))
    assert tile_of == {"ann": 0, "bob": 0, "cat": 1, "dan": 1}


def test_the_trace_opens_and_runs(kept, cli):
    trace = nocsim.read_trace("trace")
    messages = pd.read_csv("trace/messages.csv")
    assert trace.messages.bytes.tolist() == messages["bytes"].tolist()
    assert [trace.phases[phase] for phase in trace.messages.phase] == messages["phase"].tolist()
    assert trace.tasks.cycles.tolist() == pd.read_csv("trace/tasks.csv")["cycles"].tolist()
    flits = sum(-(-size // 32) for size in messages["bytes"])
    assert cli.json("replay", "trace", "--wafer", "mesh:2x1")["flit_traversals"] == 2 * flits


@pytest.mark.parametrize("folder", ["result", "sweep"])
def test_stored_results_give_the_table_that_they_gave_then(kept, cli, folder):
    cli("report", folder, "--formats", "")
    then = pd.read_csv(f"{folder}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(f"{folder}/results.csv")[then.columns], then)
    (skipped,) = nocsim.load_results(folder).skipped
    assert skipped.reason


def layout_of(folder):
    """The format version, and the names and kinds of all that a stored result holds."""
    manifest = json.loads(Path(folder, "nocsim.json").read_text())
    with np.load(Path(folder, "runs", "0.npz")) as archive:
        arrays = {name: (array.dtype.kind, array.ndim) for name, array in archive.items()}
        record = json.loads(archive["record"].tobytes())
        quantiles = len(archive["step.latency_cycles"])
    return manifest["format_version"], (set(manifest), set(record), arrays, quantiles)


def test_a_change_to_what_is_stored_raises_the_format_version(kept, cli):
    """Runs are stored field by field, so editing a dataclass is enough to change the format."""
    options = "--graph", "graph.txt", "--wafer", "mesh:2x1", "--mapper", "placement.csv"
    cli("run", *options, "--out", "today", "--formats", "")
    version, today = layout_of("today")
    assert (version, today) == layout_of(FIXTURES.with_name(f"version-{version}") / "result")


def test_version_2_gives_the_table_that_it_gave_then(cli, tmp_path):
    shutil.copytree(FIXTURES.with_name("version-2"), tmp_path, dirs_exist_ok=True)
    cli("report", "result", "--formats", "")
    then = pd.read_csv("result.csv")
    pd.testing.assert_frame_equal(pd.read_csv("result/results.csv")[then.columns], then)


def test_version_1_gains_what_can_be_worked_out_and_nothing_else(kept):
    run = nocsim.load_results("sweep").runs[0]
    # Each of the two routers has two inputs, with 4 buffers of 8 flits of 256 bits.
    assert run.hardware["buffer_bits"] == 4 * 4 * 8 * 256
    assert (run.memory_share, run.period_cycles) == (None, None)
    assert run.limited_by in ("compute", "the network")


def test_the_stored_placements_of_a_sweep_open(kept):
    store = Store("sweep")
    found = [store.find_placement(path.stem) for path in Path("sweep", "placements").iterdir()]
    tiles = sorted(placement.tile_of.tolist() for placement, _ in found)
    assert tiles == [[0, 0, 0, 0], [0, 0, 1, 1]]


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("trace", ["replay", "trace"]),
        ("result", ["report", "result"]),
        ("result", ["compare", "--out", "result"]),
        ("sweep", ["report", "sweep"]),
        ("sweep", ["sweep", "sweep.toml", "--out", "sweep"]),
    ],
)
def test_a_newer_format_asks_for_an_upgrade(kept, cli, folder, command):
    manifest = kept / folder / "nocsim.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    message = cli.error(*command)
    assert "format version 99" in message and "upgrade nocsim" in message
