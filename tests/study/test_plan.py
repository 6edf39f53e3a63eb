"""The planner: what it finds, what it leaves alone, and that `run` repeats it."""

import json
import re
from itertools import product

import numpy as np
import pytest

import nocsim
from nocsim import NotApplicableError
from nocsim.gnn import load_workload, sample_batches
from nocsim.graphs import Graph
from nocsim.study import training
from nocsim.study.planning.search import search
from nocsim.study.planning.trials import Trial, Trials

GRAPH = "community:vertices=300,degree=6,features=256"
SMALL = {"sampler.batch": 48, "model.hidden": 32, "training.batches": 2}
FEW_CHOICES = {
    "training.dataflow": "pull", "training.all_reduce": "ring", "training.tiles": 4,
    "training.shard_update": False, "training.overlap": False,
}  # fmt: skip


def flags(settings):
    return [
        word for key, value in settings.items() for word in ("--set", f"{key}={json.dumps(value)}")
    ]


@pytest.fixture(scope="module")
def plan():
    return nocsim.plan(GRAPH, "mesh:2x2", settings=SMALL | {"router.vcs": 2})


def test_run_repeats_every_stage_and_the_workload_file(plan, tmp_path):
    for stage in (*plan.stages, plan.tuned_baseline):
        again = nocsim.run(GRAPH, "mesh:2x2", stage.mapper, settings=stage.settings)
        assert again.step_cycles == stage.run.step_cycles
    plan.save(tmp_path / "plan.toml")
    again = nocsim.run(
        GRAPH, "mesh:2x2", workload=tmp_path / "plan.toml", settings={"router.vcs": 2}
    )
    assert (again.mapper, again.step_cycles) == (plan.mapper, plan.step_cycles)


def test_the_plan_lies_between_the_floor_and_the_baseline(plan):
    baseline, tuned, best = (run.step_cycles for run in plan.comparison.runs)
    assert plan.compute_floor_cycles < best <= 1.02 * tuned < 0.8 * baseline
    assert len(plan.in_words()) == len(plan.stages) - 1 > 1


@pytest.mark.parametrize(
    ("challenger", "wins"),
    [([90, 90, 110], True), ([101, 101, 90], True), ([103, 80, 80], False), ([99, 99, 103], False)],
)
def test_a_choice_is_judged_by_its_total_over_the_batches(challenger, wins):
    workload, wafer = load_workload(None, SMALL), nocsim.build_wafer("mesh:2x2")
    job = training.Training(nocsim.load_graph(GRAPH), workload, seed=0)
    placed = job.place("chunk-v", wafer)
    timed = (Trial(None, job, placed, cycles) for cycles in (challenger, [100, 100, 100]))
    assert Trials(job, wafer, {}, None).beats(*timed) == wins


def test_the_floor_by_hand():
    # One GCN layer from 8 to 2 values on a 3-cycle. Transforming first is cheaper on these tiles.
    graph = Graph.from_edges(np.array([0, 1, 2]), np.array([1, 2, 0]), 3)
    settings = {
        "sampler.kind": "full", "model.kind": "gcn", "model.layers": 1, "graph.features": 8,
        "graph.classes": 2, "tile.dense_flops_per_cycle": 4, "tile.sparse_flops_per_cycle": 1,
    }  # fmt: skip
    dense, edges, loss, update = 2 * 3 * (2 * 8 * 2), 2 * (3 + 3) * 2 * 2, 3 * 5 * 2, 2 * 8 * 2
    found = nocsim.plan(graph, "mesh:2x1", "chunk-v", settings=settings)
    assert found.compute_floor_cycles == dense / 8 + (edges + loss + update) / 2


def test_the_command_keeps_what_the_user_gives(cli):
    given = SMALL | FEW_CHOICES | {"training.feature_split": 1, "training.steps": 2}
    where = "--graph", GRAPH, "--wafer", "mesh:2x2"
    found = cli.json("plan", *where, "--mapper", "chunk-e", *flags(given), "--out", "p.toml")
    assert found["mapper"] == "chunk-e" and given.items() <= found["settings"].items()
    by_file = cli.json("run", *where, "--workload", "p.toml")
    by_flags = cli.json("run", *where, "--mapper", "chunk-e", *flags(found["settings"]))
    for key in "step_cycles", "period_cycles":
        assert by_file[key] == by_flags[key] == found[key]
    assert cli.json("run", *where, "--workload", "p.toml", "--mapper", "aster")["mapper"] == "aster"


