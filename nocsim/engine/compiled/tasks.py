"""Compute tiles, and the release and delivery of messages.

A tile takes tasks in the order that they become ready, so a task's start and end are known as
soon as it is ready. They are settled then, and nothing needs to happen while it runs.
"""

import numpy as np

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64
from nocsim.engine.compiled.containers import Record, heap_next_cycle, heap_pop, heap_push
from nocsim.engine.compiled.state import NONE, Compute, Traffic


@stage
def deliver_message(
    traffic: Traffic, compute: Compute, counts: Record, slot: int, cycle: int
) -> None:
    """Settle a message's delivery in a cycle that is still to come."""
    message = traffic.messages[slot]
    message.delivered = cycle
    traffic.done[counts.done] = slot
    counts.done += 1
    counts.unfinished -= 1
    counts.last_cycle = max(counts.last_cycle, cycle)
    if message.feeds != NONE:
        fed = i64(message.feeds)
        task = compute.tasks[fed]
        task.ready = max(task.ready, cycle)
        task.inputs -= 1
        if task.inputs == 0:
            counts.ready_tasks = heap_push(
                compute.ready_tasks, counts.ready_tasks, task.ready, fed, fed
            )


@stage
def schedule_messages(
    traffic: Traffic, compute: Compute, counts: Record, slots: np.ndarray, earliest: int
) -> None:
    """Settle when messages are released.

    They mostly come in order, so they are chained into sorted runs, and only the head of each run
    goes on the heap.
    """
    previous = -1
    for slot in slots:
        message = traffic.messages[slot]
        released = max(message.released, earliest)
        message.released = released
        if message.flits == 0:
            message.injected = released
            deliver_message(traffic, compute, counts, slot, released + 1)
            continue
        before = traffic.messages[max(previous, 0)]
        if previous >= 0 and (before.released, before.id) < (released, message.id):
            before.next = slot
        else:
            counts.releases = heap_push(
                traffic.releases, counts.releases, released, message.id, slot
            )
        previous = slot


@stage
def run_tasks(traffic: Traffic, compute: Compute, counts: Record) -> None:
    while heap_next_cycle(compute.ready_tasks, counts.ready_tasks) <= counts.now:
        index = compute.ready_tasks[0].item
        counts.ready_tasks = heap_pop(compute.ready_tasks, counts.ready_tasks)
        task = compute.tasks[index]
        task.started = max(task.ready, compute.tile_free_from[task.tile])
        end = task.started + task.cycles
        compute.tile_free_from[task.tile] = end
        counts.unfinished -= 1
        counts.last_cycle = max(counts.last_cycle, end)
        outputs = compute.outputs[compute.outputs_start[index] : compute.outputs_start[index + 1]]
        schedule_messages(traffic, compute, counts, outputs, end)
