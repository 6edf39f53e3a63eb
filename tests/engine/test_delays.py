"""Every delay has one owner, which both engines and the bound follow."""

from dataclasses import fields, replace

import numpy as np
import pytest

from nocsim.trace import Messages, Trace
from nocsim.wafer import RouterTiming, build_wafer
from tests.engine.random_cases import random_trace, simulate_on_both

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.base.errors.NocsimWarning")

# What one more cycle of each delay adds to a packet that crosses three routers, to two packets that
# are added in the second of them, and to a flit's wait for the credit of the flit before it.
EXTRA_CYCLES = {
    "routing_cycles": (3, 4, 0),
    "credit_cycles": (0, 0, 1),
    "switch_cycles": (3, 4, 1),
    "credit_send_cycles": (0, 0, 1),
    "source_cycles": (1, 2, 0),
    "add_cycles": (0, 1, 0),
}


def slower(wafer, delay, extra_cycles=2):
    changed = {delay: getattr(wafer.timing, delay) + extra_cycles}
    return replace(wafer, timing=replace(wafer.timing, **changed))


@pytest.mark.parametrize(
    "delay", [field.name for field in fields(RouterTiming) if field.type is int]
)
def test_a_changed_delay_moves_both_engines_and_the_bound_alike(delay):
    plain, added, credit = (2 * cycles for cycles in EXTRA_CYCLES[delay])
    wafer = slower(build_wafer("mesh:3x1", {"router.reduce": True}), delay)
    starved = slower(
        build_wafer(
            "mesh:3x1",
            {"router.buffer_flits": 1, "router.packet_flits": 9, "link.latency_cycles": 2},
        ),
        delay,
    )

    alone = simulate_on_both(Trace(Messages.of(0, 2, 128)), wafer)
    summed = simulate_on_both(Trace(Messages.of([0, 1], 2, 128, sum=0)), wafer)
    eight, nine = (simulate_on_both(Trace(Messages.of(0, 2, 32 * n)), starved) for n in (8, 9))

    assert alone.cycles == alone.bound.cycles == 20 + plain
    assert summed.cycles == summed.bound.cycles == 29 + added
    assert nine.cycles - eight.cycles == 7 + credit
    busy = simulate_on_both(random_trace(np.random.default_rng(0), [0, 1, 2], 6, 40), wafer)
    assert busy.cycles >= busy.bound.cycles


def test_a_shorter_switch_and_a_longer_credit_do_not_pass_for_the_default():
    wafer = build_wafer("mesh:3x1", {"router.credit_cycles": 1})

    result = simulate_on_both(Trace(Messages.of(0, 2, 128)), slower(wafer, "switch_cycles", -1))

    assert result.cycles == result.bound.cycles == 20 - 3


@pytest.mark.parametrize(("first", "second"), [(5, 5), (1, 7), (4, 1)])
def test_an_anynet_node_has_the_latency_of_its_own_link(tmp_path, first, second):
    path = tmp_path / "net.anynet"
    path.write_text(f"router 0 router 1\nnode 0 router 0 {first}\nrouter 1 node 1 {second}\n")
    wafer = build_wafer(path)

    result = simulate_on_both(Trace(Messages.of(0, 1, 128)), wafer)

    assert result.cycles == result.bound.cycles == 15 + (first - 1) + (second - 1)
    simulate_on_both(random_trace(np.random.default_rng(1), [0, 1], 6, 60), wafer)
