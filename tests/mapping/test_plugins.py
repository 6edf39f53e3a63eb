import functools
import signal
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from nocsim.base import plugins
from nocsim.base.errors import InputError, NotApplicableError
from nocsim.base.interrupts import tidy_on_interrupt
from nocsim.gnn import (
    Placement,
    load_workload,
    minibatch_from_edges,
    sample_batches,
    write_placement,
)
from nocsim.mapping import (
    MappingProblem,
    check_mapper,
    estimate,
    input_files,
    mapper_name,
    partition,
    place,
)
from nocsim.wafer import build_wafer
from tests.mapping.cases import SAMPLED, communities, path

GRAPH = path(4)
EXAMPLE = Path(__file__).parents[2] / "workloads/breadth_first_mapper.py"


@pytest.fixture(scope="module")
def wafer():
    return build_wafer("mesh:3x2", {"faults.tiles": [2]})


def backwards(problem):
    return problem.wafer.live_tiles[::-1][: problem.graph.n_vertices]


def test_every_way_to_give_a_mapper(wafer, tmp_path, monkeypatch):
    tiles = [5, 4, 3, 1]
    write_placement(tmp_path / "tiles.csv", Placement(np.array(tiles)), GRAPH)
    (tmp_path / "mine.py").write_text(f"def fixed(problem, *, rng):\n    return {tiles}\n")
    monkeypatch.syspath_prepend(tmp_path)
    point = EntryPoint("installed", "mine:fixed", "nocsim.mappers")
    monkeypatch.setattr(plugins, "entry_points", lambda group: [point])
    ways = {
        "backwards": backwards,
        f"{tmp_path}/mine.py:fixed": f"{tmp_path}/mine.py:fixed",
        "installed": "installed",
        str(tmp_path / "tiles.csv"): tmp_path / "tiles.csv",
        "placement": np.array(tiles, float),
    }
    for name, mapper in ways.items():
        assert place(mapper, GRAPH, wafer).tile_of.tolist() == tiles
        assert mapper_name(mapper) == name
    assert mapper_name(functools.partial(backwards)) == "backwards"
    assert input_files("installed") == input_files(f"{tmp_path}/mine.py:fixed")
    assert input_files("installed") == [tmp_path / "mine.py"]
    assert input_files("aster") == input_files(backwards) == []


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([0, 1], "wrong length, 2"),
        ([0, 1, 2, 3], "vertex 2 on tile 2, which is dead"),
        ([0, 1, 0.5, 3], "vertex 2 on tile 0.5, which is not an integer"),
        ([0, 1, np.nan, 3], "not an integer"),
        ([0, -1, 0, 0], "vertex 1 on tile -1, which is out of range"),
        ([0, 6, 0, 0], "tiles 0 to 5"),
        ([0, 2**80, 0, 0], "out of range"),
        ([0, 10**400, 0, 0], "out of range"),
        (["0", "1", "0", "1"], "must be integers"),
        ([True] * 4, "must be integers"),
        (np.zeros((4, 1), int), r"shape \(4, 1\)"),
        (Placement(np.zeros(3, int)), "wrong length"),
        (None, "gave None"),
        ({0: 0, 1: 0, 2: 0, 3: 0}, "gave a dict"),
    ],
)
def test_a_wrong_answer_is_refused_with_the_mappers_name(wafer, answer, message):
    def careless(problem):
        return answer

    with pytest.raises(InputError, match=f"mapper careless .*{message}"):
        place(careless, GRAPH, wafer)


def test_a_crash_names_the_line(wafer, tmp_path):
    (tmp_path / "mine.py").write_text("def broken(problem):\n    return 1 / 0\n")
    with pytest.raises(InputError, match=r"broken raised ZeroDivisionError at .*mine.py, line 2"):
        place(f"{tmp_path}/mine.py:broken", GRAPH, wafer)


@pytest.mark.parametrize(
    ("mapper", "message"),
    [
        ("mincut", "did you mean 'mini-cut'"),
        ("metis", "mini-cut"),
        ("mine:bands", "write mine.py:bands"),
        ("nowhere.csv", "no such placement file"),
        ("nowhere.py:f", "no such file"),
        (str(EXAMPLE), "name the function too"),
        (lambda graph, wafer: 0, r"must take \(problem\)"),
        (7, "not int"),
    ],
)
def test_a_mapper_that_cannot_be_loaded(mapper, message):
    with pytest.raises(InputError, match=message):
        check_mapper(mapper)


def test_the_workload_overrides_a_mappers_dataflow(wafer):
    def covering(problem):
        seen.append(problem.dataflow)
        return Placement(backwards(problem), "cover")

    seen, pushing = [], load_workload(None, {"training.dataflow": "push"})
    own = {"mini-cut": "pull", "scalagraph": "row-column", "congestion": "cover", covering: "cover"}
    for mapper, dataflow in own.items():
        assert place(mapper, GRAPH, wafer).dataflow == dataflow
        assert place(mapper, GRAPH, wafer, pushing).dataflow == "push"
    assert seen == ["pull", "push"]


