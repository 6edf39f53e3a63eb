"""`nocsim replay`: simulate a trace from a file or folder."""

from typing import TYPE_CHECKING, Any

import click

from nocsim.cli import options, studies
from nocsim.cli.output import keeping_stdout_clear, print_fields, print_json

if TYPE_CHECKING:
    from nocsim.engine import Result
    from nocsim.replay import LoadedTrace

_COLUMNS = ["cycle", "src", "dst", "bytes", "phase", "released", "injected", "delivered"]


@click.command("replay", cls=studies.RecordedCommand)
@click.argument("source", metavar="TRACE")
@click.option(
    "--wafer",
    help="A short form such as torus:8x8, a preset's name or a file.  "
    "[default: mesh:8x8, or wormhole for a Tenstorrent trace]",
)
@click.option(
    "--placement",
    help="Where the ranks go: in-order, qap, or a CSV file of rank and tile.  [default: in-order]",
)
@click.option("--algorithm", help="The algorithm of Chakra's collectives.  [default: auto]")
@click.option("--region", type=int, metavar="N", help="Replay one region of a Netrace file.")
@click.option(
    "--packets", type=int, metavar="N", help="Replay the first N packets of a Netrace file."
)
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
    wafer: str | None,
    settings: dict[str, Any],
    seed: int,
    engine: str | None,
    out: str | None,
    report: str | None,
    formats: str | None,
    perfetto: str | None,
    as_json: bool,
    **how_to_load: Any,
) -> None:
    """Simulate a trace.

    TRACE is a folder from `nocsim trace`, one CSV file with the columns cycle, src, dst and bytes,
    a Netrace .tra.bz2 file, a folder of Chakra .et files, or a .json file from Tenstorrent's
    device profiler.
    """
    import nocsim
    from nocsim.io import check_csv_target, check_not_an_input, write_csv
    from nocsim.replay.load import format_of, load_trace
    from nocsim.study.traces import trace_run

    if out is not None:
        check_not_an_input(out, source)
        check_csv_target(out, _COLUMNS)
    studies.check_optional_report("--report", report, formats)
    studies.check_perfetto(perfetto, out)
    wafer = format_of(source).wafer if wafer is None else wafer
    with keeping_stdout_clear():
        built = nocsim.build_wafer(wafer, settings, seed=seed)
        loaded = load_trace(source, built, seed=seed, **how_to_load)
    result = nocsim.simulate(loaded.trace, built, engine)
    if loaded.format != "Tenstorrent":  # Its preset can multicast, whatever the trace does.
        _warn_of_unused_routers(result, source)
    run = trace_run(result, source)
    if report is not None:
        comparison = nocsim.Comparison((run,), command=studies.typed_command())
        nocsim.save_results(comparison, report, formats)
    if out is not None:
        messages = result.messages.assign(cycle=loaded.trace.messages.cycle)
        write_csv(messages.loc[loaded.listed_rows, _COLUMNS], out)
    if perfetto is not None:
        nocsim.report.write_perfetto(result, perfetto)
    fields = {
        "trace": source,
        "wafer": wafer,
        **_describe_trace(loaded),
        "cycles": result.cycles,
        **_compare_with_measurement(result.cycles, loaded.measured_cycles),
        "bound_cycles": result.bound.cycles,
        "limit": result.bound.limit,
        "limit_where": result.bound.where,
        "limited_by": run.limited_by,
        "flit_traversals": result.flit_traversals,
        "engine_seconds": result.engine_seconds,
    }
    if result.summed_flits:
        fields["accumulator_bytes"] = result.accumulator_bytes
    if as_json:
        print_json({**fields, "tiles": loaded.tiles, "hardware": run.hardware})
    else:
        print_fields(fields)


def _warn_of_unused_routers(result: "Result", source: str) -> None:
    from nocsim.base.errors import warn

    for setting, column in ("multicast", "multicast"), ("reduce", "sum"):
        ids = getattr(result.trace.messages, column)
        if getattr(result.wafer.router, setting) and (ids < 0).all():
            warn(f"router.{setting} has no effect, since no row of {source} has a {column} id")


def _compare_with_measurement(cycles: int, measured_cycles: int | None) -> dict[str, Any]:
    if measured_cycles is None:
        return {}
    error_percent = round(100 * (cycles / measured_cycles - 1), 2)
    return {"measured_cycles": measured_cycles, "error_percent": error_percent}


def _describe_trace(loaded: "LoadedTrace") -> dict[str, Any]:
    return {
        "format": loaded.format,
        **({} if loaded.tiles is None else {"ranks": len(loaded.tiles)}),
        **loaded.counts,
        "tasks": len(loaded.trace.tasks),
        "messages": len(loaded.listed_rows),
        "bytes": int(loaded.trace.messages.bytes.sum()),
    }
