"""`nocsim report`: draw stored results again."""

from pathlib import Path

import click

from nocsim.cli import options, results, studies
from nocsim.cli.output import print_json


@click.command("report")
@click.argument("folder", default="nocsim-out")
@click.option("--out", metavar="DIR", help="Write a copy here, and leave FOLDER as it is.")
@studies.formats_option
@studies.baseline_option
@options.json_option
def command(
    folder: str, out: str | None, formats: str | None, baseline: str | None, as_json: bool
) -> None:
    """Draw tables, figures and the report again from stored results.

    FOLDER is the output of `compare` (by default nocsim-out) or `run`, or a sweep's store.
    """
    from nocsim import load_results
    from nocsim.study.stored import replace_report, write_results

    stored = load_results(folder, baseline=baseline)
    target = folder if out is None else out
    studies.check_report_target(target, formats)
    write = replace_report if Path(target).resolve() == Path(folder).resolve() else write_results
    write(stored, target, studies.drawing(stored, formats))
    if as_json:
        print_json({**stored.to_dict(), "out": target})
    else:
        results.print_report_path(target)
