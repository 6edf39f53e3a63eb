import math
import subprocess
import sys
from dataclasses import replace

import pytest

import nocsim
from nocsim.gnn import load_workload
from nocsim.platforms import load_cpu
from nocsim.platforms.devices import CpuFile, Framework, write_device
from nocsim.platforms.framework import as_pyg_runs, model_framework, new_memory_bytes
from nocsim.platforms.measured import framework_fit
from nocsim.platforms.measured.framework_fit import FrameworkTimes, TimedStep, fit_framework
from nocsim.platforms.work import TrainingJob
from nocsim.report import plot_platforms, plot_stages
from tests.platforms.toys import SMALL_BATCH, SMALL_GRAPH, small_job, toy_cpu, toy_host, toy_job

SMALL = ["--graph", SMALL_GRAPH, "--set", "sampler.batch=32"]
PYG = Framework(
    name="PyG 2",
    sampler="pyg-lib",
    batch_us=2000,
    efficiency=0.5,
    dense_efficiency=0.8,
    sampled_edges_per_second=1e6,
    new_memory_gb_per_second=2,
)


def test_a_step_by_hand():
    """Bytes cost nothing here, and the core does 1,000 FLOPs a second."""
    job = replace(toy_job(**{"model.kind": "sage"}), has_own_batches=True)
    host = toy_host(job, toy_cpu(cores=1, memory_gb_per_second=1e9))
    # All five vertices get an output: two 16 x 16 products forward, and two for the gradients.
    dense = 5 * 4 * 2 * 16 * 16
    others = (4 + 5) * 16 + 2 * 16 * 5 + 2 * 512  # The means, the loss and the update.
    train = 0.002 + dense / 1000 / 0.8 + others / 1000 / 0.5
    platform = model_framework("pyg", host, PYG)
    assert platform.device_seconds == pytest.approx(train, rel=1e-9)
    assert platform.step_seconds == pytest.approx(train + 4e-6, rel=1e-9)


@pytest.mark.parametrize(("features", "mib"), [(2**20, 0), (2**21, 3 * 40 + 32)])
def test_only_large_arrays_need_new_memory(features, mib):
    """The inputs, their sums and their means have five rows, and the messages four."""
    job = toy_job(**{"model.kind": "sage", "graph.features": features})
    job = as_pyg_runs(replace(job, has_own_batches=True))
    assert new_memory_bytes(job, job.works[0]) == mib * 2**20


def test_pyg_merges_the_hops_of_the_same_targets_unless_the_batches_are_the_user_s():
    job = small_job()
    for ours, theirs in zip(job.batches, as_pyg_runs(job).batches, strict=True):
        assert ours.targets.tolist() == theirs.targets.tolist()
        assert theirs.blocks[0] is theirs.blocks[1]
    own = TrainingJob.load(job.graph, job.workload, batches=job.batches)
    assert as_pyg_runs(own).batches == job.batches


def test_the_fit_recovers_a_known_framework():
    cpu = toy_cpu(cores=1, tflops=0.05, memory_gb_per_second=10)
    jobs = [
        as_pyg_runs(small_job(**{"graph.features": features, "model.hidden": hidden}))
        for features, hidden in [(1, 1), (512, 4), (256, 256), (4, 64)]
    ]
    steps = [
        TimedStep(job, model_framework("pyg", toy_host(job, cpu), PYG).step_seconds) for job in jobs
    ]
    fitted = fit_framework(cpu, FrameworkTimes("PyG 2", "pyg-lib", 1e6, 2, steps, []))
    expected = pytest.approx(PYG.model_dump(exclude={"name", "sampler"}), rel=0.01)
    assert fitted.model_dump(exclude={"name", "sampler"}) == expected


