"""Sweeps on a real scheduler with two worker processes, all on the loopback interface."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import tomli_w
from distributed import LocalCluster

import nocsim
from nocsim.base.errors import InputError, NocsimError, NocsimWarning
from nocsim.study.sweeps import keys as sweep_keys
from nocsim.study.sweeps.cluster import connect
from tests.study.small import GRAPH, SETTINGS, WAFER, simulated, write_ring

PATIENCE_SECONDS = 300  # Kernels may have to compile first.

MAPPERS = """
import os, pathlib, sys, time
import numpy as np

HERE = pathlib.Path(__file__).parent

def striped(problem):
    return np.arange(problem.graph.n_vertices) % problem.wafer.n_tiles

def counted(problem):
    with open(HERE / "calls", "a") as calls:
        calls.write("x")
    return striped(problem)

def gated(problem):
    (HERE / f"waiting-{os.getpid()}").touch()
    while not (HERE / "go").exists():
        time.sleep(0.02)
    return striped(problem)

def fragile(problem):
    if not (HERE / "go").exists():
        raise RuntimeError("not yet")
    return striped(problem)

def exits(problem):
    sys.exit(3)

def crashes(problem):
    os._exit(1)
"""


@pytest.fixture(scope="module")
def client():
    with connect(None, jobs=2, n_tasks=2) as client:
        yield client


class Study:
    """A folder with a sweep file, mappers and a store."""

    def __init__(self, folder, client):
        self.folder, self.client = folder, client
        self.file, self.store = folder / "study.toml", folder / "store"
        (folder / "own.py").write_text(MAPPERS)

    def write(self, **keys):
        usual = {"graphs": [GRAPH], "wafers": [WAFER], "mappers": ["chunk-v"]}
        fixed = "".join(f"{key} = {value}\n" for key, value in SETTINGS.items())
        self.file.write_text(fixed + tomli_w.dumps(usual | keys))

    def sweep(self, **keys):
        if keys:
            self.write(**keys)
        return nocsim.sweep(self.file, self.store, scheduler=self.client)

    def start_command(self, *options):
        command = [sys.executable, "-m", "nocsim", "sweep", self.file, "--out", self.store]
        return subprocess.Popen(
            [*command, *options],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A shell's background job ignores Ctrl-C, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def points(self):
        return {path: path.stat().st_mtime_ns for path in self.store.glob("points/[!.]*")}

    def wait_at_gate(self):
        """Return the worker that is held in `gated`."""
        wait_until(lambda: any(self.folder.glob("waiting-*")))
        return psutil.Process(int(next(self.folder.glob("waiting-*")).name.partition("-")[2]))

    def open_gate(self):
        (self.folder / "go").touch()


@pytest.fixture
def study(tmp_path, client):
    study = Study(tmp_path, client)
    yield study
    study.open_gate()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def counts(sweep):
    return sweep.done, sweep.reused, sweep.failed


def assert_same_as_serial(runs, folder):
    for run in runs:
        mapper = str(folder / run.mapper) if ".py:" in run.mapper else run.mapper
        settings = SETTINGS | dict(run.varied)
        alone = nocsim.run(run.graph, run.wafer, mapper, settings=settings, seed=run.seed)
        assert simulated(run) == simulated(alone)


def test_the_local_cluster_is_two_processes_that_listen_on_loopback_only(client):
    pids = set(client.run(os.getpid).values())
    assert len(pids - {os.getpid()}) == 2
    hosts = {
        connection.laddr.ip
        for pid in (os.getpid(), *pids)
        for connection in psutil.Process(pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert hosts == {"127.0.0.1"}


def test_a_sweep_gives_the_results_of_serial_runs(study):
    vary = {"router.vcs": [2, 4], "faults.tile_rate": [0, 0.2]}
    swept = study.sweep(
        wafers=["torus:3x3"], mappers=["mini-cut", "random"], seeds=[0, 1], vary=vary
    )
    assert counts(swept) == (16, 0, 0)
    assert_same_as_serial(swept.runs, study.folder)
    table = nocsim.load_results(study.store).table
    assert table.equals(swept.table)
    assert set(table.groupby(["mapper", "seed", *vary]).size()) == {1}


def test_a_sweep_resumes_and_widens(study):
    assert counts(study.sweep(seeds=[0, 1])) == (2, 0, 0)
    before = study.points()
    assert counts(study.sweep()) == (0, 2, 0)
    wider = study.sweep(seeds=[0, 1, 2], vary={"router.vcs": [2, 4]})  # 4 is the default.
    assert counts(wider) == (4, 2, 0)
    assert before.items() <= study.points().items()
    assert wider.table["router.vcs"].tolist() == [2, 2, 2, 4, 4, 4]


def test_a_placement_is_made_once_for_the_points_that_share_it(study):
    calls = study.folder / "calls"
    vary = {"router.vcs": [2, 4], "router.routing_cycles": [1, 2]}
    study.sweep(mappers=["own.py:counted"], vary=vary)
    assert calls.read_text() == "x"
    study.sweep(mappers=["own.py:counted"], vary={"router.buffer_flits": [4, 6]})
    assert calls.read_text() == "x"
    study.sweep(mappers=["own.py:counted"], vary={"router.routing": ["yx"]})
    assert calls.read_text() == "xx"


def test_sharing_changes_no_placement_of_the_traffic_aware_mappers():
    unseen = {
        "router.vcs": 3,
        "router.buffer_flits": 6,
        "router.credit_cycles": 1,
        "router.routing_cycles": 3,
        "tile.clock_ghz": 2,
        "energy.link_pj_per_bit": 9,
        "training.batches": 1,
    }
    usual, changed = (
        nocsim.compare(GRAPH, "mesh:3x2", "aster,congestion", settings=settings).runs
        for settings in (SETTINGS, SETTINGS | unseen)
    )
    for first, second in zip(usual, changed, strict=True):
        assert first.placement.tile_of.tolist() == second.placement.tile_of.tolist()


def test_a_changed_graph_file_is_not_served_from_the_store(study):
    graph = write_ring(study.folder / "ring.txt", 20)
    first = study.sweep(graphs=["ring.txt"], mappers=["chunk-v", "random"])
    write_ring(graph, 20)
    assert counts(study.sweep()) == (0, 2, 0)
    write_ring(graph, 40)
    second = study.sweep(graphs=["ring.txt"])
    assert counts(second) == (1, 0, 0)
    assert simulated(second.runs[0]) != simulated(first.runs[0])
    assert simulated(second.runs[0]) == simulated(
        nocsim.run(graph, WAFER, "chunk-v", settings=SETTINGS)
    )
    assert nocsim.load_results(study.store).table.equals(second.table)


def test_every_other_input_counts_by_its_contents(study):
    wafer, links, workload, mapper = (
        study.folder / name for name in ("w.toml", "links.txt", "recipe.toml", "own.py")
    )
    wafer.write_text('topology.file = "links.txt"\n')
    workload.write_text('model.kind = "sage"\n')
    write_ring(links, 4)
    study.sweep(wafers=["w.toml"], mappers=["own.py:striped"], workload="recipe.toml")
    for change in (
        lambda: write_ring(links, 5),
        lambda: wafer.write_text('topology.file = "links.txt"\nrouter.packet_flits = 2\n'),
        lambda: workload.write_text('model.kind = "gcn"\n'),
        lambda: mapper.write_text(MAPPERS + "\n# edited\n"),
    ):
        change()
        assert counts(study.sweep()) == (1, 0, 0)
    moved = study.folder.rename(study.folder.with_name("moved"))
    assert counts(nocsim.sweep(moved / "study.toml", moved / "store")) == (0, 1, 0)
    moved.rename(study.folder)


def test_points_of_another_model_version_are_not_reused(study, monkeypatch):
    study.sweep(seeds=[0])
    monkeypatch.setattr("nocsim.study.sweeps.dispatch.MODEL_VERSION", -1)
    monkeypatch.setattr(sweep_keys, "MODEL_VERSION", -1)
    swept = study.sweep()
    assert swept.reused == 0
    assert "install the same nocsim" in swept.skipped[0].reason  # The workers' is unchanged.


def test_a_wafer_may_have_a_routing_function_from_a_file(study):
    (study.folder / "route.py").write_text(
        "def onward(query):\n    return (query.router + 1) % 2\n"
    )
    swept = study.sweep(wafers=["mesh:2x1"], vary={"router.routing": ["route.py:onward", "xy"]})
    assert [case.reason for case in swept.skipped] == []
    assert simulated(swept.runs[0]) == simulated(swept.runs[1])


def test_failed_points_are_recorded_and_tried_again_while_the_rest_go_on(study):
    mappers = ["own.py:fragile", "own.py:exits", "chunk-v"]
    swept = study.sweep(mappers=mappers, vary={"faults.tiles": [[], [99]]})
    assert counts(swept) == (1, 0, 5)
    reasons = [case.reason for case in nocsim.load_results(study.store).skipped]
    assert "not yet" in reasons[0] and "exit(3)" in reasons[1]
    assert all("99" in reason for reason in reasons[2:])
    study.open_gate()
    assert counts(study.sweep()) == (1, 1, 4)
    assert len(nocsim.load_results(study.store).skipped) == 4


def test_damaged_points_and_placements_are_made_again(study):
    first = study.sweep(seeds=[0])
    for path in study.store.glob("p*/*.npz"):
        path.write_bytes(path.read_bytes()[:100])
    assert counts(study.sweep()) == (1, 0, 0)
    assert simulated(nocsim.load_results(study.store).runs[0]) == simulated(first.runs[0])


def test_two_sweeps_at_once_share_one_store(study):
    def sweep(vcs, seeds):
        keys = {"graphs": GRAPH, "wafers": WAFER, "mappers": "random", "seeds": seeds}
        settings = SETTINGS | {"router.vcs": vcs}
        address = study.client.scheduler.address
        return nocsim.sweep(keys, study.store, scheduler=address, settings=settings)

    with ThreadPoolExecutor() as pool:
        swept = list(pool.map(sweep, [4, 4, 2], [range(6), range(3, 9), range(2)]))
    assert [(len(one.runs), one.failed) for one in swept] == [(6, 0), (6, 0), (2, 0)]
    loaded = nocsim.load_results(study.store)
    assert sorted(loaded.table["router.vcs"]) == [2] * 2 + [4] * 9
    assert_same_as_serial(loaded.runs, study.folder)


def test_a_killed_worker_loses_nothing(study):
    study.write(mappers=["chunk-v", "own.py:gated"], vary={"router.vcs": [2, 3, 4]})
    with ThreadPoolExecutor() as pool:
        try:
            sweeping = pool.submit(study.sweep)
            study.wait_at_gate().kill()
            finished = study.points()
        finally:
            study.open_gate()
        assert counts(sweeping.result()) == (6, 0, 0)
    assert finished.items() <= study.points().items()
    assert_same_as_serial(sweeping.result().runs, study.folder)
    study.client.wait_for_workers(2, timeout=PATIENCE_SECONDS)


def test_a_mapper_that_kills_its_workers_fails_alone(study):
    scheduler = study.client.cluster.scheduler
    usual, scheduler.allowed_failures = scheduler.allowed_failures, 0  # Each death takes seconds.
    try:
        swept = study.sweep(mappers=["own.py:crashes", "chunk-v"], vary={"router.vcs": [2, 4]})
    finally:
        scheduler.allowed_failures = usual
    assert [run.mapper for run in swept.runs] == ["chunk-v"] * 2
    assert all("KilledWorker" in case.reason for case in swept.skipped)


def test_a_killed_sweep_leaves_no_worker_and_redoes_no_finished_point(study):
    study.write(mappers=["chunk-v", "own.py:gated"], vary={"router.vcs": [2, 3]})
    with study.start_command("--jobs", "2") as command:
        try:
            study.wait_at_gate()
            wait_until(lambda: len(study.points()) == 2)
            workers = psutil.Process(command.pid).children()
        finally:
            command.kill()
    assert len(workers) == 2
    wait_until(lambda: all(map(has_ended, workers)))
    finished = study.points()
    study.open_gate()
    assert counts(study.sweep()) == (2, 2, 0)
    assert finished.items() <= study.points().items()


def test_ctrl_c_ends_a_sweep_and_its_busy_worker_quietly(study):
    study.write(mappers=["own.py:gated"])
    with study.start_command("--jobs", "1") as command:
        try:
            worker = study.wait_at_gate()
            os.killpg(command.pid, signal.SIGINT)
            assert command.communicate(timeout=PATIENCE_SECONDS)[1] == ""
        finally:
            command.kill()
    wait_until(lambda: has_ended(worker))
    assert not list(study.store.rglob("*partial*"))


def test_a_lost_scheduler_ends_the_sweep_with_one_message(study, monkeypatch):
    monkeypatch.setattr("nocsim.study.sweeps.cluster.CONNECT_SECONDS", 2)
    study.write()
    idle = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with ThreadPoolExecutor() as pool:
        with LocalCluster(**idle, scheduler_kwargs={"dashboard": False}) as cluster:
            address = cluster.scheduler_address
            sweeping = pool.submit(nocsim.sweep, study.file, study.store, scheduler=address)
            wait_until(lambda: cluster.scheduler.tasks or sweeping.done())
        with pytest.raises(NocsimError, match="lost the Dask scheduler"):
            sweeping.result(PATIENCE_SECONDS)


def test_the_command_reports_counts_and_writes_a_report(study, cli):
    study.write(mappers=["chunk-v", "own.py:fragile"], seeds=[0, 1])
    address = study.client.scheduler.address
    printed = cli.json("sweep", "study.toml", "--scheduler", address, "--formats", "")
    assert (printed["done"], printed["reused"], printed["failed"]) == (2, 0, 2)
    store = study.folder / "nocsim-sweeps" / "study"
    assert "not yet" in (store / "skipped.csv").read_text()
    assert "nocsim sweep study.toml" in (store / "report.html").read_text("utf-8")
    (store / "results.csv").write_text("edited by its owner")
    assert "results.csv exists" in cli.error("sweep", "study.toml", "--scheduler", address)


def test_a_scheduler_that_does_not_answer_is_refused(study, monkeypatch):
    monkeypatch.setattr("nocsim.study.sweeps.cluster.CONNECT_SECONDS", 0.2)
    study.write()
    with socket.socket() as closed, pytest.raises(InputError, match="cannot connect"):
        closed.bind(("127.0.0.1", 0))
        nocsim.sweep(
            study.file, study.store, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        )
    assert not study.store.exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('graph = ["a"]', "graph: unknown key; did you mean 'graphs'"),
        ("graphs = []", "graphs"),
        ('graphs = ["absent.txt"]', "absent.txt"),
        ('wafers = ["mash:4x4"]', "did you mean 'mesh'"),
        ('mappers = ["astre"]', "did you mean 'aster'"),
        ('baseline = "random"', "baseline 'random'"),
        ("seeds = [-1]", "seeds[0]"),
        ('vary = {"router.vsc" = [2]}', "did you mean 'vcs'"),
        ('vary = {"router.vcs" = [2, -1]}', "router.vcs = -1"),
        ('vary = {"router.vcs" = 2}', "list, such as"),
        ('vary = {"router.vcs" = []}', "router.vcs"),
        ("router.vcs = 1\nvary.router.vcs = [2]", "both varied and set"),
        (f"seeds = {json.dumps([*range(20_000)])}", "over the limit of 100,000"),
        ("graphs = [", "not valid TOML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_sweep_file_is_refused_before_anything_is_written(cli, tmp_path, text, words):
    (tmp_path / "bad.toml").write_text(text)
    message = cli.error("sweep", "bad.toml")
    assert words in message and "bad.toml" in message
    assert [path.name for path in tmp_path.iterdir()] == ["bad.toml"]


def test_without_dask_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"nocsim\[sweep\]"):
        nocsim.sweep({"graphs": GRAPH, "wafers": WAFER}, tmp_path / "store")


def test_a_callers_file_is_in_the_working_folder_and_a_sweeps_is_beside_it(client, cli, tmp_path):
    (tmp_path / "study").mkdir()
    keys = {"graphs": GRAPH, "wafers": WAFER, "mappers": "chunk-v", "workload": "w.toml"}
    (tmp_path / "study" / "s.toml").write_text(tomli_w.dumps(keys))
    (tmp_path / "study" / "w.toml").write_text("sampler.batch = 4")
    (tmp_path / "w.toml").write_text("sampler.batch = 5")
    for workload, batch in (None, 4), ("w.toml", 5):
        (run,) = nocsim.sweep("study/s.toml", workload=workload, scheduler=client).runs
        assert run.settings["sampler.batch"] == batch


def test_a_workers_placement_past_a_tiles_memory_is_warned_of(tmp_path, client):
    with pytest.warns(NocsimWarning, match="chunk-v does not fit") as caught:
        swept = Study(tmp_path, client).sweep(vary={"tile.memory_mib": [0.001, 64]})

    assert swept.done == 2
    assert sum("does not fit" in str(each.message) for each in caught) == 1


def test_a_stored_placement_gets_its_feature_cache_back(study):
    cached = {"training": {"feature_cache_mib": "auto"}}
    keys = {"graphs": GRAPH, "wafers": WAFER, "mappers": "chunk-v", **cached}
    for vcs in 4, 2:
        settings = SETTINGS | {"router.vcs": vcs}
        (swept,) = nocsim.sweep(keys, study.store, scheduler=study.client, settings=settings).runs
    assert len(list(study.store.glob("placements/*.npz"))) == 1
    alone = nocsim.run(GRAPH, WAFER, "chunk-v", settings=settings | cached)
    assert simulated(swept) == simulated(alone)
    assert swept.memory_by_part == alone.memory_by_part and swept.memory_by_part["copies"] > 0


def test_each_graph_of_a_sweep_has_its_own_widths(study):
    write_ring(study.folder / "ring.txt", 20)
    swept = study.sweep(graphs=["ring.txt,features=3", "ring.txt,features=9,classes=2"])
    assert swept.table[["features", "classes"]].values.tolist() == [[3, 16], [9, 2]]
    write_ring(study.folder / "ring.txt", 30)
    assert counts(study.sweep()) == (2, 0, 0)


def test_a_plans_choices_are_kept_and_do_not_count_as_varied(study):
    fixed = {"mapper": "chunk-v", "tiles": 2, "dataflow": "pull", "feature_split": 1}
    keys = {"graphs": [GRAPH], "wafers": [WAFER], "mappers": ["chunk-v", "plan"]}
    settings = SETTINGS | {f"training.{key}": value for key, value in fixed.items()}
    nocsim.sweep(keys, study.store, scheduler=study.client, settings=settings)
    stored = nocsim.load_results(study.store)
    plain, planned = stored.runs
    assert plain.varied == planned.varied == {} and planned.step_cycles < plain.step_cycles
    chosen = {k: v for k, v in planned.settings.items() if k.startswith(("training.", "model."))}
    assert nocsim.run(GRAPH, WAFER, settings=settings | chosen).step_cycles == planned.step_cycles
