"""Connecting to Dask: to the user's scheduler, or to a local cluster that is started here."""

import importlib.util
import logging
import os
import pkgutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from nocsim.base.errors import InputError, NocsimError
from nocsim.base.progress import note

if TYPE_CHECKING:
    from distributed import Client

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 15
"""How long a sweep waits for a worker to come back, once the last has ended."""

_WATCH_SECONDS = 1
_PROBE = "nocsim.study.sweeps.tasks:__name__"
_INSTALL_ADVICE = "install the same nocsim on the scheduler and on every worker"

LOCAL_CONFIG: dict[str, object] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Nobody watches a dashboard, and Dask's own bookkeeping takes time from the workers.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.work-stealing-interval": "250ms",
    "distributed.scheduler.worker-ttl": None,  # A partitioner can hold up heartbeats for minutes.
}
# Ctrl-C reaches the workers too. They should end quietly, even while still importing.
_WORKER_PROGRAM = (
    "from nocsim.base.process import take_over_process; take_over_process();"
    "from nocsim.study.sweeps.worker import main; main()"
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def require_dask() -> None:
    if importlib.util.find_spec("distributed") is None:
        raise InputError("sweeps run on Dask, which is missing; pip install 'nocsim[sweep]'")


@contextmanager
def connect(scheduler: "str | Client | None", jobs: int | None, n_tasks: int) -> Iterator["Client"]:
    """Yield a Dask client. With no scheduler, start `jobs` local workers, or one per core."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client

    # Graphs travel inside tasks on purpose: unlike scattered data, they outlive a lost worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        if isinstance(scheduler, Client):
            _require_nocsim(scheduler)
            yield scheduler
        elif scheduler is not None:
            with _without_client_logs(), _remote_client(scheduler) as client:
                _require_nocsim(client)
                yield client
        else:
            with dask.config.set(LOCAL_CONFIG), _local(min(jobs or CPU_COUNT, n_tasks)) as client:
                yield client


@contextmanager
def _without_client_logs() -> Iterator[None]:
    """Silence Dask's client, so that a lost scheduler gives one message and no tracebacks."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _remote_client(address: str) -> "Client":
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"scheduler {address}: cannot connect ({error}); "
            "give the address of a running Dask scheduler, such as tcp://host:8786"
        ) from None
    return client


def _require_nocsim(client: "Client") -> None:
    """Refuse a cluster with a process that cannot import nocsim, which Dask would not report."""
    # The function is from the standard library, since one of nocsim's could not be unpickled.
    try:
        client.run_on_scheduler(pkgutil.resolve_name, _PROBE)
    except ImportError as error:
        raise InputError(
            f"the Dask scheduler cannot import nocsim ({error}); {_INSTALL_ADVICE}"
        ) from None
    for address, answer in client.run(pkgutil.resolve_name, _PROBE, on_error="return").items():
        if isinstance(answer, ImportError):
            raise InputError(
                f"the Dask worker {address} cannot import nocsim ({answer}); {_INSTALL_ADVICE}"
            )


class WorkerWatch:
    """Notices that a cluster has no workers left, for which Dask would wait for ever in silence."""

    def __init__(self, client: "Client") -> None:
        self._client = client
        self._earlier_loss = self._latest_loss()
        self._checked_at = time.monotonic()
        self._lost_at: float | None = None
        if not client.nthreads():
            note("the scheduler has no workers yet; waiting for some")

    def check(self) -> None:
        if (now := time.monotonic()) < self._checked_at + _WATCH_SECONDS:
            return
        self._checked_at = now
        if self._client.nthreads():
            self._lost_at = None
        elif self._lost_at is None and self._latest_loss() > self._earlier_loss:
            self._lost_at = now
            note("every Dask worker has ended; waiting for another")
        # A cluster that this process manages, such as the local one, starts new workers itself.
        elif self._lost_at and now > self._lost_at + NO_WORKER_SECONDS and not self._client.cluster:
            raise NocsimError(
                "every Dask worker has ended; finished points are stored, so start workers that "
                "have nocsim, and run the sweep again"
            )

    def _latest_loss(self) -> float:
        """Return when a worker last ended. One without nocsim ends too quickly to be counted."""
        events = self._client.get_events("all")
        return max(
            (at for at, event in events if event.get("action") == "remove-worker"), default=0
        )


@contextmanager
def _local(n_workers: int) -> Iterator["Client"]:
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        cluster = LocalCluster(
            n_workers=0,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",  # Dask listens for HTTP even with no dashboard.
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        workers = [_LocalWorker(cluster.scheduler_address) for _ in range(n_workers)]
        for worker in workers:
            stack.callback(worker.stop)
        for worker in workers:
            worker.wait_until_started()
        yield stack.enter_context(Client(cluster, set_as_default=False))


class _LocalWorker:
    """A worker process that is started again whenever it dies.

    Dask's own supervisor, the nanny, would run the user's script again in each worker, and takes
    seconds to stop one that is busy or still starting.
    """

    def __init__(self, address: str) -> None:
        self._address = address
        self._lock = threading.Lock()
        self._stopped = False
        self._connected = False
        self._tried = threading.Event()
        self._process = self._start()
        self._watcher = threading.Thread(target=self._keep_alive, daemon=True)
        self._watcher.start()

    def wait_until_started(self) -> None:
        self._tried.wait()
        if not self._connected:
            raise NocsimError("a Dask worker could not start; its own message is above")

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._process.kill()
        self._watcher.join()

    def _start(self) -> subprocess.Popen[bytes]:
        search_path = os.pathsep.join(os.fspath(entry) or os.curdir for entry in sys.path)
        return subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _WORKER_PROGRAM, self._address],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**_ONE_THREAD, **os.environ, "PYTHONPATH": search_path},
        )

    def _keep_alive(self) -> None:
        while True:
            with self._process as process:
                assert process.stdout is not None
                if process.stdout.readline():
                    self._connected = True
                    self._tried.set()
                was_killed = process.wait() < 0
            with self._lock:
                if self._stopped or not (self._connected or was_killed):
                    self._tried.set()
                    return
                self._process = self._start()
