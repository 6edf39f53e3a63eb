"""Users' own widths, hardware models and traces, and the caveats that results carry."""

import pandas as pd
import pytest

import nocsim
from nocsim import Messages, Tasks, Trace, report
from nocsim.engine import ComputeTile, Model
from tests.study.small import GRAPH, SET_OPTIONS, SETTINGS, WAFER, simulated, write_ring


def test_each_graph_runs_at_its_own_widths(cli, tmp_path):
    write_ring(tmp_path / "ring.txt", 40)
    graphs = "--graph", "ring.txt,features=5,classes=3", "--graph", f"{GRAPH},classes=2"
    options = "--wafer", WAFER, "--mappers", "aster", *SET_OPTIONS, "--formats", ""
    ring, other = cli.json("compare", *graphs, *options)["runs"]
    assert [(run["features"], run["classes"]) for run in (ring, other)] == [(5, 3), (8, 2)]
    assert ring["assumed_widths"] == other["assumed_widths"] == {}
    widths = {"graph.features": 5, "graph.classes": 3}
    alone = nocsim.run("ring.txt", WAFER, "aster", settings=SETTINGS | widths)
    assert ring["by_batch"] == alone.by_batch


def test_a_file_whose_name_ends_like_a_width_is_that_file(tmp_path):
    graph = nocsim.load_graph(write_ring(tmp_path / "ring,features=5", 9))
    assert (graph.n_vertices, graph.features) == (9, 128)


@pytest.mark.parametrize("ending", ["features=0", "classes=x", "features=2,features=3"])
def test_a_bad_width_is_refused(ending):
    with pytest.raises(nocsim.InputError, match=ending.partition("=")[0]):
        nocsim.load_graph(f"{GRAPH},{ending}")


def test_a_width_stays_assumed_until_somebody_gives_it():
    again = nocsim.load_graph(nocsim.load_graph(GRAPH))
    assert again.assumed_widths == {"features": 128, "classes": 16}
    assert nocsim.load_graph(again, {"features": 128}).assumed_widths == {"classes": 16}


def test_assumed_widths_and_idealised_runs_are_said_everywhere(cli, tmp_path):
    options = "--graph", GRAPH, "--wafer", WAFER, *SET_OPTIONS
    printed = cli("compare", *options, "--mappers", "chunk-v,scalagraph", "--formats", "")
    out = tmp_path / "nocsim-out"
    texts = [
        (out / name).read_text("utf-8") for name in ("summary.md", "summary.tex", "report.html")
    ]
    for text in [*texts, printed, repr(nocsim.load_results(out))]:
        assert "16 classes are assumed" in text and "Idealised results" in text
    assert all("scalagraph (idealised)" in text for text in texts) and "scalagraph*" in printed
    for path in out.glob("*.csv"):
        marks = pd.read_csv(path).groupby("mapper")["idealised"].all()
        assert marks.to_dict() == {"chunk-v": False, "scalagraph": True}
    for command in "run", "map", "trace":
        arguments = command, *options, "--mapper", "chunk-v"
        assert "16 classes are assumed" in cli(*arguments)
        assert cli.json(*arguments)["assumed_widths"] == {"classes": 16}


def test_row_column_on_routers_that_copy_and_add_is_not_idealised():
    settings = SETTINGS | {"router.multicast": True, "router.reduce": True}
    assert not nocsim.run(GRAPH, WAFER, "scalagraph", settings=settings).idealised


