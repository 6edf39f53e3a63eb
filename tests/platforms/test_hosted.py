"""Whole platforms, on a batch of 5 inputs of 64 bytes and 4 edges: 5 * 4 + 4 * 8 bytes of ids."""

import dataclasses

import numpy as np
import pytest

from nocsim.gnn import Placement, build_step, load_workload
from nocsim.graphs import Graph
from nocsim.platforms.cpu import model_cpu
from nocsim.platforms.devices import Design, load_cpu, load_fpga, load_gpu
from nocsim.platforms.gpu import choose_cached, model_gpu, model_split
from nocsim.platforms.host import DoesNotFitError
from nocsim.platforms.hpgnn.platform import model_fpga
from nocsim.platforms.multi_gpu import gpus_as_wafer, model_gpus
from nocsim.platforms.settings import OffloadSpec
from nocsim.platforms.wafer import WaferSteps, model_wafer
from nocsim.platforms.work import TrainingJob
from tests.platforms.toys import small_job, toy_cpu, toy_gpu, toy_host, toy_job


def on_gpu(gpu=None, host=None, **offload):
    return model_gpu("gpu", host or toy_host(), gpu or toy_gpu(), OffloadSpec(**offload))


def on_gpus(host, tile_of, dataflow="pull", gpu=None, **offload):
    gpu, offload = gpu or toy_gpu(), OffloadSpec(gpus=max(tile_of) + 1, **offload)
    gpus = gpus_as_wafer(gpu, offload, host.job)
    return model_gpus("gpus", host, gpu, offload, gpus, Placement(np.array(tile_of), dataflow))


def test_a_slow_link_sets_the_step_and_so_the_energy_and_carbon():
    host = toy_host(**{"carbon.grams_per_kwh": 360})
    platform = on_gpu(toy_gpu(link_pj_per_byte=1e12), host)
    assert (platform.step_seconds, platform.bottleneck) == (pytest.approx(320 + 52), "transfer")
    assert platform.stages["sample"].seconds == pytest.approx(4)
    assert platform.stages["gather"].seconds == pytest.approx(0.64)
    assert platform.vertices_per_second == pytest.approx((5 + 2) / 372)
    assert platform.joules == pytest.approx(20 * 372 + 372)
    assert platform.epoch_seconds == pytest.approx(5 * 372)
    assert platform.carbon_grams_per_epoch == pytest.approx(5 * 21 * 372 / 1e4)


def test_cached_rows_do_not_cross_the_link():
    platform = on_gpu(cache="degree", cache_share=0.2)  # Vertices 4 and 2.
    assert platform.details["cache_hit_rate"] == pytest.approx(2 / 5)
    assert platform.step_seconds == pytest.approx(3 * 64 + 52)


def test_the_cache_takes_only_the_memory_that_is_free():
    needed = on_gpu().details["working_bytes"]
    assert needed == 4 * (5 * 16 + 2 * 2 * 32 + 2 * 256) + 52
    platform = on_gpu(toy_gpu(memory_gb=(needed + 100) / 1e9), cache="degree", cache_share=1)
    assert platform.details["cached_vertices"] == 1


def test_chance_finds_the_vertices_near_the_training_set_where_degree_does_not():
    star, pair = [(0, leaf) for leaf in range(1, 6)], [(6, 7)]
    graph = Graph.from_edges(*np.array(star + pair).T, 8, train_vertices=np.array([7]))
    job = TrainingJob.load(graph, load_workload(None, {"sampler.fanouts": [2]}))
    assert np.flatnonzero(choose_cached(job, "chance", 2)).tolist() == [6, 7]
    assert np.flatnonzero(choose_cached(job, "degree", 1)).tolist() == [0]


def test_sampling_on_the_device_sends_no_edges_and_takes_turns_with_training():
    assert on_gpu(sampling="device").step_seconds == pytest.approx(320)
    platform = on_gpu(toy_gpu(link_gb_per_second=1), sampling="device")
    assert platform.step_seconds == pytest.approx(4 + platform.device_seconds)


