"""Tasks, results and bounds, on traces small enough to work by hand."""

from dataclasses import replace

import numpy as np
import pytest

from nocsim.base.errors import DeadlockError, InputError
from nocsim.engine import bound, simulate
from nocsim.engine.shared.channels import count_flits
from nocsim.trace import NO_TASK, Messages, Tasks, Trace
from nocsim.wafer import build_wafer
from tests.engine.random_cases import simulate_on_both

# Task 0 ends in 10; 4 flits cross 2 links in 20 more; task 2 then waits for task 1 until 35.
RELAY = Trace(
    Messages.of(src=0, dst=2, bytes=100, after=0, feeds=2, phase=1),
    Tasks.of(tile=[0, 2, 2], cycles=[10, 35, 7], phase=[0, 0, 1]),
    ("first", "second"),
)


def test_a_task_waits_for_its_message_and_its_tile(engine):
    result = simulate(RELAY, "mesh:3x1", engine)

    assert result.messages.iloc[0].tolist() == [0, 2, 100, "second", 10, 10, 30]
    times = result.tasks[["ready", "started", "finished"]].to_numpy().tolist()
    assert times == [[0, 0, 10], [0, 0, 35], [30, 35, 42]]
    assert (result.cycles, result.flit_traversals) == (42, 12)
    assert result.routers.flits.tolist() == [4, 4, 4]
    assert result.tiles.to_numpy().tolist() == [[4, 0, 10], [0, 0, 0], [0, 4, 42]]
    used = result.links.query("flits > 0")
    assert used.to_numpy().tolist() == [[0, 1, 4, 4 / 42], [1, 2, 4, 4 / 42]]
    granted_in = np.flatnonzero(result.link_flits_by_bin[:, used.index[0]]) * result.bin_cycles
    assert granted_in.tolist() == [14, 15, 16, 17]
    assert result.critical_path().to_numpy().tolist() == [
        ["first", "compute", 10],
        ["second", "compute", 7],
        ["second", "tile wait", 5],
        ["second", "network", 20],
    ]


def test_an_empty_message_takes_one_cycle_between_any_tiles(engine):
    links = Messages.of(src=[0, 63], dst=[63, 63], after=[0, 1], feeds=[1, 2])
    result = simulate(Trace(links, Tasks.of([0, 63, 63], [5, 0, 0])), "mesh:8x8", engine)

    assert result.tasks.started.tolist() == [0, 6, 7]
    assert result.flit_traversals == 0


def test_a_source_sends_by_release_cycle_and_then_by_row(engine):
    messages = Messages.of(0, 0, 64, cycle=[4, 0, 3, 0], after=[NO_TASK, 0, NO_TASK, 0])
    result = simulate(Trace(messages, Tasks.of(0, 4)), "mesh:1x1", engine)

    assert result.messages.released.tolist() == [4, 4, 3, 4]
    assert result.messages.injected.tolist() == [5, 7, 3, 9]


def test_an_empty_trace_takes_no_time(engine):
    assert simulate(Trace(Messages.of()), "mesh:2x2", engine).cycles == 0


def test_a_late_release_is_reached_at_once_and_does_not_overflow(engine):
    late = 2**31 + 5
    result = simulate(Trace(Messages.of(0, 3, 128, [5, late])), "mesh:2x2", engine)

    assert result.messages.delivered.tolist() == [25, late + 20]


def test_a_three_gib_message_is_counted_whole():
    trace, wafer = Trace(Messages.of(0, 1, 3 * 2**30)), build_wafer("mesh:2x1")

    assert count_flits(trace.messages.bytes, wafer).tolist() == [100_663_296]
    assert bound(trace, wafer).link_cycles == 100_663_296


def test_a_message_longer_than_any_narrow_counter_arrives_whole():
    result = simulate(Trace(Messages.of(0, 1, 32 * 300_000)), "mesh:2x1")

    assert result.flit_traversals == 600_000
    assert result.cycles == 5 + 300_000 + 6


@pytest.mark.parametrize(
    ("trace", "cycles", "where"),
    [
        (RELAY, 42, "compute on tile 2"),
        (replace(RELAY, tasks=Tasks.of([0, 1, 2], [10, 35, 7])), 37, "chain"),
        (Trace(Messages.of([0, 1], [2, 3], 3200)), 200, "link 1 -> 2"),
        (Trace(Messages.of(1, [0, 2], 3200)), 200, "injection port of tile 1"),
        (Trace(Messages.of([0, 2], 1, 3200)), 200, "ejection port of tile 1"),
    ],
)
def test_the_bound_names_what_limits_a_trace(trace, cycles, where):
    least = bound(trace, "mesh:4x1")

    assert least.cycles == cycles
    assert where in least.where


def test_a_torus_splits_ties_evenly_and_the_bound_knows_how():
    trace = Trace(Messages.of(0, 2, 128 * 2000))
    result = simulate(trace, "torus:4x1")

    both_ways = result.links.query("src == 0").flits
    assert both_ways.tolist() == pytest.approx([4000, 4000], rel=0.05)
    assert result.bound.link_cycles == both_ways.max()


@pytest.mark.slow
def test_a_table_of_two_byte_rules_runs_the_same():
    wafer = build_wafer("torus:3x3")
    table = wafer.routes
    widened = replace(
        table,
        rule_of=table.rule_of.astype(np.uint16) + 300,
        rule_start=np.pad(table.rule_start, (300, 0)),
    )
    trace = Trace(Messages.of(*np.divmod(np.arange(81), 9), 200))

    result = simulate_on_both(trace, replace(wafer, routes=widened))

    assert result.messages.equals(simulate(trace, wafer).messages)


@pytest.mark.filterwarnings("ignore::nocsim.base.errors.NocsimWarning")
def test_a_deadlock_stops_the_run_and_names_what_is_blocked(engine):
    wafer = build_wafer("torus:5x1", {"router.buffer_flits": 2, "router.packet_flits": 16})
    one_vc = replace(wafer.routes, option_vcs=np.ones_like(wafer.routes.option_vcs))
    trace = Trace(Messages.of(np.arange(5), (np.arange(5) + 2) % 5, 16 * 32))

    with pytest.raises(DeadlockError, match="message 0 in VC 0 of link 0 -> 1"):
        simulate(trace, replace(wafer, routes=one_vc), engine)


def test_an_unknown_engine_is_refused():
    with pytest.raises(InputError, match="did you mean 'simpy'"):
        simulate(RELAY, "mesh:3x1", "simpi")


def test_the_bound_counts_adaptive_flits_that_have_only_one_way():
    wafer = build_wafer("mesh:4x2", {"router.routing": "adaptive"})

    assert bound(Trace(Messages.of([0, 1], [2, 3], 3200)), wafer).link_cycles == 200
    assert bound(Trace(Messages.of([0, 1], [6, 7], 3200)), wafer).link_cycles == 0