def test_the_period_and_the_memory_reach_tables_and_stored_results(tmp_path):
    # Every full batch is the same, so four steps take the first and three periods.
    settings = SETTINGS | {"sampler.kind": "full", "training.batches": 1, "training.steps": 4}
    run = nocsim.run(GRAPH, WAFER, "chunk-v", settings=settings)
    graph, workload = (
        nocsim.load_graph(GRAPH, {"features": 8}),
        nocsim.gnn.load_workload(None, settings),
    )
    batches, layers = (
        nocsim.gnn.sample_batches(graph, workload),
        nocsim.gnn.layer_costs(graph, workload),
    )
    wafer = nocsim.build_wafer(WAFER)
    four = nocsim.gnn.build_step(batches, run.placement, wafer, layers, workload).trace
    assert run.step_cycles + 3 * run.period_cycles == pytest.approx(
        nocsim.simulate(four, wafer).cycles
    )
    assert run.memory_share == pytest.approx(sum(run.memory_by_part.values()) / 2**26)

    nocsim.save_results(run, tmp_path, "")
    assert nocsim.load_results(tmp_path).runs[0].to_dict() == run.to_dict()
    row = pd.read_csv(tmp_path / "summary.csv").iloc[0]
    assert (row.period_cycles, row.memory_share) == pytest.approx(
        (run.period_cycles, run.memory_share)
    )
    for name in "summary.md", "report.html":
        text = (tmp_path / name).read_text("utf-8")
        assert "Period cycles" in text and "Memory" in text


class SlowTile(ComputeTile):
    def run_task(self, task):
        task.cycles += 1000
        yield from super().run_task(task)


class SlowTiles(Model):
    tile_class = SlowTile


def test_run_and_compare_simulate_a_users_model():
    tiny = {"graph": GRAPH, "wafer": "mesh:2x1", "settings": SETTINGS | {"training.batches": 1}}
    usual = nocsim.run(mapper="chunk-v", **tiny)
    assert simulated(nocsim.run(mapper="chunk-v", model=Model, **tiny)) == simulated(usual)
    slow = nocsim.compare(mappers="chunk-v", model=SlowTiles, **tiny)
    assert slow.runs[0].step_cycles > usual.step_cycles + 1000
    assert "custom SimPy model SlowTiles" in report.format_table(slow)
    with pytest.raises(nocsim.InputError, match="subclass"):
        nocsim.run(model=SlowTile, **tiny)
    with pytest.raises(nocsim.InputError, match="simpy engine"):
        nocsim.run(model=SlowTiles, engine="compiled", **tiny)


@pytest.fixture(scope="module")
def trace():
    messages = Messages.of(src=[0, 2], dst=1, bytes=640, after=[0, -1], phase=1)
    return Trace(messages, Tasks.of(tile=0, cycles=50), ("prepare", "send"))


def test_a_simulated_trace_is_drawn_under_its_own_phases(trace):
    result = nocsim.simulate(trace, WAFER)
    ax = report.plot_step_time(result)
    assert [text.get_text() for text in ax.get_legend().texts] == ["prepare", "send"]
    assert report.plot_link_load(result).collections[0].get_array().max() == 20
    assert "trace" in report.plot_latency(result).get_xlabel()
    assert report.plot_timeline(result).has_data() and report.plot_energy(result).has_data()
    assert f"| {result.cycles} |" in report.format_table(result)
    assert "xchange" not in report.format_table(result)


def test_simulations_are_compared_stored_and_drawn_again(trace, cli):
    wide = nocsim.build_wafer(WAFER, {"router.flit_bytes": 64})
    results = {"narrow": nocsim.simulate(trace, WAFER), "wide": nocsim.simulate(trace, wide)}
    nocsim.save_results(results, "mine", "")
    narrow, wider = cli.json("report", "mine", "--formats", "")["runs"]
    assert (narrow["step_cycles"], narrow["exchange_cycles"]) == (results["narrow"].cycles, None)
    assert wider["step_speedup"] == results["narrow"].cycles / results["wide"].cycles


def test_replay_writes_a_report(trace, cli):
    nocsim.write_trace(trace, "trace")
    printed = cli.json("replay", "trace", "--wafer", WAFER, "--report", "drawn", "--formats", "")
    assert nocsim.load_results("drawn").runs[0].step_cycles == printed["cycles"]
    assert "--report DIR" in cli.error("replay", "trace", "--formats", "pdf")
