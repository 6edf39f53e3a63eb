"""Sweeps on a user's own cluster, which the test starts on loopback, when it lets them down."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from distributed import LocalCluster

import nocsim
from nocsim.base.errors import InputError, NocsimError
from nocsim.study.sweeps import cluster as cluster_module
from tests.study.small import GRAPH, SETTINGS, WAFER
from tests.study.test_sweep import MAPPERS, PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.slow

WORKER = "from nocsim.study.sweeps.worker import main; main()"
WORKER_WITHOUT_NOCSIM = """
import asyncio, sys
from distributed import Worker
sys.modules["nocsim"] = None

async def serve():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    async with Worker(sys.argv[1], nthreads=1, **options) as worker:
        await worker.finished()

asyncio.run(serve())
"""


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr(cluster_module, "NO_WORKER_SECONDS", 1)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **loopback, scheduler_kwargs={"dashboard": False}) as cluster:
        yield cluster


@contextmanager
def worker(cluster, program):
    command = [sys.executable, "-c", program, cluster.scheduler_address]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        try:
            yield
        finally:
            process.kill()


def sweep(cluster, store, mappers=("chunk-v",)):
    keys = {"graphs": [GRAPH], "wafers": [WAFER], "mappers": list(mappers)}
    return nocsim.sweep(keys, store, scheduler=cluster.scheduler_address, settings=SETTINGS)


def test_a_sweep_whose_workers_all_end_says_so_and_keeps_its_points(cluster, tmp_path):
    (tmp_path / "own.py").write_text(MAPPERS)
    store, mappers = tmp_path / "store", ["chunk-v", f"{tmp_path / 'own.py'}:striped"]
    pool = ThreadPoolExecutor()
    with worker(cluster, WORKER):
        sweep(cluster, store, mappers)
        sweeping = pool.submit(sweep, cluster, store, [*mappers, f"{tmp_path / 'own.py'}:gated"])
        wait_until(lambda: list(tmp_path.glob("waiting-*")) or sweeping.done())
    with pytest.raises(
        NocsimError, match="every Dask worker has ended; finished points are stored"
    ):
        sweeping.result(PATIENCE_SECONDS)
    assert len(nocsim.load_results(store).runs) == 2


def test_a_worker_without_nocsim_is_reported_whenever_it_joins(cluster, tmp_path):
    sweeping = ThreadPoolExecutor().submit(sweep, cluster, tmp_path / "late")
    wait_until(lambda: cluster.scheduler.tasks or sweeping.done())
    with worker(cluster, WORKER_WITHOUT_NOCSIM), pytest.raises(NocsimError, match="have nocsim"):
        sweeping.result(PATIENCE_SECONDS)

    with worker(cluster, WORKER_WITHOUT_NOCSIM):
        wait_until(lambda: cluster.scheduler.workers)
        with pytest.raises(InputError, match=r"worker tcp://127.0.0.1:\d+ cannot import nocsim"):
            sweep(cluster, tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_a_scheduler_without_nocsim_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "_PROBE", "nocsim_is_not_installed:__name__")
    with pytest.raises(InputError, match="scheduler cannot import nocsim"):
        sweep(cluster, tmp_path / "store")
