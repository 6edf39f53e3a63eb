"""A user's file as a stream of bytes, whether plain, compressed or inside an archive."""

import bz2
import gzip
import io
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from nocsim.base.errors import InputError

MAX_TEXT_BYTES = 4 * 2**30
HEAD_BYTES = 2**16

_MAX_WRAPPINGS = 3  # A browser may compress a download that was compressed already.
_COMPRESSIONS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY|\x17rE)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
}
_DAMAGE = (
    OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError,
    RuntimeError, UnicodeDecodeError,  # An encrypted zip, and a damaged name in one.
)  # fmt: skip


@dataclass(frozen=True)
class Source:
    """Something to read, and what to call it in messages."""

    name: str
    open_raw: Callable[[], AbstractContextManager[IO[bytes]]]

    @classmethod
    def of(cls, path: "str | os.PathLike[str] | Source") -> "Source":
        if isinstance(path, Source):
            return path
        name = os.fspath(path)
        try:
            mode = Path(name).stat().st_mode
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            raise InputError(f"{name}: {reason.lower()}; check the path") from None
        if not stat.S_ISREG(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a pipe or device"
            raise InputError(f"{name} is {kind}; give a file")
        return cls(name, lambda: Path(name).open("rb"))

    @property
    def base_name(self) -> str:
        """The file's name in lower case, without its folder or a suffix for compression."""
        name = PurePosixPath(self.name.replace("\\", "/")).name.lower()
        return re.sub(r"(\.(gz|bz2|xz))+$", "", name)

    @contextmanager
    def open(self, notes: list[str] | None = None) -> Iterator[IO[bytes]]:
        """Give the content, decompressed. Damage met while reading it becomes an InputError."""
        try:
            with ExitStack() as stack:
                stream = stack.enter_context(self.open_raw())
                for _ in range(_MAX_WRAPPINGS):
                    if not (kind := _compression(stream)):
                        break
                    stream = stack.enter_context(_COMPRESSIONS[kind][1](stream))
                    if notes is not None:
                        notes.append(f"compressed with {kind}")
                yield stream
        except PermissionError:
            raise InputError(f"{self.name}: permission denied; make the file readable") from None
        except _DAMAGE as error:
            raise InputError(
                f"{self.name}: damaged or truncated ({error}); copy or download it again"
            ) from None

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    def read(self, notes: list[str]) -> bytes:
        content = io.BytesIO()
        with self.open(notes) as stream:
            on_disk = isinstance(stream, io.BufferedReader) and stream.seek(0, os.SEEK_END)
            stream.seek(0)
            while max(on_disk, content.tell()) <= MAX_TEXT_BYTES:
                if not content.write(stream.read(2**24)):
                    return content.getvalue()
        raise InputError(
            f"{self.name}: larger than the limit of {MAX_TEXT_BYTES / 2**30:g} GiB of text; "
            "use a smaller file, or save a graph as a SciPy .npz"
        )

    def members(self) -> "dict[str, Source] | None":
        """Return the files of a zip or tar archive by path, or None if this is no archive.

        Nothing is ever unpacked to disk.
        """
        head = self.head()
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with self.open() as stream, zipfile.ZipFile(stream) as zipped:
                names = [name for name in zipped.namelist() if not name.endswith("/")]
            opener = self._open_zipped
        elif head[257:263] in (b"ustar\x00", b"ustar ") and b"\x00" in head[:257]:
            with self.open() as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
                names = [member.name for member in tar if member.isfile()]
            opener = self._open_tarred
        else:
            return None
        return {
            name: Source(f"{self.name}/{name}", partial(opener, name))
            for name in names
            if not is_hidden(name)
        }

    @contextmanager
    def _open_zipped(self, name: str) -> Iterator[IO[bytes]]:
        with self.open() as stream, zipfile.ZipFile(stream) as zipped, zipped.open(name) as member:
            yield member

    @contextmanager
    def _open_tarred(self, name: str) -> Iterator[IO[bytes]]:
        with self.open() as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
            member = tar.extractfile(next(m for m in tar if m.name == name and m.isfile()))
            assert member is not None
            yield member


def is_hidden(relative_path: str) -> bool:
    """Whether a file is one that a file manager or editor left, and not the user."""
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(relative_path).parts)


def _compression(stream: IO[bytes]) -> str | None:
    magic = stream.read(8)
    stream.seek(0)
    return next((kind for kind, (mark, _) in _COMPRESSIONS.items() if re.match(mark, magic)), None)
