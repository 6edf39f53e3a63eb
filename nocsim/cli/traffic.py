"""`nocsim traffic`: measure a network's latency under synthetic traffic."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from nocsim.base.errors import InputError
from nocsim.cli import options
from nocsim.cli.output import keeping_stdout_clear, print_json, print_table

if TYPE_CHECKING:
    from nocsim.engine import LoadCurve


def _parse_loads(_context: Any, _parameter: Any, texts: tuple[str, ...]) -> list[float] | None:
    try:
        return [float(part) for text in texts for part in text.split(",")] or None
    except ValueError:
        raise click.BadParameter("give numbers with commas between, such as 0.1,0.2") from None


@click.command("traffic")
@options.wafer_option
@click.option(
    "--pattern",
    default="uniform",
    show_default=True,
    help="uniform, transpose, bitcomp, bitrev, shuffle, tornado, neighbor, hotspot, randperm, "
    "or a traffic matrix's file.",
)
@click.option(
    "--load",
    "loads",
    multiple=True,
    callback=_parse_loads,
    metavar="A,B,C",
    help="Offered flits per tile per cycle.  [default: loads up to saturation]",
)
@click.option(
    "--cycles",
    type=click.IntRange(min=1),
    default=10_000,
    show_default=True,
    metavar="N",
    help="Cycles to measure, after a warm-up of N/4.",
)
@click.option("--find-saturation", is_flag=True, help="Also search for the highest stable load.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="A .csv file, or a .png, .pdf or .svg figure, which gets its numbers beside it.",
)
@options.settings_option
@options.seed_option
@options.engine_option
@options.jobs_option
@options.json_option
def command(out: Path | None, as_json: bool, **arguments: Any) -> None:
    """Measure latency against offered load, under synthetic traffic.

    If the wafer is a BookSim configuration, it gives the pattern and the load unless you do.
    """
    from nocsim.engine import sweep_load

    if click.get_current_context().get_parameter_source("pattern") == ParameterSource.DEFAULT:
        del arguments["pattern"]
    if out:
        _check_out(out)
    with keeping_stdout_clear():
        curve = sweep_load(**arguments)
    if out:
        _write(curve, out)
    if as_json:
        print_json(asdict(curve))
    else:
        _print(curve)


def _is_figure(out: Path) -> bool:
    return out.suffix.lower() != ".csv"


def _numbers_path(out: Path) -> Path:
    return out.with_suffix(".csv") if _is_figure(out) else out


def _check_out(out: Path) -> None:
    from nocsim.engine import LoadPoint
    from nocsim.io import check_csv_target

    if _is_figure(out):
        from nocsim.report import check_figure_target
        from nocsim.report.saving import is_figure_name

        if not is_figure_name(out):
            raise InputError(f"--out {out}: end it in .csv, or in .png, .pdf or .svg for a figure")
        check_figure_target(out)
    check_csv_target(_numbers_path(out), [field.name for field in fields(LoadPoint)])


def _write(curve: "LoadCurve", out: Path) -> None:
    from nocsim.io import write_csv

    if _is_figure(out):
        from nocsim.report import save_figure
        from nocsim.report.traffic import plot_load_curve

        save_figure(plot_load_curve(curve), out)
    write_csv(curve.table, _numbers_path(out))


def _print(curve: "LoadCurve") -> None:
    rows = [
        (
            point.offered,
            point.accepted,
            "saturated" if point.saturated else point.latency_cycles,
            point.latency_ci95_cycles,
            point.p50_cycles,
            point.p95_cycles,
            point.p99_cycles,
        )
        for point in curve.points
    ]
    title = f"{curve.wafer}, {curve.pattern}: flits per tile per cycle, and latency in cycles"
    print_table(["offered", "accepted", "latency", "+/- (95%)", "p50", "p95", "p99"], rows, title)
    if curve.saturation_load is not None:
        click.echo(f"Highest stable load: {curve.saturation_load:g}")
