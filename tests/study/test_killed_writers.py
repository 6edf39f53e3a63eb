"""Several processes write one folder at once, and are killed with SIGKILL at random moments."""

import dataclasses
import itertools
import multiprocessing
import os
import random
import signal
import sys

import pytest

import nocsim
from nocsim.base.errors import InputError
from nocsim.io import write_csv
from nocsim.study.stored import write_results
from nocsim.study.sweeps.store import IndexEntry, Store
from nocsim.trace import read_trace, write_trace
from tests.study.small import GRAPH, SETTINGS, WAFER

ROUNDS = 50
WRITERS = 2
REFUSED = 2
CHANGES_ON_DISK = {"os.mkdir", "os.remove", "os.rename", "os.rmdir"}
"""Python's audit events. A kill between two of them is like a kill just before the second."""


@pytest.fixture(scope="module")
def run():
    return nocsim.run(GRAPH, WAFER, "chunk-v", settings=SETTINGS)


def draw(run, version):
    """Stand in for the report, with a table whose name changes from version to version."""
    table = run.detail.critical_path.assign(version=version)
    return lambda folder: [write_csv(table, folder / f"{name}.csv") for name in ("a", version % 3)]


class Result:
    """Version v has one to three runs, all with the seed v."""

    @staticmethod
    def write(folder, run, version):
        runs = [dataclasses.replace(run, seed=version, mapper=m) for m in "abc"[version % 3 :]]
        write_results(nocsim.Comparison(tuple(runs)), folder, draw(run, version))

    @staticmethod
    def version_in(folder):
        runs = nocsim.load_results(folder).runs
        (version,) = {run.seed for run in runs}
        assert len(runs) == 3 - version % 3
        return version


class Trace:
    """In version v, a task takes v cycles and sends v bytes."""

    @staticmethod
    def write(folder, _run, version):
        messages = nocsim.Messages.of(src=0, dst=1, bytes=version, after=0)
        write_trace(nocsim.Trace(messages, nocsim.Tasks.of(tile=0, cycles=version)), folder)

    @staticmethod
    def version_in(folder):
        trace = read_trace(folder)
        (version,) = {*trace.messages.bytes.tolist(), *trace.tasks.cycles.tolist()}
        return version


class SweepStore:
    """Version v is a report of that name, written after a point that other versions share."""

    @staticmethod
    def write(folder, run, version):
        store, key = Store(folder), str(version % 3)
        store.check()
        store.register([IndexEntry(**run.case() | {"seed": int(key)}, key=key, contents={})])
        store.add_run(key, run)
        store.write_report(draw(run, version), {"command": version})

    @staticmethod
    def version_in(folder):
        return int(nocsim.load_results(folder).command or 0)


def write_until_killed(kind, folder, run, version, fatal_change):
    changes = itertools.count()

    def kill_at_the_change(event, _arguments):
        if event in CHANGES_ON_DISK and next(changes) == fatal_change:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_at_the_change)
    try:
        kind.write(folder, run, version)
    except InputError:
        sys.exit(REFUSED)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")
@pytest.mark.parametrize(("kind", "changes"), [(Result, 35), (Trace, 20), (SweepStore, 35)])
def test_a_folder_always_loads_whole_and_can_be_written_again(run, tmp_path, kind, changes):
    rng, versions, statuses = random.Random(0), itertools.count(1), []
    fork = multiprocessing.get_context("fork")
    kind.write(tmp_path / "first", run, 1)  # Now the writers have nothing left to import.
    for round_ in range(ROUNDS):
        folder = tmp_path / f"out-{round_ // 10}"
        writers = {}
        for version in itertools.islice(versions, WRITERS):
            fatal_change = rng.randrange(changes) if rng.random() < 0.7 else None
            arguments = kind, folder, run, version, fatal_change
            writers[version] = fork.Process(target=write_until_killed, args=arguments)
            writers[version].start()
        for writer in writers.values():
            writer.join()
        ended = [writer.exitcode for writer in writers.values()]
        statuses += ended
        assert set(ended) <= {0, REFUSED, -signal.SIGKILL}
        assert set(ended) != {REFUSED}
        if 0 in ended:
            assert kind.version_in(folder) in writers
        elif (folder / "nocsim.json").exists():
            assert kind.version_in(folder) <= max(writers)
        if round_ % 5 == 4:  # In between, kills pile up.
            kind.write(folder, run, version := next(versions))
            assert kind.version_in(folder) == version
            assert not list(folder.glob(".*.partial"))
            assert len(list(folder.glob("*.csv"))) == 2
    assert min(statuses.count(0), statuses.count(-signal.SIGKILL)) > ROUNDS / 2
