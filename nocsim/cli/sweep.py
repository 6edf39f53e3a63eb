"""`nocsim sweep`: do all the runs that a sweep file lists."""

import dataclasses
from typing import Any

import click

from nocsim.base.errors import NocsimError
from nocsim.cli import options, results, studies
from nocsim.cli.output import keeping_stdout_clear, print_json

_MOST_ROWS_PRINTED = 100


@click.command("sweep", cls=studies.RecordedCommand)
@click.argument("file")
@click.option(
    "--out", metavar="DIR", help="The store to resume from.  [default: nocsim-sweeps/FILE's stem]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Use this running Dask scheduler.")
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="The workers of the local cluster.  [default: one for each core]",
)
@options.workload_option
@options.settings_option
@click.option(
    "--seed", type=click.IntRange(min=0), metavar="N", help="Run this seed in place of the file's."
)
@options.engine_option
@studies.formats_option
@options.json_option
def command(file: str, out: str | None, formats: str | None, as_json: bool, **choices: Any) -> None:
    """Do many runs on Dask, resuming from a store.

    FILE is TOML, such as:

    \b
      graphs = ["cora", "my-graph.csv,features=300"]
      wafers = ["mesh:8x8", "torus:8x8"]
      mappers = ["mini-cut", "aster"]
      seeds = [0, 1, 2]
      [vary]
      "router.vcs" = [2, 4]
    """
    from nocsim import sweep
    from nocsim.study.stored import replace_report
    from nocsim.study.sweeps.run_sweep import default_store
    from nocsim.study.sweeps.store import Store

    store = default_store(file) if out is None else out
    Store(store).check(studies.check_report_target(store, formats))
    with keeping_stdout_clear():
        swept = dataclasses.replace(sweep(file, store, **choices), command=studies.typed_command())
    results.print_skipped(swept.skipped)
    replace_report(swept, store, studies.drawing(swept, formats))
    counts = {"done": swept.done, "reused": swept.reused, "failed": swept.failed}
    if as_json:
        print_json(
            {
                **counts,
                "out": str(store),
                "skipped": [case.to_dict() for case in swept.skipped],
                "notes": swept.notes,
                "designs": swept.designs.drop(columns="run").to_dict("records"),
            }
        )
    else:
        if len(swept.summary) <= _MOST_ROWS_PRINTED:
            results.print_comparison(swept)
        else:
            results.print_notes(swept)
        results.print_sizing(swept)
        click.echo(f"Points: {', '.join(f'{count:,} {name}' for name, count in counts.items())}.")
        results.print_report_path(store)
    if not swept.runs:
        raise NocsimError("no point gave a result")
