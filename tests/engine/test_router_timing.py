"""The router's timing, worked out by hand. `tests/engine/bench.py` explains the diagrams."""

import pytest

from nocsim.base.errors import NocsimWarning
from nocsim.engine import simulate
from nocsim.trace import Messages, Trace
from nocsim.wafer import build_wafer
from tests.engine.bench import Bench


def test_zero_load_latency_is_five_cycles_a_hop(engine):
    # The head reaches a buffer in cycle 2, is routed, gets a VC in 3 and the switch in 4.
    Bench(engine, "mesh:3x1").check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19 20
        release   A  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 A1 A2 A3 .  .  .  .  .  .  .  .  .  .  .  .  .
        r1>r2     .  .  .  .  .  .  .  .  .  A0 A1 A2 A3 .  .  .  .  .  .  .  .
        r2>t2     .  .  .  .  .  .  .  .  .  .  .  .  .  .  A0 A1 A2 A3 .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  A
        """,
        A=(0, 2, 4),
    )


def test_lookahead_routing_saves_a_cycle_in_each_router(engine):
    # The head gets its VC in the cycle that it arrives.
    Bench(engine, "mesh:2x1", routing_cycles=0).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11
        release   A  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  A0 A1 .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  A0 A1 .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  A
        """,
        A=(0, 1, 2),
    )


def test_third_flit_waits_for_a_credit(engine):
    # A2 reaches r0 in cycle 8, but A0 leaves r1 only in 9, and its credit takes two cycles.
    run = Bench(engine, "mesh:2x1", buffer_flits=2).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18
        release   A  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 A1 .  .  .  .  .  A2 A3 .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  A0 A1 .  .  .  A2 A3 .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  A
        """,
        A=(0, 1, 4),
    )
    assert run.stall_cycles().tolist() == [3, 0]


def test_credit_delay_lengthens_the_stall(engine):
    # Routers see credits two cycles late; the source does not.
    run = Bench(engine, "mesh:2x1", buffer_flits=2, credit_cycles=2).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19
        release   A  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 A1 .  .  .  .  .  .  .  A2 .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  A0 A1 .  .  .  .  .  A2 .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  A
        """,
        A=(0, 1, 3),
    )
    assert run.stall_cycles().tolist() == [5, 0]


def test_switch_takes_two_inputs_in_turn(engine):
    # Both ask for VC 0 in cycle 8. B, on the lower port, wins, and A gets VC 1 a cycle later.
    Bench(engine, "mesh:3x1").check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19
        release   AB .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  B0 A0 B1 A1 B2 A2 B3 A3 .  .  .
        r1>t1.vc  .  .  .  .  .  .  .  .  .  0  1  0  1  0  1  0  1  .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  B  A
        """,
        A=(0, 1, 4),
        B=(2, 1, 4),
    )


def test_a_vc_goes_to_the_input_after_its_last_winner(engine):
    # B moves the pointer past its port, so A beats C. A's tail frees the VC for cycle 15.
    Bench(engine, "mesh:3x1", vcs=1).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19 20
        release   B  .  .  .  AC .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  B0 .  .  .  A0 A1 .  C0 C1 .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  B  .  .  .  .  A  .  .  C
        """,
        A=(0, 1, 2),
        B=(2, 1, 1),
        C=(2, 1, 2),
    )


def test_a_blocked_head_holds_up_the_packet_behind_it(engine):
    # C's way is free, but it shares a buffer at r1 with A, which waits for B.
    Bench(engine, "mesh:3x1", vcs=1, packet_flits=8).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19 20 21
        release   ABC .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 .  .  C0 .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  B0 B1 B2 B3 B4 B5 B6 B7 .  A0 .  .  .
        r1>r2     .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  C0
        """,
        A=(0, 1, 1),
        B=(2, 1, 8),
        C=(0, 2, 1),
    )


def test_a_second_vc_lets_that_packet_pass(engine):
    # In cycle 10 their input port can send only one, and picks C, for the lower output port.
    Bench(engine, "mesh:3x1", vcs=2, packet_flits=8).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17
        release   ABC .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 C0 .  .  .  .  .  .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  B0 B1 A0 B2 B3 B4 B5 B6 B7
        r1>r2     .  .  .  .  .  .  .  .  .  .  C0 .  .  .  .  .  .  .
        """,
        A=(0, 1, 1),
        B=(2, 1, 8),
        C=(0, 2, 1),
    )


