"""Random wafers and closed-loop traces, and the comparison of the two engines."""

import numpy as np
import pandas as pd

from nocsim.engine import simulate
from nocsim.trace import NO_TASK, Messages, Tasks, Trace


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


def simulate_on_both(trace, wafer):
    """Return the result, having checked that both engines give exactly the same one."""
    reference, compiled = simulate(trace, wafer, "simpy"), simulate(trace, wafer, "compiled")
    for table in "messages", "tasks", "links", "routers", "tiles":
        pd.testing.assert_frame_equal(getattr(compiled, table), getattr(reference, table))
    assert (compiled.cycles, compiled.bin_cycles) == (reference.cycles, reference.bin_cycles)
    np.testing.assert_array_equal(compiled.link_flits_by_bin, reference.link_flits_by_bin)
    return compiled
