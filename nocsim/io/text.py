"""A file's text in one form, UTF-8 with plain line ends, however it was saved."""

import codecs
import os
import re
from dataclasses import dataclass, replace
from typing import Self

from nocsim.base.errors import InputError
from nocsim.io.source import Source

_BLOCK_BYTES = 2**22
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_PICKLE = "a Python pickle, which nocsim never loads, as that can run code; load it yourself and"
_NOT_TEXT = {
    rb"\x80[\x02-\x05]|\([dl]p\d+\n|[]}]q[\x00\x01]|c[a-z_][\w.]*\n\w+\n(p\d+\n|q[\x00\x01]|\()": (
        _PICKLE
    ),
    rb"\xd0\xcf\x11\xe0": "an Excel workbook;",
    rb"PAR1\x15|ARROW1\x00|FEA1\x00": "a Parquet or Arrow file;",
    rb"\x89HDF": "an HDF5 file;",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file; open it with scipy.io.loadmat, and use save_npz or",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "packed with Zstandard, 7-Zip or RAR; unpack it, or",
    rb"%PDF-": "a PDF document;",
    rb"\{\\rtf": "rich text;",
    rb"(?i)\s*<(!doctype html|html)": "a web page, as a failed download leaves; fetch it again, or",
    rb"version https://git-lfs": "a Git LFS pointer, not the data; run git lfs pull, or",
}
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x19\x1c\x1d]")


@dataclass(frozen=True)
class Text:
    name: str
    data: bytes
    """Every line ends with one line feed."""
    notes: tuple[str, ...] = ()
    ends_mid_line: bool = False
    """The file had no line end after its last line."""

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


def read_text(path: "str | os.PathLike[str] | Source", encoding: str | None = None) -> Text:
    """Read a text file, or the only file of an archive. Refuses what is empty or not text."""
    source = Source.of(path)
    if (members := source.members()) is not None:
        source = only_member(source.name, members)
    head = source.head()
    encoding = encoding or _wide_encoding(head)
    _check_head(source.name, head, is_wide=encoding is not None)
    notes: list[str] = []
    data = _to_utf8(source.name, source.read(notes), encoding, notes)
    if b"\r" in data:
        # Python's csv module doubles the carriage return on Windows unless told not to.
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.removesuffix(b"\x1a")  # The end-of-file mark of DOS.
    if not re.search(rb"\S", data):
        raise InputError(f"{source.name}: the file is empty; check the export or download")
    ends_mid_line = not data.endswith(b"\n")
    text = Text(source.name, data + b"\n" * ends_mid_line, tuple(notes), ends_mid_line)
    if (position := data.find(b"\x00")) >= 0:
        raise text.error(
            text.line_at(position), "has a NUL byte, so is damaged or not text; save the file again"
        )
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


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in its line ends and in the zero half of each ASCII character.
    for encoding, zeros, others in (
        ("utf-16-le", head[1::2], head[::2]),
        ("utf-16-be", head[::2], head[1::2]),
    ):
        if 3 * zeros.count(0) > len(zeros) > 1 and 10 * others.count(0) < zeros.count(0):
            decoded = head.decode(encoding, "ignore").encode()
            return None if _CONTROLS.search(decoded) else encoding
    return None


def _check_head(name: str, head: bytes, is_wide: bool) -> None:
    for pattern, what in _NOT_TEXT.items():
        if re.match(pattern, head):
            raise InputError(f"{name}: this is {what} save the data as plain text, such as CSV")
    if not is_wide and (control := _CONTROLS.search(head)):
        line = head.count(b"\n", 0, control.start()) + 1
        raise InputError(
            f"{name}, line {line}: binary data (byte 0x{control[0].hex()}) in no format that "
            "nocsim reads; save the data as plain text, such as CSV"
        )


def _to_utf8(name: str, data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    if encoding is None and data.isascii():
        return data
    try:
        decoded = data.decode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"{name}: no encoding '{encoding}'; name one such as cp1251") from None
    except UnicodeError as error:
        if encoding is not None:
            raise InputError(
                f"{name}: truncated, or not {encoding} text ({error}); save it as UTF-8"
            ) from None
        encoding, decoded = "Windows-1252, since it is not UTF-8", _decode_western(data)
    if encoding:
        notes.append(f"text read as {encoding}")
    # Joining files leaves their byte-order marks in the middle.
    return decoded.replace("\ufeff", "").encode("utf-8", "backslashreplace")


def _decode_western(data: bytes) -> str:
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return data.decode("latin-1")
