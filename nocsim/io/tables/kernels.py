"""The two passes over a table's bytes: finding its cells, and turning cells into numbers.

pandas' reader does not serve here. It cannot give a row's line, it reads 007 as 7 unless every
cell becomes a Python string, and it needs rows of one width, which METIS files do not have.
"""

import numpy as np

from nocsim.base.kernels import lean_kernel, stage

_TAB, _NEWLINE, _SPACE, _QUOTE, _HASH, _PERCENT, _SLASH, _ZERO, _BACKTICK = b'\t\n "#%/0`'
_MAX_DIGITS = 18  # Any number of this many digits fits in an int64.
_PACKED_BYTES = 7


@stage
def _is_blank(byte: int) -> bool:
    return byte == _SPACE or (_TAB <= byte <= 13 and byte != _NEWLINE)


@stage
def _skip_blanks(text: np.ndarray, at: int, separator: int) -> int:
    while _is_blank(text[at]) and (text[at] != separator or separator == _SPACE):
        at += 1
    return at


@stage
def _ends_cell(byte: int, separator: int) -> bool:
    return byte in (_NEWLINE, separator) or (separator == _SPACE and _is_blank(byte))


@stage
def _starts_comment(text: np.ndarray, at: int, tight_comments: bool) -> bool:
    mark = text[at]
    if mark in (_HASH, _PERCENT):
        return tight_comments or text[at + 1] <= _SPACE or text[at + 1] == mark
    return mark == text[min(at + 1, len(text) - 1)] and (
        mark == _BACKTICK or (mark == _SLASH and text[at + 2] <= _SPACE)
    )


@stage
def _skip_quoted(text: np.ndarray, start: int, separator: int) -> int:
    """Return where a quoted cell ends, or `start` if the quote is only a character of it."""
    at = start + 1
    while at < len(text) and (text[at] != _QUOTE or text[at + 1] == _QUOTE):
        at += 2 if text[at] == _QUOTE else 1
    if at >= len(text):
        return start
    after = at + 1 if separator == _SPACE else _skip_blanks(text, at + 1, separator)
    return at + 1 if _ends_cell(text[after], separator) else start


@lean_kernel
def split_rows(
    text: np.ndarray,
    at: int,
    line: int,
    separator: int,
    tight_comments: bool,
    keep_blank: bool,
    cells: np.ndarray,
    rows: np.ndarray,
) -> tuple[int, int, int]:
    """Fill cells[2, cell] with start and stop, and rows[4, row] with line, first cell, count of
    cells and count up to the last filled one, until either is full.

    Returns the count of rows, and the position and line at which to go on.
    """
    n_rows = n_cells = 0
    while at < len(text) and n_rows < rows.shape[1]:
        row_start, count, width, breaks = at, 0, 0, 0
        at = _skip_blanks(text, at, separator)
        is_comment = _starts_comment(text, at, tight_comments)
        while not is_comment:
            start = at = _skip_blanks(text, at, separator)
            if separator == _SPACE and (
                text[at] == _NEWLINE or (text[at] == _HASH and _is_blank(text[at + 1]))
            ):
                break
            if n_cells + count == cells.shape[1]:
                return n_rows, row_start, line
            if text[at] == _QUOTE:
                at = _skip_quoted(text, at, separator)
                for inside in range(start, at):
                    breaks += text[inside] == _NEWLINE
            stop = at
            while not _ends_cell(text[at], separator):
                at += 1
                if not _is_blank(text[at - 1]):
                    stop = at
            cells[0, n_cells + count], cells[1, n_cells + count] = start, stop
            count += 1
            if stop > start and not (stop == start + 2 and text[start] == text[stop - 1] == _QUOTE):
                width = count
            if text[at] == _NEWLINE:
                break
            at += 1
        while text[at] != _NEWLINE:
            at += 1
        if width or (keep_blank and not is_comment):
            rows[0, n_rows], rows[1, n_rows] = line, n_cells
            rows[2, n_rows], rows[3, n_rows] = count, width
            n_rows += 1
            n_cells += count
        at += 1
        line += breaks + 1
    return n_rows, at, line


@stage
def _plain_number(text: np.ndarray, start: int, stop: int) -> int:
    """Return the value of digits without a leading zero, perhaps in quotes, or else -1."""
    if stop - start > 2 and text[start] == text[stop - 1] == _QUOTE:
        start, stop = start + 1, stop - 1
    if not 0 < stop - start <= _MAX_DIGITS or (text[start] == _ZERO and stop - start > 1):
        return -1
    value = 0
    for at in range(start, stop):
        digit = int(text[at]) - _ZERO
        if not 0 <= digit <= 9:
            return -1
        value = value * 10 + digit
    return value


@stage
def _same_text(text: np.ndarray, start: int, stop: int, known: np.ndarray, index: int) -> bool:
    other = known[index, 0]
    if stop - start != known[index, 1] - other:
        return False
    while start < stop and text[start] == text[other]:
        start, other = start + 1, other + 1
    return start == stop


@stage
def _pack(text: np.ndarray, start: int, stop: int) -> int:
    """Return up to seven bytes as they are, or a digest of more that equals no such value."""
    packed = 0
    for at in range(start, min(stop, start + _PACKED_BYTES)):
        packed = packed << 8 | int(text[at])
    for at in range(start + _PACKED_BYTES, stop):
        packed = (packed * 127 + (packed >> 40) + int(text[at])) & 0xFFFFFFFFFFFFFF
    return ~packed if stop - start > _PACKED_BYTES else packed


@stage
def _mix(value: int) -> int:
    """Spread the bits of a value over 31, without overflow."""
    value = ((value & 0xFFFFFFF) * 0x45D9F3B1 + (value >> 28) * 0x2C1B3C6D) & 0xFFFFFFFFFFFFFF
    return (((value ^ value >> 28) & 0xFFFFFFFF) * 0x297A2D39) >> 24 & 0x7FFFFFFF


@lean_kernel
def encode_cells(
    text: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    codes: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    known: np.ndarray,
    n_known: int,
) -> int:
    """Give each cell its value if it is a plain number, or else ~index of its text in `known`.

    `known[index]` holds a start and stop. `slots[slot]` is a hash table of two words of key, and
    a code or 0 for free; `keys[cell]` is scratch. Returns the new count of known texts.
    """
    for cell in range(len(starts)):
        start, stop = starts[cell], stops[cell]
        codes[cell] = _plain_number(text, start, stop)
        if codes[cell] < 0:
            head = _pack(text, start, min(stop, start + _PACKED_BYTES))
            tail = _pack(text, start + _PACKED_BYTES, stop)
            keys[cell, 0], keys[cell, 1] = head, tail
            keys[cell, 2] = _mix(head ^ _mix(tail) << 13) & (len(slots) - 1)
    # Cache misses are the cost here. A short text is its own key, so finding it takes only one,
    # and in a loop this short the processor overlaps them.
    for cell in range(len(starts)):
        if codes[cell] >= 0:
            continue
        start, stop, slot = starts[cell], stops[cell], keys[cell, 2]
        while slots[slot, 2] and not (
            slots[slot, 0] == keys[cell, 0]
            and slots[slot, 1] == keys[cell, 1]
            and (keys[cell, 1] >= 0 or _same_text(text, start, stop, known, ~slots[slot, 2]))
        ):
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot, 2]:
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = keys[cell, 0], keys[cell, 1], ~n_known
            known[n_known, 0], known[n_known, 1] = start, stop
            n_known += 1
        codes[cell] = slots[slot, 2]
    return n_known
