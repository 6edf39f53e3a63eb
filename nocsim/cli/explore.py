"""`nocsim explore`: choose the sizes of HP-GNN, an FPGA accelerator for GNN training."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from nocsim.cli import options
from nocsim.cli.output import print_fields, print_json, print_paragraph, print_table

if TYPE_CHECKING:
    from nocsim.platforms import Exploration


@click.command("explore")
@click.option("--graph", help="A file, data set or generator.  [default: a generated graph]")
@options.workload_option
@click.option("--fpga", default="u250", show_default=True, help="The board: a preset or a file.")
@click.option(
    "--out", metavar="PATH", help="A folder for the design and its plot, or a .toml file."
)
@options.settings_option
@options.seed_option
@options.json_option
def command(graph: str | None, out: str | None, as_json: bool, **choices: Any) -> None:
    """Search HP-GNN's FPGA designs for the fastest.

    The accelerator is modelled; no bitstream is made. `platforms --fpga` takes what --out writes.
    """
    from nocsim.graphs import DEFAULT_GRAPH
    from nocsim.platforms import explore
    from nocsim.study.notes import assumed_widths_note

    write = _writer(out)
    exploration = explore(DEFAULT_GRAPH if graph is None else graph, **choices)
    write(exploration)
    if as_json:
        print_json(exploration.to_dict())
        return
    _print(exploration)
    print_paragraph(assumed_widths_note(exploration.graph, exploration.assumed_widths))
    if out is not None:
        click.echo(f"\nWrote {out}")


def _writer(out: str | None) -> Callable[["Exploration"], None]:
    """Return the function that writes `--out`. A path that it would refuse is refused now."""
    if out is None:
        return lambda _exploration: None
    if out.lower().endswith(".toml"):
        from nocsim.platforms.hpgnn.explore import check_design_target

        check_design_target(out)
        return lambda exploration: exploration.save(out)
    from nocsim.report.platforms_files import check_exploration_target, write_exploration

    check_exploration_target(out)
    return lambda exploration: write_exploration(exploration, out)


def _print(exploration: "Exploration") -> None:
    best, board = exploration.best, exploration.fpga
    print_fields(
        {
            "graph": exploration.graph,
            "board": board.name,
            "designs that fit": exploration.n_feasible,
            "m, multiply-accumulate units": best.m,
            "n, scatter and gather pairs": best.n,
            "DSPs": f"{best.dsps:,.0f} of {board.dsps:,}",
            "LUTs": f"{best.luts:,.0f} of {board.luts:,}",
            "vertices per second, modelled": best.vertices_per_second,
        }
    )
    print_table(
        ["layer", "load us", "aggregate us", "update us"],
        ([i, *(1e6 * s for s in each)] for i, each in enumerate(exploration.layer_seconds, 1)),
        title="\nThe forward pass, modelled; a layer takes as long as its slowest part",
    )
    print_table(
        ["layout", "rows loaded", "random accesses"],
        ([layout, *map(round, counts)] for layout, counts in exploration.accesses.items()),
        title="\nThe forward pass, counted on the batches",
    )
