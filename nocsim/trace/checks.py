"""Refusing a trace that cannot run."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nocsim.base.errors import InputError
from nocsim.base.words import listed
from nocsim.trace.groups import dependencies_with_sums, find_groups
from nocsim.trace.tables import ANY_NETWORK, NO_GROUP, NO_TASK, Kind, Messages, Tasks, Trace

MAX_ROWS = 100_000_000  # Of each table. A run needs about 200 bytes a message.
MAX_CYCLE = 2**53
MAX_MESSAGE_BYTES = 2**40
MAX_GROUP_ID = 2**53
MAX_PROCESSOR = 15
MAX_NETWORK = 7
_NAMED_TASKS = 12
# The columns in which all the rows of a group must agree.
_SHARED_BY_GROUP = {"multicast": ("src", "bytes", "cycle", "after"), "sum": ("dst", "bytes")}
_FIRST_BARRED = {"multicast": Kind.READ, "sum": Kind.WRITE}  # From it on, kinds cannot be in one.


def check_trace(trace: Trace, tile_alive: np.ndarray, source: str = "trace") -> None:
    """Raise an InputError that names the first faulty row, counted from 0."""
    _check_form(trace, source)
    messages, tasks = trace.messages, trace.tasks
    if max(len(messages), len(tasks)) > MAX_ROWS:
        raise InputError(f"{source}: more than {MAX_ROWS:,} messages or tasks; split the trace")
    task, message = f"{source}: task", f"{source}: message"
    _check_tiles(task, "tile", tasks.tile, tile_alive)
    _check_range(task, "cycles", tasks.cycles, 0, MAX_CYCLE)
    _check_range(task, "phase", tasks.phase, 0, len(trace.phases) - 1)
    _check_range(task, "processor", tasks.processor, 0, MAX_PROCESSOR)
    if tasks.cycles.sum(dtype=float) > MAX_CYCLE:
        raise InputError(f"{source}: the tasks take more than {MAX_CYCLE:,} cycles in all")
    _check_tiles(message, "src", messages.src, tile_alive)
    _check_tiles(message, "dst", messages.dst, tile_alive)
    _check_range(message, "bytes", messages.bytes, 0, MAX_MESSAGE_BYTES)
    _check_range(message, "cycle", messages.cycle, 0, MAX_CYCLE)
    _check_range(message, "phase", messages.phase, 0, len(trace.phases) - 1)
    _check_range(message, "kind", messages.kind, min(Kind), int(max(Kind)))
    _check_range(message, "network", messages.network, ANY_NETWORK, MAX_NETWORK)
    _check_task_column(trace, message, "after", messages.src)
    _check_task_column(trace, message, "feeds", messages.ends_at)
    check_groups(messages, source)
    check_no_cycle(trace, source)


def _check_form(trace: Trace, source: str) -> None:
    """Refuse tables of the wrong type or shape, which compiled code would read out of bounds."""
    if not isinstance(trace, Trace):
        raise InputError(
            f"{source}: a {type(trace).__name__} is not a trace; "
            "give Trace(messages, tasks), or read_trace(path)"
        )
    for table, kind in (trace.messages, Messages), (trace.tasks, Tasks):
        fix = f"make it with {kind.__name__}.of(...)"
        if not isinstance(table, kind):
            raise InputError(
                f"{source}: {kind.__name__.lower()} is a {type(table).__name__}; {fix}"
            )
        for name, column in table.columns().items():
            is_whole = isinstance(column, np.ndarray) and column.dtype == np.int64
            if not is_whole or column.ndim != 1 or len(column) != len(table):
                raise InputError(
                    f"{source}: column {name} is not an int64 array as long as the others; {fix}"
                )
    if isinstance(trace.phases, str) or len(set(trace.phases)) < len(trace.phases):
        raise InputError(f"{source}: phases is {trace.phases!r:.80}; list names that all differ")


def _check_range(table: str, name: str, values: np.ndarray, low: int, high: int) -> None:
    if len(values) and (values.min() < low or values.max() > high):
        row = np.argmax((values < low) | (values > high))
        raise InputError(f"{table} {row}: {name} is {values[row]}; use {low} to {high:,}")


def _check_tiles(table: str, name: str, tiles: np.ndarray, tile_alive: np.ndarray) -> None:
    _check_range(table, f"{name} (a tile of this wafer)", tiles, 0, len(tile_alive) - 1)
    if not tile_alive.all() and not tile_alive[tiles].all():
        row = np.argmin(tile_alive[tiles])
        raise InputError(f"{table} {row}: {name} is {tiles[row]}, a dead tile; use a live one")


def _check_task_column(trace: Trace, table: str, name: str, tile: np.ndarray) -> None:
    task = getattr(trace.messages, name)
    unknown = (task < NO_TASK) | (task >= len(trace.tasks))
    if unknown.any():
        row = np.argmax(unknown)
        raise InputError(
            f"{table} {row}: {name} is {task[row]}, but the trace has {len(trace.tasks)} tasks, "
            "counted from 0; name one of them, or none"
        )
    elsewhere = (task != NO_TASK) & (np.append(trace.tasks.tile, 0)[task] != tile)
    if elsewhere.any():
        row = np.argmax(elsewhere)
        end = "dst" if name == "feeds" and trace.messages.kind[row] == Kind.SEND else "src"
        raise InputError(
            f"{table} {row}: {name} names task {task[row]}, which runs on tile "
            f"{trace.tasks.tile[task[row]]}, but {end} is {tile[row]}; make them the same"
        )


def check_groups(messages: Messages, source: str, lines: np.ndarray | None = None) -> None:
    """Refuse a multicast or a sum whose rows disagree, and a row that is in one of each.

    A row is named by its number or, given `lines`, by its line in a file.
    """

    def name_of(row: int) -> str:
        return f"message {row}" if lines is None else f"line {lines[row]}"

    where = f"{source}:" if lines is None else f"{source},"
    for kind, shared in _SHARED_BY_GROUP.items():
        ids = getattr(messages, kind)
        _check_range(f"{source}: message", kind, ids, NO_GROUP, MAX_GROUP_ID)
        rows, group, first_row = find_groups(ids)
        for row in rows[messages.kind[rows] >= _FIRST_BARRED[kind]][:1]:
            barred = Kind(messages.kind[row]).name.lower()
            raise InputError(
                f"{where} {name_of(row)}: a {barred} cannot be in a {kind}; remove its id"
            )
        for name in (*shared, "network"):
            column = getattr(messages, name)
            differing = np.flatnonzero(column[rows] != column[first_row[group]])
            if len(differing):
                row, first = rows[differing[0]], first_row[group[differing[0]]]
                raise InputError(
                    f"{where} {name_of(row)}: {name} is {column[row]}, but {name_of(first)} of the "
                    f"same {kind} ({ids[row]}) has {column[first]}; give the rows of one {kind} "
                    f"the same {listed(shared if name in shared else (name,))}, or different ids"
                )
    in_both = (messages.multicast != NO_GROUP) & (messages.sum != NO_GROUP)
    if in_both.any():
        raise InputError(
            f"{where} {name_of(int(in_both.argmax()))}: it is in both a multicast and a sum; "
            "remove one id, and let a task that the sum feeds send the multicast"
        )


def check_no_cycle(trace: Trace, source: str, task_names: Sequence[object] = ()) -> None:
    """Refuse tasks that wait for each other. Without `task_names` they are named by row."""
    messages, n_tasks = trace.messages, len(trace.tasks)
    sums = find_groups(messages.sum, messages.bytes > 0)
    after, feeds = dependencies_with_sums(messages, n_tasks, sums)
    cycle = find_cycle(after, feeds, n_tasks + len(sums.first_row))
    if not cycle:
        return

    def name_of(task: int) -> str:
        if task >= n_tasks:
            return f"sum {messages.sum[sums.first_row[task - n_tasks]]}"
        return str(task_names[task] if len(task_names) else task)

    names = [*map(name_of, cycle[:_NAMED_TASKS]), *["..."] * (len(cycle) > _NAMED_TASKS)]
    raise InputError(
        f"{source}: dependency cycle among tasks {' -> '.join([*names, names[0]])}; "
        "remove one of the messages that join them"
    )


def find_cycle(after: np.ndarray, feeds: np.ndarray, n_tasks: int) -> list[int]:
    """Return the tasks on some cycle of the edges from `after` to `feeds`, or an empty list."""
    joins = (after != NO_TASK) & (feeds != NO_TASK)
    after, feeds = after[joins], feeds[joins]
    if (after < feeds).all():
        return []
    leads_to = sparse.csr_array((np.ones(len(after), bool), (after, feeds)), (n_tasks, n_tasks))
    _, component = connected_components(leads_to, connection="strong")
    on_cycle = component[after] == component[feeds]
    if not on_cycle.any():
        return []
    successor = np.full(n_tasks, NO_TASK)
    successor[after[on_cycle]] = feeds[on_cycle]
    position: dict[int, int] = {}
    task = int(after[on_cycle][0])
    while task not in position:
        position[task] = len(position)
        task = int(successor[task])
    return list(position)[position[task] :]
