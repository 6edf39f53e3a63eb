"""Printing results as JSON or as text."""

import json
import math
import os
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any

import click

_STDOUT, _STDERR = 1, 2
_TEXT_COLUMNS = 76


@contextmanager
def keeping_stdout_clear() -> Iterator[None]:
    """Send to standard error what a user's code prints, or a program that it starts."""
    with ExitStack() as stack:
        with suppress(OSError):  # One of the two is closed.
            saved = os.dup(_STDOUT)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, _STDOUT)
            os.dup2(_STDERR, _STDOUT)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield


def print_line(text: str) -> None:
    """Print text that holds users' names, which the output's encoding may not have."""
    click.echo(_encodable(text))


def print_paragraph(text: str) -> None:
    """Print sentences in lines that fit any terminal. Nothing is printed for an empty text."""
    for line in textwrap.wrap(text, _TEXT_COLUMNS, break_long_words=False, break_on_hyphens=False):
        print_line(line)


def print_json(document: Mapping[str, Any]) -> None:
    """Print strict JSON: NumPy values become plain ones, and NaN and infinity become null."""
    click.echo(json.dumps(_plain(document), indent=2, allow_nan=False))


def print_fields(fields: Mapping[str, Any]) -> None:
    """Print one named value a line."""
    width = max(map(len, fields))
    for name, value in fields.items():
        print_line(f"{name:<{width}}  {format_value(value)}")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """Print a table, with its first column to the left and the others to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    for index, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_encodable(format_value(value))) for value in row))
    if title:
        print_line(title)
    is_terminal = sys.stdout is not None and sys.stdout.isatty()
    Console(width=None if is_terminal else 1000).print(table)


def format_value(value: Any) -> str:
    value = _plain(value)
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


def _encodable(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
