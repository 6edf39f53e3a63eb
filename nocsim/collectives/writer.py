"""Writing a schedule into a trace.

A tile gets one task for each step and stream in which it receives something. The task adds what
has arrived, and the tile's next messages in that stream are sent when it ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nocsim.base.arrays import pair_keys, run_ends
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import Schedule, Transfers
from nocsim.trace import NO_GROUP, Trace
from nocsim.trace.builder import NO_WORK, Role, Stage, TraceBuilder, Work


class _Tasks(NamedTuple):
    """The tasks of one round, and the tasks between which its rows travel."""

    ids: np.ndarray
    previous: np.ndarray  # [task], the one before it in its stream, or else the round's start
    is_last: np.ndarray  # [task], in its stream
    sender: np.ndarray  # [row]
    receiver: np.ndarray  # [row]


def write_schedule(
    builder: TraceBuilder,
    job: CollectiveJob,
    schedule: Schedule,
    after: Stage,
    update: Work = NO_WORK,
) -> Stage:
    """Add a schedule's tasks and messages after a stage, and return the stage that closes it.

    A tile that completes the sum of a value also does the work `update` on it.
    """
    tiles = np.sort(job.tiles)
    for transfers in schedule.rounds:
        group = transfers.router_groups(job.wafer.router)
        tasks = _add_tasks(builder, job, transfers, group, after, update)
        write_messages(builder, job, transfers, group, tasks)
        tile = builder.tile_of(tasks.ids)
        builder.connect(after[tile] if schedule.forwards_only else tasks.previous, tasks.ids)
        after = builder.add_stage(after=[after], tiles=tiles)
        closing = tasks.is_last | schedule.forwards_only
        builder.connect(tasks.ids[closing], after[tile[closing]])
    if job.n_tiles == 1 and update is not NO_WORK:
        return builder.add_stage(update * (job.size_bytes / job.value_bytes), [after], tiles)
    return after


def _add_tasks(
    builder: TraceBuilder,
    job: CollectiveJob,
    transfers: Transfers,
    group: np.ndarray,
    start: Stage,
    update: Work,
) -> _Tasks:
    """Add the tasks that receive the rows, in order of tile, step and stream."""
    step, stream = transfers.step, transfers.stream
    n_steps, n_streams = int(step.max(initial=0)) + 1, int(stream.max(initial=0)) + 1
    keys = pair_keys(pair_keys(transfers.dst, step, n_steps), stream, n_streams)
    _, first_row, task_of_row = np.unique(keys, return_index=True, return_inverse=True)
    tile = transfers.dst[first_row]
    added, completed = (
        np.bincount(task_of_row, size_bytes, len(tile)) / job.value_bytes
        for size_bytes in (_bytes_added_by_tiles(transfers, group), transfers.completed_bytes)
    )
    ids = builder.add_tasks(tile, Work(sparse_flops=added) + update * completed)

    # Sorted by this key, the tasks of one tile and stream lie together, earliest step first.
    def chain_key(tiles: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        return pair_keys(pair_keys(tiles, stream[rows], n_streams), step[rows], n_steps)

    task_keys = chain_key(tile, first_row)
    order = np.argsort(task_keys)

    def task_before(key: np.ndarray, tiles: np.ndarray) -> np.ndarray:
        before = order[np.searchsorted(task_keys[order], key) - 1]
        is_in_chain = (task_keys[before] < key) & (task_keys[before] // n_steps == key // n_steps)
        return np.where(is_in_chain, ids[before], start[tiles])

    is_last = np.zeros(len(ids), bool)
    is_last[order] = run_ends(task_keys[order] // n_steps)
    sender = task_before(chain_key(transfers.src, slice(None)), transfers.src)
    return _Tasks(ids, task_before(task_keys, tile), is_last, sender, ids[task_of_row])


def _bytes_added_by_tiles(transfers: Transfers, group: np.ndarray) -> np.ndarray:
    """Return the bytes that each row makes its destination add. A sum arrives only once."""
    arrives = group < 0
    arrives[np.unique(group, return_index=True)[1]] = True
    return transfers.bytes * (transfers.adds & arrives)


def write_messages(
    builder: TraceBuilder,
    job: CollectiveJob,
    transfers: Transfers,
    group: np.ndarray,
    tasks: _Tasks,
) -> np.ndarray:
    """Add one message for each pair of tasks. Return each row's message, or -1 if it has none."""
    rows = np.flatnonzero(transfers.bytes)
    keys = pair_keys(tasks.sender[rows], tasks.receiver[rows], builder.n_tasks)
    # A row of a sum or a multicast is a message of its own.
    keys = np.where(group[rows] < 0, keys, builder.n_tasks**2 + rows)
    _, first, key_of_row = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(transfers.priority[rows[first]], kind="stable")
    size_bytes = np.bincount(key_of_row, transfers.bytes[rows], len(first)).astype(np.int64)
    message_of_row = np.full(len(transfers), -1)
    message_of_row[rows] = builder.n_messages + np.argsort(order)[key_of_row]
    row = rows[first[order]]
    builder.connect(
        tasks.sender[row],
        tasks.receiver[row],
        size_bytes[order],
        multicast=np.where(transfers.adds[row], NO_GROUP, group[row]),
        sum=np.where(transfers.adds[row], group[row], NO_GROUP),
    )
    return message_of_row


def trace_of(jobs: Sequence[CollectiveJob], schedules: Sequence[Schedule]) -> Trace:
    """Return a trace in which jobs on different tiles of one wafer all start in cycle 0."""
    builder = TraceBuilder(jobs[0].wafer)
    builder.enter_phase(jobs[0].kind, Role.WEIGHTS)
    for job, schedule in zip(jobs, schedules, strict=True):
        write_schedule(builder, job, schedule, builder.add_stage(tiles=job.tiles))
    return builder.finish().trace
