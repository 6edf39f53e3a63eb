"""`nocsim compare`: time several mappers on the same batches, and write a report."""

import dataclasses
from typing import Any

import click

from nocsim.cli import options, results, studies
from nocsim.cli.output import keeping_stdout_clear, print_json


@click.command("compare", cls=studies.RecordedCommand)
@click.option("--graph", "graphs", multiple=True, help=f"{studies.GRAPH_HELP} Repeatable.")
@click.option(
    "--wafer",
    "wafers",
    multiple=True,
    help="A short form such as torus:8x8, a preset's name or a file. Repeatable.  "
    f"[default: {options.DEFAULT_WAFER}]",
)
@click.option(
    "--mappers",
    "--mapper",
    multiple=True,
    metavar="A,B",
    help=f"Any of {studies.MAPPER_HELP}.  [default: the first six]",
)
@studies.baseline_option
@options.workload_option
@options.settings_option
@options.seed_option
@click.option(
    "--repeats",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    metavar="N",
    help="Run for N seeds, from --seed up, and draw error bars over them.",
)
@options.engine_option
@options.jobs_option
@click.option(
    "--out",
    default="nocsim-out",
    show_default=True,
    metavar="DIR",
    help="Where the tables, figures and report go.",
)
@studies.formats_option
@options.json_option
def command(
    graphs: tuple[str, ...],
    wafers: tuple[str, ...],
    mappers: tuple[str, ...],
    out: str,
    formats: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Compare mappers by the time of a training step.

    With neither --graph nor --wafer, a generated graph goes on an 8x8 mesh and an 8x8 torus.
    """
    from nocsim import compare
    from nocsim.study.compare_mappers import split_mappers
    from nocsim.study.stored import check_results_target, write_results

    check_results_target(out, studies.check_report_target(out, formats))
    names = [name for text in mappers for name in split_mappers(text)] if mappers else None
    with keeping_stdout_clear():
        comparison = compare(graphs or None, wafers or None, names, keep_results=False, **choices)
    comparison = dataclasses.replace(comparison, command=studies.typed_command())
    results.print_skipped(comparison.skipped)
    write_results(comparison, out, studies.drawing(comparison, formats))
    if as_json:
        print_json({**comparison.to_dict(), "out": out})
    else:
        results.print_comparison(comparison)
        results.print_report_path(out)
