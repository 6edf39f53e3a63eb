"""Collectives as parts of a longer trace, such as a training step."""

from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from nocsim.base.plugins import Plugin
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.registry import ALGORITHM_NAMES, make_schedule, resolve_auto
from nocsim.collectives.writer import write_schedule
from nocsim.trace.builder import NO_WORK, Fragment, Stage, TraceBuilder, Work
from nocsim.trace.tables import NO_TASK
from nocsim.wafer import RouteTable

_MOST_REMEMBERED_MESSAGES = 2**21  # For each wafer, which is about 150 MiB.
_MOST_REMEMBERED_TILES = 1024  # On more, simulating a collective takes far longer than writing it.

_Written = tuple[Fragment, np.ndarray]  # With the task that closes it, for each of its stand-ins.
# Wafers that share a route table differ only in which tiles are idle.
_written: WeakKeyDictionary[RouteTable, dict[Hashable, _Written]] = WeakKeyDictionary()


def write_collective(
    builder: TraceBuilder, job: CollectiveJob, after: Stage, algorithm: Plugin = "auto"
) -> Stage:
    """Add a collective after a stage that has a task on each of its tiles. Return its last one."""
    start = np.full(builder.wafer.n_tiles, NO_TASK)
    start[job.tiles] = after[job.tiles]
    return _write_or_recall(builder, [job], start, algorithm, NO_WORK)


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
    update = update_work(update_flops, value_bytes) if update_flops else NO_WORK
    jobs = [
        CollectiveJob("all-reduce", builder.wafer, tiles, int(count) * value_bytes, value_bytes)
        for tiles, count in zip(tile_sets, n_values, strict=True)
        if count
    ]
    done = np.full(builder.wafer.n_tiles, NO_TASK)
    for tiles in tile_sets:
        done[tiles] = after[tiles]
    return _write_or_recall(builder, jobs, done, algorithm, update)


def update_work(update_flops: float, value_bytes: int) -> Work:
    """Return the work of updating one weight: it and its gradient are read, and it is written."""
    return Work(0, update_flops, 3 * value_bytes)


def _write(
    builder: TraceBuilder, jobs: list[CollectiveJob], after: Stage, algorithm: Plugin, update: Work
) -> Stage:
    """Add jobs that run side by side. Return `after` with the tasks that close them put in."""
    done = after.copy()
    for job in jobs:
        schedule = make_schedule(resolve_auto(algorithm, jobs), job)
        done[job.tiles] = write_schedule(builder, job, schedule, after, update)[job.tiles]
    return done


def _write_or_recall(
    builder: TraceBuilder, jobs: list[CollectiveJob], after: Stage, algorithm: Plugin, update: Work
) -> Stage:
    """Do as `_write` does, but copy the tasks and messages if the same jobs were written before.

    Every batch, mapper and strategy of a study repeats the same few collectives.
    """
    wafer, n_tiles = builder.wafer, sum(job.n_tiles for job in jobs)
    if algorithm not in ALGORITHM_NAMES or not 0 < n_tiles <= _MOST_REMEMBERED_TILES:
        return _write(builder, jobs, after, algorithm, update)
    tiles = np.concatenate([job.tiles for job in jobs])
    tiles = tiles[np.argsort(after[tiles])]  # Messages are sorted by the tasks that send them.
    key = algorithm, repr(update), tiles.tobytes(), *(job.key for job in jobs)
    known = _written.setdefault(wafer.routes, {})
    if (written := known.get(key)) is None:
        alone = TraceBuilder(wafer)
        closing = _write(alone, jobs, alone.add_stage(tiles=tiles), algorithm, update)
        written = alone.as_fragment(len(tiles)), closing[tiles]
        _remember(known, key, written)
    fragment, closing = written
    done = after.copy()
    done[tiles] = builder.add_fragment(fragment, after[tiles])[closing]
    return done


def _remember(known: dict[Hashable, _Written], key: Hashable, written: _Written) -> None:
    """Add an entry, and forget the oldest ones for which there is then no room."""
    known[key] = written
    room = _MOST_REMEMBERED_MESSAGES
    for old_key, (fragment, _) in reversed(known.copy().items()):  # Other threads may add to it.
        if (room := room - len(fragment.messages)) < 0:
            known.pop(old_key, None)
