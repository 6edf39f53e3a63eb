"""Properties of any run, on random wafers, router settings and closed-loop traces."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nocsim.trace import NO_TASK
from nocsim.wafer import build_wafer
from tests.engine.random_cases import random_trace, simulate_on_both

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


def check_dependencies(trace, result):
    messages, tasks = result.messages, result.tasks
    after_end = np.append(tasks.finished, 0)[trace.messages.after]
    np.testing.assert_array_equal(messages.released, np.maximum(after_end, trace.messages.cycle))
    ready = np.zeros(len(tasks), int)
    feeding = trace.messages.feeds != NO_TASK
    np.maximum.at(ready, trace.messages.feeds[feeding], messages.delivered[feeding])
    np.testing.assert_array_equal(tasks.ready, ready)
    for _, queue in tasks.sort_values("ready", kind="stable").groupby("tile"):
        free_from = queue.finished.shift(fill_value=0)
        np.testing.assert_array_equal(queue.started, np.maximum(queue.ready, free_from))
