"""A sweep's store: the folder that holds its finished points (runs) and their placements.

Each is a file named by its key, a hash of all that it depends on. These files are written whole and
never changed, so several sweeps can add to one store at once. The index, which lists the points,
and the report are shared, and are written under a lock.
"""

import dataclasses
import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.presets import preset_files
from nocsim.base.settings import Settings
from nocsim.gnn import Placement
from nocsim.io import MANIFEST, check_folder_target, read_manifest, writing_file, writing_folder
from nocsim.mapping import MAPPERS
from nocsim.study.results import Comparison
from nocsim.study.run_file import read_run, reading_archive, write_archive, write_run
from nocsim.study.runs import Case, Run, Skipped
from nocsim.study.sweeps.keys import omitted_defaults
from nocsim.study.training import TimedPlacement

STORE_KIND = "sweep"
STORE_VERSION = 2

_INDEX = "index.json"
_INDEX_SIGNATURE = b'"nocsim_points"'
_FAILURE_SIGNATURE = b'"reason"'
_LOCK_WAIT_SECONDS = 3600
_PRESETS = frozenset(preset_files("topologies"))


@dataclass(frozen=True, kw_only=True, eq=False)
class IndexEntry(Case):
    """A point, as the index lists it."""

    key: str
    contents: Mapping[str, str]
    """A hash of what each name stood for: under `graph`, `wafer`, `mapper`, or a plug-in's name."""
    before_planning: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """If the mapper is `plan`, the settings that it may choose, with the values that they had."""


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def check(self, report_files: Iterable[str] = ()) -> None:
        """Refuse a folder that cannot be this store."""
        check_folder_target(self.folder, STORE_KIND)
        if (self.folder / MANIFEST).exists():
            read_manifest(self.folder, STORE_KIND, STORE_VERSION)
            with self._locked():  # Another sweep may be half way through replacing the report.
                check_folder_target(self.folder, STORE_KIND, report_files)
        elif not (self.folder / ".lock").exists():
            check_folder_target(self.folder, STORE_KIND, [_INDEX, *report_files])

    def register(self, entries: Sequence[IndexEntry]) -> None:
        """Add points to the index, and drop the older points that they replace."""
        with self._locked():
            if not (self.folder / MANIFEST).exists():
                with writing_folder(self.folder, STORE_KIND, STORE_VERSION):
                    pass
            kept = _not_replaced(self.entries(), entries)
            listed = [dataclasses.asdict(entry) for entry in [*entries, *kept]]
            with writing_file(self.folder / _INDEX, _INDEX_SIGNATURE) as scratch:
                scratch.write_text(json.dumps({"nocsim_points": listed}), "utf-8")

    def entries(self) -> list[IndexEntry]:
        path = self.folder / _INDEX
        if not path.exists():
            return []
        try:
            return [IndexEntry(**entry) for entry in json.loads(path.read_bytes())["nocsim_points"]]
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{path}: damaged; delete it, and run the sweep again") from None

    def find_run(self, key: str) -> Run | None:
        """Return a stored point. One that is damaged, as by a power cut, counts as not done."""
        try:
            return read_run(self._point(key))
        except InputError:
            return None

    def add_run(self, key: str, run: Run) -> None:
        if _clear_for_writing(self._point(key), lambda: self.find_run(key)):
            write_run(self._point(key), run)
        self._failure(key).unlink(missing_ok=True)

    def find_placement(self, key: str) -> tuple[Placement, float] | None:
        """Return a stored placement and the seconds that its mapper took."""
        try:
            with reading_archive(self._placement(key)) as (record, arrays):
                placement = Placement(arrays["tile_of"], record["dataflow"])
                return placement, record["map_seconds"]
        except InputError:
            return None

    def add_placement(self, key: str, mapped: TimedPlacement) -> None:
        if _clear_for_writing(self._placement(key), lambda: self.find_placement(key)):
            record = {"dataflow": mapped.placement.dataflow_name, "map_seconds": mapped.seconds}
            write_archive(self._placement(key), record, {"tile_of": mapped.placement.tile_of})

    def add_failure(self, key: str, case: Skipped) -> None:
        with writing_file(self._failure(key), _FAILURE_SIGNATURE) as scratch:
            scratch.write_text(json.dumps({"reason": case.reason, "failed": case.failed}), "utf-8")

    def load(self) -> Comparison:
        """Return every listed point that has been tried."""
        read_manifest(self.folder, STORE_KIND, STORE_VERSION)
        runs, skipped, asked = [], [], []
        for entry in self.entries():
            if self._point(entry.key).exists():
                runs.append(dataclasses.replace(read_run(self._point(entry.key)), **entry.case()))
                asked.append({**runs[-1].settings, **entry.before_planning})
            elif self._failure(entry.key).exists():
                skipped.append(self._read_failure(entry))
        return Comparison(tuple(_with_differences_varied(runs, asked)), tuple(skipped))

    def write_report(self, draw: Callable[[Path], object], details: Mapping[str, Any]) -> None:
        with self._locked():
            with writing_folder(self.folder, STORE_KIND, STORE_VERSION, details) as scratch:
                draw(scratch)
            for left_by_a_killed_sweep in self.folder.glob(".*.partial"):
                shutil.rmtree(left_by_a_killed_sweep, ignore_errors=True)

    def _point(self, key: str) -> Path:
        return self.folder / "points" / f"{key}.npz"

    def _placement(self, key: str) -> Path:
        return self.folder / "placements" / f"{key}.npz"

    def _failure(self, key: str) -> Path:
        return self.folder / "failures" / f"{key}.json"

    def _read_failure(self, entry: IndexEntry) -> Skipped:
        path = self._failure(entry.key)
        try:
            return Skipped(**entry.case(), **json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(f"{path}: damaged; delete it, and run the sweep again") from None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the store's lock. SQLite's is portable, and is freed if its holder dies."""
        path = self.folder / ".lock"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS)
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{path}: cannot lock the store ({error}); use another") from None
        with closing(connection):
            yield


def _clear_for_writing(path: Path, read: Callable[[], object | None]) -> bool:
    """Remove a damaged file. Return False if a sound one is there, stored by another sweep."""
    if path.is_file():
        if read() is not None:
            return False
        path.unlink(missing_ok=True)
    return True


def _not_replaced(old: Sequence[IndexEntry], new: Sequence[IndexEntry]) -> list[IndexEntry]:
    """Return the old points that are neither among the new ones nor made from an outdated input."""
    keys = {entry.key for entry in new}
    current = {content for entry in new for content in _contents(entry)}
    names = {name for name, _ in current}
    return [
        entry
        for entry in old
        if entry.key not in keys
        and not any(name in names for name, _ in set(_contents(entry)) - current)
    ]


def _contents(entry: IndexEntry) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the name and the hash of each input. A new hash under a name outdates the old one."""
    for role, digest in entry.contents.items():
        name = getattr(entry, role, "")
        if name in MAPPERS or name.lower() in _PRESETS:
            # An upgrade changed it, and not the user, so points that are not run again stay.
            yield (role, entry.graph, entry.wafer, entry.mapper), digest
        else:
            yield (role, name), digest


def _with_differences_varied(runs: Sequence[Run], asked: Sequence[Settings]) -> list[Run]:
    """Mark as varied each setting in which the runs differ: several sweeps may share a store.

    `asked` has each run's settings as its sweep gave them, without what the planner then chose.
    """
    defaults = omitted_defaults()
    asked = [{**defaults, **settings} for settings in asked]
    varied = dict.fromkeys(key for run in runs for key in run.varied)
    first: dict[tuple[str, str], Settings] = {}
    for run, settings in zip(runs, asked, strict=True):
        other = first.setdefault((run.graph, run.wafer), settings)
        keys = sorted({*other, *settings})
        varied |= dict.fromkeys(key for key in keys if other.get(key) != settings.get(key))
    return [
        dataclasses.replace(
            run,
            settings={**defaults, **run.settings},
            varied={key: settings.get(key, run.varied.get(key)) for key in varied},
        )
        for run, settings in zip(runs, asked, strict=True)
    ]
