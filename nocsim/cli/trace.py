"""`nocsim trace`: write a training step as a trace, which is its tasks and messages."""

from typing import Any

import click

from nocsim.base.errors import InputError
from nocsim.cli import options, studies
from nocsim.cli.output import keeping_stdout_clear, print_fields, print_json, print_paragraph


@click.command("trace")
@studies.run_options
@click.option(
    "--batch",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    metavar="N",
    help="Which of the timed batches, counted from 0.",
)
@click.option("--exchange", is_flag=True, help="Leave out compute time and the all-reduce.")
@click.option("--out", metavar="DIR", help="Write tasks.csv and messages.csv here.")
@options.json_option
def command(batch: int, exchange: bool, out: str | None, as_json: bool, **choices: Any) -> None:
    """Write one training step as tasks and messages.

    `nocsim replay` runs the folder that it writes.
    """
    from nocsim.study import load_run_inputs
    from nocsim.study.inputs import note_one_way_graphs
    from nocsim.study.notes import assumed_widths_note
    from nocsim.trace import check_trace_target, write_trace

    if out is not None:
        check_trace_target(out)
    with keeping_stdout_clear():
        inputs = load_run_inputs(**choices)
        n_batches = len(inputs.training.batches)
        if batch >= n_batches:
            raise InputError(
                f"--batch {batch}: the last timed batch is {n_batches - 1}; choose a lower one, "
                "or raise training.batches"
            )
        mapped = inputs.place()
    placement, training = mapped.placement, inputs.training.with_settings(mapped.planned)
    step = training.step(batch, placement, inputs.wafer, training.workload.training.steps)
    trace = step.exchange_trace if exchange else step.trace
    if out is not None:
        write_trace(trace, out)
    graph = inputs.training.graph
    note_one_way_graphs([graph])
    fields = {
        **inputs.case.names(),
        "dataflow": placement.dataflow_name,
        "tasks": len(trace.tasks),
        "messages": len(trace.messages),
        "bytes": trace.messages.bytes.sum(),
    }
    if as_json:
        print_json({**fields, "assumed_widths": graph.assumed_widths})
    else:
        print_fields(fields)
        print_paragraph(assumed_widths_note(graph.name, graph.assumed_widths))
