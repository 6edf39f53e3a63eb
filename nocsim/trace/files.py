"""Traces on disk: a folder of two CSV tables, or one CSV file of messages."""

from pathlib import Path
from typing import Any

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.io import (
    MANIFEST,
    SOURCE_NAMES,
    TARGET_NAMES,
    UNKNOWN,
    Cells,
    Table,
    check_folder_target,
    read_manifest,
    read_table,
    stored_file,
    write_csv,
    writing_folder,
)
from nocsim.trace.checks import (
    MAX_CYCLE,
    MAX_GROUP_ID,
    MAX_MESSAGE_BYTES,
    MAX_NETWORK,
    MAX_PROCESSOR,
    check_groups,
    check_no_cycle,
)
from nocsim.trace.tables import NO_TASK, OPTIONAL_COLUMNS, Kind, Messages, Tasks, Trace

KIND = "trace"
FORMAT_VERSION = 1
TASKS_FILE = "tasks.csv"
MESSAGES_FILE = "messages.csv"

_DEFAULT_PHASE = "traffic"
# "time" and "size" are left out, since they do not say their unit.
_TRAFFIC = {
    "cycle": ("cycles", "zyklus", "takt", "ciclo", "周期"),
    "src": SOURCE_NAMES,
    "dst": TARGET_NAMES,
    "bytes": ("byte", "sizebytes", "nbytes", "octets", "字节"),
}
_MESSAGES = {**_TRAFFIC, "after": (), "feeds": (), "phase": ()}
_OPTIONAL = {"multicast": ("multicastid",), "sum": ("sumid",), "kind": (), "network": ()}
_MAX_IDS = {"multicast": MAX_GROUP_ID, "sum": MAX_GROUP_ID, "network": MAX_NETWORK}
_KIND_WORDS = [kind.name.lower() for kind in Kind]
_TASKS = {"task": ("taskid", "id", "name"), "tile": (), "cycles": ("duration",), "phase": ()}
_PROCESSOR = {"processor": ("processorid",)}
_NO_TASK_WORDS = ("", "-1", "-1.0", "-1,0", "-", "none", "nan", "na", "null", "<na>")


def read_trace(path: str | Path, tile_alive: np.ndarray | None = None) -> Trace:
    """Read a trace folder, or one CSV file with the columns cycle, src, dst and bytes.

    Either may also have the columns multicast, sum, kind and network, whose cells may be empty.
    Given `tile_alive`, a tile that is dead or out of range is refused with its line.
    """
    if Path(path).is_dir():
        return _read_folder(Path(path), tile_alive)
    table = read_table(path, _TRAFFIC | _OPTIONAL, optional=tuple(_OPTIONAL))
    if not table.layout.is_named:  # Only a header can make a column an optional one.
        table = read_table(table.text, _TRAFFIC)
    _check_header(table, _TRAFFIC)
    table.warn_of_ignored_columns(
        f"a trace in one file has the columns {', '.join(_TRAFFIC | _OPTIONAL)}, and dependencies "
        f"need a folder with {TASKS_FILE} and {MESSAGES_FILE}"
    )
    if not len(table):
        raise InputError(f"{path}: the file has a header but no messages; add some")
    if Path(path).name == MESSAGES_FILE and Path(path).with_name(TASKS_FILE).exists():
        warn(f"{path} was read without its tasks; give its folder to run them too")
    messages = Messages.of(**_traffic(table, tile_alive))
    check_groups(messages, table.text.name, table.lines)
    return Trace(messages)


def check_trace_target(folder: str | Path) -> None:
    """Refuse now, before long work, a folder that `write_trace` would refuse."""
    check_folder_target(folder, KIND, (TASKS_FILE, MESSAGES_FILE))


def write_trace(trace: Trace, folder: str | Path) -> None:
    """Write `tasks.csv` and `messages.csv`, whole or not at all."""
    import pandas as pd

    if not isinstance(trace, Trace):
        raise InputError(f"a {type(trace).__name__} is not a trace; give Trace(messages, tasks)")
    check_trace_target(folder)
    messages = trace.messages.columns()
    for name, unused in OPTIONAL_COLUMNS.items():
        if (messages[name] == unused).all():
            del messages[name]
    if "kind" in messages:
        messages["kind"] = np.array(_KIND_WORDS)[messages["kind"]]
    tasks = {"task": np.arange(len(trace.tasks)), **trace.tasks.columns()}
    if not trace.tasks.processor.any():
        del tasks["processor"]
    in_order = {name: messages[name] for name in _MESSAGES | _OPTIONAL if name in messages}
    tables = {TASKS_FILE: tasks, MESSAGES_FILE: in_order}
    details = {
        "phases": list(trace.phases),
        "tasks": len(trace.tasks),
        "messages": len(trace.messages),
    }
    with writing_folder(folder, KIND, FORMAT_VERSION, details) as scratch:
        for name, columns in tables.items():
            phase = pd.Categorical(trace.phases).take(columns["phase"])
            write_csv(pd.DataFrame({**columns, "phase": phase}), scratch / name)


