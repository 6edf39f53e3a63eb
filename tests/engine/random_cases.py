"""Random wafers and closed-loop traces, and the comparison of the two engines."""

import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.engine import simulate
from nocsim.engine.compiled.scalar import ScalarEngine
from nocsim.trace import NO_GROUP, NO_TASK, Messages, Tasks, Trace
from nocsim.wafer import build_wafer

SHAPES = [
    "mesh:1x1", "mesh:4x1", "mesh:3x3", "mesh:4x3", "mesh:2x2x2", "torus:3x3", "torus:4x4",
    "ring:6", "oneway-torus:3x3", "cmesh:4x4", "express:5x2", "flatfly:3x3", "hex:3x3",
    "hypercube:3", "round:4",
]  # fmt: skip
SETTINGS = {
    "router.routing": ["auto", "auto", "auto", "o1turn", "adaptive", "balanced"],
    "router.vcs": [1, 2, 2, 3, 4, 4, 7],
    "router.buffer_flits": [1, 2, 3, 4, 8],
    "router.packet_flits": [1, 2, 3, 4, 8],
    "router.routing_cycles": [1, 1, 0, 3],
    "router.credit_cycles": [0, 0, 2],
    "router.multicast": [True, True, True, False],
    "router.reduce": [True, True, True, False],
    "router.allocator": ["separable", "islip"],
    "router.allocator_iterations": [1, 2, 3],
    "router.wait_for_tail_credit": [False, False, True],
    "router.speculative": [False, False, True],
    "router.input_speedup": [1, 1, 2, 3],
    "tile.ports": [1, 1, 2, 3, 4],
    "link.latency_cycles": [1, 1, 1, 4],
    "link.cycles_per_flit": [1, 1, 1, 2],
    "faults.link_rate": [0, 0, 0.15],
    "faults.router_rate": [0, 0, 0, 0.15],
    "faults.tile_rate": [0, 0, 0.3],
    "faults.keep_largest": [True],
}


def random_wafer(rng):
    """Draw shapes and settings until they make a wafer: not every routing suits every shape."""
    while True:
        settings = {key: values[rng.integers(len(values))] for key, values in SETTINGS.items()}
        try:
            with warnings.catch_warnings(action="ignore", category=NocsimWarning):
                return build_wafer(str(rng.choice(SHAPES)), settings, seed=int(rng.integers(99)))
        except InputError:
            continue


def random_trace(rng, live_tiles, n_tasks, n_messages):
    """Tasks in a random dependency order, with empty, self-addressed and long messages."""
    tile = rng.choice(live_tiles, n_tasks)
    tasks = Tasks.of(tile, rng.choice([0, 0, 1, 7, 60], n_tasks), rng.integers(2, size=n_tasks))
    ranks = np.sort(rng.integers(-n_tasks // 3 - 1, n_tasks + 1, (2, n_messages)), axis=0)
    ranks[1] += 1
    task_at = np.append(rng.permutation(n_tasks), NO_TASK)
    after, feeds = task_at[np.where((ranks >= 0) & (ranks < n_tasks), ranks, -1)]
    src, dst = (
        np.where(task == NO_TASK, rng.choice(live_tiles, n_messages), np.append(tile, 0)[task])
        for task in (after, feeds)
    )
    size = rng.choice([0, 1, 32, 33, 128, 200, 700], n_messages)
    cycle = rng.choice([0, 0, 0, 1, 30, 400], n_messages)
    phase = rng.integers(2, size=n_messages)
    return Trace(Messages.of(src, dst, size, cycle, after, feeds, phase), tasks, ("a", "b"))


def random_trace_with_groups(rng, tiles):
    """Unicasts, multicasts and sums. Tasks only feed later ones, so there is no cycle."""
    tasks = Tasks.of(rng.choice(tiles, 12), rng.choice([0, 1, 7, 40], 12))
    parts = []
    for group in range(rng.choice([2, 8, 25])):
        kind = rng.choice(["unicast", "multicast", "sum"])
        n_rows, cut = rng.choice([1, 2, 3, len(tiles) + 1]), rng.integers(len(tasks) + 1)

        def draw_ends(low, high, count):
            task = rng.integers(low, high + 1, count)
            task[(task == high) | (rng.random(count) < 0.5)] = NO_TASK
            return task, np.where(task == NO_TASK, rng.choice(tiles, count), tasks.tile[task])

        n_sources = 1 if kind == "multicast" else n_rows
        after, src = draw_ends(0, cut, n_sources)
        feeds, dst = draw_ends(cut, len(tasks), n_rows)
        if kind == "sum":
            feeds, dst = np.where(dst == dst[0], feeds, NO_TASK), dst[0]
        ids = {kind: 7 * group} if kind != "unicast" else {}
        size, cycle = rng.choice([0, 1, 33, 128, 200, 500]), rng.choice([0, 0, 3, 50], n_sources)
        parts.append(Messages.of(src, dst, size, cycle, after, feeds, **ids))
    messages = Messages.join(parts)
    return Trace(messages.take(rng.permutation(len(messages))), tasks)


def simulate_on_both(trace, wafer):
    """Return the result, having checked that SimPy and both compiled forms give the same one."""
    reference, compiled = simulate(trace, wafer, "simpy"), simulate(trace, wafer, "compiled")
    with patch("nocsim.engine.compiled.VectorEngine", ScalarEngine):
        scalar = simulate(trace, wafer, "compiled")
    for result in compiled, scalar:
        for table in "messages", "tasks", "links", "routers", "tiles":
            if not getattr(result, table).equals(getattr(reference, table)):
                pd.testing.assert_frame_equal(getattr(result, table), getattr(reference, table))
        for name in "cycles", "bin_cycles", "summed_flits", "accumulator_bytes":
            assert getattr(result, name) == getattr(reference, name), name
        np.testing.assert_array_equal(result.link_flits_by_bin, reference.link_flits_by_bin)
    return compiled


def check_random_case(seed):
    """Run one case of mixed traffic on both engines, and check what must hold of any run."""
    rng = np.random.default_rng(seed)
    wafer = random_wafer(rng)
    trace = random_trace_with_groups(rng, wafer.live_tiles)

    result = simulate_on_both(trace, wafer)

    rows = pd.DataFrame(trace.messages.columns()).assign(**result.messages[["delivered"]])
    rows["flits"] = np.ceil(rows["bytes"] / wafer.router.flit_bytes)
    for kind, is_on in ("multicast", wafer.router.multicast), ("sum", wafer.router.reduce):
        # Give each row that travels alone an id of its own.
        is_grouped = is_on & (rows[kind] != NO_GROUP) & (rows["bytes"] > 0)
        rows[kind] = np.where(is_grouped, rows[kind], -1 - rows.index)
    sent = rows.drop_duplicates("multicast")
    received = rows.drop_duplicates(["multicast", "dst"]).drop_duplicates("sum")
    for counted, table, end in ("injected_flits", sent, "src"), ("ejected_flits", received, "dst"):
        expected = np.bincount(table[end], table["flits"], wafer.n_tiles)
        np.testing.assert_array_equal(result.tiles[counted], expected)
    assert (rows.groupby("sum")["delivered"].nunique() == 1).all()
    assert result.cycles >= result.bound.cycles
    assert result.critical_path().cycles.sum() == result.cycles
    check_dependencies(trace, result)
    return result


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
