"""Collectives as parts of a longer trace, such as a training step."""

from collections.abc import Sequence

import numpy as np

from nocsim.base.plugins import Plugin
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.registry import make_schedule, resolve_auto
from nocsim.collectives.writer import write_schedule
from nocsim.trace.builder import NO_WORK, Stage, TraceBuilder, Work
from nocsim.trace.tables import NO_TASK

_VALUES_MOVED_PER_UPDATE = 3  # The weight and its gradient are read, and the weight is written.


def write_collective(
    builder: TraceBuilder, job: CollectiveJob, after: Stage, algorithm: Plugin = "auto"
) -> Stage:
    """Add a collective after a stage that has a task on each of its tiles. Return its last one."""
    return write_schedule(builder, job, make_schedule(resolve_auto(algorithm, [job]), job), after)


def write_all_reduce(
    builder: TraceBuilder,
    tile_sets: Sequence[np.ndarray],
    n_values: Sequence[int],
    value_bytes: int,
    after: Stage,
    algorithm: Plugin = "ring",
    update_flops: float = 0,
) -> Stage:
    """Sum `n_values[i]` values over the tiles of `tile_sets[i]`, and return the closing stage.

    The sets share no tile. With `update_flops`, the tile that completes a value's sum also updates
    its weight, at so many sparse FLOPs, and sends on the new weight.
    """
    update = NO_WORK
    if update_flops:
        update = Work(0, update_flops, _VALUES_MOVED_PER_UPDATE * value_bytes)
    jobs = [
        CollectiveJob("all-reduce", builder.wafer, tiles, int(count) * value_bytes, value_bytes)
        for tiles, count in zip(tile_sets, n_values, strict=True)
        if count
    ]
    done = np.full(builder.wafer.n_tiles, NO_TASK)
    for tiles in tile_sets:
        done[tiles] = after[tiles]
    for job in jobs:
        schedule = make_schedule(resolve_auto(algorithm, jobs), job)
        done[job.tiles] = write_schedule(builder, job, schedule, after, update)[job.tiles]
    return done
