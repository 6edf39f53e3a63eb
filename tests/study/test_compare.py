import time

import networkx as nx
import numpy as np
import pytest

import nocsim
from nocsim.base.errors import InputError, NocsimWarning, NotApplicableError
from nocsim.gnn import load_workload, minibatch_from_edges, sample_batches
from nocsim.study import LATENCY_LEVELS, training
from tests.study.small import GRAPH, SETTINGS, WAFER, figures


def striped(problem):
    return np.arange(problem.graph.n_vertices) % problem.wafer.n_tiles


def never_called(problem):
    pytest.fail("long work began before the bad input was refused")


@pytest.fixture(scope="module")
def comparison():
    return nocsim.compare(GRAPH, [WAFER, "ring:4"], "chunk-v,mini-cut", settings=SETTINGS)


def test_each_graph_wafer_and_mapper_runs_once_under_its_given_name(comparison):
    assert comparison.table[["graph", "wafer", "mapper"]].to_numpy().tolist() == [
        [GRAPH, WAFER, "chunk-v"],
        [GRAPH, WAFER, "mini-cut"],
        [GRAPH, "ring:4", "chunk-v"],
        [GRAPH, "ring:4", "mini-cut"],
    ]
    assert comparison.baseline == "mini-cut"


def test_a_run_alone_equals_that_run_in_a_comparison(comparison):
    alone = nocsim.run(GRAPH, "ring:4", "mini-cut", settings=SETTINGS)
    assert figures(alone) == figures(comparison.runs[3])


@pytest.mark.parametrize("choice", [{"jobs": 3}, {"keep_results": False}])
def test_results_do_not_depend_on_how_they_are_run(comparison, choice):
    again = nocsim.compare(
        GRAPH, [WAFER, "ring:4"], "chunk-v,mini-cut", settings=SETTINGS, **choice
    )
    assert list(map(figures, again.runs)) == list(map(figures, comparison.runs))


def test_both_engines_give_the_same_run(comparison):
    run = nocsim.run(GRAPH, WAFER, "chunk-v", settings=SETTINGS, engine="simpy")
    assert figures(run) == figures(comparison.runs[0])


def test_one_row_over_one_link_by_hand():
    # Vertex 1 on tile 1 needs the 16 two-byte features of vertex 0 on tile 0: one flit, one hop.
    settings = {
        "graph.features": 16,
        "sampler.kind": "full",
        "model.layers": 1,
        "model.order": "aggregate-first",
        "training.inference": True,
    }
    run = nocsim.run(nx.DiGraph([(0, 1)]), "mesh:2x1", [0, 1], settings=settings)
    assert run.byte_hops == 32
    assert (run.events["link_flits"], run.events["router_flits"]) == (1, 2)
    assert run.joules_by_part["link"] == pytest.approx(256 * 0.15e-12)
    assert run.detail.exchange.tile_injected_flits.tolist() == [1, 0]
    assert run.detail.exchange.tile_ejected_flits.tolist() == [0, 1]


