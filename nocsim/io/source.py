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

HEAD_BYTES = 2**16
_MAX_WRAPPINGS = 3  # A browser may compress a download that was compressed already.
_COMPRESSIONS = {rb"\x1f\x8b": gzip, rb"BZh[1-9](1AY|\x17rE)": bz2, rb"\xfd7zXZ\x00": lzma}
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
    def open(self) -> Iterator[IO[bytes]]:
        """Give the content, decompressed. Damage met while reading it becomes an InputError."""
        try:
            with ExitStack() as stack:
                stream = stack.enter_context(self.open_raw())
                for _ in range(_MAX_WRAPPINGS):
                    magic = stream.read(8)
                    stream.seek(0)
                    for opening, module in _COMPRESSIONS.items():
                        if re.match(opening, magic):
                            stream = stack.enter_context(module.open(stream))
                yield stream
        except PermissionError:
            raise InputError(f"{self.name}: permission denied; make the file readable") from None
        except _DAMAGE as error:
            raise InputError(f"{self.name}: damaged or truncated ({error}); get it again") from None

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    def read(self, max_bytes: int) -> bytes:
        """Return the whole content, decompressed."""
        content = io.BytesIO()
        with self.open() as stream:
            on_disk = isinstance(stream, io.BufferedReader) and stream.seek(0, os.SEEK_END)
            stream.seek(0)
            while max(on_disk, content.tell()) <= max_bytes:
                if not content.write(stream.read(2**24)):
                    return content.getvalue()
        limit = f"the limit of {max_bytes / 2**20:,g} MiB for a file of this kind"
        raise InputError(f"{self.name}: larger than {limit}; give a smaller one")

    def members(self) -> "dict[str, Source] | None":
        """Return the files of a zip or tar archive by path, or None if this is no archive."""
        head = self.head()
        is_zip = head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
        if not is_zip and not (head[257:262] == b"ustar" and b"\x00" in head[:257]):
            return None
        with self._open_archive(is_zip) as archive:
            names = archive.namelist() if is_zip else [m.name for m in archive if m.isfile()]
        return {
            name: Source(f"{self.name}/{name}", partial(self._open_member, is_zip, name))
            for name in names
            if not is_hidden(name) and not name.endswith("/")
        }

    @contextmanager
    def _open_archive(self, is_zip: bool) -> Iterator[Any]:
        with self.open() as stream:
            yield zipfile.ZipFile(stream) if is_zip else tarfile.TarFile(fileobj=stream)

    @contextmanager
    def _open_member(self, is_zip: bool, name: str) -> Iterator[IO[bytes]]:
        with self._open_archive(is_zip) as archive:
            if is_zip:
                yield archive.open(name)
            else:
                yield archive.extractfile(next(m for m in archive if m.name == name and m.isfile()))


def is_hidden(relative_path: str) -> bool:
    """Whether a file is one that a file manager or editor left, and not the user."""
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(relative_path).parts)
