"""The options and checks shared by the commands that place a graph and time its steps."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from nocsim.base.errors import InputError
from nocsim.cli import options

if TYPE_CHECKING:
    from nocsim.study import Comparison

GRAPH_HELP = (
    "A file, a data set's name, or a generator such as community:vertices=20000. "
    "Add ,features=N,classes=N to give it its own widths."
)
MAPPER_HELP = (
    "mini-cut, scalagraph, chunk-v, chunk-e, aster, congestion, random, scotch, mt-kahypar, "
    "plan, file.py:function or a placement file"
)

graph_option = click.option("--graph", help=f"{GRAPH_HELP}  [default: a generated graph]")


def _unless_default(context: click.Context, _parameter: Any, mapper: str) -> str | None:
    """Pass on no mapper if none was typed, so that the workload can name one."""
    return None if context.get_parameter_source("mapper") is ParameterSource.DEFAULT else mapper


_mapper_option = click.option(
    "--mapper",
    default="aster",
    show_default=True,
    callback=_unless_default,
    help=f"One of {MAPPER_HELP}.",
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
    inputs = graph_option, options.wafer_option, _mapper_option, options.workload_option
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
    from nocsim.report.saving import is_figure_name

    path = Path(folder)
    if is_figure_name(path) and not os.path.isdir(path):  # noqa: PTH112
        raise InputError(
            f"--out {folder}: this output is a folder of several figures; "
            f"write --out {path.with_suffix('')} --formats {path.suffix[1:].lower()}"
        )
    return report_files(formats)


def check_optional_report(option: str, folder: str | None, formats: str | None) -> None:
    """Refuse, before long work, a folder that a report could not be written to."""
    from nocsim.study.stored import check_results_target

    if folder is not None:
        check_results_target(folder, check_report_target(folder, formats))
    elif formats is not None:
        raise InputError(f"--formats is for the figures that {option} writes; add {option} DIR")


def check_perfetto(perfetto: str | None, out: str | None) -> None:
    if perfetto is None:
        return
    from nocsim.report import check_perfetto_target

    if out is not None and os.path.realpath(out) == os.path.realpath(perfetto):
        raise InputError(f"--out and --perfetto both name {out}; give each its own path")
    check_perfetto_target(perfetto)


def drawing(comparison: "Comparison", formats: str | None) -> Callable[[Path], None]:
    """Return a function that draws the report in a folder."""
    from nocsim.report import write_report

    return lambda folder: write_report(comparison, folder, formats)
