"""Writing and reading folders of results, and reading a sweep's store as if it were one."""

import dataclasses
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError
from nocsim.io import (
    MANIFEST,
    check_folder_target,
    digest,
    read_manifest,
    stored_file,
    writing_folder,
)
from nocsim.study.results import Comparison
from nocsim.study.run_file import read_run, write_run
from nocsim.study.runs import Run, Skipped
from nocsim.study.sweeps.store import STORE_KIND, STORE_VERSION, Store

RESULT_KIND = "result"
RESULT_VERSION = 2

_NOT_REDRAWN = re.compile(r"(plan|what_if)\.\w+")
"""The files of `plan` and `explain`, which the stored runs are not enough to make again."""

Draw = Callable[[Path], object]
"""Writes tables, figures and a report into a folder."""


def check_results_target(folder: str | Path, report_files: Iterable[str] = ()) -> None:
    """Refuse now, before long work, a folder that `write_results` would refuse."""
    names = [_run_name(0), *report_files]
    earlier = check_folder_target(folder, RESULT_KIND, names)
    # The other names depend on the results, but are likely to be those of the last time.
    suffixes = tuple(Path(name).suffix for name in names)
    check_folder_target(folder, RESULT_KIND, [name for name in earlier if name.endswith(suffixes)])
    if (Path(folder) / MANIFEST).exists():
        read_manifest(folder, RESULT_KIND, RESULT_VERSION)


def write_results(comparison: Comparison, folder: str | Path, draw: Draw) -> None:
    """Write the runs and their report, whole or not at all."""
    check_results_target(folder)
    details = {
        "command": comparison.command,
        "baseline": comparison.baseline,
        "runs": len(comparison.runs),
        "skipped": [dataclasses.asdict(case) for case in comparison.skipped],
    }
    with writing_folder(folder, RESULT_KIND, RESULT_VERSION, details) as scratch:
        for index, run in enumerate(comparison.runs):
            write_run(scratch / _run_name(index), run)
        draw(scratch)


def replace_report(comparison: Comparison, folder: str | Path, draw: Draw) -> None:
    """Draw the report afresh in a folder of results or in a sweep's store."""
    if _is_store(folder):
        details = {"command": comparison.command, "baseline": comparison.baseline}
        Store(folder).write_report(draw, details)
        return

    def draw_and_keep(scratch: Path) -> None:
        draw(scratch)
        manifest = read_manifest(folder, RESULT_KIND, RESULT_VERSION)
        for name in filter(_NOT_REDRAWN.fullmatch, manifest["files"]):
            if digest(file := stored_file(folder, manifest, name)) == manifest["files"][name]:
                shutil.copyfile(file, scratch / name)

    write_results(comparison, folder, draw_and_keep)


def load_results(folder: str | Path, *, baseline: str | None = None) -> Comparison:
    """Return what `compare` or `run` stored in a folder, or every point in a sweep's store.

    `baseline` names another mapper for the speed-ups to be over.
    """
    if not os.path.isdir(folder):  # noqa: PTH112 (pathlib raises on a long name)
        raise InputError(
            f"{folder}: no such folder; give one that `nocsim compare` or `nocsim sweep` wrote"
        )
    if _is_store(folder):
        manifest = read_manifest(folder, STORE_KIND, STORE_VERSION)
        stored = Store(folder).load()
    else:
        manifest = read_manifest(folder, RESULT_KIND, RESULT_VERSION)
        try:
            runs = (_read_run(folder, manifest, index) for index in range(manifest["runs"]))
            stored = Comparison(tuple(runs), tuple(Skipped(**case) for case in manifest["skipped"]))
        except (KeyError, TypeError):
            raise InputError(f"{Path(folder, MANIFEST)}: damaged; run it again") from None
    cases = [*stored.runs, *stored.skipped]
    if baseline is None and any(case.mapper == manifest.get("baseline") for case in cases):
        baseline = manifest["baseline"]
    return dataclasses.replace(
        stored, baseline=baseline or "", command=str(manifest.get("command", ""))
    )


def _run_name(index: int) -> str:
    return f"runs/{index}.npz"


def _read_run(folder: str | Path, manifest: Mapping[str, Any], index: int) -> Run:
    path = stored_file(folder, manifest, _run_name(index))
    run = read_run(path)
    if digest(path) != manifest["files"].get(_run_name(index)):
        raise InputError(f"{path}: changed since nocsim wrote it; delete it, and run it again")
    return run


def _is_store(folder: str | Path) -> bool:
    # Whatever is wrong with the manifest, `read_manifest` will say.
    with suppress(OSError, ValueError, KeyError, TypeError):
        return bool(json.loads(Path(folder, MANIFEST).read_bytes())["kind"] == STORE_KIND)
    return False