def test_a_split_helps_a_weak_gpu_and_is_dropped_for_a_strong_one():
    host = toy_host(small_job(), load_cpu(settings={"cpu.sampled_edges_per_second": 1e12}))
    for tflops, splits in [(0.001, True), (1000, False)]:
        gpu = load_gpu(settings={"gpu.tflops": tflops, "gpu.half_tflops": 0, "gpu.launch_us": 0})
        split = model_split("split", host, gpu, OffloadSpec())
        assert (split.details["cpu_share"] > 0) == splits
        assert (split.step_seconds < on_gpu(gpu, host).step_seconds) == splits


def test_a_given_split_sends_the_gpu_only_its_own_targets_inputs():
    platform = model_split("split", toy_host(), toy_gpu(), OffloadSpec(cpu_share=0.5))
    for_0, for_1 = 4 * 68 + 3 * 8, 2 * 68 + 8
    assert round(platform.stages["transfer"].seconds) in (for_0, for_1)
    assert "train on host" in platform.stages


def test_sampling_workers_share_the_work_until_no_core_is_left_to_train():
    def cpu(workers):
        device = toy_cpu(cores=4, sampled_edges_per_second=0.01)
        return model_cpu("cpu", toy_host(cpu=device, **{"host.sampling_workers": workers}))

    assert cpu(2).step_seconds == pytest.approx(200)
    assert cpu(4).step_seconds == pytest.approx(100 + 0.64 + cpu(4).device_seconds)


@pytest.mark.parametrize(("edges_per_second", "workers"), [(1e6, 1), (0.001, 8)])
def test_a_cpu_trains_on_the_cores_that_need_not_sample(edges_per_second, workers):
    device = toy_cpu(cores=16, memory_gb_per_second=1, sampled_edges_per_second=edges_per_second)
    chosen = model_cpu("cpu", toy_host(cpu=device))
    halved = model_cpu("cpu", toy_host(cpu=device, **{"host.sampling_workers": 8}))
    assert chosen.stages["sample"].workers == workers
    assert (chosen.step_seconds < halved.step_seconds) == (workers < 8)


def test_an_epoch_of_clusters_counts_only_those_that_there_are():
    clusters = {"sampler.kind": "cluster", "sampler.clusters": 100, "sampler.clusters_per_batch": 2}
    assert toy_job(**clusters).steps_per_epoch == 5


def test_a_full_batch_is_neither_sampled_nor_sent():
    host = toy_host(small_job(**{"sampler.kind": "full"}))
    assert list(on_gpu(host=host).stages) == ["train"]
    assert list(model_cpu("cpu", host).stages) == ["train"]


@pytest.mark.parametrize(
    "model",
    [
        lambda: model_cpu("cpu", toy_host(cpu=toy_cpu(memory_gb=2e-6))),
        lambda: on_gpu(toy_gpu(memory_gb=2e-6)),
        lambda: on_gpu(host=toy_host(cpu=toy_cpu(memory_gb=1e-7))),
        lambda: on_gpus(toy_host(), [0, 1] * 5, gpu=toy_gpu(memory_gb=2e-6)),
        lambda: model_fpga(
            "f", toy_host(), load_fpga(settings={"fpga.memory_gb": 2e-6}).fpga, None
        ),
        lambda: model_fpga(
            "f", toy_host(), load_fpga(settings={"fpga.on_chip_mb": 1e-3}).fpga, None
        ),
    ],
)
def test_a_workload_that_does_not_fit_says_how_much_it_needs(model):
    with pytest.raises(DoesNotFitError, match=r"does not fit.* need [\d.e-]+ [GM]B"):
        model()


