"""Knowing whether nocsim wrote a file, so that it never replaces anyone else's.

- A folder has a manifest, `nocsim.json`, with a digest of each file.
- A single file has a signature: its first line, or a creator tag.
- A single file that people also write by hand, as they do a placement, has a mark as well: an
  empty file in the user's cache, named after its digest.
"""

import hashlib
import json
import mmap
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError

MANIFEST = "nocsim.json"
EARLIER = ".earlier.json"  # In a scratch folder: the digests of the files that it replaces.
_FIELDS = {"kind": str, "format_version": int, "files": dict}
_SPAN_BYTES = 4096


def cache_folder() -> Path:
    """Return the user's cache, which holds data sets and marks. It may not exist yet."""
    import pooch

    return Path(os.environ.get("NOCSIM_CACHE") or pooch.os_cache("nocsim")).expanduser()


def digest(path: Path) -> str:
    if not path.is_file():
        return "no file"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_file(path: Path, signature: bytes, marked: bool) -> None:
    """Refuse a file that lacks the signature: as its first line, or near its start or end."""
    if not path.exists() or not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        # A PDF's creator tag stands just before its cross-reference table, which may be long.
        end = max(0, data.rfind(b"\nxref\n")) if data[:5] == b"%PDF-" else len(data)
        ends = data[:_SPAN_BYTES] + data[max(0, end - _SPAN_BYTES) : end]
        if data[: len(signature)] != signature and (b"\n" in signature or signature not in ends):
            raise _not_ours(path)
    if marked:
        check_mark(path)


def check_mark(path: Path, replacement: Path | None = None) -> None:
    """Refuse a file that has no mark, unless its replacement is identical, and mark that."""
    marks, can_mark = cache_folder() / "placements", False
    with suppress(OSError):
        marks.mkdir(parents=True, exist_ok=True)
        can_mark = os.access(marks, os.W_OK)
    if path.exists() and path.stat().st_size and not os.access(marks / digest(path), os.F_OK):
        # Where the cache can keep no marks, only the replacement can settle it.
        is_foreign = digest(replacement) != digest(path) if replacement else can_mark
        if is_foreign:
            raise _not_ours(path, f"has been edited, or is not an earlier output marked in {marks}")
    if replacement and can_mark:
        (marks / digest(replacement)).touch()


def check_folder(folder: Path, kind: str, names: Iterable[str]) -> dict[str, str]:
    """Refuse others' files of these names, and return the digests of our own, by name."""
    ours: dict[str, str] = _load(folder, kind)["files"] if (folder / MANIFEST).exists() else {}
    for left_by_a_kill in folder.glob(f".*.partial/{EARLIER}"):
        with suppress(OSError, ValueError):
            digests = json.loads(left_by_a_kill.read_bytes())
            ours |= {name: d for name, d in digests.items() if digest(folder / name) == d}
    for name in names:
        if (file := folder / name).exists() and ours.get(name) != digest(file):
            raise _not_ours(file, "has been edited") if name in ours else _not_ours(file)
    return ours


def write_manifest(folder: Path, kind: str, version: int, details: Mapping) -> dict[str, str]:
    """Describe the folder's files in a manifest, and return their digests."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    digests = {file.relative_to(folder).as_posix(): digest(file) for file in files}
    manifest = {"kind": kind, "format_version": version, **details, "files": digests}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
    return digests


def read_manifest(path: str | Path, kind: str, newest_version: int) -> dict[str, Any]:
    """Return a stored folder's manifest, refusing another kind or a newer format."""
    if not os.access(Path(path, MANIFEST), os.F_OK):
        raise InputError(f"{path}: not a folder with a {MANIFEST}; give a stored {kind}")
    manifest = _load(Path(path), kind)
    if (version := manifest["format_version"]) > newest_version:
        fault = f"has format version {version}, and this nocsim reads up to {newest_version}"
        raise InputError(f"{path}: this {kind} {fault}; upgrade nocsim")
    return manifest


def stored_file(folder: str | Path, manifest: Mapping[str, Any], name: str) -> Path:
    """Return a file of a stored folder, even if its writer was killed before moving it in."""
    waiting, wanted = Path(folder).glob(f".*.partial/{name}"), manifest.get("files", {}).get(name)
    return next((file for file in waiting if digest(file) == wanted), Path(folder, name))


def _load(folder: Path, kind: str) -> dict[str, Any]:
    try:
        manifest = {"files": {}, **json.loads((folder / MANIFEST).read_bytes())}
    except (OSError, ValueError, TypeError, RecursionError):
        manifest = {}
    if not all(isinstance(manifest.get(key), type_) for key, type_ in _FIELDS.items()):
        raise InputError(f"{folder / MANIFEST}: damaged, or not by nocsim; use another folder")
    if (found := manifest["kind"]) != kind:
        raise InputError(f"{folder} holds a stored {found:.40}, not a {kind}; use another folder")
    return manifest


def _not_ours(path: Path, why: str = "is not an earlier output of this command") -> InputError:
    return InputError(f"{path} exists and {why}; move it, or choose another path")
