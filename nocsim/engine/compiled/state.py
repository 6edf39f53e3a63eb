"""The state that both forms of the compiled engine keep: messages, tasks and running counts.

A message lives in a *slot* of `Traffic.messages`. The rows of a trace have the slots of the same
numbers, and a slot is used again once Python has taken its message's delivery.
"""

from typing import NamedTuple

import numpy as np

from nocsim.engine.compiled.records import record_type
from nocsim.jit.inlining import passed_whole

MESSAGE = record_type(
    id="i8",
    released="i8",
    injected="i8",
    delivered="i8",
    flits="i8",
    undelivered="i8",  # The flits that have yet to arrive.
    src="u4",
    dst="u4",
    feeds="u4",
    next="u4",  # The message to be released after it, and later the next in its source's queue.
)
TASK = record_type(ready="i8", started="i8", cycles="i8", inputs="u4", processor="u4")
COUNTS = record_type(
    now="i8",
    quiet_from="i8",  # Without new messages, nothing in the network changes from this cycle on.
    last_cycle="i8",  # Of any delivery or end of a task that is known so far.
    unfinished="i8",  # Messages and tasks.
    # The lengths of the lists and heaps that have these names:
    releases="i8",
    done="i8",
    ready_tasks="i8",
    free_packets="i8",
    waiting="i8",
    fronts="i8",
    moving="i8",
    draining="i8",
    busy_queues="i8",
)


@passed_whole
class Traffic(NamedTuple):
    messages: np.ndarray  # MESSAGE[slot]
    releases: np.ndarray  # A heap with the first of each sorted chain of unreleased messages.
    done: np.ndarray  # uint32, the slots whose delivery cycle is known


@passed_whole
class Compute(NamedTuple):
    tasks: np.ndarray  # TASK[task]
    ready_tasks: np.ndarray  # A heap of the tasks whose inputs' delivery cycles are all known.
    outputs: np.ndarray  # int64, the slots of the messages that tasks release, in order of task
    outputs_start: np.ndarray  # int64[task + 1], where each task's start in `outputs`
    free_from: np.ndarray  # int64[processor], the cycle in which its last task so far ends
