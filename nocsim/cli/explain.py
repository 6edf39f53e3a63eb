"""`nocsim explain`: say why a step takes as long as it does, and what would shorten it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nocsim.base.words import counted
from nocsim.cli import options, results, studies
from nocsim.cli.output import keeping_stdout_clear, print_json, print_paragraph, print_table

if TYPE_CHECKING:
    from nocsim.study import Explanation, Run


@click.command("explain", cls=studies.RecordedCommand)
@studies.run_options
@options.engine_option
@options.jobs_option
@click.option(
    "--out",
    metavar="PATH",
    help="A .png, .pdf or .svg file for the figure, or a folder for it and the run's report.",
)
@studies.formats_option
@options.json_option
def command(out: str | None, formats: str | None, as_json: bool, **choices: Any) -> None:
    """Say what limits a step, and which hardware would help.

    It shows the step's critical path. Then it simulates the step again with each resource doubled
    in turn, and with shorter hops. `nocsim run` repeats any of these with the settings shown.
    """
    import nocsim
    from nocsim.report import check_figure_target, check_formats, save_figure
    from nocsim.report.saving import is_figure_name
    from nocsim.report.what_if import plot_what_if, write_explanation

    is_figure = out is not None and formats is None and is_figure_name(out)
    if out is not None and is_figure:
        check_figure_target(out)
    else:
        studies.check_optional_report("--out", out, formats)
    with keeping_stdout_clear():
        explanation = nocsim.explain(**choices)
    if out is not None and is_figure:
        save_figure(plot_what_if(explanation), Path(out))
    elif out is not None:
        write_explanation(explanation, out, check_formats(formats), studies.typed_command())
    if as_json:
        print_json(explanation.to_dict())
    else:
        _print(explanation)


def _print(explanation: "Explanation") -> None:
    from nocsim.study.notes import notes_on

    run = explanation.run
    _print_critical_path(run)
    rows: list[list[Any]] = [["as it is", round(run.step_cycles), "", run.period_cycles, ""]]
    for each in explanation.what_if:
        settings = " ".join(f"{key}={value}" for key, value in each.changed_settings.items())
        speedup = results.times_text(each.speedup)
        rows.append(
            [each.change, round(each.step_cycles), speedup, each.run.period_cycles, settings]
        )
    batches = counted(len(run.batches), "batch", "batches")
    headers = ["what if", "step", "speed-up", "period", "--set"]
    if run.period_cycles is None:
        for row in [headers, *rows]:
            del row[3]
    print_table(headers, rows, f"\nSimulated cycles, as means over {batches}")
    click.echo()
    print_paragraph(explanation.in_words())
    for change, reason in explanation.not_tried.items():
        print_paragraph(f"Not tried: {change}, as {reason}.")
    for note in notes_on([run]):
        print_paragraph(note)


def _print_critical_path(run: "Run") -> None:
    path = run.detail.critical_path
    activities = list(run.critical_path.by_activity)
    cycles = dict(zip(zip(path.phase, path.activity, strict=True), path.cycles, strict=True))
    by_phase = {p: [cycles.get((p, each), 0) for each in activities] for p in path.phase}
    by_phase["whole step"] = list(run.critical_path.by_activity.values())
    total = run.detail.step.cycles or 1
    print_table(
        ["phase", *activities, "total", "share"],
        ([phase, *row, sum(row), f"{sum(row) / total:.0%}"] for phase, row in by_phase.items()),
        f"{run.graph} on {run.wafer} with {run.mapper}: the first batch's critical path, in cycles",
    )
