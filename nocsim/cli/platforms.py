"""`nocsim platforms`: one workload on a CPU, GPUs, an FPGA and a wafer."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from nocsim.base.words import counted
from nocsim.cli import options
from nocsim.cli.output import print_json, print_paragraph, print_table

if TYPE_CHECKING:
    from nocsim.platforms import Platform, PlatformComparison


@click.command("platforms")
@click.option("--graph", help="A file, data set or generator.  [default: a generated graph]")
@options.workload_option
@click.option("--cpu", help="A preset or file; also the others' host.  [default: epyc-7763]")
@click.option("--gpu", multiple=True, help="A preset or file. Repeatable.  [default: a100]")
@click.option(
    "--fpga",
    multiple=True,
    help="A preset, a file, or what `explore` wrote. Repeatable.  [default: u250]",
)
@click.option(
    "--wafer",
    multiple=True,
    help=f"A short form, preset or file. Repeatable.  [default: {options.DEFAULT_WAFER}]",
)
@click.option("--mapper", help="Places the graph on the wafer, as in run.  [default: aster]")
@click.option("--gpu-mapper", help="Places the graph on several GPUs.  [default: aster]")
@click.option("--only", metavar="KINDS", help="Some of cpu,gpu,fpga,wafer.")
@click.option("--out", metavar="PATH", help="A folder for tables and figures, or a .csv file.")
@click.option("--copy-preset", metavar="NAME", help="Only print a device's file, or --out it.")
@options.settings_option
@options.seed_option
@options.engine_option
@options.json_option
def command(
    graph: str | None, out: str | None, copy_preset: str | None, as_json: bool, **choices: Any
) -> None:
    """Compare the wafer with a CPU, GPUs and an FPGA.

    All get the same minibatches and model. The wafer's step is simulated; all else is modelled.
    """
    if copy_preset is not None:
        _copy_preset(copy_preset, out, as_json)
        return
    from nocsim.graphs import DEFAULT_GRAPH
    from nocsim.study.notes import assumed_widths_note
    from nocsim.study.platforms import compare_platforms

    write = _writer(out)
    given = {name: value for name, value in choices.items() if value not in (None, ())}
    comparison = compare_platforms(DEFAULT_GRAPH if graph is None else graph, **given)
    write(comparison)
    if as_json:
        print_json(comparison.to_dict())
        return
    _print(comparison)
    print_paragraph(assumed_widths_note(comparison.graph, comparison.assumed_widths))
    if out is not None:
        click.echo(f"Wrote {out}")


def _copy_preset(name: str, out: str | None, as_json: bool) -> None:
    from nocsim.platforms.devices import copy_preset, preset_toml

    if out is not None:
        copy_preset(name, out)
    if as_json:
        print_json({"preset": name, "toml": preset_toml(name)})
    else:
        click.echo(preset_toml(name).rstrip() if out is None else f"Wrote {out}")


def _writer(out: str | None) -> Callable[["PlatformComparison"], None]:
    """Return the function that writes `--out`. A path that it would refuse is refused now."""
    if out is None:
        return lambda _comparison: None
    if out.lower().endswith(".csv"):
        from nocsim.io import check_csv_target, write_csv
        from nocsim.platforms.results import COLUMNS

        check_csv_target(out, COLUMNS)
        return lambda comparison: write_csv(comparison.table, out)
    from nocsim.report.platforms_files import check_platforms_target, write_platforms

    check_platforms_target(out)
    return lambda comparison: write_platforms(comparison, out)


def _print(comparison: "PlatformComparison") -> None:
    print_table(
        [
            "platform",
            "step ms",
            "device ms",
            "M vertices/s",
            "J/step",
            "g CO2/epoch",
            "limit",
            "time is",
        ],
        map(_row, comparison.platforms),
        title=comparison.graph + " (synthetic)" * comparison.synthetic,
    )
    steps = comparison.steps_per_epoch
    click.echo(
        f"\nAn epoch is {counted(steps, 'step')}. Joules are modelled, and carbon "
        f"is at {comparison.grams_per_kwh:g} g/kWh.\n"
        '"device ms" is the training stage alone, and "limit" the busiest stage.'
    )
    click.echo("Unless marked as a framework, each runs an ideal program with no overheads.")
    for platform in comparison.platforms:
        if platform.note:
            click.echo(f"{platform.name}: {platform.note}")
        elif framework := platform.details.get("framework"):
            click.echo(f"{platform.name}: a model of {framework}, fitted on one thread.")
        elif "cpu_share" in platform.details:
            share = platform.details["cpu_share"]
            click.echo(f"{platform.name}: the CPU takes {share:.0%} of the targets.")
        elif shares := platform.details.get("load_shares"):
            listed = ", ".join(f"{share:.0%}" for share in shares)
            click.echo(f"{platform.name}: the GPUs' shares of the load are {listed}.")
    _print_launches(comparison)


def _print_launches(comparison: "PlatformComparison") -> None:
    """Say if most of a GPU's time is the cost of launching kernels, which is an assumed figure."""
    for platform in comparison.platforms:
        share = platform.details.get("launch_seconds", 0) / (platform.device_seconds or 1)
        if share > 0.5:
            click.echo(f"{platform.name}: {share:.0%} of its device time is gpu.launch_us.")
            return


def _row(platform: "Platform") -> list[Any]:
    from nocsim.platforms.results import why_no_figures

    def scaled(value: float | None, factor: float) -> float | None:
        return None if value is None else value * factor

    return [
        platform.label,
        scaled(platform.step_seconds, 1e3),
        scaled(platform.device_seconds, 1e3),
        scaled(platform.vertices_per_second, 1e-6),
        platform.joules,
        platform.carbon_grams_per_epoch,
        platform.bottleneck or why_no_figures(platform),
        platform.method,
    ]
