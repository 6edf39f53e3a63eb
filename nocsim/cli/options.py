"""Options that several commands share."""

from typing import Any

import click

DEFAULT_WAFER = "mesh:8x8"


def _parse_settings(_context: Any, _parameter: Any, texts: tuple[str, ...]) -> dict[str, Any]:
    from nocsim.base.settings import parse_setting

    return dict(map(parse_setting, texts))


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document instead of text."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    metavar="N",
    help="The seed of all randomness.",
)
settings_option = click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_parse_settings,
    metavar="SECTION.KEY=VALUE",
    help="Change a setting, such as router.vcs=2. Repeatable.",
)
engine_option = click.option(
    "--engine",
    type=click.Choice(["compiled", "simpy"]),
    help="Both give the same results.  [default: compiled]",
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Independent runs to do side by side. The results are the same for any count.  "
    "[default: one for each core, as far as memory allows]",
)
wafer_option = click.option(
    "--wafer",
    default=DEFAULT_WAFER,
    show_default=True,
    help="A short form such as torus:8x8, a preset's name or a file.",
)
workload_option = click.option(
    "--workload", help="A TOML file, or a recipe's name, that sets the sampler and model."
)
