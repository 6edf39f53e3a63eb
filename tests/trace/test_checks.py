"""Traces that cannot run."""

from dataclasses import replace

import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.trace import Messages, Tasks, Trace, check_trace, checks

ALIVE = np.array([True, True, False, True])
FOUR_TASKS = Tasks.of([0, 0, 0, 0])


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        (Trace(Messages.of(0, [1, 4], 8)), r"message 1: dst .* is 4; use 0 to 3"),
        (Messages.of(0, 1, 8), "a Messages is not a trace"),
        (Trace(FOUR_TASKS, Messages.of()), "messages is a Tasks"),
        (Trace(Messages.of(), replace(FOUR_TASKS, cycles=np.ones(3, int))), "column cycles"),
        (Trace(Messages.of(), replace(FOUR_TASKS, cycles=np.ones(4))), "column cycles"),
        (Trace(Messages.of(), phases=("a", "a")), "names that all differ"),
        (Trace(Messages.of(2, 1, 8)), "message 0: src is 2, a dead tile"),
        (Trace(Messages.of(0, 1, -8)), "message 0: bytes is -8"),
        (Trace(Messages.of(0, 1, 2**41)), "bytes is 2199023255552; use 0 to"),
        (Trace(Messages.of(0, 1, 8, -1)), "cycle is -1"),
        (Trace(Messages.of(0, 1, 8, phase=1)), "phase is 1"),
        (Trace(Messages.of(), Tasks.of(0, -3)), "task 0: cycles is -3"),
        (Trace(Messages.of(0, 0, after=4), FOUR_TASKS), "after is 4, but the trace has 4 tasks"),
        (
            Trace(Messages.of(0, 1, feeds=2), FOUR_TASKS),
            "task 2, which runs on tile 0, but dst is 1",
        ),
        (Trace(Messages.of(0, 0, after=1, feeds=1), FOUR_TASKS), "cycle among tasks 1 -> 1;"),
        (
            Trace(Messages.of(0, 0, after=[0, 1, 3, 2], feeds=[1, 3, 2, 1]), FOUR_TASKS),
            "cycle among tasks 1 -> 3 -> 2 -> 1;",
        ),
    ],
)
def test_a_faulty_trace_is_refused_by_row(trace, message):
    with pytest.raises(InputError, match=message):
        check_trace(trace, ALIVE)


def test_too_many_rows_are_refused_before_they_are_looked_at():
    column = np.broadcast_to(0, checks.MAX_ROWS + 1)

    with pytest.raises(InputError, match="more than 100,000,000"):
        check_trace(Trace(Messages(*[column] * 7)), ALIVE)


@pytest.mark.parametrize(
    ("columns", "message"),
    [(([0, 1], [1, 2, 3]), "differ in length"), ((0, 1, 1.5), "bytes must be a whole number")],
)
def test_columns_must_be_whole_numbers_of_one_length(columns, message):
    with pytest.raises(InputError, match=message):
        Messages.of(*columns)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"src": [0, 1], "multicast": 4}, r"message 1: src is 1, but message 0 .* multicast \(4\)"),
        ({"bytes": [8, 9], "multicast": 0}, "bytes is 9.*same src, bytes, cycle and after"),
        ({"cycle": [0, 5], "multicast": 0}, "cycle is 5"),
        ({"after": [-1, 0], "multicast": 0}, "after is 0"),
        ({"dst": [0, 1], "sum": 2}, r"same sum \(2\) has 0; .* same dst and bytes"),
        ({"bytes": [8, 0], "sum": 2}, "bytes is 0"),
        ({"multicast": [-1, 0], "sum": 0}, "message 1: it is in both"),
        ({"sum": -2}, "sum is -2"),
        ({"after": [-1, 0], "feeds": [0, -1], "sum": 6}, "cycle among tasks .*sum 6"),
    ],
)
def test_a_faulty_group_is_refused(columns, message):
    messages = Messages.of(**{"src": [0, 0], "dst": 0, "bytes": 8, **columns})

    with pytest.raises(InputError, match=message):
        check_trace(Trace(messages, Tasks.of([0], 1)), ALIVE)


def test_a_table_made_without_the_group_columns_has_no_groups():
    messages = Messages(*[np.zeros(2, np.int64)] * 7)

    assert messages.multicast.tolist() == messages.sum.tolist() == [-1, -1]
