"""`nocsim wafer`."""

from typing import Any

import click

from nocsim.base.words import counted
from nocsim.cli.options import DEFAULT_WAFER, json_option, seed_option, settings_option
from nocsim.cli.output import format_value, keeping_stdout_clear, print_fields, print_json

_IDS_SHOWN = 12


@click.command("wafer")
@click.argument("source", metavar="[WAFER]", default=DEFAULT_WAFER)
@click.option("--out", metavar="FILE", help="Draw the wafer to a .png, .pdf or .svg file.")
@settings_option
@seed_option
@json_option
def command(
    source: str, out: str | None, settings: dict[str, Any], seed: int, as_json: bool
) -> None:
    """Describe, check and draw a wafer.

    WAFER is a TOML file, an edge list, GraphML, a BookSim anynet file, file.py:function, a preset
    (cerebras, dojo, fred, simba, wormhole, ...) or a short form:

    \b
      mesh:8x8     torus:8x8     ring:64       oneway-torus:8x8
      mesh:4x4x4   cmesh:4x4     express:8x8   flatfly:8x8
      hex:8x8      hypercube:6   round:9       chiplets:2x2,chiplet=4x4
    """
    from nocsim.wafer import build_wafer, describe_wafer

    if out is not None:
        from nocsim.report import check_figure_target, plot_wafer, save_figure

        check_figure_target(out)
    with keeping_stdout_clear():
        wafer = build_wafer(source, settings, seed=seed)
    facts = describe_wafer(wafer)
    if out is not None:
        save_figure(plot_wafer(wafer), out)
    if as_json:
        print_json(facts)
    else:
        print_fields(_in_words(facts))


def _in_words(facts: dict[str, Any]) -> dict[str, Any]:
    not_live = {
        "memory tiles": facts["memory_tiles"],
        "idle tiles": facts["idle_tiles"],
        "dead tiles": facts["dead_tiles"],
        "dead routers": facts["dead_routers"],
        "dead links": [f"{a}-{b}" for a, b in facts["dead_links"]],
    }
    return {
        "wafer": facts["wafer"],
        "tiles": facts["tiles"],
        "routers": facts["routers"],
        "links": f"{facts['links']:,}, counting each direction",
        **{name: _listed(ids) for name, ids in not_live.items() if ids},
        "routing": f"{facts['routing']}, proved free of deadlock",
        "diameter": counted(facts["diameter"], "hop"),
        "mean hops": f"{format_value(facts['mean_hops'])} between different tiles "
        f"({format_value(facts['shortest_mean_hops'])} on shortest paths)",
        "throughput bound": f"{format_value(facts['throughput_bound'])} flits per tile per cycle "
        "of uniform traffic",
        "geometry": f"{facts['geometry']}, distortion {facts['distortion']:.1%}",
    }


def _listed(ids: list[Any]) -> str:
    more = f", ... ({len(ids):,} in all)" if len(ids) > _IDS_SHOWN else ""
    return ", ".join(map(str, ids[:_IDS_SHOWN])) + more
