"""`nocsim plan`: find the fastest way to train on a wafer."""

import json
import shlex
from typing import TYPE_CHECKING, Any

import click

from nocsim.cli import options, results, studies
from nocsim.cli.output import (
    keeping_stdout_clear,
    print_json,
    print_line,
    print_paragraph,
    print_table,
)

if TYPE_CHECKING:
    from nocsim.study import Plan

_BAR_COLUMNS = 36


@click.command("plan", cls=studies.RecordedCommand)
@studies.graph_option
@options.wafer_option
@click.option("--mapper", help="Keep this mapper, and search only its strategy.  [default: any]")
@options.workload_option
@options.settings_option
@options.seed_option
@options.engine_option
@click.option(
    "--out",
    metavar="PATH",
    help="A .toml file for the plan as a workload, or a folder for that, its figure and a report.",
)
@studies.formats_option
@options.json_option
def command(out: str | None, formats: str | None, as_json: bool, **choices: Any) -> None:
    """Find the mapper and strategy that give the shortest step.

    Settings that you give stay fixed. `nocsim run --workload` repeats the file that it writes.
    """
    import nocsim
    from nocsim.report import check_formats
    from nocsim.report.plan import write_plan
    from nocsim.study.planning.planner import check_plan_target

    is_file = out is not None and formats is None and out.lower().endswith(".toml")
    if out is not None and is_file:
        check_plan_target(out)
    else:
        studies.check_optional_report("--out", out, formats)
    with keeping_stdout_clear():
        plan = nocsim.plan(**choices)
    if out is not None and is_file:
        plan.save(out)
    elif out is not None:
        write_plan(plan, out, check_formats(formats), studies.typed_command())
    if as_json:
        print_json(plan.to_dict())
        return
    print_plan(plan)
    if out is not None:
        print_line(f"Wrote {out}")


def print_plan(plan: "Plan") -> None:
    print_table(
        ["", plan.objective, "speed-up", "fullest tile"],
        (
            [
                name,
                round(stage.cycles),
                results.times_text(plan.stages[0].cycles / (stage.cycles or 1)),
                f"{stage.run.memory_share:.0%}",
            ]
            for name, stage in plan.compared.items()
        ),
        f"{plan.run.graph} on {plan.run.wafer}, in simulated cycles",
    )
    click.echo()
    _print_way(plan)
    click.echo()
    for sentence in plan.in_words():
        print_paragraph(sentence)
    click.echo()
    print_paragraph(f"In this plan, {plan.run.critical_path.in_words()}")
    results.print_notes(plan.comparison)
    settings = (f"{key}={_as_typed(value)}" for key, value in plan.settings.items())
    flags = ["--mapper", plan.mapper, *(word for each in settings for word in ("--set", each))]
    print_line(f"To repeat it, give nocsim run: {shlex.join(flags)}")


def _print_way(plan: "Plan") -> None:
    """Draw a bar for each choice, and one for the compute floor."""
    rows = list(zip(plan.labels, (stage.cycles for stage in plan.stages), strict=True))
    rows.append(("compute floor", plan.compute_floor_cycles))
    width, longest = max(len(label) for label, _ in rows), max(c for _, c in rows) or 1
    for label, cycles in rows:
        bar = "#" * round(_BAR_COLUMNS * cycles / longest)
        print_line(f"{label:<{width}}  {cycles:>9,.0f}  {bar}")


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
