import numpy as np
import pytest

from nocsim.platforms import load_cpu
from nocsim.platforms.measured.calibration import fit_roofline
from nocsim.platforms.measured.executed import ExecutedStep
from nocsim.platforms.measured.trials import kernel_trials
from nocsim.platforms.roofline import Roofline
from tests.platforms.toys import SMALL_GRAPH, small_job, toy_cpu


@pytest.mark.parametrize("kind", ["sage", "gcn"])
@pytest.mark.parametrize("order", ["aggregate-first", "transform-first"])
@pytest.mark.parametrize("sampler", ["neighbor", "full"])
def test_the_executed_step_finds_the_true_gradient(kind, order, sampler):
    job = small_job(**{"model.kind": kind, "model.order": order, "sampler.kind": sampler})
    rng = np.random.default_rng(1)
    step = ExecutedStep(job, job.batches[0], rng.normal(size=(600, 128)))
    step(learning_rate=0)
    pairs = [
        pair for layer in step.layers for pair in zip(layer.weights, layer.gradients, strict=True)
    ]
    for weights, gradient in pairs:
        nudge = 1e-8 * rng.normal(size=weights.shape)
        before = step(learning_rate=0)
        weights += nudge
        assert step(learning_rate=0) - before == pytest.approx(np.sum(gradient * nudge), rel=1e-3)


def test_the_executed_step_learns():
    job = small_job()
    step = ExecutedStep(job, job.batches[0], np.random.default_rng(1).normal(size=(600, 128)))
    losses = [step(learning_rate=0.2) for _ in range(20)]
    assert losses[-1] < losses[0] / 2


def test_the_fit_recovers_a_known_machine():
    known = {"tflops": 0.05, "sparse_efficiency": 0.04, "memory_gb_per_second": 20}
    machine = toy_cpu(cores=1, launch_us=3, gather_efficiency=0.4, **known)
    kernels = [trial.kernel for trial in kernel_trials(small_job())]
    timed = [(kernel, Roofline(machine, 4).cost(kernel).seconds) for kernel in kernels]
    fitted = fit_roofline(toy_cpu(cores=1, launch_us=3), timed)
    expected = pytest.approx(machine.model_dump(exclude={"name", "framework"}), rel=0.01)
    assert fitted.model_dump(exclude={"name", "framework"}) == expected


@pytest.mark.slow
def test_calibrate_writes_a_preset_that_platforms_takes(cli):
    small = ["--graph", SMALL_GRAPH, "--set", "sampler.batch=32"]
    quick = ["--check", SMALL_GRAPH, "--repeats", 1, "--set", "cpu.idle_watts=7"]
    found = cli.json("calibrate", *small, *quick, "--out", "mine.toml")
    assert load_cpu("mine.toml").model_dump() == found["cpu"]
    assert (found["cpu"]["cores"], found["cpu"]["idle_watts"]) == (1, 7)
    assert {"gather", "aggregate", "dense"} <= {timing["what"] for timing in found["kernels"]}
    assert [step["graph"] for step in found["steps"]] == [SMALL_GRAPH]
    rows = cli.json("platforms", *small, "--cpu", "mine.toml", "--only", "cpu")["platforms"]
    assert [row["name"] for row in rows] == ["cpu:calibrated"]


def test_calibrate_refuses_before_it_times(cli, tmp_path):
    (tmp_path / "notes.toml").write_text("mine = 1")
    assert "not an earlier output" in cli.error("calibrate", "--out", "notes.toml")
    assert "model.kind" in cli.error("calibrate", "--check", SMALL_GRAPH, "--set", "model.kind=gat")