@pytest.mark.parametrize(("link", "bytes_per_second"), [("nvlink", 4), ("pcie", 1)])
@pytest.mark.parametrize(("dataflow", "rows"), [("pull", 3), ("push", 2)])
def test_several_gpus_exchange_and_all_reduce(link, bytes_per_second, dataflow, rows):
    details = on_gpus(toy_host(), [0, 0] + [1] * 8, dataflow, peer_link=link).details
    assert details["exchange_seconds"] == pytest.approx(64 * rows / bytes_per_second)
    assert details["all_reduce_seconds"] == pytest.approx(2 * 512 / bytes_per_second)
    assert sum(details["load_shares"]) == pytest.approx(1)


def test_the_gpu_with_more_vertices_has_more_of_the_load():
    host = toy_host(small_job())
    even = on_gpus(host, [0, 1] * 300)
    uneven = on_gpus(host, [0] * 540 + [1] * 60)
    assert uneven.details["load_shares"][0] > 0.7 > max(even.details["load_shares"])
    assert uneven.details["compute_seconds"] > even.details["compute_seconds"]


def test_launch_times_do_not_hide_an_uneven_load():
    host, tile_of = toy_host(small_job()), [0] * 540 + [1] * 60
    slow_to_launch = on_gpus(host, tile_of, gpu=toy_gpu(launch_us=1e12))
    assert slow_to_launch.details["load_shares"] == on_gpus(host, tile_of).details["load_shares"]


@pytest.mark.parametrize("dataflow", ["pull", "push", "cover"])
@pytest.mark.parametrize("kind", ["sage", "gat"])
def test_gpus_exchange_the_bytes_that_tiles_would(dataflow, kind):
    job = small_job(**{"model.kind": kind, "model.value_bytes": 4, "training.batches": 1})
    tile_of = np.arange(600) % 3
    wafer = gpus_as_wafer(toy_gpu(), OffloadSpec(gpus=3), job)
    step = build_step(job.batches[0], Placement(tile_of, dataflow), wafer, job.layers, job.workload)
    platform = on_gpus(toy_host(job), tile_of.tolist(), dataflow)
    assert platform.details["exchange_bytes"] == step.exchange_bytes


def test_the_fpga_waits_for_the_hosts_loss_and_update():
    slow = {"fpga.clock_mhz": 1e-6, "fpga.link_gb_per_second": 1e-9, "fpga.link_efficiency": 1}
    board = load_fpga(settings=slow | {"fpga.link_latency_us": 0}).fpga
    platform = model_fpga("fpga", toy_host(), board, Design(m=2, n=1))
    update = 2 * 16 * 16 / 2
    # Outputs and weights there and back; 160 FLOPs of loss on one core; 3,072 bytes of update.
    on_host = 2 * 128 + 2 * 1024 + 0.32 + 3.072
    assert platform.device_seconds == pytest.approx(2 * update + on_host)
    assert platform.stages["transfer"].seconds == pytest.approx(52)


def test_a_board_without_room_for_the_features_is_sent_them():
    job = toy_job()
    job = dataclasses.replace(job, graph=Graph.from_edges([1], [0], 10**4, features=16, classes=16))
    board = load_fpga(settings={"fpga.memory_gb": 1e-4}).fpga
    platform = model_fpga("fpga", toy_host(job), board, None)
    assert not platform.details["features_on_board"]
    assert platform.stages["gather"].seconds == pytest.approx(0.64)


def test_the_wafer_with_and_without_its_host():
    steps = WaferSteps(seconds=[0.5], event_joules=3, idle_watts=2, details={})
    alone = model_wafer("wafer", toy_host(), steps, hosted=False)
    assert (alone.step_seconds, alone.joules, alone.method) == (0.5, 4, "simulated")
    hosted = model_wafer("wafer", toy_host(), steps, hosted=True)
    assert (hosted.step_seconds, hosted.device_seconds, hosted.bottleneck) == (4, 0.5, "sample")
    assert hosted.joules == pytest.approx(3 + 4 * (2 + 10))