def test_detail_agrees_with_the_whole_result(comparison):
    run = comparison.runs[0]
    detail, step = run.detail, run.step
    assert detail.step.cycles == run.by_batch["step_cycles"][0] == detail.critical_path.cycles.sum()
    assert detail.exchange.cycles == run.by_batch["exchange_cycles"][0]
    assert detail.step.link_flits.tolist() == step.links.flits.tolist()
    assert (detail.tasks.finished - detail.tasks.started).sum() == step.tiles.busy_cycles.sum()
    data = step.messages.query("bytes > 0")
    latency = np.sort(data.delivered - data.released)
    quantiles = dict(zip(LATENCY_LEVELS, detail.step.latency_cycles, strict=True))
    median = latency[(len(latency) - 1) // 2]
    assert [quantiles[0], quantiles[0.5], quantiles[1]] == [latency[0], median, latency[-1]]


def test_no_batch_beats_its_bound(comparison):
    for run in comparison.runs:
        assert len(run.batches) == 2
        assert (run.batches.step_cycles >= run.batches.bound_cycles).all()
        assert (run.batches.exchange_cycles >= run.batches.exchange_bound_cycles).all()


@pytest.mark.filterwarnings("ignore:mesh.8x8 keeps that name")
def test_a_runs_settings_reproduce_it():
    first = nocsim.run(GRAPH, "torus:2x3", "random", settings=SETTINGS | {"router.vcs": 2}, seed=4)
    again = nocsim.run(GRAPH, mapper="random", settings=first.settings, seed=4)
    assert again.by_batch == first.by_batch


def test_all_mappers_are_timed_on_the_same_batches():
    first, second = nocsim.compare(GRAPH, WAFER, [striped, striped], settings=SETTINGS).runs
    assert (first.mapper, second.mapper) == ("striped", "striped 2")
    assert first.by_batch == second.by_batch
    assert len(set(first.by_batch["byte_hops"])) == 2


def test_repeats_are_the_runs_of_consecutive_seeds():
    repeated = nocsim.compare(GRAPH, WAFER, "random", settings=SETTINGS, seed=5, repeats=2)
    alone = [nocsim.run(GRAPH, WAFER, "random", settings=SETTINGS, seed=seed) for seed in (5, 6)]
    assert list(map(figures, repeated.runs)) == list(map(figures, alone))
    assert alone[0].by_batch != alone[1].by_batch


def test_the_profile_is_worked_out_once_and_charged_to_those_that_use_it(monkeypatch):
    real, calls = training.traffic_profile, []

    def slow_profile(*arguments, **keywords):
        calls.append(time.thread_time())
        while time.thread_time() < calls[-1] + 0.2:
            pass
        return real(*arguments, **keywords)

    def profiled(problem):
        assert len(problem.profile.layers) == 2
        return striped(problem)

    monkeypatch.setattr(training, "traffic_profile", slow_profile)
    table = nocsim.compare(GRAPH, [WAFER, "ring:4"], [profiled, striped], settings=SETTINGS).table
    assert len(calls) == 1
    assert (table.map_seconds >= 0.2).tolist() == [True, False, True, False]


def test_own_batches_are_timed_in_place_of_sampled_ones():
    workload = load_workload(None, SETTINGS)
    graph = nocsim.load_graph(GRAPH, workload.graph)
    batches = sample_batches(graph, workload, seed=9)
    own = nocsim.run(graph, WAFER, striped, settings=SETTINGS, batches=iter(batches[::-1]))
    sampled = nocsim.run(graph, WAFER, striped, settings=SETTINGS, seed=9)
    assert own.by_batch["step_cycles"] == sampled.by_batch["step_cycles"][::-1]


def test_mappers_see_the_profile_batches_and_not_the_timed_ones():
    graph = nocsim.load_graph(nx.path_graph(6))
    timed, profiling = (minibatch_from_edges(graph, [v], [([v + 1], [v])]) for v in (0, 3))
    seen = []

    def spy(problem):
        seen.extend(problem.profile.layers[0].destination_probability)
        return striped(problem)

    settings = {"sampler.fanouts": [1]}
    nocsim.run(graph, WAFER, spy, settings=settings, batches=[timed], profile_batches=[profiling])
    assert np.argmax(seen) == 3


def test_a_mapper_that_does_not_apply_is_skipped_with_its_reason():
    star = nx.star_graph(3)
    result = nocsim.compare(GRAPH, {"star": star}, "scalagraph,chunk-v", settings=SETTINGS)
    assert [run.mapper for run in result.runs] == ["chunk-v"]
    (skipped,) = result.skipped
    assert (skipped.wafer, skipped.mapper, skipped.failed) == ("star", "scalagraph", False)
    assert "rows" in skipped.reason
    with pytest.raises(NotApplicableError, match="rows"):
        nocsim.run(GRAPH, star, "scalagraph", settings=SETTINGS)


def test_on_one_tile_nothing_is_sent():
    result = nocsim.compare(GRAPH, "mesh:1x1", "mini-cut,chunk-v", settings=SETTINGS)
    assert result.table.byte_hops.tolist() == [0, 0]
    assert result.table.exchange_speedup.tolist() == [1, 1]
    assert result.runs[0].detail.step.latency_cycles.size == 0


EDGES = np.array([[0, 1, 2, 3, 4], [1, 2, 3, 4, 0]])
RING = nx.cycle_graph(5, nx.DiGraph)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (EDGES, ["graph"]),
        (EDGES.tolist(), ["graph"]),
        (tuple(EDGES), ["graph"]),
        (nx.to_scipy_sparse_array(RING), ["graph"]),
        (nx.to_scipy_sparse_array(RING, format="dok"), ["graph"]),
        ([EDGES, EDGES.tolist(), RING], ["graph", "graph 2", "graph 3"]),
        ({"mine": RING}, ["mine"]),
    ],
)
def test_a_list_is_one_graph_if_it_holds_edges(given, names):
    result = nocsim.compare(given, WAFER, striped, settings=SETTINGS)
    assert [run.graph for run in result.runs] == names
    expected = nocsim.run(RING, WAFER, striped, settings=SETTINGS).by_batch
    assert all(run.by_batch == expected for run in result.runs)


