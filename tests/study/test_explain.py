"""`explain`, and the limit that every run names."""

import pandas as pd
import pytest

import nocsim
from nocsim import Messages, Tasks, Trace
from nocsim.study.hardware_changes import hardware_changes
from nocsim.study.traces import trace_run
from tests.study.small import GRAPH, SET_OPTIONS, SETTINGS, WAFER

OPTIONS = "--graph", GRAPH, "--wafer", WAFER, "--mapper", "chunk-v", *SET_OPTIONS


def test_run_repeats_every_what_if(cli):
    explained = cli.json("explain", *OPTIONS, "--set", "tile.memory_bytes_per_cycle=16")
    cycles = [each["step_cycles"] for each in explained["what_if"]]
    assert len(cycles) == 7 and cycles == sorted(cycles) and cycles[0] < explained["step_cycles"]
    for each in explained["what_if"]:
        run = nocsim.run(GRAPH, WAFER, "chunk-v", settings=each["settings"])
        assert run.step_cycles == each["step_cycles"], each["change"]
    first_step = explained["by_batch"]["step_cycles"][0]
    assert sum(row["cycles"] for row in explained["critical_path"]) == first_step


@pytest.mark.parametrize(
    ("settings", "limit", "best"),
    [
        ({"tile.dense_flops_per_cycle": 1}, "compute", "twice the dense rate"),
        ({"tile.sparse_flops_per_cycle": 0.5}, "compute", "twice the sparse rate"),
        ({"tile.memory_bytes_per_cycle": 1}, "compute", "twice the memory bandwidth"),
        ({"router.flit_bytes": 1}, "bandwidth", "twice the link width"),
        (
            {"link.latency_cycles": 196, "router.buffer_flits": 128},
            "hop delay",
            "a hop of 100 cycles, not 200",
        ),
    ],
)
def test_a_starved_resource_is_the_limit_and_the_best_change(settings, limit, best):
    explained = nocsim.explain(GRAPH, WAFER, "chunk-v", settings=SETTINGS | settings)
    assert (explained.run.limited_by, explained.what_if[0].change) == (limit, best)
    assert 1.5 < explained.what_if[0].speedup <= 2


def test_a_path_is_split_into_its_causes():
    # 10 cycles of compute, then 100 flits over one hop: 7 + 5 cycles for the first, then 99.
    trace = Trace(Messages.of(src=0, dst=1, bytes=3200, after=0), Tasks.of(tile=0, cycles=10))
    wafer = nocsim.build_wafer("mesh:2x1", {"router.packet_flits": 100})
    path = trace_run(nocsim.simulate(trace, wafer)).critical_path
    assert path.by_cause == {"compute": 10, "bandwidth": 99, "hop delay": 12}
    assert path.in_words().startswith(
        "the trace is limited by bandwidth: its critical path spends 82%"
    )


def test_classes_of_tiles_and_links_are_improved_too():
    slow = {"tiles": [0], "dense_flops_per_cycle": 100}
    settings = {"tile.classes.slow": slow, "link.classes.die.latency_cycles": 20}
    wafer = nocsim.build_wafer("chiplets:2x1,chiplet=2x1", settings | {"router.buffer_flits": 16})
    changes, not_tried = hardware_changes(wafer)
    faster = nocsim.build_wafer(wafer, changes["twice the dense rate"])
    assert faster.dense_flops_per_cycle.tolist() == [200, 16384, 16384, 16384]
    shorter = nocsim.build_wafer(wafer, list(changes.values())[-1])
    assert sorted(set(shorter.timing.hop_cycles(shorter.network.link_latency_cycles))) == [4, 12]
    assert list(not_tried) == ["twice the memory bandwidth"]


def test_a_change_past_a_limit_is_listed_with_its_reason():
    settings = SETTINGS | {"router.flit_bytes": 65_536, "router.routing_cycles": 0}
    explained = nocsim.explain(GRAPH, WAFER, "chunk-v", settings=settings)
    assert "router.flit_bytes" in explained.not_tried["twice the link width"]
    assert "half the hop delay" in explained.not_tried
    assert len(explained.what_if) == 4


def test_the_command_prints_settings_and_writes_a_folder_or_a_figure(cli, tmp_path):
    printed = cli("explain", *OPTIONS, "--out", "why", "--formats", "")
    best = pd.read_csv("why/what_if.csv").iloc[0]
    (line,) = (line for line in printed.splitlines() if line.startswith(best["change"]))
    assert f"{best.step_cycles:,.0f}" in line and best["settings"] in line
    assert len(nocsim.load_results("why").runs) == 1
    cli("explain", *OPTIONS, "--out", "why.svg")
    assert "twice the buffers" in (tmp_path / "why.svg").read_text("utf-8")
    (tmp_path / "mine.png").write_text("not a figure of nocsim's")
    assert "mine.png exists" in cli.error("explain", *OPTIONS, "--out", "mine.png")
