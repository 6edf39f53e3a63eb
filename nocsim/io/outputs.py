"""Writing files and folders whole or not at all, and never over someone else's."""

import hashlib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.interrupts import defer_interrupt, tidy_on_interrupt
from nocsim.io import ownership

_FILE_SUFFIXES = (".csv", ".html", ".json", ".md", ".pdf", ".png", ".svg", ".tex")


def check_file_target(path: str | Path, signature: bytes, marked: bool = False) -> None:
    """Refuse a path that cannot be written, or holds a file that is not an earlier output.

    `ownership` explains `signature` and `marked`. Call this before long work, to refuse quickly.
    """
    with _reporting(path := Path(path)):
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not a regular file"
            raise InputError(f"{path} is {kind}; give a file name")
        _check_writable(path)
        ownership.check_file(path, signature, marked)


def check_not_an_input(path: str | Path, *inputs: str | Path | None) -> None:
    """Refuse to write over an input, even one that looks like an earlier output."""
    for source in filter(os.path.exists, [str(each or "") for each in inputs]):
        if os.path.exists(path) and Path(path).samefile(source):  # noqa: PTH110 (any length)
            raise InputError(f"{path} is also an input of this command; choose another path")


@contextmanager
def writing_file(path: str | Path, signature: bytes, marked: bool = False) -> Iterator[Path]:
    """Give a scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    check_file_target(path, signature)
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    with tidy_on_interrupt(), _reporting(path, scratch):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            if marked:
                ownership.check_mark(Path(path), replacement=scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def check_folder_target(path: str | Path, kind: str, names: Iterable[str] = ()) -> dict[str, str]:
    """Refuse a folder that cannot take an output of this kind with files of these names.

    Returns the digests of the files that an earlier output left there, by name.
    """
    if path == "":  # As an unset shell variable gives. It would mean the working folder.
        raise InputError("the output folder's name is empty; give one, or . for the working folder")
    with _reporting(path := Path(path)):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; give a folder name")
        if not path.exists() and path.suffix.lower() in _FILE_SUFFIXES:
            fix = f"give a folder name, such as {path.with_suffix('')}"
            raise InputError(f"{path}: this output is a folder of several files; {fix}")
        _check_writable(path)
        return ownership.check_folder(path, kind, names)


@contextmanager
def writing_folder(
    path: str | Path, kind: str, version: int, details: Mapping[str, Any] | None = None
) -> Iterator[Path]:
    """Give a scratch folder whose files move into `path` if the block succeeds.

    A manifest records the kind, format version, `details` and a digest of each file. An earlier
    output is replaced, but a file that the user added or edited is neither replaced nor removed.
    A second writer of the same folder waits for the first.
    """
    from filelock import FileLock

    check_folder_target(path, kind)
    target = Path(path).resolve()
    prefix = "." + hashlib.sha256(bytes(target)).hexdigest()[:8]
    with tidy_on_interrupt(), _reporting(path), ExitStack() as stack:
        # A new folder is made beside its place, and an old one is filled from within. It may
        # appear while this writer waits for the first lock.
        for home in target.parent, target:
            if target.is_dir() == (home == target):
                scratch = home / f"{prefix}{secrets.token_hex(4)}.partial"
                stack.enter_context(FileLock(lock := home / f"{prefix}.lock"))
                if os.name != "nt":  # On Windows, filelock removes it.
                    stack.callback(lock.unlink, missing_ok=True)
        scratch.mkdir()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        with _reporting(path, scratch):
            yield scratch
        digests = ownership.write_manifest(scratch, kind, version, details or {})
        earlier = check_folder_target(path, kind, digests)
        with defer_interrupt():
            _move_in(scratch, target, digests, earlier)
        for left_by_a_kill in scratch.parent.glob(f"{prefix}*.partial"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)


def _move_in(scratch: Path, target: Path, names: Iterable[str], earlier: dict[str, str]) -> None:
    if not target.exists():
        scratch.replace(target)
        return
    (scratch / ownership.EARLIER).write_text(json.dumps(earlier), "utf-8")
    for name in [ownership.MANIFEST, *names]:  # After the manifest, `stored_file` finds the rest.
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(target / name)
    for name in earlier.keys() - set(names):
        stale = (target / name).resolve()
        if stale.is_relative_to(target) and ownership.digest(stale) == earlier[name]:
            stale.unlink()


def _check_writable(path: Path) -> None:
    nearest = next(filter(Path.exists, path.absolute().parents), path)
    if not nearest.is_dir():
        raise InputError(f"{path}: {nearest} is a file, not a folder; choose another path")
    tempfile.TemporaryFile(dir=path if path.is_dir() else nearest).close()


@contextmanager
def _reporting(path: str | Path, scratch: Path | None = None) -> Iterator[None]:
    """Make a failed write an InputError that names the user's path, not the scratch path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror or error}") from error
    except InputError as error:
        error.args = (str(error).replace(str(scratch or path), str(path)),)
        raise
