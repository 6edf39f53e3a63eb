import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nocsim.platforms import reuse
from nocsim.platforms.roofline import (
    Roofline,
    aggregate_kernel,
    dense_kernel,
    gather_kernel,
    step_phases,
)
from nocsim.platforms.work import BatchWork, Reads
from tests.platforms.toys import small_job, toy_cpu, toy_gpu, toy_job


def seconds(kernel, **changes):
    return Roofline(toy_cpu(**changes), 4).cost(kernel).seconds


@given(st.lists(st.integers(0, 12), max_size=80), st.integers(0, 14))
def test_misses_are_those_of_pythons_own_lru_cache(rows, cache_rows):
    read = functools.lru_cache(cache_rows)(lambda row: row)
    for row in rows:
        read(row)
    assert reuse.cache_misses(np.array(rows, np.int32), cache_rows) == read.cache_info().misses


def test_the_cache_stays_warm_between_parts_of_a_long_stream(monkeypatch):
    monkeypatch.setattr(reuse, "_READS_PER_CALL", 2)
    assert reuse.cache_misses(np.array([0, 1, 0, 1, 2, 1, 0]), 2) == 4


def test_a_kernel_takes_its_launch_and_the_longer_of_its_roofs():
    product = dense_kernel(n_rows=10, flops_per_row=200, values_per_row=20, value_bytes=4)
    assert seconds(product) == pytest.approx(2)  # 2,000 FLOPs, and 4 * (200 + 100) bytes.
    assert seconds(product, stream_efficiency=0.5) == pytest.approx(2.4)
    assert seconds(product, dense_efficiency=0.5, launch_us=1e6) == pytest.approx(5)


def test_a_gather_reads_whole_lines_at_random():
    assert seconds(gather_kernel(10, 40), gather_efficiency=0.5) == pytest.approx(0.4 + 1.28)


def test_energy_is_per_flop_and_per_byte():
    device = toy_cpu(pj_per_flop=3, memory_pj_per_byte=5)
    cost = Roofline(device, 4).cost(dense_kernel(10, 200, 20, 4))
    assert cost.joules * 1e12 == pytest.approx(3 * 2000 + 5 * 1200)


def test_reuse_depends_on_the_cache_and_on_the_order_of_the_edges():
    def memory_seconds(rows, cache_rows):
        kernel = aggregate_kernel(Reads.of(np.array(rows), np.arange(4)), 4, 16, 4)
        return seconds(kernel, cache_mb=(64 * cache_rows + 1) / 1e6, tflops=1)

    streamed = 4 * 64 + 4 * 8
    assert memory_seconds([0, 1, 0, 1], cache_rows=2) == pytest.approx((streamed + 2 * 64) / 1e3)
    assert memory_seconds([0, 1, 0, 1], cache_rows=1) == pytest.approx((streamed + 4 * 64) / 1e3)
    assert memory_seconds([0, 0, 1, 1], cache_rows=1) == pytest.approx((streamed + 2 * 64) / 1e3)


def test_a_hub_keeps_one_core_busy_while_the_others_wait():
    def compute_seconds(outputs):
        kernel = aggregate_kernel(Reads.of(np.arange(8), np.array(outputs)), 8, 125, 4)
        return seconds(kernel, cores=4, memory_gb_per_second=1e3)

    assert compute_seconds([0, 0, 1, 1, 2, 2, 3, 3]) == pytest.approx(2)
    assert compute_seconds([0, 0, 0, 0, 0, 0, 1, 2]) == pytest.approx(6)


def test_values_are_widened_to_what_the_device_computes_in():
    job = toy_job(**{"model.value_bytes": 2})
    assert Roofline.of(toy_cpu(), job).value_bytes == 4
    assert Roofline.of(toy_gpu(), job).value_bytes == 4
    roofline = Roofline.of(toy_gpu(half_tflops=8e-9), job)
    assert roofline.value_bytes == 2
    assert roofline.arithmetic("dense")[0] == pytest.approx(8000)
    assert roofline.arithmetic("aggregate")[0] == pytest.approx(1000)


def test_a_whole_step_by_hand():
    job = toy_job()
    aggregate = 2 * 64 + 4 * 8 + 3 * 64  # Bytes: its outputs, edges and three different rows.
    product = 4 * (2 * 32 + 256)  # Bytes, which outlast its 1,024 FLOPs; forward and backward.
    loss, update = 2 * 32 * 4, 3 * 256 * 4
    expected = (aggregate + 2 * product + loss + update) / 1e3 + 5
    cost = Roofline(toy_cpu(launch_us=1e6), 4).train(job, job.works[0])
    assert cost.seconds == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["gcn", "sage", "gin", "gat"])
@pytest.mark.parametrize("inference", [False, True])
def test_the_dense_kernels_do_the_flops_that_the_wafer_does(kind, inference):
    job = small_job(**{"model.kind": kind, "training.inference": inference})
    kernels = [kernel for phase in step_phases(job, job.works[0], 4) for kernel in phase]
    expected = sum(
        cost.flops(block, backward=backward)[0]
        for cost, block in zip(job.layers, job.batches[0].blocks, strict=True)
        for backward in (False, True)
    )
    assert sum(k.flops for k in kernels if k.kind == "dense") == pytest.approx(expected)


def test_some_targets_need_only_their_own_neighbours():
    work = BatchWork.for_targets(toy_job().batches[0], np.array([1]))
    assert work.inputs.tolist() == [1, 4]
    assert (work.layers[0].n_sources, work.layers[0].n_destinations) == (2, 1)
    assert work.layers[0].n_edges == 1


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({}, 19),
        ({"sampler.kind": "full"}, 1),
        ({"sampler.kind": "cluster", "sampler.clusters": 10, "sampler.clusters_per_batch": 3}, 4),
    ],
)
def test_an_epoch_covers_the_training_vertices(settings, steps):
    assert small_job(**settings).steps_per_epoch == steps
