"""The critical path: the chain of tasks and messages that decided a run's length.

It is found backwards. From whatever ended last, go to the message that a task waited for longest,
then to the task that released that message, and so on.
"""

import numpy as np

from nocsim.base.arrays import run_ends
from nocsim.engine.shared.protocol import Deliveries, TaskTimes
from nocsim.trace import NO_TASK, Trace
from nocsim.trace.groups import Groups

ACTIVITIES = ("compute", "tile wait", "source queue", "network", "not released")
_COMPUTE, _TILE_WAIT, _SOURCE_QUEUE, _NETWORK, _NOT_RELEASED = range(len(ACTIVITIES))
_NO_MESSAGE = -1


def critical_cycles(
    trace: Trace, times: Deliveries, task_times: TaskTimes, sums: Groups
) -> np.ndarray:
    """Return the cycles on the critical path, by [phase, activity]."""
    messages, tasks = trace.messages, trace.tasks
    path_messages, path_tasks = walk_back(trace, times, task_times, sums)
    could_release = np.append(task_times.finished, 0)[messages.after[path_messages]]
    _, released, injected, delivered = (column[path_messages] for column in times)
    ready, started, finished = (column[path_tasks] for column in task_times)
    cycles = np.zeros((len(trace.phases), len(ACTIVITIES)), np.int64)
    for phases, activity, lengths in [
        (tasks.phase[path_tasks], _COMPUTE, finished - started),
        (tasks.phase[path_tasks], _TILE_WAIT, started - ready),
        (messages.phase[path_messages], _SOURCE_QUEUE, injected - released),
        (messages.phase[path_messages], _NETWORK, delivered - injected),
        (messages.phase[path_messages], _NOT_RELEASED, released - could_release),
    ]:
        np.add.at(cycles[:, activity], phases, lengths)
    return cycles


def walk_back(
    trace: Trace, times: Deliveries, task_times: TaskTimes, sums: Groups
) -> tuple[list[int], list[int]]:
    """Return the rows of the messages and of the tasks on the critical path, last first."""
    cause = _last_rows_of_sums(times, sums)
    feeds, after = trace.messages.feeds, trace.messages.after
    # The extra last entry takes the messages that feed no task.
    last_input = np.full(len(trace.tasks) + 1, _NO_MESSAGE)
    came_last = np.flatnonzero(times.delivered == np.append(task_times.ready, -1)[feeds])
    last_input[feeds[came_last]] = came_last
    message, task = _NO_MESSAGE, NO_TASK
    if task_times.finished.max(initial=-1) >= times.delivered.max(initial=0):
        task = int(task_times.finished.argmax())
    elif len(feeds):
        message = int(times.delivered.argmax())
    messages, tasks = [], []
    while message != _NO_MESSAGE or task != NO_TASK:
        if task == NO_TASK:
            message = int(cause[message])
            messages.append(message)
            message, task = _NO_MESSAGE, int(after[message])
        else:
            tasks.append(task)
            message, task = int(last_input[task]), NO_TASK
    return messages, tasks


def _last_rows_of_sums(times: Deliveries, sums: Groups) -> np.ndarray:
    """Return the row to blame for each delivery: itself, or its sum's row that was sent last."""
    order = np.lexsort((times.injected[sums.rows], sums.group))
    last_row = sums.rows[order[run_ends(sums.group[order])]]
    cause = np.arange(len(times.id))
    cause[sums.rows] = last_row[sums.group]
    return cause
