import warnings

import numpy as np
import pytest

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.engine import simulate
from nocsim.trace import Messages, Trace
from nocsim.wafer import EventCounts, build_wafer, price_energy
from tests.wafer.routes import latencies, paths


def test_later_link_class_wins():
    classes = {
        "wrap": {"latency_cycles": 3},
        "odd": {"between": [[3, 0], [1, 2]], "latency_cycles": 5},
    }
    cycles = latencies(
        build_wafer("torus:4x3", {"link.latency_cycles": 2, "link.classes": classes})
    )
    assert [cycles[link] for link in [(0, 1), (4, 7), (8, 0), (0, 3), (2, 1)]] == [2, 3, 3, 5, 5]


def test_tile_class_changes_only_its_tiles_and_keys():
    slow = {"tiles": [1], "dense_flops_per_cycle": 10, "memory_mib": 0.5}
    wafer = build_wafer("mesh:3x1", {"tile.classes.slow": slow})
    assert wafer.dense_flops_per_cycle.tolist() == [8192, 10, 8192]
    assert wafer.sparse_flops_per_cycle.tolist() == [512] * 3
    assert wafer.memory_bytes.tolist() == [64 << 20, 1 << 19, 64 << 20]


def test_long_links_run_and_warn_of_short_buffers():
    with pytest.warns(NocsimWarning, match="only part of the credit round trip: 32 flits.*43 cyc"):
        wafer = build_wafer("mesh:2x1", {"link.latency_cycles": 20})
    # Two routers of 4 cycles, the link, and 3 cycles in and out.
    assert simulate(Trace(Messages.of(0, 1, 32)), wafer).messages.delivered[0] == 31
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        build_wafer("mesh:2x1", {"link.latency_cycles": 20, "router.buffer_flits": 11})
        build_wafer("mesh:2x1", {"link.latency_cycles": 20, "link.cycles_per_flit": 2})


def test_dead_tile_keeps_its_router_and_every_id():
    wafer = build_wafer("mesh:3x3", {"faults.tiles": [4]})
    assert wafer.live_tiles.tolist() == [0, 1, 2, 3, 5, 6, 7, 8]
    assert wafer.network.n_links == 24
    assert paths(wafer, 3, 5) == {(4, 5)}
    assert not wafer.hops[4].any() and not wafer.hops[:, 4].any()


def test_dead_router_takes_its_tile_and_links():
    wafer = build_wafer("mesh:3x3", {"faults.routers": [4]})
    assert 4 not in wafer.live_tiles
    assert wafer.network.dead_links.tolist() == [[1, 4], [3, 4], [4, 5], [4, 7]]
    assert wafer.hops[3, 5] == 4


def test_dead_link_fails_both_ways():
    wafer = build_wafer("mesh:3x3", {"faults.links": [[1, 0]]})
    assert wafer.hops[0, 1] == wafer.hops[1, 0] == 3


def test_drawn_defects_are_exact_seeded_and_nested():
    def dead(rate, seed, **more):
        wafer = build_wafer("torus:10x10", {"faults.link_rate": rate, **more}, seed=seed)
        return set(map(tuple, wafer.network.dead_links.tolist()))

    assert len(dead(0.05, 1)) == 10
    assert dead(0.02, 1) < dead(0.05, 1) != dead(0.05, 2)
    assert dead(0.05, 2, **{"faults.seed": 1}) == dead(0.05, 1)
    assert len(build_wafer("torus:10x10", {"faults.tile_rate": 0.1}).live_tiles) == 90
    assert build_wafer("torus:10x10", {"faults.router_rate": 0.03}).network.router_alive.sum() == 97


def test_split_wafer_is_refused_unless_the_largest_island_is_kept():
    cut = {"faults.links": [[1, 2]]}
    with pytest.raises(
        InputError, match=r"(?s)2 islands.*keep_largest.*3 tiles: 2, 3, 4.*2 tiles: 0, 1"
    ):
        build_wafer("mesh:5x1", cut)
    wafer = build_wafer("mesh:5x1", {**cut, "faults.keep_largest": True})
    assert wafer.live_tiles.tolist() == [2, 3, 4]
    assert wafer.network.n_links == 4


def test_cut_off_router_without_a_live_tile_is_no_island():
    wafer = build_wafer("mesh:3x1", {"faults.links": [[0, 1]], "faults.tiles": [0]})
    assert wafer.live_tiles.tolist() == [1, 2]


def test_one_way_ring_is_split_by_one_dead_link():
    with pytest.raises(InputError, match="4 islands"):
        build_wafer("oneway-torus:4", {"faults.links": [[0, 1]]})


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_energy_of_one_message_is_the_sum_by_hand(engine):
    wafer = build_wafer(
        "mesh:3x3",
        {
            "energy": {"router_pj_per_bit": 0.1, "link_pj_per_bit": 0.2},
            "link.classes.y.pj_per_bit": 1.0,
        },
    )
    # 100 bytes are 4 flits of 256 bits, and go 0 -> 1 -> 2 -> 5: two x links and one y link.
    result = simulate(Trace(Messages.of(0, 5, 100)), wafer, engine)
    joules = price_energy(EventCounts(result.flit_traversals, result.links.flits), wafer)
    assert joules["router"] / 1e-12 == pytest.approx(1024 * 4 * 0.1)
    assert joules["link"] / 1e-12 == pytest.approx(1024 * (0.2 + 0.2 + 1.0))
    assert sum(joules.values()) / 1e-12 == pytest.approx(1843.2)


def test_energy_of_tiles_is_the_sum_by_hand():
    prices = {
        "memory_pj_per_byte": 2,
        "dense_pj_per_flop": 3,
        "sparse_pj_per_flop": 5,
        "idle_watts_per_tile": 0.5,
    }
    wafer = build_wafer("mesh:3x1", {"energy": prices, "tile.clock_ghz": 2, "faults.tiles": [0]})
    counts = EventCounts(0, np.zeros(4), memory_bytes=10, dense_flops=100, sparse_flops=7, cycles=8)
    picojoules = {part: joules / 1e-12 for part, joules in price_energy(counts, wafer).items()}
    # Two live tiles draw half a watt each for 4 ns.
    expected = {"router": 0, "link": 0, "memory": 20, "arithmetic": 335, "idle": 4000}
    assert picojoules == pytest.approx(expected)
    with pytest.raises(InputError, match="has 4 links"):
        price_energy(EventCounts(0, np.zeros(3)), wafer)


def test_the_credit_warning_counts_only_the_vcs_that_a_torus_lets_a_route_use():
    # The round trip is 31 cycles. Four VCs of 8 flits cover it, but one class of two does not.
    settings = {"link.latency_cycles": 14}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        build_wafer("mesh:8", settings)
        build_wafer("ring:8", settings | {"router.buffer_flits": 16})
    with pytest.warns(NocsimWarning, match=r"16 flits .* 52% .*buffer_flits to 16"):
        build_wafer("ring:8", settings)


def test_iterations_of_the_separable_allocator_get_one_warning():
    with pytest.warns(NocsimWarning, match="allocator_iterations has no effect") as caught:
        build_wafer("mesh:2x1", {"router.allocator_iterations": 2})
    assert len(caught) == 1
