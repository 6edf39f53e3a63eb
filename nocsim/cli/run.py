"""`nocsim run`: time one mapper's training step."""

from typing import TYPE_CHECKING, Any

import click

from nocsim.cli import options, studies
from nocsim.cli.output import keeping_stdout_clear, print_fields, print_json

if TYPE_CHECKING:
    from nocsim.study import Run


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
    from nocsim.study.stored import check_results_target

    if out is not None:
        check_results_target(out, studies.check_report_target(out, formats))
    elif formats is not None:
        raise nocsim.InputError("--formats is for the figures that --out writes; add --out DIR")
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
        print_fields(_in_words(run))


def _in_words(run: "Run") -> dict[str, Any]:
    return {
        "graph": run.graph,
        "wafer": run.wafer,
        "mapper": f"{run.mapper}, with the {run.dataflow} dataflow, in {run.map_seconds:.2f} s",
        "batches": len(run.batches),
        "step": f"{run.step_cycles:,.0f} cycles ({run.step_seconds * 1e6:,.2f} us)",
        "bound": f"{run.bound_cycles:,.0f} cycles, set by {run.limit_where}",
        "exchange": f"{run.exchange_cycles:,.0f} cycles",
        "byte-hops": round(run.byte_hops),
        "energy": f"{run.joules:.3g} J a step (modelled)",
    }
