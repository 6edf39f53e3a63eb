"""Turning a user's file into UTF-8 with plain line ends. No other module decodes a file."""

import os
import re
from dataclasses import dataclass, replace
from typing import Self

from charset_normalizer import from_bytes

from nocsim.base.errors import InputError
from nocsim.io.source import Source

MAX_TEXT_BYTES = 4 * 2**30
_BLOCK_BYTES = 2**22
# Where several encodings fit, the lowest number wins. Those with 3 have no byte-order mark.
_RANKS = {"utf_8": 0, "utf_16": 0, "utf_32": 0, "cp1252": 1, "latin_1": 2}
_RANKS |= dict.fromkeys(["utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"], 3)
_PICKLE = "a Python pickle, which nocsim never loads, as that can run code; load it yourself and"
# Files that people give by mistake, by their first bytes, so that the refusal can name them.
_NOT_TEXT = {
    rb"\x80[\x02-\x05]|\([dl]p\d+\n|[]}]q[\0\1]|c[a-z_][\w.]*\n\w+\n(p\d+\n|q[\0\1]|\()": _PICKLE,
    rb"\xd0\xcf\x11\xe0": "an Excel workbook;",
    rb"PAR1\x15|ARROW1\x00|FEA1\x00": "a Parquet or Arrow file;",
    rb"\x89HDF|MATLAB \d\.\d MAT-file": "an HDF5 or MATLAB file;",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "packed with Zstandard, 7-Zip or RAR; unpack it, or",
    rb"%PDF-|\{\\rtf": "a PDF or rich text document;",
    rb"(?i)\s*<(!doctype html|html)": "a web page, as a failed download leaves; fetch it again, or",
    rb"version https://git-lfs": "a Git LFS pointer, not the data; run git lfs pull, or",
}


@dataclass(frozen=True)
class Text:
    """A file's content, and what to call it in messages."""

    name: str
    data: bytes  # UTF-8, in which every line ends with one line feed.
    notes: tuple[str, ...] = ()
    ends_mid_line: bool = False  # The file had no line end after its last line.

    def line_at(self, position: int) -> int:
        return self.data.count(b"\n", 0, position) + 1

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}")

    def substitute(self, pattern: bytes, replacement: bytes) -> Self:
        """Replace within lines, a block at a time, which bounds the memory that `re` takes."""
        blocks, start = [], 0
        while start < len(self.data):
            stop = self.data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(self.data)
            blocks.append(re.sub(pattern, replacement, self.data[start:stop]))
            start = stop
        return replace(self, data=b"".join(blocks))


def read_text(
    path: str | os.PathLike[str] | Source,
    encoding: str | None = None,
    *,
    max_bytes: int = MAX_TEXT_BYTES,
    may_be_empty: bool = False,
) -> Text:
    """Read a text file, or the only file of an archive. Refuses what is not text."""
    source = Source.of(path)
    if (members := source.members()) is not None:
        source = only_member(source.name, members)
    head = source.head()
    for pattern, what in _NOT_TEXT.items():
        if re.match(pattern, head):
            raise InputError(f"{source.name}: this is {what} save the data as plain text")
    data = source.read(max_bytes).removesuffix(b"\x1a")  # DOS ended its text files so.
    data, encoding = _to_utf8(source.name, data, encoding)
    if b"\r" in data:
        # Python's csv module doubles the carriage return on Windows unless told not to.
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not may_be_empty and not re.search(rb"\S", data):
        raise InputError(f"{source.name}: the file is empty; check the export or download")
    ends_mid_line = not data.endswith(b"\n")
    notes = () if encoding == "utf-8" else (f"text read as {encoding}",)
    text = Text(source.name, data + b"\n" * ends_mid_line, notes, ends_mid_line)
    if (position := data.find(b"\x00")) >= 0:
        raise text.error(text.line_at(position), "binary data (a NUL byte); save it again as text")
    return text


def only_member(name: str, members: dict[str, Source]) -> Source:
    """Return an archive's one file, and say what the archive is if it has others."""
    if "xl/workbook.xml" in members or "content.xml" in members:
        raise InputError(f"{name}: this is a spreadsheet workbook; save the sheet as CSV")
    if any(member.endswith("data.pkl") for member in members):
        raise InputError(f"{name}: this is {_PICKLE} save its data as CSV or with NumPy")
    if len(members) != 1:
        listed = ", ".join(list(members)[:5]) or "nothing"
        raise InputError(f"{name}: holds {len(members)} files ({listed}); give the one to read")
    return next(iter(members.values()))


def _to_utf8(name: str, data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the data as UTF-8, and the encoding that was given or else detected."""
    if encoding is None:  # The default threshold suits prose, and would reject many tables.
        fits = from_bytes(data, threshold=2, cp_isolation=[*_RANKS], preemptive_behaviour=False)
        encoding = min((fit.encoding for fit in fits), key=_RANKS.__getitem__, default="")
    try:
        # Joining files leaves their byte-order marks in the middle.
        return data.decode(encoding).replace("\ufeff", "").encode(), encoding.replace("_", "-")
    except (LookupError, UnicodeError) as error:
        fault = f"cannot be read as {encoding} ({error})" if encoding else "binary data, not text"
        raise InputError(f"{name}: {fault}; save it as UTF-8") from None
