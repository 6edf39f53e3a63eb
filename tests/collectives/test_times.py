import numpy as np
import pytest

from nocsim import InputError, NocsimWarning, NotApplicableError
from nocsim.collectives import KINDS, auto, sweep_collective, time_collective, write_all_reduce
from nocsim.engine import simulate
from nocsim.trace import Messages, Trace
from nocsim.trace.builder import Role, TraceBuilder
from nocsim.wafer import build_wafer

KIB = 2**10
ADDING_ROUTERS = {"router.multicast": True, "router.reduce": True}


@pytest.mark.parametrize("algorithm", ["tree", "halving-doubling", "direct"])
def test_two_neighbours_take_two_crossings_and_one_addition(algorithm):
    # A flit crosses in 7 + 5 cycles. The closing task waits one cycle for the last.
    assert time_collective("mesh:2x1", 2, algorithm=algorithm).cycles == 12 + 1 + 12 + 1


def test_halving_and_doubling_take_a_message_a_step_and_start_with_neighbours():
    timed = time_collective("mesh:4x4", 16 * KIB, algorithm="halving-doubling")
    sent = timed.simulation.messages.query("src == 0 and bytes > 0").sort_values("released")
    assert (sent.bytes // KIB).tolist() == [8, 4, 2, 1, 1, 2, 4, 8]
    assert timed.job.wafer.hops_between(0, sent.dst).tolist() == [1, 1, 2, 2, 2, 2, 1, 1]


def test_no_tile_of_a_tree_has_more_than_a_parent_and_two_children():
    messages = time_collective("round:7", 2, algorithm="tree").simulation.messages
    assert messages.query("bytes > 0").groupby("src").size().max() == 3


@pytest.mark.parametrize(
    ("name", "settings", "algorithm", "speed_up"),
    [
        ("mesh:8x8", ADDING_ROUTERS, "in-network", 1.6),
        ("torus:8x8", ADDING_ROUTERS, "in-network", 1.6),
        ("mesh:8x8", {"tile.ports": 4}, "multi-port", 1.7),
        ("torus:8x8", {"tile.ports": 4}, "multi-port", 3),
    ],
)
def test_better_hardware_beats_what_one_plain_port_allows(name, settings, algorithm, speed_up):
    timed = time_collective(build_wafer(name, settings), 128 * KIB, algorithm=algorithm)
    one_port_cycles = 2 * (63 / 64) * 128 * KIB / 32
    assert timed.floor_cycles <= timed.cycles < one_port_cycles / speed_up


@pytest.mark.parametrize("n_sets", [2, 4])
def test_rings_over_every_few_rows_run_side_by_side(n_sets):
    wafer = build_wafer("mesh:8x8")
    sets = [np.flatnonzero(wafer.live_tiles // 8 % n_sets == row) for row in range(n_sets)]
    builder = TraceBuilder(wafer)
    builder.enter_phase("all-reduce", Role.WEIGHTS)
    write_all_reduce(builder, sets, [32 * KIB] * n_sets, 2, builder.add_stage())
    least = 2 * 2048 * (1 - n_sets / 64)
    assert least <= simulate(builder.finish().trace, wafer).cycles < 1.3 * least


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["mesh:4x4", "round:6"])
def test_auto_is_close_to_the_best_and_nothing_beats_the_floor(name, kind):
    wafer, sizes = build_wafer(name), [256, 16 * KIB]
    table = sweep_collective(wafer, sizes, kind)
    assert (table.floor_cycles <= table.bound_cycles).all()
    assert (table.bound_cycles <= table.cycles).all()
    for size, best in table.groupby("bytes").cycles.min().items():
        assert time_collective(wafer, size, kind).cycles <= 1.05 * best


def test_auto_can_judge_a_large_buffer_by_a_smaller_one(monkeypatch):
    monkeypatch.setattr(auto, "_MOST_SIMULATED_FLIT_HOPS", 2**15)
    monkeypatch.setattr(auto, "_CLOSE_RATIO", 100)
    assert time_collective("mesh:4x4", 256 * KIB).algorithm == "ring"


def test_auto_chooses_once_for_a_wafer(monkeypatch):
    wafer = build_wafer("mesh:3x3")
    first = time_collective(wafer, KIB).algorithm
    monkeypatch.setattr(auto, "_choose", None)
    assert time_collective(wafer, KIB).algorithm == first


def test_multi_port_with_one_port_is_the_ring_and_says_so():
    with pytest.warns(NocsimWarning, match="raise tile.ports"):
        cycles = time_collective("mesh:3x3", KIB, algorithm="multi-port").cycles
    assert cycles == time_collective("mesh:3x3", KIB, algorithm="ring").cycles


def test_in_network_needs_the_routers_for_it():
    wafer = build_wafer("mesh:2x2", {"router.multicast": True})
    with pytest.raises(NotApplicableError, match=r"lacks; set router\.reduce=true$"):
        time_collective(wafer, KIB, algorithm="in-network")
    broadcast = time_collective(wafer, 64 * KIB, "broadcast")
    assert broadcast.algorithm == "in-network" and broadcast.cycles < 1.05 * 2048


@pytest.mark.parametrize("name", ["fred", "dojo", "cerebras"])
def test_a_die_sends_to_four_neighbours_as_fast_as_to_one(name):
    wafer = build_wafer(name)
    width, size = wafer.grid.shape[0], 4000 * wafer.router.flit_bytes
    neighbours = width + 1 + np.array([1, -1, width, -width])
    one, four = (
        simulate(Trace(Messages.of(width + 1, dst, size)), wafer).cycles
        for dst in (neighbours[:1], neighbours)
    )
    assert four < 1.05 * one


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size_bytes": 0}, "whole number from 1"),
        ({"size_bytes": 1.5}, "whole number from 1"),
        ({"size_bytes": 2**40}, "whole number from 1"),
        ({"kind": "allreduce"}, "did you mean 'all-reduce'"),
        ({"algorithm": "rign"}, "did you mean 'ring'"),
        ({"algorithm": 3}, "not a collective"),
        ({"tiles": [0, 9]}, "not a live tile"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        time_collective("mesh:2x2", **{"size_bytes": 64} | arguments)
