"""Multicasts, sums and ports in whole runs: their times, counts, bounds and refusals."""

from dataclasses import replace

import numpy as np
import pytest

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.engine import Model, bound, simulate, sweep_load
from nocsim.engine.compiled.scalar import ScalarEngine
from nocsim.engine.shared.features import BASIC_FEATURES
from nocsim.trace import Messages, Tasks, Trace
from nocsim.wafer import EventCounts, build_wafer, price_energy
from tests.engine.random_cases import simulate_on_both

BOTH = {"router.multicast": True, "router.reduce": True}
KIB_64 = 2**16


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        ("mesh:4x3", {}),
        ("cmesh:4x4", {}),
        ("torus:5x5", {}),
        ("hex:3x3", {}),
        ("mesh:4x4", {"faults.routers": [5]}),
    ],
)
@pytest.mark.parametrize("size", [1, 128, 1000])
def test_an_unloaded_multicast_arrives_when_a_unicast_would(form, settings, size):
    wafer = build_wafer(form, BOTH | settings)
    tiles = wafer.live_tiles

    together = simulate(Trace(Messages.of(6, tiles, size, multicast=0)), wafer)

    alone = [simulate(Trace(Messages.of(6, tile, size)), wafer).cycles for tile in tiles]
    assert together.messages.delivered.tolist() == alone


@pytest.mark.parametrize("kind", ["multicast", "sum"])
def test_64_kib_to_or_from_every_tile_takes_little_more_than_one_port_needs(kind):
    others = np.arange(1, 64)
    src, dst = (0, others) if kind == "multicast" else (others, 0)

    result = simulate(
        Trace(Messages.of(src, dst, KIB_64, **{kind: 5})), build_wafer("mesh:8x8", BOTH)
    )

    assert result.bound.cycles <= result.cycles <= 1.3 * KIB_64 / 32
    assert sorted(set(result.links.flits)) == [0, KIB_64 // 32]
    assert np.count_nonzero(result.links.flits) == 63


def test_the_counts_of_a_sum_along_a_row():
    # Routers 2, 1 and 0 each add two streams of 4 flits. Each flit crosses such a router twice.
    trace = Trace(Messages.of([0, 1, 2, 3], 0, 128, sum=0))

    result = simulate_on_both(trace, build_wafer("mesh:4x1", BOTH))

    assert result.cycles == result.bound.cycles == (5 * 3 + 10) + 3 * (6 + 3)
    assert result.routers.flits.tolist() == [12, 12, 12, 4]
    assert (result.summed_flits, result.accumulator_bytes) == (24, 128)
    assert result.tiles.ejected_flits.tolist() == [4, 0, 0, 0]


def test_adding_a_byte_costs_a_read_a_write_and_half_an_addition():
    wafer = build_wafer(
        "mesh:1x1", {"energy.memory_pj_per_byte": 3, "energy.sparse_pj_per_flop": 2}
    )

    joules = price_energy(EventCounts(0, np.zeros(0), summed_flits=10), wafer)

    assert joules["router"] == pytest.approx(10 * 32 * (3 + 3 + 1) * 1e-12, rel=1e-9, abs=0)


def test_an_early_row_waits_whole_in_an_accumulator_and_the_late_one_is_critical():
    messages = Messages.of([0, 2], 1, 4096, after=[-1, 0], feeds=1, sum=0)

    result = simulate_on_both(
        Trace(messages, Tasks.of([2, 1], [500, 9])), build_wafer("mesh:3x1", BOTH)
    )

    assert result.accumulator_bytes == 4096
    assert result.critical_path().set_index("activity").cycles["compute"] == 509
    assert result.cycles == result.bound.cycles


def test_rows_to_one_tile_share_a_copy_and_the_source_may_be_one():
    messages = Messages.of(0, [2, 0, 2], 64, feeds=[0, -1, 1], multicast=3)

    result = simulate_on_both(Trace(messages, Tasks.of([2, 2], 1)), build_wafer("mesh:3x1", BOTH))

    assert result.messages.delivered.tolist() == [18, 8, 18]
    assert result.tiles.ejected_flits.tolist() == [2, 0, 2]


@pytest.mark.parametrize(("size", "settings"), [(300, {}), (0, BOTH)])
def test_groups_are_plain_messages_on_plain_routers_or_without_bytes(size, settings):
    wafer = build_wafer("mesh:3x2", settings)
    plain = Messages.of([0, 0, 1, 2], [4, 5, 3, 3], size, cycle=[0, 0, 0, 40])
    grouped = replace(plain, multicast=np.array([0, 0, -1, -1]), sum=np.array([-1, -1, 0, 0]))

    expected, result = simulate(Trace(plain), wafer), simulate_on_both(Trace(grouped), wafer)

    assert result.messages.equals(expected.messages)
    assert result.bound == expected.bound


@pytest.mark.parametrize(("ports", "least_cycles"), [(1, 4000), (2, 2000), (4, 1000)])
@pytest.mark.parametrize("inwards", [False, True])
def test_ports_let_a_tile_use_several_links_at_once(ports, least_cycles, inwards):
    ends = (4, [1, 3, 5, 7])[:: -1 if inwards else 1]
    trace, wafer = Trace(Messages.of(*ends, 32_000)), build_wafer("mesh:3x3", {"tile.ports": ports})

    assert bound(trace, wafer).port_cycles == least_cycles
    assert least_cycles < simulate(trace, wafer).cycles < least_cycles + 20


def test_with_ports_a_tile_can_be_offered_more_than_a_flit_a_cycle():
    wafer = build_wafer("flatfly:3x3", {"tile.ports": 4})

    points = [sweep_load(wafer, 1.2, cycles=300, engine=name).points[0] for name in ("simpy", None)]

    assert points[0].latency_cycles == points[1].latency_cycles
    assert points[0].accepted == pytest.approx(1.2, rel=0.1)


def test_synthetic_traffic_warns_that_it_has_no_groups():
    with pytest.warns(NocsimWarning, match="router.reduce has no effect"):
        sweep_load("mesh:2x2", 0.1, cycles=400, settings={"router.reduce": True})


def test_multicast_is_refused_if_a_packet_does_not_fit_a_buffer():
    with pytest.raises(InputError, match=r"raise router\.buffer_flits to 16"):
        build_wafer("mesh:2x2", {"router.multicast": True, "router.packet_flits": 16})


def test_sums_of_too_many_packets_are_refused_before_they_take_memory():
    with pytest.raises(InputError, match="would add 8,589,934,592 packets"):
        simulate(Trace(Messages.of([0, 2], 1, 2**40, sum=0)), build_wafer("mesh:3x1", BOTH))


@pytest.mark.parametrize(("name", "kind"), [("simpy", Model), ("compiled", ScalarEngine)])
def test_an_engine_refuses_by_name_what_it_does_not_model(monkeypatch, name, kind):
    monkeypatch.setattr(kind, "FEATURES", BASIC_FEATURES)

    with pytest.raises(InputError, match=rf"the {name} engine does not model tile\.ports"):
        simulate(Trace(Messages.of(0, 1, 8)), build_wafer("mesh:2x1", {"tile.ports": 2}), name)
