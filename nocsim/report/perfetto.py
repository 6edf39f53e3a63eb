"""A step's timeline in the JSON trace format that Perfetto and chrome://tracing open.

The format counts microseconds. One stands for a cycle, so that no time is ever rounded.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nocsim.base.errors import InputError, warn
from nocsim.engine import Result
from nocsim.io import check_file_target, writing_file
from nocsim.study import Run

MAX_MESSAGES = 500_000  # About 130 MB. Browsers struggle with much more.

_CREATOR = '"creator":"nocsim"'
_TILES, _LINKS, _MESSAGES = 1, 2, 3  # Each is shown as a process.
_ROWS_AT_ONCE = 50_000


def check_perfetto_target(path: str | Path) -> None:
    """Refuse a path that `write_perfetto` would refuse. Call it before long work."""
    check_file_target(path, _CREATOR.encode())


def write_perfetto(result: Result | Run, path: str | Path) -> None:
    """Write a simulation, or a run's first step, as a timeline. A cycle shows as a microsecond.

    It has a track of tasks for each tile, the links' load, and each tile's messages from
    injection to delivery. A stored run has no messages.
    """
    tasks, messages, link_flits, bin_cycles, cycles = _parts(result)
    with (
        writing_file(path, _CREATOR.encode()) as scratch,
        scratch.open("w", encoding="ascii") as file,
    ):
        file.write('{"traceEvents":[\n')
        events = [*_track_names(tasks), *_link_counters(link_flits, bin_cycles, cycles)]
        file.write(",\n".join(map(json.dumps, events)))
        for table, as_events in ((tasks, _task_events), (messages, _message_events)):
            for first in range(0, len(table), _ROWS_AT_ONCE):
                file.write(",\n" + ",\n".join(as_events(table[first : first + _ROWS_AT_ONCE])))
        file.write(f'\n],"otherData":{{{_CREATOR}}}}}\n')


def _parts(result: Result | Run) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray, int, int]:
    if isinstance(result, Run) and result.step is None:
        step = result.detail.step
        loads = step.link_flits_by_bin, step.bin_cycles, step.cycles
        return result.detail.tasks, pd.DataFrame(), *loads
    whole = result.step if isinstance(result, Run) else result
    if not isinstance(whole, Result):
        raise InputError(
            f"a timeline is of one run, not a {type(result).__name__}; "
            "pass one, such as comparison.runs[0]"
        )
    messages = whole.messages[whole.messages["bytes"] > 0]
    if len(messages) > MAX_MESSAGES:
        warn(f"the timeline shows the first {MAX_MESSAGES:,} of {len(messages):,} messages sent")
        messages = messages.nsmallest(MAX_MESSAGES, "injected")
    tasks = whole.tasks[whole.trace.tasks.processor == 0]  # Those on one track must not overlap.
    tasks = tasks[tasks["finished"] > tasks["started"]]
    return tasks, messages, whole.link_flits_by_bin, whole.bin_cycles, whole.cycles


def _track_names(tasks: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for pid, name in ((_TILES, "Tiles"), (_LINKS, "Links"), (_MESSAGES, "Messages")):
        yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}
    for tile in np.unique(tasks["tile"]).tolist():
        track = {"pid": _TILES, "tid": _thread(tile)}
        yield {"ph": "M", "name": "thread_name", **track, "args": {"name": f"tile {tile}"}}


def _thread(tile: Any) -> Any:
    """Return a tile's thread id. It is high, as Perfetto reserves 0 and the processes' ids."""
    return tile + 100_000


def _link_counters(flits: np.ndarray, bin_cycles: int, cycles: int) -> Iterator[dict[str, Any]]:
    if not flits.size:
        return
    for index, start in enumerate([*range(0, cycles, bin_cycles), cycles]):
        span = min(bin_cycles, cycles - start)
        rates = flits[index] / span if span else np.zeros(1)
        levels = {"on the busiest link": rates.max(), "on the mean link": rates.mean()}
        yield {"ph": "C", "name": "flits per cycle", "pid": _LINKS, "ts": start, "args": levels}


def _task_events(tasks: pd.DataFrame) -> "pd.Series[str]":
    return _filled(
        f'{{"ph":"X","pid":{_TILES},"tid":@,"name":@,"ts":@,"dur":@}}',
        _thread(tasks["tile"].astype(np.int64)),
        _quoted(tasks["phase"]),
        tasks["started"],
        tasks["finished"] - tasks["started"],
    )


def _message_events(messages: pd.DataFrame) -> "pd.Series[str]":
    """Return a begin and an end event for each message. Only such pairs may overlap on a track."""
    shared = f'"pid":{_MESSAGES},"tid":{_MESSAGES},"cat":"message","name":"from tile @"'
    shared += ',"id2":{"local":"@"},"ts":@'
    names = messages["src"], messages.index.to_series()
    return _filled(
        f'{{"ph":"b",{shared},"args":{{"to tile":@,"bytes":@,"phase":@,"released":@}}}},\n'
        f'{{"ph":"e",{shared}}}',
        *names,
        messages["injected"],
        messages["dst"],
        messages["bytes"],
        _quoted(messages["phase"]),
        messages["released"],
        *names,
        messages["delivered"],
    )


def _quoted(names: pd.Series) -> pd.Series:
    return names.astype("category").cat.rename_categories(json.dumps)


def _filled(template: str, *columns: pd.Series) -> "pd.Series[str]":
    """Return the template once for each row, with the columns' values in place of its @ signs."""
    first, *rest = template.split("@")
    lines: Any = first
    for column, text in zip(columns, rest, strict=True):
        lines = lines + column.astype(str) + text
    return lines
