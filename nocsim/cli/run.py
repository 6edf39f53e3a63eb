"""`nocsim run`: time one mapper's training step."""

from typing import Any

import click

from nocsim.cli import options, results, studies
from nocsim.cli.output import keeping_stdout_clear, print_json


@click.command("run", cls=studies.RecordedCommand)
@studies.run_options
@options.engine_option
@options.jobs_option
@click.option("--out", metavar="DIR", help="Write the result, its figures and a report here.")
@studies.formats_option
@studies.perfetto_option
@options.json_option
def command(
    out: str | None, formats: str | None, perfetto: str | None, as_json: bool, **choices: Any
) -> None:
    """Place a graph on a wafer, and time a training step."""
    import nocsim

    studies.check_optional_report("--out", out, formats)
    studies.check_perfetto(perfetto, out)
    with keeping_stdout_clear():
        run = nocsim.run(**choices)
    if out is not None:
        nocsim.save_results(
            nocsim.Comparison((run,), command=studies.typed_command()), out, formats
        )
    if perfetto is not None:
        nocsim.report.write_perfetto(run, perfetto)
    if as_json:
        print_json(run.to_dict())
    else:
        results.print_run(run)