def test_every_table_and_figure_says_which_row_is_the_framework(cli, tmp_path):
    cpu = load_cpu().model_copy(update={"name": "c", "framework": PYG})
    write_device("c.toml", CpuFile(cpu=cpu), "A test's CPU.")
    printed = cli("platforms", *SMALL, "--cpu", "c.toml", "--only", "cpu", "--out", "t.csv")
    for table in (printed, (tmp_path / "t.csv").read_text()):
        ideal, framework = [line for line in table.splitlines() if "modelled, " in line][:2]
        assert "modelled, ideal" in ideal and "+pyg" not in ideal
        assert "modelled, framework" in framework and "cpu:c+pyg" in framework

    both = nocsim.compare_platforms(SMALL_GRAPH, cpu=cpu, only="cpu", settings=SMALL_BATCH)
    alone = nocsim.compare_platforms(SMALL_GRAPH, only="cpu", settings=SMALL_BATCH)
    assert both["cpu:c"].step_seconds == alone.platforms[0].step_seconds
    assert both["cpu:c+pyg"].step_seconds > both["cpu:c"].step_seconds + 0.002
    for ax in (plot_platforms(both), plot_platforms(both, measure="joules"), plot_stages(both)):
        labels = [label.get_text() for label in ax.get_yticklabels()]
        assert labels == ["cpu:c (ideal)", "cpu:c+pyg (framework)"]


def test_custom_layers_have_no_framework_figures():
    cpu = load_cpu().model_copy(update={"framework": PYG})
    ideal, pyg = nocsim.compare_platforms(
        SMALL_GRAPH, "custom-layers", cpu=cpu, only="cpu"
    ).platforms
    assert (ideal.fits, pyg.fits) == (True, False)
    assert "PyG has no layer" in pyg.note


def test_an_unknown_or_missing_framework_is_refused(cli, monkeypatch):
    assert "no framework 'dgl'" in cli.error("calibrate", "--framework", "dgl")
    monkeypatch.setattr(framework_fit, "find_spec", lambda _name: None)
    assert "pip install '.[pyg]'" in cli.error("calibrate", "--framework")


@pytest.mark.slow
def test_nocsim_does_not_import_pytorch():
    code = "import sys, nocsim; nocsim.calibrate, nocsim.compare_platforms; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "nocsim.platforms.measured.framework_fit" in modules
    assert "torch" not in modules


@pytest.fixture
def pyg_step(pyg):
    from nocsim.platforms.measured import pyg_step

    return pyg_step


@pytest.mark.parametrize("kind", ["sage", "gcn", "gin", "gat"])
@pytest.mark.parametrize(
    "sampler",
    [{}, {"sampler.trim": True}, {"sampler.kind": "full"}, {"sampler.kind": "saint-walk"}],
)
def test_a_real_step_trains_the_weights_that_the_model_counts(pyg_step, kind, sampler):
    job = as_pyg_runs(small_job(**{"model.kind": kind}, **sampler))
    with pyg_step.on_one_thread(seed=0):
        step = pyg_step.PygStep(job)
        matrices = [each for each in step.layers.parameters() if each.dim() > 1]
        before = [each.clone() for each in matrices]
        assert 0 < step() < math.inf
    assert sum(each.numel() for each in matrices) == job.n_weights
    assert not any(old.equal(new) for old, new in zip(before, matrices, strict=True))


def test_the_loader_s_batches_have_the_size_of_the_model_s(pyg_step):
    job = as_pyg_runs(TrainingJob.load(SMALL_GRAPH, load_workload(None, {"sampler.batch": 256})))
    with pyg_step.on_one_thread(seed=0):
        loader = pyg_step.endless_batches(job)
        batches = [next(loader) for _ in range(4)]  # Two epochs.
    for batch in batches:
        assert batch.batch_size == 256
        assert batch.num_edges == pytest.approx(job.batches[0].n_sampled_edges, rel=0.1)


def test_calibrate_saves_the_framework_with_the_preset(pyg, cli):
    quick = ["--check", SMALL_GRAPH, "--repeats", 1, "--set", "model.kind=gin"]
    found = cli.json("calibrate", "--framework", "pyg", *SMALL, *quick, "--out", "mine.toml")
    assert load_cpu("mine.toml").model_dump() == found["cpu"]
    assert pyg.__version__ in found["cpu"]["framework"]["name"]
    shown = ["--cpu", "mine.toml", "--only", "cpu", "--set", "model.kind=gin"]
    row = cli.json("platforms", *SMALL, *shown)["platforms"][1]
    assert row["step_seconds"] == pytest.approx(found["framework_steps"][0]["modelled_seconds"])
