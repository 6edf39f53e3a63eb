"""Writing files and folders whole or not at all, and never over someone else's."""

import hashlib
import json
import mmap
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.interrupts import defer_interrupt, tidy_on_interrupt

MANIFEST = "nocsim.json"
_SIGNATURE_SPAN_BYTES = 4096
_FILE_SUFFIXES = (".csv", ".html", ".json", ".md", ".pdf", ".png", ".svg", ".tex")


def check_file_target(path: str | Path, signature: bytes) -> None:
    """Refuse a path that cannot be written, or holds a file that is not an earlier output.

    `signature` is what every such output has: its whole first line, or a creator tag near its
    start or end. Call this before long work, so that the refusal is quick.
    """
    path = Path(path)
    with _reporting(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder; give a file name")
        _check_writable(path)
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"{path} is not a regular file; give a file name")
        if path.stat().st_size and not _is_signed(path, signature):
            raise _not_ours(path)


def _is_signed(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if signature.endswith(b"\n"):
            return data[: len(signature)] == signature
        # A PDF's creator tag stands just before its cross-reference table, which may be long.
        end = max(0, data.rfind(b"\nxref\n")) if data[:5] == b"%PDF-" else len(data)
        tail = data[max(0, end - _SIGNATURE_SPAN_BYTES) : end]
        return signature in data[:_SIGNATURE_SPAN_BYTES] or signature in tail


def check_not_an_input(path: str | Path, *inputs: str | Path | None) -> None:
    """Refuse to write over an input, even one that looks like an earlier output."""
    for source in filter(None, inputs):
        try:
            is_input = Path(path).samefile(source)
        except (OSError, ValueError):  # One of the two is no file.
            continue
        if is_input:
            raise InputError(f"{path} is also an input of this command; choose another path")


@contextmanager
def writing_file(path: str | Path, signature: bytes) -> Iterator[Path]:
    """Give a scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    check_file_target(path, signature)
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    with tidy_on_interrupt(), _reporting(path):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def check_folder_target(path: str | Path, kind: str, names: Iterable[str] = ()) -> dict[str, str]:
    """Refuse a folder that cannot take an output of this kind with files of these names.

    Returns the digests of the files that an earlier output left there, by name.
    """
    if path == "":  # As an unset shell variable gives. It would mean the working folder.
        raise InputError("the output folder's name is empty; give one, or . for the working folder")
    path = Path(path)
    with _reporting(path):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; give a folder name")
        if not path.exists() and path.suffix.lower() in _FILE_SUFFIXES:
            raise InputError(
                f"{path}: this output is a folder of several files; give a folder name, such as "
                f"{path.with_suffix('')}"
            )
        _check_writable(path)
        written: dict[str, str] = {}
        if (path / MANIFEST).exists():
            written = _load_manifest(path, kind).get("files", {})
        written |= _moved_before_a_kill(path, kind)
        for name in names:
            if (path / name).exists() and written.get(name) != _digest(path / name):
                raise _not_ours(path / name, was_ours=name in written)
        return written


@contextmanager
def writing_folder(
    path: str | Path, kind: str, version: int, details: Mapping[str, Any] | None = None
) -> Iterator[Path]:
    """Give a scratch folder whose files move into `path` if the block succeeds.

    A manifest records the kind, format version, `details` and a digest of each file. An earlier
    output is replaced, but a file that the user added or edited is neither replaced nor removed.
    """
    check_folder_target(path, kind)
    target = Path(path).resolve()
    beside = target if target.is_dir() else target.parent
    scratch = beside / f".{secrets.token_hex(6)}.partial"
    with tidy_on_interrupt(), _reporting(path):
        try:
            scratch.mkdir(parents=True)
            yield scratch
            files = sorted(file for file in scratch.rglob("*") if file.is_file())
            digests = {file.relative_to(scratch).as_posix(): _digest(file) for file in files}
            manifest = {
                "kind": kind,
                "format_version": version,
                **(details or {}),
                "files": digests,
            }
            (scratch / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
            earlier = check_folder_target(path, kind, digests)
            with defer_interrupt():
                _move_in(scratch, target, digests, earlier)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def read_manifest(path: str | Path, kind: str, newest_version: int) -> dict[str, Any]:
    """Return a stored folder's manifest, refusing another kind or a newer format."""
    path = Path(path)
    if not os.path.isfile(path / MANIFEST):  # noqa: PTH113 (pathlib raises on a long name)
        raise InputError(f"{path}: not a folder with a {MANIFEST}; give a stored {kind}")
    manifest = _load_manifest(path, kind)
    if manifest["format_version"] > newest_version:
        raise InputError(
            f"{path}: this {kind} has format version {manifest['format_version']}, and this "
            f"nocsim reads up to version {newest_version}; upgrade nocsim"
        )
    return manifest


def check_as_written(folder: str | Path, manifest: Mapping[str, Any], name: str) -> None:
    """Refuse a file that is not the one that the manifest describes."""
    path = Path(folder, name)
    if manifest.get("files", {}).get(name) != _digest(path):
        raise InputError(f"{path}: changed since {MANIFEST} was written; run it again")


def _moved_before_a_kill(folder: Path, kind: str) -> dict[str, str]:
    """A writer that was killed while it moved its files in left their digests in its scratch."""
    moved: dict[str, str] = {}
    for manifest in folder.glob(f".*.partial/{MANIFEST}"):
        with suppress(InputError):
            digests = _load_manifest(manifest.parent, kind).get("files", {})
            moved |= {name: d for name, d in digests.items() if _digest(folder / name) == d}
    return moved


def _load_manifest(folder: Path, kind: str) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8-sig"))
        found = manifest["kind"]
        if not isinstance(manifest["format_version"], int):
            raise TypeError
        if not isinstance(manifest.get("files", {}), dict):
            raise TypeError
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder / MANIFEST}: damaged, or not written by nocsim; use another folder"
        ) from None
    if found != kind:
        raise InputError(f"{folder} holds a stored {found}, not a {kind}; use another folder")
    return manifest


def _move_in(scratch: Path, target: Path, names: Iterable[str], earlier: dict[str, str]) -> None:
    if not target.exists():
        scratch.replace(target)
        return
    for name in earlier.keys() - set(names):
        stale = (target / name).resolve()
        if stale.is_relative_to(target) and _digest(stale) == earlier[name]:
            stale.unlink()
    for name in [*names, MANIFEST]:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(target / name)


def _digest(path: Path) -> str:
    if not path.is_file():
        return "no file"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check_writable(path: Path) -> None:
    nearest = next((parent for parent in path.absolute().parents if parent.exists()), None)
    if nearest is not None and not nearest.is_dir():
        raise InputError(f"{path}: {nearest} is a file, not a folder; choose another path")
    tempfile.TemporaryFile(dir=path if path.is_dir() else nearest).close()


def _not_ours(path: Path, was_ours: bool = False) -> InputError:
    why = "has been edited" if was_ours else "is not an earlier output of this command"
    return InputError(f"{path} exists and {why}; move it, or choose another path")


@contextmanager
def _reporting(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror or error}") from error
