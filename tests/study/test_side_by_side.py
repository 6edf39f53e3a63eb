"""By default the cores are used, but only within the free memory and never for users' own code."""

import threading
import time

import pytest

import nocsim
from nocsim.base.parallel import map_jobs
from nocsim.base.progress import progress
from nocsim.engine import jobs
from nocsim.study import compare_mappers, side_by_side
from tests.study.small import GRAPH, SETTINGS, WAFER

GIB = 2**30


@pytest.fixture
def machine(monkeypatch):
    """Give a function that pretends to have four cores and so much free memory."""
    monkeypatch.setattr(jobs, "usable_cores", lambda: 4)
    return lambda free_bytes: monkeypatch.setattr(jobs, "free_memory_bytes", lambda: free_bytes)


@pytest.fixture
def threads(monkeypatch):
    """Record whether each placing and each batch ran on the main thread."""
    on_main = {"place_or_plan": [], "measure": []}
    for name, seen in on_main.items():

        def watched(*arguments, function=getattr(compare_mappers, name), seen=seen):  # noqa: B008
            seen.append(threading.current_thread() is threading.main_thread())
            return function(*arguments)

        monkeypatch.setattr(compare_mappers, name, watched)
    return on_main


def compare(mappers="chunk-v,random", settings=None, **choices):
    nocsim.compare(GRAPH, WAFER, mappers, settings=SETTINGS | (settings or {}), **choices)


@pytest.mark.parametrize(("free_gib", "expected"), [(0, 1), (3, 1), (6, 3), (100, 4)])
def test_jobs_take_at_most_half_of_the_free_memory(machine, free_gib, expected):
    machine(free_gib * GIB)
    assert jobs.jobs_that_fit(GIB) == expected


@pytest.mark.parametrize(
    ("free_bytes", "choices", "is_serial"),
    [(64 * GIB, {}, False), (0, {}, True), (64 * GIB, {"jobs": 1}, True), (0, {"jobs": 2}, False)],
)
def test_a_given_count_wins_over_the_default(machine, threads, free_bytes, choices, is_serial):
    machine(free_bytes)
    compare(**choices)
    assert {*threads["place_or_plan"], *threads["measure"]} == {is_serial}


def test_an_own_mapper_runs_first_and_alone(machine, threads):
    machine(64 * GIB)
    compare(["chunk-v", "random", lambda problem: [0] * problem.graph.n_vertices])
    assert threads["place_or_plan"] == [True, False, False]


@pytest.mark.parametrize(
    "own",
    [
        {"training.dataflow": "workloads/lower_degree_dataflow.py:lower_degree"},
        {"training.all_reduce": "workloads/chain_all_reduce.py:chain"},
    ],
)
def test_own_functions_in_a_step_keep_all_serial(machine, threads, own, request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    machine(64 * GIB)
    compare(settings=own)
    assert {*threads["place_or_plan"], *threads["measure"]} == {True}


def test_the_limit_of_an_enclosing_control_group_counts(tmp_path, monkeypatch):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/memory.max").write_text("4096\n")
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / "own").write_text("3:cpu:/other\n0::/job/step\n")
    monkeypatch.setattr(jobs, "_GROUP_FOLDERS", {"": tmp_path})
    monkeypatch.setattr(jobs, "_OWN_GROUPS", tmp_path / "own")
    assert list(jobs._group_limits()) == [4096]


def test_an_error_stops_the_other_threads():
    started, stopped = threading.Event(), threading.Event()

    def work(fails):
        if fails:
            started.wait()
            raise ValueError
        started.set()
        with progress("waiting", None) as advance, pytest.raises(KeyboardInterrupt):
            for _ in range(1000):
                time.sleep(0.01)
                advance(1)
        stopped.set()

    with pytest.raises(ValueError):
        map_jobs(work, [True, False], 2, "")
    assert stopped.wait(5)


def test_the_engine_is_compiled_in_another_process_on_the_first_run_only(tmp_path, monkeypatch):
    mark = tmp_path / "compiled"
    monkeypatch.setattr(side_by_side, "usable_cores", lambda: 2)
    monkeypatch.setattr(side_by_side, "_COMPILE_ENGINE", f"open({str(mark)!r}, 'w')")
    compare()
    with side_by_side.compiling_engine_meanwhile():
        pass
    assert not mark.exists()
    monkeypatch.setattr(side_by_side, "_is_first_run", lambda: True)
    with side_by_side.compiling_engine_meanwhile():
        pass
    assert mark.exists()
