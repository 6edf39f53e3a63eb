"""Properties of any run, on random wafers, router settings and closed-loop traces."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nocsim.engine import simulate
from nocsim.trace import Messages, Trace
from nocsim.wafer import build_wafer
from tests.engine.random_cases import (
    check_dependencies,
    check_random_case,
    random_trace,
    simulate_on_both,
)

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.base.errors.NocsimWarning")


@st.composite
def wafers(draw):
    kind = draw(st.sampled_from(["mesh", "torus"]))
    shape = draw(st.lists(st.integers(1, 4), min_size=1, max_size=3))
    options = {
        "router.vcs": [2, 3, 4, 13, 32] + [1] * (kind == "mesh"),
        "router.buffer_flits": [8, 1, 2, 4, 5],
        "router.packet_flits": [4, 1, 3, 16],
        "router.flit_bytes": [32, 20],
        "router.routing_cycles": [1, 0, 3],
        "router.credit_cycles": [0, 0, 0, 2],
        "router.allocator": ["separable", "islip"],
        "router.wait_for_tail_credit": [False, False, True],
        "router.input_speedup": [1, 1, 1, 2, 3],
        "link.latency_cycles": [1, 1, 1, 2, 9],
        "link.cycles_per_flit": [1, 1, 1, 3],
    }
    chosen = {key: draw(st.sampled_from(values)) for key, values in options.items()}
    return build_wafer(f"{kind}:{'x'.join(map(str, shape))}", chosen)


@settings(max_examples=150)
@given(wafers(), st.integers(0, 25), st.sampled_from([0, 3, 40, 150]), st.integers(0, 2**32))
def test_engines_agree_deliver_everything_and_respect_the_bound(wafer, n_tasks, n_messages, seed):
    trace = random_trace(np.random.default_rng(seed), wafer.live_tiles, n_tasks, n_messages)

    result = simulate_on_both(trace, wafer)

    flits = np.ceil(trace.messages.bytes / wafer.router.flit_bytes)
    expected_flits = np.bincount(trace.messages.dst, flits, wafer.n_tiles)
    np.testing.assert_array_equal(result.tiles.ejected_flits, expected_flits)
    hops = wafer.hops[trace.messages.src, trace.messages.dst]
    assert result.flit_traversals == round(flits @ (hops + 1))
    np.testing.assert_array_equal(result.link_flits_by_bin.sum(axis=0), result.links.flits)
    assert result.cycles >= result.bound.cycles
    assert result.critical_path().cycles.sum() == result.cycles
    check_dependencies(trace, result)


@pytest.mark.parametrize(
    ("form", "chosen"),
    [
        ("mesh:13x11", {"faults.routers": [70], "router.buffer_flits": 2}),
        ("torus:9x9", {"link.cycles_per_flit": 2, "link.latency_cycles": 3}),
        ("torus:9x9", {"router.allocator": "islip", "link.cycles_per_flit": 2}),
        ("mesh:9x9", {"router.allocator": "islip", "router.input_speedup": 3}),
        ("flatfly:15x2", {"router.allocator": "islip"}),
        ("flatfly:18x2", {"router.allocator": "islip"}),
        ("flatfly:18x2", {}),
        ("flatfly:33x2", {"link.cycles_per_flit": 2, "router.vcs": 2}),
        ("cmesh:12x12", {"topology.concentration": 36}),
    ],
)
def test_engines_agree_past_64_routers_or_tiles_and_16_ports(form, chosen):
    wafer = build_wafer(form, chosen)
    rng = np.random.default_rng(7)
    src = rng.choice(wafer.live_tiles, 500)
    # Half go to a few tiles, so that many inputs fight for outputs of every number.
    dst = np.where(src % 2, rng.choice(wafer.live_tiles[::9], 500), rng.permutation(src))

    result = simulate_on_both(Trace(Messages.of(src, dst, 160)), wafer)

    assert result.flit_traversals == 5 * (wafer.hops[src, dst] + 1).sum()


@pytest.mark.parametrize("latency_cycles", [1, 2])
def test_one_vc_carries_more_flits_than_16_bits_can_count(latency_cycles):
    chosen = {"router.vcs": 1, "router.packet_flits": 7, "link.latency_cycles": latency_cycles}
    wafer, n_packets = build_wafer("mesh:2x1", chosen), 20_000

    def run(packets):
        return simulate(Trace(Messages.of(0, 1, 32 * 7 * packets)), wafer)

    result = run(n_packets)

    # One VC moves a packet of 7 flits in 9 cycles, since routing and VC allocation take 2.
    assert result.cycles == run(10).cycles + 9 * (n_packets - 10)
    assert result.links.flits.max() == result.tiles.ejected_flits.sum() == 7 * n_packets


def test_a_router_stalls_for_more_cycles_than_16_bits_can_count():
    chosen = {"router.vcs": 1, "router.buffer_flits": 1, "link.latency_cycles": 1000}
    trace = Trace(Messages.of(0, 1, 32 * 60))

    result = simulate_on_both(trace, build_wafer("mesh:2x1", chosen))

    assert result.routers.stall_cycles[0] > 2**16


@pytest.mark.parametrize(
    "seed", [*range(25), *(pytest.param(s, marks=pytest.mark.slow) for s in range(25, 200))]
)
def test_engines_agree_on_multicasts_sums_ports_and_router_options(seed):
    check_random_case(seed)
