"""Forks, sums and ports, worked out by hand. `tests/engine/bench.py` explains the diagrams."""

import pytest

from tests.engine.bench import Bench


def test_a_fork_sends_each_flit_both_ways_in_one_cycle(engine):
    # Link r0>r1 carries the packet once, and each copy arrives when a unicast would.
    Bench(engine, "mesh:3x1", multicast=True).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19 20
        release   AB .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 A1 A2 A3 .  .  .  .  .  .  .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  A0 A1 A2 A3 .  .  .  .  .  .  .  .
        r1>r2     .  .  .  .  .  .  .  .  .  A0 A1 A2 A3 .  .  .  .  .  .  .  .
        r2>t2     .  .  .  .  .  .  .  .  .  .  .  .  .  .  A0 A1 A2 A3 .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  A  .  .  .  .  B
        """,
        multicast="AB",
        A=(0, 1, 4),
        B=(0, 2, 4),
    )


@pytest.mark.filterwarnings("ignore:.*credit round trip")
def test_a_blocked_branch_holds_the_buffer_but_not_the_other_branch(engine):
    # C has the only VC to tile 1 until cycle 12. The branch to r2 goes ahead, but the slots at r1
    # are freed only as the other branch reads them, from cycle 14. D needs the first of them.
    run = Bench(engine, "mesh:3x1", multicast=True, vcs=1, buffer_flits=4).check(
        """
        cycle     0    1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19 20
        release   ABCD .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .    .  .  .  A0 A1 A2 A3 .  .  .  .  .  .  .  .  D0 .  .  .  .
        r1>t1     .    .  .  .  .  .  .  .  .  C0 C1 C2 C3 .  A0 A1 A2 A3 .  .  .
        r1>r2     .    .  .  .  .  .  .  .  .  A0 A1 A2 A3 .  .  .  .  .  .  .  .
        arrive    .    .  .  .  .  .  .  .  .  .  .  .  .  .  .  C  .  .  .  .  AB
        """,
        multicast="AB",
        A=(0, 1, 4),
        B=(0, 2, 4),
        C=(2, 1, 4),
        D=(0, 1, 1),
    )
    assert run.stall_cycles().tolist() == [6, 0, 0]


def test_a_branch_that_falls_behind_is_served_first(engine):
    # C takes the port to tile 1 in cycle 9. In 10 the input reads flit 0 again, so the branch to
    # r2 waits, and from 11 one read serves both.
    Bench(engine, "mesh:3x1", multicast=True).check(
        """
        cycle     0   1  2  3  4  5  6  7  8  9  10 11 12 13 14
        release   ABC .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r1>t1     .   .  .  .  .  .  .  .  .  C0 A0 A1 A2 A3 .
        r1>r2     .   .  .  .  .  .  .  .  .  A0 .  A1 A2 A3 .
        """,
        multicast="AB",
        A=(0, 1, 4),
        B=(0, 2, 4),
        C=(2, 1, 1),
    )


def test_an_accumulator_takes_from_two_inputs_at_once(engine):
    # The tails are added in cycle 13. The sum is back in a buffer in 14, and is routed again.
    run = Bench(engine, "mesh:3x1", reduce=True).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9    10   11 12 13 14 15 16 17 18 19 20
        release   AB .  .  .  .  .  .  .  .  .    .    .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 A1 .  .  .  .    .    .  .  .  .  .  .  .  .  .  .
        r2>r1     .  .  .  .  B0 B1 .  .  .  .    .    .  .  .  .  .  .  .  .  .  .
        r1>sum    .  .  .  .  .  .  .  .  .  A0B0 A1B1 .  .  .  .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  .    .    .  .  .  .  .  A0 A1 .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .    .    .  .  .  .  .  .  .  .  .  AB
        """,
        sum="AB",
        A=(0, 1, 2),
        B=(2, 1, 2),
    )
    assert run.accumulator_flits().tolist() == [0, 2, 0]


def test_an_early_row_of_a_sum_blocks_nobody(engine):
    # A waits for B in the accumulator and not in the only VC, so C passes as if A were plain.
    Bench(engine, "mesh:3x1", reduce=True, vcs=1).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26
        release   AC .  .  .  .  .  .  .  .  .  .  .  B  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 .  .  C0 .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r1>sum    .  .  .  .  .  .  .  .  .  A0 .  .  .  .  .  .  B0 .  .  .  .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  .  .  .  C0 .  .  .  .  .  .  .  .  .  A0 .  .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  C  .  .  .  .  .  .  .  .  .  AB .
        """,
        sum="AB",
        A=(0, 1, 1),
        B=(1, 1, 1),
        C=(0, 1, 1),
    )


def test_two_ports_send_two_messages_and_take_two_flits_at_once(engine):
    # C and D ask for the same VC to tile 1 in cycle 8, so C starts one later. E waits for a port.
    Bench(engine, "mesh:3x1", ports=2).check(
        """
        cycle     0     1  2  3  4  5  6  7  8  9  10   11 12 13  14 15
        release   ABCDE .  .  .  .  .  .  .  .  .  .    .  .  .   .  .
        r1>r0     .     .  .  .  A0 A1 E0 .  .  .  .    .  .  .   .  .
        r1>r2     .     .  .  .  B0 B1 .  .  .  .  .    .  .  .   .  .
        r1>t1     .     .  .  .  .  .  .  .  .  D0 C0D1 C1 .  .   .  .
        arrive    .     .  .  .  .  .  .  .  .  .  .    .  .  ABD CE .
        """,
        A=(1, 0, 2),
        B=(1, 2, 2),
        C=(0, 1, 2),
        D=(2, 1, 2),
        E=(1, 0, 1),
    )