def _read_folder(folder: Path, tile_alive: np.ndarray | None) -> Trace:
    manifest = read_manifest(folder, KIND, FORMAT_VERSION) if (folder / MANIFEST).exists() else {}
    phases = _stored_phases(folder, manifest)
    messages_file, tasks_file = (
        _find(folder, manifest, name) for name in (MESSAGES_FILE, TASKS_FILE)
    )
    if messages_file is None or (manifest and tasks_file is None):
        raise InputError(
            f"{folder}: no {TASKS_FILE if messages_file else MESSAGES_FILE} in this folder; "
            f"give a folder with {TASKS_FILE} and {MESSAGES_FILE}, or one CSV file"
        )
    tasks, task_ids = Tasks.of(), np.empty(0, np.int64)
    if tasks_file:
        tasks, task_ids = _read_tasks(tasks_file, phases, tile_alive)
    optional = "cycle", "after", "feeds", "phase", *_OPTIONAL
    table = read_table(messages_file, _MESSAGES | _OPTIONAL, optional=optional)
    _check_header(table, _MESSAGES, must_be_named=True)
    table.warn_of_ignored_columns(f"a message's columns are {', '.join(_MESSAGES | _OPTIONAL)}")
    columns = _traffic(table, tile_alive)
    is_answered = np.broadcast_to(columns.get("kind", Kind.SEND) != Kind.SEND, len(table))
    for column, at_src in ("after", np.ones(len(table), bool)), ("feeds", is_answered):
        if column in table:
            tiles = np.where(at_src, columns["src"], columns["dst"])
            columns[column] = _task_column(table[column], task_ids, tasks, at_src, tiles)
    messages = Messages.of(**columns, phase=_phase_column(table, phases))
    for name, count in ("tasks", len(tasks)), ("messages", len(messages)):
        if manifest.get(name, count) != count:
            warn(f"{folder} was written with {manifest[name]} {name}, and now has {count}")
    trace = Trace(messages, tasks, tuple(phases) or (_DEFAULT_PHASE,))
    check_groups(messages, table.text.name, table.lines)
    check_no_cycle(trace, str(messages_file), task_ids.tolist())
    return trace


def _find(folder: Path, manifest: dict[str, Any], name: str) -> Path | None:
    """Return the folder's file of this name, in any case and perhaps compressed."""
    names = (name, f"{name}.gz", f"{name}.bz2", f"{name}.xz")
    try:
        if (stored := stored_file(folder, manifest, name)).exists():
            return stored
        return next((f for f in sorted(folder.iterdir()) if f.name.lower() in names), None)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; make the folder readable") from None


def _stored_phases(folder: Path, manifest: dict[str, Any]) -> list[str]:
    phases = manifest.get("phases", [])
    if not isinstance(phases, list) or not all(isinstance(name, str) for name in phases):
        raise InputError(
            f"{folder / MANIFEST}: phases is not a list of names; correct or remove it"
        )
    return phases


def _check_header(table: Table, columns: dict[str, Any], must_be_named: bool = False) -> None:
    """Refuse columns without known names, or warn if their usual order is the only reading."""
    if table.layout.is_named:
        return
    names = ",".join(columns)
    if must_be_named or table.layout.n_spare:
        line = (table.layout.header or table.layout.body[0]).line
        raise table.text.error(line, f"the columns are not named; put the header {names} on top")
    if table.layout.header is None and table.layout.body[0].is_column_numbers:
        doubt = "this row may be a message, or the numbers that pandas gives to columns"
        raise table.error(0, f"{doubt}; put the header {names} above it, or in its place")
    warn(f"{table.text.name}: no header names the columns, so they were taken to be {names}")