def test_scalagraph_does_not_apply_without_rows():
    with pytest.raises(NotApplicableError, match="rows and columns"):
        place("scalagraph", GRAPH, build_wafer(nx.star_graph(4)))


def test_profiling_batches_are_not_the_timed_ones(wafer):
    own = MappingProblem.of(communities(), wafer, SAMPLED, seed=4).profiling_batches
    timed = sample_batches(communities(), SAMPLED, 4)
    assert len({frozenset(batch.targets.tolist()) for batch in own + timed}) == 6


def test_graph_wafer_and_workload_may_be_names():
    tile_of = place("chunk-v", "community:vertices=500", "mesh:2x2", "gin").tile_of
    assert np.bincount(tile_of).tolist() == [125] * 4


def test_baselines_never_ask_for_the_profile(wafer):
    place("mini-cut", GRAPH, wafer, profile=pytest.fail)


def test_the_example_mapper_uses_every_live_tile(wafer):
    placement = place(f"{EXAMPLE}:map_breadth_first", communities(), wafer, SAMPLED)
    assert set(placement.tile_of) == {0, 1, 3, 4, 5}


def test_a_mapper_that_works_in_place_changes_nothing_for_the_others():
    def careless(problem):
        problem.wafer.live_tiles[:] = problem.wafer.hops[:] = problem.wafer.memory_bytes[:] = 0
        problem.wafer.geometry.coordinates[:] = problem.wafer.grid.coordinates[:] = 0
        problem.profile.dense_flops[:] = problem.profiling_batches[0].targets[:] = 0
        problem.graph.undirected.data[:] = problem.graph.in_edges.data[:] = False
        return [0, 1, 2, 3]

    graph, wafer = path(4), build_wafer("mesh:4x1")
    profile = MappingProblem.of(graph, wafer).profile
    batches = sample_batches(graph, SAMPLED)
    place(careless, graph, wafer, profile=profile, profile_batches=batches)

    for line in (wafer.live_tiles, wafer.hops[0], wafer.grid.coordinates[:, 0]):
        assert line.tolist() == [0, 1, 2, 3]
    assert wafer.geometry.distances()[0].tolist() == sorted(batches[0].targets) == [0, 1, 2, 3]
    assert graph.undirected.sum() == graph.in_edges.sum() == 6
    assert profile.dense_flops.all()
    assert wafer.memory_bytes.all()


def test_an_exit_or_a_refusal_within_a_mapper_names_it(wafer):
    def leaving(problem):
        sys.exit(0)

    def refused(problem):
        return partition(problem.graph.undirected, 0)

    with pytest.raises(InputError, match=r"mapper leaving called exit\(0\)"):
        place(leaving, GRAPH, wafer)
    with pytest.raises(InputError, match=r"mapper refused at .*line \d+: cannot split"):
        place(refused, GRAPH, wafer)


def test_profile_batches_may_come_from_a_generator():
    # The one edge 1 -> 0 crosses one link: a row of 128 values of 2 bytes, and no gradient.
    workload = load_workload(None, {"sampler.fanouts": [1], "model.order": "aggregate-first"})
    batch = minibatch_from_edges(GRAPH, [0], [([1], [0])])
    problem = MappingProblem.of(GRAPH, "mesh:4x1", workload, profile_batches=iter([batch]))
    assert estimate([0, 1, 2, 3], problem).byte_hops == 256
    placed = place("congestion", GRAPH, "mesh:4x1", workload, profile_batches=iter([batch]))
    assert sorted(placed.tile_of) == [0, 1, 2, 3]


def test_arguments_of_the_wrong_kind_are_refused(wafer):
    with pytest.raises(InputError, match="one minibatch or more"):
        estimate([0] * 4, MappingProblem.of(GRAPH, wafer, profile_batches=[]))
    with pytest.raises(InputError, match="must be a MappingProblem, not Graph"):
        estimate([0] * 4, GRAPH)
    with pytest.raises(InputError, match="not a traffic profile of"):
        place("aster", GRAPH, wafer, profile=MappingProblem.of(path(5), wafer).profile)


def test_a_request_to_terminate_is_not_blamed_on_the_mapper(wafer):
    def interrupted(problem):
        signal.raise_signal(signal.SIGTERM)

    with tidy_on_interrupt(), pytest.raises(SystemExit, match="143"):
        place(interrupted, GRAPH, wafer)


def test_a_placement_file_for_more_tiles_is_refused_with_the_settings_to_blame(tmp_path):
    (tmp_path / "homes.csv").write_text("0\n1\n2\n3\n")
    with pytest.raises(InputError, match=r"does no work.*same training\.tiles"):
        place(tmp_path / "homes.csv", "sbm:vertices=4", "mesh:2x2", {"training": {"tiles": 2}})
