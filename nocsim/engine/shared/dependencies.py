"""A trace's dependencies, indexed for following them forward."""

from typing import NamedTuple

import numpy as np

from nocsim.trace import Trace


class Dependencies(NamedTuple):
    inputs: np.ndarray
    """How many messages feed each task."""
    outputs: np.ndarray
    """Message rows: those that wait for no task, by cycle, then each task's own, by row."""
    outputs_start: np.ndarray
    """Where each task's messages start in `outputs`, and then the end."""


def index_dependencies(trace: Trace) -> Dependencies:
    messages, n_tasks = trace.messages, len(trace.tasks)
    outputs = np.argsort(messages.after, kind="stable")
    outputs_start = np.cumsum(np.bincount(messages.after + 1, minlength=n_tasks + 1))
    open_loop = outputs[: outputs_start[0]]
    open_loop[:] = open_loop[np.argsort(messages.cycle[open_loop], kind="stable")]
    inputs = np.bincount(messages.feeds + 1, minlength=n_tasks + 1)[1:]
    return Dependencies(inputs, outputs, outputs_start)
