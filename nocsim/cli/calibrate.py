"""`nocsim calibrate`: time this machine's CPU, and describe it in a file for `platforms`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from nocsim.cli import options
from nocsim.cli.output import print_fields, print_json, print_table

if TYPE_CHECKING:
    from nocsim.platforms import Calibration
    from nocsim.platforms.measured.calibration import FittedTime


@click.command("calibrate")
@click.option(
    "--graph",
    "graphs",
    multiple=True,
    help="Time the kernels on its batches. Repeatable.  [default: a generated graph]",
)
@click.option(
    "--check", multiple=True, help="Hold the result against real steps on this graph. Repeatable."
)
@click.option(
    "--framework",
    metavar="NAME",
    is_flag=False,
    flag_value="pyg",
    help="Also time real training steps of pyg, which is PyTorch Geometric.",
)
@options.workload_option
@click.option(
    "--repeats",
    type=click.IntRange(1, 1000),
    default=7,
    show_default=True,
    metavar="N",
    help="Timings of each kernel, of which the shortest counts.",
)
@click.option("--out", metavar="FILE", help="Write the preset, for `platforms --cpu`.")
@options.settings_option
@options.seed_option
@options.json_option
def command(graphs: tuple[str, ...], out: str | None, as_json: bool, **choices: Any) -> None:
    """Time this machine's kernels and make its CPU preset.

    Gather, sparse aggregation and dense update run in NumPy and SciPy on one core. All times are
    CPU times on one thread.
    """
    from nocsim.graphs import DEFAULT_GRAPH
    from nocsim.platforms.measured.calibration import calibrate, check_calibration_target

    if out is not None:
        check_calibration_target(out)
    calibration = calibrate(graphs or [DEFAULT_GRAPH], **choices)
    if out is not None:
        calibration.save(out)
    if as_json:
        print_json(calibration.to_dict())
        return
    _print(calibration)
    click.echo("\nGive --out FILE to keep the preset." if out is None else f"\nWrote {out}")


def _print(calibration: "Calibration") -> None:
    from nocsim.platforms.measured.calibration import median_error

    cpu = calibration.cpu
    print_fields(
        {
            "dense update, GFLOP/s": 1e3 * cpu.tflops * cpu.dense_efficiency,
            "sparse aggregation, GFLOP/s": 1e3 * cpu.tflops * cpu.sparse_efficiency,
            "rows at random, GB/s": cpu.memory_gb_per_second * cpu.gather_efficiency,
            "rows in order, GB/s": cpu.memory_gb_per_second * cpu.stream_efficiency,
            "launch, us": cpu.launch_us,
            "sampled edges per second": cpu.sampled_edges_per_second,
            "kernels timed": len(calibration.kernels),
            "their median error": f"{median_error(calibration.kernels):.0%}",
        }
    )
    _print_steps(calibration.steps, "Whole training steps")
    if framework := cpu.framework:
        click.echo(f"\nThe framework: {framework.name}, in CPU time on one thread")
        print_fields(
            {
                "cost of a batch, ms": 1e-3 * framework.batch_us,
                "efficiency of matrix products": framework.dense_efficiency,
                "efficiency of other kernels": framework.efficiency,
                "new memory, GB/s": framework.new_memory_gb_per_second,
                "sampler": framework.sampler,
                "sampled edges per second": framework.sampled_edges_per_second,
                "steps timed": len(calibration.framework_fit),
                "their median error": f"{median_error(calibration.framework_fit):.0%}",
            }
        )
        _print_steps(calibration.framework_steps, "The framework's steps, with sampling")


def _print_steps(steps: Sequence["FittedTime"], title: str) -> None:
    if steps:
        print_table(
            ["graph", "measured ms", "modelled ms", "error"],
            (
                [s.graph, 1e3 * s.measured_seconds, 1e3 * s.modelled_seconds, f"{s.error:+.0%}"]
                for s in steps
            ),
            title=f"\n{title}",
        )
