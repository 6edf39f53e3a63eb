"""Running tasks, and releasing and delivering messages.

A tile takes tasks in the order that they become ready, so a task's start and end are known as
soon as it is ready. They are recorded then, and nothing needs to happen while it runs.
"""

import numpy as np

from nocsim.engine.compiled.casts import i64, u32
from nocsim.engine.compiled.containers import heap_next_cycle, heap_pop, heap_push, heap_replace_top
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.state import Compute, Traffic
from nocsim.jit.kernels import stage
from nocsim.jit.memory import prefetch

_OUTPUTS_PREFETCHED = 4  # Of the next task, while one runs. Most tasks send no more.


@stage
def prefetch_task(compute: Compute, task: int) -> None:
    """Prefetch what `deliver_message` reads of the task that a message feeds."""
    prefetch(compute.tasks, task)
    prefetch(compute.outputs_start, task)


@stage
def deliver_message(
    traffic: Traffic, compute: Compute, counts: Record, slot: int, cycle: int
) -> None:
    """Record that a message is delivered in `cycle`, which is now or later."""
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
            prefetch(compute.outputs, compute.outputs_start[u32(fed)])
            counts.ready_tasks = heap_push(
                compute.ready_tasks, counts.ready_tasks, task.ready, fed, fed
            )


@stage
def schedule_messages(
    traffic: Traffic, compute: Compute, counts: Record, slots: np.ndarray, earliest: int
) -> None:
    """Record when messages are released: at their own cycle or at `earliest`, whichever is later.

    They mostly come in order, so they are linked into sorted chains, and only the first of each
    chain goes on the heap.
    """
    for slot in slots:
        prefetch(traffic.messages, slot)
    previous = -1
    for slot in slots:
        message = traffic.messages[slot]
        released = max(message.released, earliest)
        message.released = released
        prefetch_task(compute, message.feeds)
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
def _prefetch_outputs(traffic: Traffic, compute: Compute, task: int) -> None:
    first, end = compute.outputs_start[u32(task)], compute.outputs_start[u32(task + 1)]
    for position in range(first, min(first + _OUTPUTS_PREFETCHED, end)):
        prefetch(traffic.messages, compute.outputs[u32(position)])


@stage
def run_tasks(traffic: Traffic, compute: Compute, counts: Record) -> None:
    """Give each task that is ready its start, and schedule the messages that follow its end."""
    while heap_next_cycle(compute.ready_tasks, counts.ready_tasks) <= counts.now:
        index = compute.ready_tasks[0].item
        counts.ready_tasks = heap_pop(compute.ready_tasks, counts.ready_tasks)
        _prefetch_outputs(traffic, compute, compute.ready_tasks[0].item)
        task = compute.tasks[index]
        task.started = max(task.ready, compute.free_from[task.processor])
        end = task.started + task.cycles
        compute.free_from[task.processor] = end
        counts.unfinished -= 1
        counts.last_cycle = max(counts.last_cycle, end)
        outputs = compute.outputs[compute.outputs_start[index] : compute.outputs_start[index + 1]]
        schedule_messages(traffic, compute, counts, outputs, end)


@stage
def has_release(traffic: Traffic, counts: Record) -> bool:
    """Whether a message is due to be released."""
    return heap_next_cycle(traffic.releases, counts.releases) <= counts.now


@stage
def pop_release(traffic: Traffic, counts: Record) -> int:
    """Take the next message to be released off the heap, and return its slot."""
    slot = u32(traffic.releases[0].item)
    message = traffic.messages[slot]
    if message.next == NONE:
        counts.releases = heap_pop(traffic.releases, counts.releases)
    else:
        following = traffic.messages[message.next]
        heap_replace_top(
            traffic.releases, counts.releases, following.released, following.id, i64(message.next)
        )
    message.next = NONE
    return slot


@stage
def end_cycle(traffic: Traffic, compute: Compute, counts: Record, until: int) -> None:
    """Move on to the next cycle or, if the network is quiet, to the next task or release."""
    counts.now += 1
    if counts.now >= counts.quiet_from:
        next_task = heap_next_cycle(compute.ready_tasks, counts.ready_tasks)
        next_release = heap_next_cycle(traffic.releases, counts.releases)
        counts.now = max(counts.now, min(next_task, next_release, until))
