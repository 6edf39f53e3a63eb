"""`nocsim replay`: simulate a trace from a file or folder."""

from typing import Any

import click

from nocsim.cli import options, studies
from nocsim.cli.output import keeping_stdout_clear, print_fields, print_json

_COLUMNS = ["cycle", "src", "dst", "bytes", "phase", "released", "injected", "delivered"]


@click.command("replay", cls=studies.RecordedCommand)
@click.argument("source", metavar="TRACE")
@options.wafer_option
@options.settings_option
@options.seed_option
@options.engine_option
@click.option(
    "--out", metavar="FILE", help="Write each message's injection and delivery cycle as CSV."
)
@click.option("--report", metavar="DIR", help="Write the result, its figures and a report here.")
@studies.formats_option
@studies.perfetto_option
@options.json_option
def command(
    source: str,
    wafer: str,
    settings: dict[str, Any],
    seed: int,
    engine: str | None,
    out: str | None,
    report: str | None,
    formats: str | None,
    perfetto: str | None,
    as_json: bool,
) -> None:
    """Simulate a trace.

    TRACE is a folder from `nocsim trace`, or one CSV file with the columns cycle, src, dst and
    bytes.
    """
    import nocsim
    from nocsim.base.errors import warn
    from nocsim.io import check_csv_target, check_not_an_input, write_csv
    from nocsim.study.traces import trace_run

    if out is not None:
        check_not_an_input(out, source)
        check_csv_target(out, _COLUMNS)
    studies.check_optional_report("--report", report, formats)
    studies.check_perfetto(perfetto, out)
    with keeping_stdout_clear():
        built = nocsim.build_wafer(wafer, settings, seed=seed)
    trace = nocsim.read_trace(source, built.network.tile_is_endpoint)
    for setting, column in ("multicast", "multicast"), ("reduce", "sum"):
        if getattr(built.router, setting) and (getattr(trace.messages, column) < 0).all():
            warn(f"router.{setting} has no effect, since no row of {source} has a {column} id")
    result = nocsim.simulate(trace, built, engine)
    run = trace_run(result, source)
    if report is not None:
        comparison = nocsim.Comparison((run,), command=studies.typed_command())
        nocsim.save_results(comparison, report, formats)
    if out is not None:
        write_csv(result.messages.assign(cycle=trace.messages.cycle)[_COLUMNS], out)
    if perfetto is not None:
        nocsim.report.write_perfetto(result, perfetto)
    fields = {
        "trace": source,
        "wafer": wafer,
        "tasks": len(trace.tasks),
        "messages": len(trace.messages),
        "cycles": result.cycles,
        "bound_cycles": result.bound.cycles,
        "limit": result.bound.limit,
        "limit_where": result.bound.where,
        "limited_by": run.limited_by,
        "flit_traversals": result.flit_traversals,
        "engine_seconds": result.engine_seconds,
    }
    if as_json:
        print_json({**fields, "hardware": run.hardware})
    else:
        print_fields(fields)
