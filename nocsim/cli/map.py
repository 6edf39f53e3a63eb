"""`nocsim map`: place a graph's vertices on a wafer's tiles."""

from typing import Any

import click

from nocsim.cli import options, studies
from nocsim.cli.output import keeping_stdout_clear, print_fields, print_json, print_paragraph


@click.command("map")
@studies.run_options
@click.option("--out", metavar="FILE", help="Write a CSV file with the columns vertex and tile.")
@options.json_option
def command(out: str | None, as_json: bool, **choices: Any) -> None:
    """Place a graph on a wafer, without simulating.

    The file that it writes can be given to other commands as a mapper.
    """
    import numpy as np

    from nocsim.base.progress import note
    from nocsim.gnn import check_placement_target, write_placement
    from nocsim.io import check_not_an_input
    from nocsim.study import load_run_inputs
    from nocsim.study.inputs import note_one_way_graphs
    from nocsim.study.notes import assumed_widths_note

    if out is not None:
        check_not_an_input(out, choices["graph"], choices["mapper"])
        check_placement_target(out)
    with keeping_stdout_clear():
        inputs = load_run_inputs(**choices)
        mapped = inputs.place()
    placement = mapped.placement
    if out is not None:
        write_placement(out, placement, inputs.training.graph)
        if mapped.planned:
            note(f"{out} does not record the plan's strategy; nocsim plan --out writes that")
        elif placement.dataflow_name != "pull":
            note(
                f"{out} does not record the dataflow; to repeat this mapper's run from it, add "
                f"--set training.dataflow={placement.dataflow_name}"
            )
    graph = inputs.training.graph
    note_one_way_graphs([graph])
    fields = {
        **inputs.case.names(),
        "dataflow": placement.dataflow_name,
        "vertices": len(placement.tile_of),
        "tiles_used": len(np.unique(placement.tile_of)),
        "memory_share": mapped.memory.share,
        "map_seconds": mapped.seconds,
    }
    if as_json:
        print_json({**fields, "assumed_widths": graph.assumed_widths})
    else:
        print_fields(fields)
        print_paragraph(assumed_widths_note(graph.name, graph.assumed_widths))
