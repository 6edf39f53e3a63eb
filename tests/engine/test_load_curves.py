"""Latency against offered load."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.engine import sweep_load
from nocsim.engine.load import point
from nocsim.engine.load.statistics import LatencyStatistics

BOOKSIM_CASES = [
    "mesh4_uniform", "mesh4x4x4_uniform", "mesh8_uniform", "mesh8_uniform_2vc4",
    "mesh8_uniform_1flit", "mesh8_uniform_16flit", "mesh8_transpose", "mesh8_bitcomp",
    "mesh8_tornado", "mesh8_neighbor", "mesh16_uniform", "torus8_uniform", "torus8_uniform_link2",
    "torus8_tornado", "torus8_transpose",
]  # fmt: skip


def without_times(curve):
    return [replace(point, engine_seconds=0) for point in curve.points]


@pytest.mark.parametrize("case", BOOKSIM_CASES)
def test_curves_match_booksims(data_dir, case):
    rows = pd.read_csv(data_dir / "booksim" / "curves.csv").query("case == @case")
    first = rows.iloc[0]
    settings = {f"router.{key}": first[key] for key in ("vcs", "buffer_flits", "packet_flits")}
    curve = sweep_load(
        f"{first.topology}:{'x'.join([str(first.k)] * first.n)}",
        rows.offered_flits_per_node_cycle,
        first.traffic,
        cycles=40_000,
        settings=settings | {"link.latency_cycles": first.link_cycles},
    )

    for row, measured in zip(rows.itertuples(), curve.points, strict=True):
        if row.state == "stable":
            assert measured.latency_cycles == pytest.approx(row.packet_latency, rel=0.025)
        else:
            assert measured.accepted == pytest.approx(row.accepted_flits_per_node_cycle, rel=0.04)


def test_low_load_gives_the_zero_load_latency():
    # Every packet crosses two links of a 2x2 mesh: 5 * 2 + 10 cycles.
    (measured,) = sweep_load("mesh:2x2", 0.002, "bitcomp", cycles=200_000).points

    assert measured.latency_cycles == pytest.approx(20, abs=0.05)
    assert (measured.p50_cycles, measured.p99_cycles, measured.saturated) == (20, 20, False)
    assert measured.accepted == pytest.approx(0.002, rel=0.15)


def test_a_lone_source_waits_as_queueing_theory_says():
    # Bernoulli arrivals at load r to a server that takes P cycles wait r (P - 1) / (2 (1 - r)).
    (measured,) = sweep_load("mesh:1x1", 0.5, cycles=400_000).points

    wait = measured.latency_cycles - measured.network_latency_cycles
    assert wait == pytest.approx(0.5 * 3 / (2 * 0.5), rel=0.04)


@pytest.mark.parametrize("cycles", [300, 4000])
def test_a_run_past_saturation_ends_and_gives_no_latency(cycles):
    (measured,) = sweep_load("mesh:8x8", 0.8, cycles=cycles).points

    assert measured.saturated
    assert measured.accepted <= 0.5
    assert measured.latency_cycles is measured.p99_cycles is None
    assert measured.simulated_cycles <= 2.25 * cycles


def test_a_few_saturated_flows_are_enough_and_the_search_finds_the_links_limit():
    # Under transpose seven flows share one link.
    curve = sweep_load("mesh:8x8", [0.13, 0.155], "transpose", find_saturation=True)

    assert [measured.saturated for measured in curve.points] == [False, True]
    assert curve.saturation_load == pytest.approx(1 / 7, rel=0.04)


def test_a_window_shorter_than_a_trip_gets_a_warning_and_is_not_called_saturated():
    with pytest.warns(NocsimWarning, match="the warm-up only 10"):
        (measured,) = sweep_load("mesh:16x16", 0.05, cycles=40).points

    assert measured.latency_cycles == pytest.approx(63, rel=0.1)


def test_both_engines_and_any_number_of_jobs_give_the_same_curve():
    def curve(**options):
        return without_times(sweep_load("torus:4x3", [0.1, 0.4, 1.0], cycles=400, **options))

    assert curve(engine="simpy") == curve() == curve(jobs=3) != curve(seed=1)


def test_holding_packets_back_from_a_slow_source_does_not_change_the_run(monkeypatch):
    # One-flit packets at load 1 to fixed partners involve no chance, however they are drawn.
    def overloaded():
        settings = {"router.packet_flits": 1}
        (measured,) = sweep_load("mesh:4x4", 1.0, "bitcomp", cycles=2000, settings=settings).points
        return measured.accepted, measured.flit_traversals

    monkeypatch.setattr(point, "_PACKETS_PER_SLICE", 10**6)
    all_at_once = overloaded()
    monkeypatch.setattr(point, "_PACKETS_PER_SLICE", 1)

    assert overloaded() == all_at_once


def test_a_longer_overload_takes_no_more_memory():
    def peak_bytes(cycles):
        tracemalloc.start()
        sweep_load("mesh:4x4", 1.0, "bitcomp", cycles=cycles)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    short = min(peak_bytes(20_000), peak_bytes(20_000))

    assert peak_bytes(200_000) < 1.1 * short


def test_bursts_keep_the_load_and_raise_the_latency():
    bursts = {"traffic.burst_cycles": 50, "traffic.burst_duty": 0.2}
    (steady,) = sweep_load("mesh:4x4", 0.2, cycles=50_000).points
    (bursty,) = sweep_load("mesh:4x4", 0.2, cycles=500_000, settings=bursts).points

    assert bursty.accepted == pytest.approx(0.2, rel=0.03)
    assert bursty.latency_cycles > 1.3 * steady.latency_cycles


def test_the_confidence_interval_covers_the_true_mean_most_times():
    # Uniform traffic on a 4x4 mesh crosses 2.5 links on average, and hardly waits at this load.
    points = [sweep_load("mesh:4x4", 0.002, cycles=40_000, seed=s).points[0] for s in range(60)]

    misses = [abs(p.latency_cycles - 22.5) > p.latency_ci95_cycles for p in points]
    assert sum(misses) <= 8
    spread = np.std([p.latency_cycles for p in points])
    assert np.mean([p.latency_ci95_cycles for p in points]) == pytest.approx(2.1 * spread, rel=0.3)


@pytest.mark.parametrize("longest", [100, 10**7])
def test_percentiles_match_numpys(longest):
    latency = np.random.default_rng(0).integers(1, longest, 5000)
    statistics = LatencyStatistics(range(10))
    statistics.record(np.zeros_like(latency), np.zeros_like(latency), latency)

    for percent in 50, 95, 99:
        expected = np.percentile(latency, percent, method="inverted_cdf")
        assert statistics.percentile(percent) == pytest.approx(expected, rel=0.001)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"loads": [0.1, -0.1]}, "load -0.1"),
        ({"loads": 1.5}, "at most 1"),
        ({"loads": float("nan")}, "load nan"),
        ({"cycles": 0}, "cycles must be"),
        ({"loads": 5e-324}, "at least 1e-12"),
        ({"loads": "0.1"}, "load '0.1': give a number"),
        ({"pattern": "bit-rotate"}, "unknown pattern 'bit-rotate'"),
        ({"pattern": sparse.coo_array((10**6, 10**6))}, "needs 4 rows of 4"),
        ({"pattern": np.ones((3, 3))}, "needs 4 rows of 4"),
        ({"settings": {"traffic.burst_duty": 0.5}}, "set traffic.burst_cycles too"),
        ({"pattern": "hotspot", "settings": {"traffic.hotspots": [4]}}, "4 is not a live tile"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        sweep_load("mesh:2x2", **arguments)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [("Uniform", "uniform"), ("neighbour", "neighbor"), ("bit-complement", "bitcomp")],
)
def test_patterns_have_other_spellings(spelling, name):
    assert sweep_load("mesh:2x2", 0.1, spelling, cycles=400).pattern == name


def test_a_matrix_file_needs_no_suffix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flows").write_text("src,dst,weight\n0,3,1\n")

    assert sweep_load("mesh:2x2", 0.01, "flows").points[0].p50_cycles == 20


def test_the_hot_tile_of_a_round_wafer_is_at_its_centre_and_not_half_way_through_the_ids():
    # round:4 is a 4x4 mesh without corners. From a central tile the others are 20 hops in all.
    settings = {"traffic.hotspot_share": 1}
    (measured,) = sweep_load("round:4", 0.001, "hotspot", cycles=10**6, settings=settings).points

    assert measured.latency_cycles == pytest.approx(5 * 20 / 12 + 10, abs=0.3)
