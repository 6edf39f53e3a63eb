"""Printing results as JSON or as text."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click


def print_json(document: Mapping[str, Any]) -> None:
    """Print strict JSON: NumPy values become plain ones, and NaN and infinity become null."""
    click.echo(json.dumps(_plain(document), indent=2, allow_nan=False))


def print_fields(fields: Mapping[str, Any]) -> None:
    """Print one named value a line."""
    width = max(map(len, fields))
    for name, value in fields.items():
        click.echo(f"{name:<{width}}  {format_value(value)}")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """Print a table, with its first column to the left and the others to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(format_value(value)) for value in row))
    if title:
        click.echo(title)
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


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


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