def test_a_list_of_tiles_is_one_mapper_and_repeated_text_counts_once():
    result = nocsim.compare(RING, [WAFER, WAFER], [0, 1, 2, 3, 0], settings=SETTINGS)
    assert [(run.wafer, run.mapper) for run in result.runs] == [(WAFER, "placement")]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"graph": [GRAPH, "absent.txt"]}, "absent.txt"),
        ({"graph": []}, "list of graphs is empty"),
        ({"wafer": [WAFER, "mesh:-2x2"]}, "mesh:-2x2"),
        ({"mappers": [never_called, "astre"]}, "did you mean 'aster'"),
        ({"settings": {"router.vsc": 2}}, "did you mean 'vcs'"),
        ({"settings": {"ruoter.vcs": 2}}, "did you mean 'router'"),
        ({"settings": ["router.vcs=2"]}, "must be a dict"),
        ({"baseline": "aster"}, "baseline 'aster'"),
        ({"engine": "booksim"}, "unknown engine"),
        ({"jobs": 0}, "jobs"),
        ({"seed": -1}, "seed"),
        ({"repeats": 0}, "repeats"),
        ({"batches": []}, "one minibatch or more"),
        ({"batches": 3}, "must be a list"),
    ],
)
def test_bad_input_is_refused_before_any_mapper_runs(bad, words):
    with pytest.raises(InputError, match=words):
        nocsim.compare(**{"graph": GRAPH, "wafer": WAFER, "mappers": [never_called]} | bad)


@pytest.mark.parametrize("role", ["graph", "wafer", "mapper"])
def test_a_run_of_several_points_to_compare(role):
    inputs = {"graph": GRAPH, "wafer": WAFER, "mapper": "chunk-v"}
    with pytest.raises(InputError, match=f"one {role}.*compare"):
        nocsim.run(**inputs | {role: [inputs[role]] * 2})


def ring_on_tiles_of(memory_bytes):
    """One GCN layer from 2 values to 2. A vertex holds 2 features, 2 sums and 2 outputs of 2 bytes
    and 3 indices of 4, or 24 bytes; the 4 weights and their gradients take 16. Tile 2 holds 5
    vertices, and fetches 2 rows of 4 bytes."""
    settings = {
        "sampler.kind": "full", "model.kind": "gcn", "model.layers": 1, "graph.features": 2,
        "graph.classes": 2, "tile.memory_mib": memory_bytes / 2**20,
    }  # fmt: skip
    return nocsim.run(
        nx.cycle_graph(8), WAFER, np.array([0, 1, 2, 2, 2, 2, 2, 3]), settings=settings
    )


def test_a_placement_past_a_tiles_memory_is_timed_with_a_warning():
    with pytest.warns(NocsimWarning, match=r"tile 2 needs 0\.0001373 MiB"):
        assert ring_on_tiles_of(5 * 24 + 16 + 8 - 1).step_cycles > 0


@pytest.mark.filterwarnings("error")
def test_a_placement_that_just_fits_gets_no_warning():
    ring_on_tiles_of(5 * 24 + 16 + 8)