@pytest.mark.slow
def test_the_command_prints_and_draws_the_way_to_the_plan(cli, tmp_path):
    printed = cli(
        "plan", "--graph", GRAPH, "--wafer", "mesh:2x2", *flags(SMALL | FEW_CHOICES), "--out", "p"
    )
    assert "compute floor" in printed and "mini-cut, tuned" in printed and "It saves" in printed
    assert {"plan.toml", "plan.png", "report.html"} <= {f.name for f in (tmp_path / "p").iterdir()}
    assert "It saves" in (tmp_path / "p" / "report.html").read_text("utf-8")
    (tmp_path / "mine.toml").write_text("[model]\n")
    assert "mine.toml" in cli.error("plan", "--out", "mine.toml")


def test_the_search_never_draws_the_timed_batches(monkeypatch):
    graph, workload = nocsim.load_graph(GRAPH), load_workload(None, SMALL | FEW_CHOICES)
    monkeypatch.setattr(training, "sample_batches", lambda *_: pytest.fail("timed batches drawn"))
    wafer = nocsim.build_wafer("mesh:2x2")
    unseen = search(training.Training(graph, workload, 0), wafer, "chunk-v")
    other_batches = sample_batches(graph, workload, 7)
    other = search(training.Training(graph, workload, 0, other_batches), wafer, "chunk-v")
    assert other.best == unseen.best


@pytest.mark.slow
def test_when_nothing_fits_it_names_a_memory_that_does():
    settings = SMALL | FEW_CHOICES
    with pytest.raises(NotApplicableError, match="no plan fits") as refusal:
        nocsim.plan(GRAPH, "mesh:2x2", settings=settings | {"tile.memory_mib": 0.02})
    enough_mib = float(re.search(r"memory_mib to ([\d.]+)", str(refusal.value))[1])
    found = nocsim.plan(GRAPH, "mesh:2x2", settings=settings | {"tile.memory_mib": enough_mib})
    assert 0.9 < found.run.memory_share <= 1


@pytest.mark.slow
def test_plan_stands_in_a_list_of_mappers():
    settings = SMALL | FEW_CHOICES
    alone = nocsim.plan(GRAPH, "mesh:2x2", settings=settings)
    _, planned = nocsim.compare(GRAPH, "mesh:2x2", ["mini-cut", "plan"], settings=settings).runs
    assert (planned.mapper, planned.step_cycles) == ("plan", alone.step_cycles)
    assert planned.settings["training.mapper"] == alone.mapper


@pytest.mark.slow
@pytest.mark.parametrize(
    ("graph", "wafer"),
    [
        (GRAPH, "mesh:2x2"),
        ("community:vertices=200,degree=12,features=16", "torus:2x2"),
        ("community:vertices=150,degree=4,features=96", "mesh:4x1"),
    ],
)
@pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")
def test_the_plan_is_close_to_an_exhaustive_search(graph, wafer):
    fixed = SMALL | {
        "sampler.kind": "full",
        "training.all_reduce": "ring",
        "training.shard_update": True,
    }
    options = {
        "model.order": ["narrowest", "aggregate-first"],
        "training.feature_cache_mib": [0, "auto"],
        "training.dataflow": ["pull", "cover", "data-parallel"],
        "training.overlap": [False, True],
    }
    graph, wafer, best = nocsim.load_graph(graph), nocsim.build_wafer(wafer), np.inf
    shapes = [(4, 1), (4, 2), (4, 4), (2, 1), (2, 2), (1, 1)]
    for (tiles, split), *values in product(shapes, *options.values()):
        settings = fixed | dict(zip(options, values, strict=True))
        settings |= {"training.tiles": tiles, "training.feature_split": split}
        best = min(best, nocsim.run(graph, wafer, "mini-cut", settings=settings).step_cycles)
    assert nocsim.plan(graph, wafer, settings=fixed).step_cycles <= 1.05 * best


@pytest.mark.slow
def test_a_given_placement_keeps_tiles_that_the_baseline_is_better_without():
    graph = "community:vertices=60,features=4,classes=2"
    settings = {"sampler.batch": 4, "model.hidden": 4, "training.batches": 1} | FEW_CHOICES
    del settings["training.tiles"]
    found = nocsim.plan(graph, "mesh:2x2", np.arange(60) % 4, settings=settings)
    assert found.tuned_baseline.settings["training.tiles"] < 4
    assert "training.tiles" not in found.settings
    with pytest.raises(nocsim.InputError, match="wrong length, 59"):
        nocsim.plan(graph, "mesh:2x2", np.arange(59) % 4, settings=settings)
