"""Runs a trace's collectives on real numbers, as its tiles would.

Only the trace's own dependencies decide the order, which is otherwise random. So a missing
dependency, or a message of the wrong size, shows as a wrong answer or a failed assertion.
"""

import heapq
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest import mock

import numpy as np

from nocsim.collectives import auto, in_traces, writer


@dataclass(eq=False)
class Recorded:
    """One collective in a trace: its job, and each message's list of (start, stop, adds)."""

    job: object
    payloads: dict = field(default_factory=lambda: defaultdict(list))


@contextmanager
def recording():
    """Give a list that fills with a `Recorded` for each collective that is written into a trace.

    The trial traces of "auto" are left out. So are jobs that send nothing, as on a single tile.
    """
    recorded, write_messages = [], writer.write_messages

    def write_and_record(builder, job, transfers, *rest):
        messages = write_messages(builder, job, transfers, *rest)
        columns = np.column_stack([messages, transfers.start, transfers.stop, transfers.adds])
        for message, *payload in columns[messages >= 0].tolist():
            if not recorded or recorded[-1].job is not job:
                recorded.append(Recorded(job))
            recorded[-1].payloads[message].append(payload)
        return messages

    unrecorded_trace_of = mock.patch.object(writer, "write_messages", write_messages)(auto.trace_of)
    with (
        mock.patch.object(writer, "write_messages", write_and_record),
        mock.patch.object(in_traces, "_write_or_recall", in_traces._write),
        mock.patch.object(auto, "trace_of", unrecorded_trace_of),
    ):
        yield recorded


@dataclass
class Outcome:
    buffers: dict  # by tile
    added_bytes: dict  # by task
    updated_bytes: dict  # by task


def execute(trace, recorded, buffers, update=None, seed=0):
    """Carry out one recorded collective. `buffers` gives each tile one number for each byte.

    `update(sums, byte_indices)` returns what a tile makes of sums that it has just completed.
    """
    buffers = {tile: np.array(buffer, float) for tile, buffer in buffers.items()}
    n_summed = {tile: np.ones(len(buffer)) for tile, buffer in buffers.items()}
    outcome = Outcome(buffers, defaultdict(int), defaultdict(int))
    messages, arrived, outgoing = trace.messages, defaultdict(list), defaultdict(list)
    for message in recorded.payloads:
        outgoing[messages.after[message]].append(message)
    for task in random_task_order(trace, seed):
        tile = trace.tasks.tile[task]
        for part, adds, values, counts in arrived.pop(task, []):
            buffers[tile][part] = values + adds * buffers[tile][part]
            n_summed[tile][part] = counts + adds * n_summed[tile][part]
            outcome.added_bytes[task] += adds * len(values)
            complete = part.start + np.flatnonzero(n_summed[tile][part] == recorded.job.n_tiles)
            if adds and update:
                buffers[tile][complete] = update(buffers[tile][complete], complete)
                outcome.updated_bytes[task] += len(complete)
        for message in outgoing[task]:
            payload = recorded.payloads[message]
            assert messages.src[message] == tile
            assert messages.bytes[message] == sum(stop - start for start, stop, _ in payload)
            for start, stop, adds in payload:
                part = slice(start, stop)
                sent = buffers[tile][part].copy(), n_summed[tile][part].copy()
                arrived[messages.feeds[message]].append((part, adds, *sent))
    assert not arrived
    check_router_groups(trace, recorded)
    return outcome


def all_reduce_values(trace, recorded, values, update=None):
    """Return each tile's values after a recorded all-reduce, given its values before by tile.

    `update(sums, value_indices)` is as in `execute`.
    """
    size = recorded.job.value_bytes
    buffers = {tile: np.repeat(own, size) for tile, own in values.items()}
    by_byte = update and (lambda sums, indices: update(sums, indices // size))
    after = execute(trace, recorded, buffers, by_byte).buffers
    return {tile: buffer[::size] for tile, buffer in after.items()}


def check_router_groups(trace, recorded):
    """Routers may sum only rows that add the same bytes, and copy only the same bytes."""
    for column, adds in (("sum", True), ("multicast", False)):
        carried = {}
        for message, payload in recorded.payloads.items():
            if (group := getattr(trace.messages, column)[message]) >= 0:
                assert carried.setdefault(group, payload) == payload
                assert all(part[2] == adds for part in payload)


def random_task_order(trace, seed):
    """Yield every task after all that it waits for."""
    after, feeds = trace.messages.after.tolist(), trace.messages.feeds.tolist()
    rank = np.random.default_rng(seed).permutation(len(trace.tasks)).tolist()
    missing, fed = np.bincount(feeds, minlength=len(rank)).tolist(), defaultdict(list)
    for sender, receiver in zip(after, feeds, strict=True):
        fed[sender].append(receiver)
    ready = sorted((rank[task], task) for task, count in enumerate(missing) if count == 0)
    while ready:
        _, task = heapq.heappop(ready)
        yield task
        for receiver in fed[task]:
            missing[receiver] -= 1
            if missing[receiver] == 0:
                heapq.heappush(ready, (rank[receiver], receiver))
    assert not any(missing)
