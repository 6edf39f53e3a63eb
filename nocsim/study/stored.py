"""Folders of results: what `compare` and `run` write, and reading those and sweep stores back."""

import dataclasses
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.base.files import MANIFEST, check_folder_target, read_manifest, writing_folder
from nocsim.study.results import Comparison, Skipped
from nocsim.study.run_file import read_run, write_run
from nocsim.study.sweeps.store import STORE_KIND, STORE_VERSION, Store

RESULT_KIND = "result"
RESULT_VERSION = 1

Draw = Callable[[Path], object]
"""Writes tables, figures and a report into a folder."""


def check_results_target(folder: str | Path, report_files: Iterable[str] = ()) -> None:
    """Refuse now, before long work, a folder that `write_results` would refuse."""
    check_folder_target(folder, RESULT_KIND, report_files)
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
            write_run(_run_path(scratch, index), run)
        draw(scratch)


def replace_report(comparison: Comparison, folder: str | Path, draw: Draw) -> None:
    """Draw the report afresh in a folder of results or in a sweep's store."""
    if _is_store(folder):
        details = {"command": comparison.command, "baseline": comparison.baseline}
        Store(folder).write_report(draw, details)
    else:
        write_results(comparison, folder, draw)


def load_results(folder: str | Path, *, baseline: str | None = None) -> Comparison:
    """Return what `compare` or `run` stored in a folder, or every point in a sweep's store.

    `baseline` names another mapper for the speed-ups to be over.
    """
    if _is_store(folder):
        manifest = read_manifest(folder, STORE_KIND, STORE_VERSION)
        stored = Store(folder).load()
    else:
        manifest = read_manifest(folder, RESULT_KIND, RESULT_VERSION)
        try:
            runs = (read_run(_run_path(Path(folder), index)) for index in range(manifest["runs"]))
            stored = Comparison(tuple(runs), tuple(Skipped(**case) for case in manifest["skipped"]))
        except (KeyError, TypeError):
            raise InputError(f"{Path(folder, MANIFEST)}: damaged; run it again") from None
    if baseline is None and any(run.mapper == manifest.get("baseline") for run in stored.runs):
        baseline = manifest["baseline"]
    return dataclasses.replace(
        stored, baseline=baseline or "", command=str(manifest.get("command", ""))
    )


def _run_path(folder: Path, index: int) -> Path:
    return folder / "runs" / f"{index}.npz"


def _is_store(folder: str | Path) -> bool:
    # Whatever is wrong with the manifest, `read_manifest` will say.
    with suppress(OSError, ValueError, KeyError, TypeError):
        return bool(json.loads(Path(folder, MANIFEST).read_bytes())["kind"] == STORE_KIND)
    return False
