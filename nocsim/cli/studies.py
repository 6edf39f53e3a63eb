"""The options and checks shared by the commands that place a graph and time its steps."""

import math
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nocsim.base.errors import InputError
from nocsim.cli import options
from nocsim.cli.output import format_value, print_line, print_table

if TYPE_CHECKING:
    from nocsim.study import Comparison, Skipped

GRAPH_HELP = "A file, a data set's name, or a generator such as community:vertices=20000."
MAPPER_HELP = (
    "mini-cut, scalagraph, chunk-v, chunk-e, aster, congestion, random, scotch, mt-kahypar, "
    "file.py:function or a placement file"
)

_NAME_COLUMNS = 24
_SKIPPED_SHOWN = 10
_MOST_DRAWING_JOBS = 8
_HEADERS = (
    "mapper", "step", "speed-up", "bound", "exchange", "speed-up", "byte-hops", "mapping",
)  # fmt: skip

_graph_option = click.option("--graph", help=f"{GRAPH_HELP}  [default: a generated graph]")
_mapper_option = click.option(
    "--mapper", default="aster", show_default=True, help=f"One of {MAPPER_HELP}."
)
formats_option = click.option(
    "--formats", metavar="LIST", help="The figures' formats, from png,pdf,svg.  [default: png]"
)
baseline_option = click.option(
    "--baseline",
    metavar="MAPPER",
    help="The mapper that speed-ups are over.  [default: mini-cut, or else the first]",
)
perfetto_option = click.option(
    "--perfetto", metavar="FILE", help="Write the timeline as JSON, to open in Perfetto."
)


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that choose a run's graph, wafer, mapper, workload, settings and seed."""
    inputs = _graph_option, options.wafer_option, _mapper_option, options.workload_option
    for option in reversed([*inputs, options.settings_option, options.seed_option]):
        command = option(command)
    return command


class RecordedCommand(click.Command):
    """A command that remembers how it was typed, for the report to show."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["typed"] = shlex.join(["nocsim", str(self.name), *args])
        return super().parse_args(ctx, args)


def typed_command() -> str:
    return str(click.get_current_context().meta["typed"])


def check_report_target(folder: str | Path, formats: str | None) -> list[str]:
    """Return the names of a report's files. Refuse a `folder` that is named like one figure."""
    from nocsim.report import report_files
    from nocsim.report.saving import FIGURE_FORMATS

    path = Path(folder)
    suffix = path.suffix.lower().removeprefix(".")
    if suffix in FIGURE_FORMATS and not os.path.isdir(path):  # noqa: PTH112
        raise InputError(
            f"--out {folder}: this output is a folder of several figures; "
            f"write --out {path.with_suffix('')} --formats {suffix}"
        )
    return report_files(formats)


def check_perfetto(perfetto: str | None, out: str | None) -> None:
    if perfetto is None:
        return
    from nocsim.report import check_perfetto_target

    if out is not None and os.path.realpath(out) == os.path.realpath(perfetto):
        raise InputError(f"--out and --perfetto both name {out}; give each its own path")
    check_perfetto_target(perfetto)


def drawing(comparison: "Comparison", formats: str | None, jobs: int) -> Callable[[Path], None]:
    """Return a function that draws the report in a folder."""
    from nocsim.report import write_report

    return lambda folder: write_report(comparison, folder, formats, min(jobs, _MOST_DRAWING_JOBS))


def print_report_path(folder: str | Path) -> None:
    print_line(f"Open {Path(folder, 'report.html')}; the figures and tables are beside it.")


def print_comparison(comparison: "Comparison") -> None:
    """Print a table of mappers for each graph, wafer and value of the varied settings."""
    tables: dict[str, list[list[Any]]] = {}
    for row in comparison.summary.to_dict("records"):
        varied = "".join(f", {key} = {row[key]}" for key in comparison.varied)
        tables.setdefault(f"{row['graph']} on {row['wafer']}{varied}", []).append(_cells(row))
    for title, rows in tables.items():
        print_table(_HEADERS, rows, title)
        click.echo()
    if tables:
        n_seeds = comparison.summary["seeds"].max()
        over = f"batches and {n_seeds} seeds" if n_seeds > 1 else "batches"
        click.echo(f"Simulated cycles, as means over {over}. No step can beat its bound.")
        print_line(f"Speed-ups are over {comparison.baseline}.")


def print_skipped(skipped: "tuple[Skipped, ...]") -> None:
    """Say on standard error why runs have no result, each reason once."""
    lines = {
        f"{'failed' if case.failed else 'skipped'}: {case.mapper} on {case.wafer}: {case.reason}": 1
        for case in skipped
    }
    for line in list(lines)[:_SKIPPED_SHOWN]:
        click.echo(line, err=True)
    if len(lines) > _SKIPPED_SHOWN:
        click.echo(f"and {len(lines) - _SKIPPED_SHOWN:,} more; see skipped.csv", err=True)


def _cells(row: dict[str, Any]) -> list[Any]:
    name = row["mapper"]
    return [
        name if len(name) <= _NAME_COLUMNS else f"...{name[3 - _NAME_COLUMNS :]}",
        round(row["step_cycles"]),
        _times(row["step_speedup"]),
        round(row["bound_cycles"]),
        round(row["exchange_cycles"]),
        _times(row["exchange_speedup"]),
        _short(row["byte_hops"]),
        f"{row['map_seconds']:.2f} s",
    ]


def _times(speedup: float) -> str:
    return "-" if math.isnan(speedup) else f"{speedup:.2f}x"


def _short(count: float) -> str:
    for suffix, unit in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= unit:
            return f"{count / unit:.1f} {suffix}"
    return format_value(round(count))