def _read_tasks(
    path: Path, phases: list[str], tile_alive: np.ndarray | None
) -> tuple[Tasks, np.ndarray]:
    table = read_table(path, _TASKS | _PROCESSOR, optional=("task", "phase", "processor"))
    _check_header(table, _TASKS, must_be_named=True)
    table.warn_of_ignored_columns(f"a task's columns are {', '.join(_TASKS | _PROCESSOR)}")
    tasks = Tasks.of(
        tile=read_tiles(table["tile"], tile_alive),
        cycles=_within(table["cycles"], MAX_CYCLE),
        phase=_phase_column(table, phases),
        processor=_within(table["processor"], MAX_PROCESSOR) if "processor" in table else 0,
    )
    if "task" not in table:
        return tasks, np.arange(len(tasks))
    number, ids = table["task"].ids()
    _, first = np.unique(number, return_index=True)
    is_repeat = first[number] != np.arange(len(number))
    table["task"].refuse(is_repeat, "is in an earlier row too; give each task its own id")
    return tasks.take(first), ids


def _traffic(table: Table, tile_alive: np.ndarray | None) -> dict[str, np.ndarray]:
    columns = {end: read_tiles(table[end], tile_alive) for end in ("src", "dst")}
    columns["bytes"] = _within(table["bytes"], MAX_MESSAGE_BYTES)
    if "cycle" in table:
        # A message that waits for a task needs no cycle of its own.
        columns["cycle"] = _within(table["cycle"], MAX_CYCLE, 0 if "after" in table else None)
    for name, most in _MAX_IDS.items():
        if name in table:
            columns[name] = ids = table[name].wholes(empty=OPTIONAL_COLUMNS[name])
            fault = f"is out of range; use 0 to {most:,}, or leave the cell empty"
            table[name].refuse((ids < OPTIONAL_COLUMNS[name]) | (ids > most), fault)
    if "kind" in table:
        columns["kind"] = _kinds(table)
    return columns


def _kinds(table: Table) -> np.ndarray:
    """Read the column `kind`, unless it has words of the user's own."""
    cells, kinds = table["kind"], np.zeros(len(table), np.int64)
    if not cells.is_one_of(["", *_KIND_WORDS]).all():
        words = ", ".join(_KIND_WORDS)
        warn(f"{table.text.name}: the column kind is ignored, since it has words besides {words}")
        return kinds
    for kind, word in enumerate(_KIND_WORDS):
        kinds[cells.is_one_of([word])] = kind
    return kinds


def _within(cells: Cells, limit: int, empty: int | None = None) -> np.ndarray:
    values = cells.wholes(empty)
    cells.refuse((values < 0) | (values > limit), f"is out of range; use 0 to {limit:,}")
    return values


def read_tiles(cells: Cells, tile_alive: np.ndarray | None) -> np.ndarray:
    """Return a column of tile ids, refusing by line one that the wafer does not have alive."""
    tiles = cells.wholes()
    if tile_alive is None:
        cells.refuse(tiles < 0, "is not a tile; tiles are counted from 0")
        return tiles
    last = len(tile_alive) - 1
    cells.refuse((tiles < 0) | (tiles > last), f"is not a tile of this wafer; use 0 to {last}")
    cells.refuse(~np.asarray(tile_alive, bool)[tiles], "is a dead tile; use a live one")
    return tiles


def _task_column(
    cells: Cells, task_ids: np.ndarray, tasks: Tasks, at_src: np.ndarray, tiles: np.ndarray
) -> np.ndarray:
    """Return the task that each cell names, which must run on its entry of `tiles`."""
    task = cells.look_up(task_ids)
    is_named = task != UNKNOWN
    cells.refuse(
        ~is_named & ~cells.is_one_of(_NO_TASK_WORDS),
        f"is not a task of {TASKS_FILE}; name one, or leave the cell empty",
    )
    elsewhere = is_named & (np.append(tasks.tile, 0)[task] != tiles)
    if elsewhere.any():
        row = int(np.argmax(elsewhere))
        end = "src" if at_src[row] else "dst"
        fault = f"runs on tile {tasks.tile[task[row]]}, but {end} is {tiles[row]}"
        raise cells.error(row, f"{fault}; make them the same")
    return np.where(is_named, task, NO_TASK)


def _phase_column(table: Table, phases: list[str]) -> np.ndarray:
    """Return each row's index into `phases`, which gains the names that it lacks."""
    index, names = np.zeros(len(table), np.int64), [""][: len(table)]
    if "phase" in table:
        index, names = table["phase"].labels()
    known = {name.strip(): number for number, name in enumerate(phases)}
    numbers = []
    for name in names:
        name = name if name or name in known else _DEFAULT_PHASE
        if name not in known:
            known[name] = len(phases)
            phases.append(name)
        numbers.append(known[name])
    return np.array(numbers, np.int64)[index]
