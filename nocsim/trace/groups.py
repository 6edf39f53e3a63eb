"""Groups of messages: the rows of one multicast, or of one sum."""

from typing import NamedTuple

import numpy as np

from nocsim.trace.tables import NO_GROUP, Messages


class Groups(NamedTuple):
    """Groups of rows, numbered from 0."""

    rows: np.ndarray
    """Every row that is in a group, in rising order."""
    group: np.ndarray
    """The group of each of those rows."""
    first_row: np.ndarray
    """The lowest row of each group."""


def find_groups(ids: np.ndarray, among: np.ndarray | bool = True) -> Groups:
    """Return the groups of two or more rows that share an id, among the rows that a mask picks."""
    rows = np.flatnonzero((ids != NO_GROUP) & among)
    _, first, group, sizes = np.unique(ids[rows], True, True, True)
    is_kept = sizes > 1
    in_kept, new_number = is_kept[group], np.cumsum(is_kept) - 1
    return Groups(rows[in_kept], new_number[group[in_kept]], rows[first[is_kept]])


def dependencies_with_sums(
    messages: Messages, n_tasks: int, sums: Groups
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns `after` and `feeds`, extended so that a sum waits for all of its rows.

    Sum g becomes an extra task, number `n_tasks + g`, which all its rows feed. For each of those
    rows an extra row at the end then leads from that task to the one that the row really feeds.
    """
    if not len(sums.rows):
        return messages.after, messages.feeds
    sum_task = n_tasks + sums.group
    feeds = np.concatenate([messages.feeds, messages.feeds[sums.rows]])
    feeds[sums.rows] = sum_task
    return np.concatenate([messages.after, sum_task]), feeds
