"""A trace's dependencies, indexed so that a task's messages can be found when it ends."""

from typing import NamedTuple

import numpy as np


class Dependencies(NamedTuple):
    inputs: np.ndarray
    """How many messages feed each task."""
    outputs: np.ndarray
    """Message rows: those that wait for no task, by cycle, then each task's own, by row."""
    outputs_start: np.ndarray
    """Where each task's messages start in `outputs`, and then the end."""


def index_dependencies(
    after: np.ndarray, feeds: np.ndarray, cycle: np.ndarray, n_tasks: int
) -> Dependencies:
    """Index the columns of a table of messages.

    A row whose `after` is `n_tasks` is in no task's outputs, and so is never released.
    """
    outputs = np.argsort(after, kind="stable")
    outputs_start = np.cumsum(np.bincount(after + 1, minlength=n_tasks + 1))[: n_tasks + 1]
    open_loop = outputs[: outputs_start[0]]
    open_loop[:] = open_loop[np.argsort(cycle[open_loop], kind="stable")]
    inputs = np.bincount(feeds + 1, minlength=n_tasks + 1)[1:]
    return Dependencies(inputs, outputs, outputs_start)