def test_torus_packets_keep_their_vc_class_past_the_wrap(engine):
    # The class is the upper one (VCs 2 and 3) if the source is above the destination.
    Bench(engine, "torus:5x1").check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18
        release   AB .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r4>r0     .  .  .  .  A0 A1 .  .  .  .  .  .  .  .  .  .  .  .  .
        r4>r0.vc  .  .  .  .  2  2  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  .  .  .  .  .  A0 A1 .  .  .  .  .  .  .  .
        r0>r1.vc  .  .  .  .  .  .  .  .  .  2  2  .  .  .  .  .  .  .  .
        r0>r4     .  .  .  .  B0 B1 .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r4.vc  .  .  .  .  0  0  .  .  .  .  .  .  .  .  .  .  .  .  .
        r4>r3     .  .  .  .  .  .  .  .  .  B0 B1 .  .  .  .  .  .  .  .
        r4>r3.vc  .  .  .  .  .  .  .  .  .  0  0  .  .  .  .  .  .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  AB
        """,
        A=(4, 1, 2),
        B=(0, 3, 2),
    )


def test_a_narrow_link_rests_between_flits(engine):
    # Flits arrive two cycles late, in 9, 12 and 15, and only the head needs two more.
    Bench(engine, "mesh:2x1", link={"cycles_per_flit": 3}).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18
        release   A  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 .  .  A1 .  .  A2 .  .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  .  .  A0 A1 .  .  A2 .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  A
        """,
        A=(0, 1, 3),
    )


@pytest.mark.parametrize(("routing_cycles", "hop_cycles"), [(1, 4), (0, 3)])
def test_speculation_saves_a_cycle_in_each_router_and_in_the_bound(
    engine, routing_cycles, hop_cycles
):
    chosen = {"router.speculative": True, "router.routing_cycles": routing_cycles}

    result = simulate(Trace(Messages.of(0, 3, 128)), build_wafer("mesh:4x1", chosen), engine)

    # Two cycles into the first router, four routers, and three more flits.
    assert result.cycles == result.bound.cycles == 2 + 4 * hop_cycles + 3


def test_a_vc_waits_for_the_credit_of_the_tail_before(engine):
    # A leaves r0 in cycle 4, so the source has its one VC back in 6, and B reaches r0 in 8.
    # A leaves r1 in 9, so r0 can grant that VC to B in 11, and B takes the switch in 12.
    Bench(engine, "mesh:2x1", vcs=1, wait_for_tail_credit=True).check(
        """
        cycle     0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15 16 17 18 19 20
        release   A  B  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
        r0>r1     .  .  .  .  A0 .  .  .  .  .  .  .  B0 .  .  .  .  .  .  .  .
        r1>t1     .  .  .  .  .  .  .  .  .  A0 .  .  .  .  .  .  .  B0 .  .  .
        arrive    .  .  .  .  .  .  .  .  .  .  .  .  A  .  .  .  .  .  .  .  B
        """,
        A=(0, 1, 1),
        B=(0, 1, 1),
    )


@pytest.mark.parametrize(
    ("chosen", "text"),
    [
        ({"router.allocator_iterations": 2}, "allocator_iterations has no effect"),
        ({"router.input_speedup": 5}, "input_speedup above 4"),
    ],
)
def test_an_option_without_effect_gets_a_warning(chosen, text):
    with pytest.warns(NocsimWarning, match=text):
        build_wafer("mesh:2x1", chosen)
