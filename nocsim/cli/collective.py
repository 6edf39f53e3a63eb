"""`nocsim collective`: time an all-reduce, or another collective, on its own."""

import re
from typing import Any

import click

from nocsim.base.errors import InputError
from nocsim.cli.options import (
    engine_option,
    json_option,
    seed_option,
    settings_option,
    wafer_option,
)
from nocsim.cli.output import keeping_stdout_clear, print_fields, print_json, print_table

_UNIT_BYTES = {
    "b": 1,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
}
_SIZES_PLOTTED = 6
_SIZE_RATIO = 4


@click.command("collective")
@wafer_option
@click.option(
    "--bytes",
    "size",
    default="1MiB",
    show_default=True,
    metavar="SIZE",
    help="Each tile's whole buffer, such as 4096 or 64KiB.",
)
@click.option(
    "--kind",
    default="all-reduce",
    show_default=True,
    help="all-reduce, reduce-scatter, all-gather, all-to-all or broadcast.",
)
@click.option(
    "--algorithm",
    default="auto",
    show_default=True,
    help="ring, tree, halving-doubling, multi-port, in-network, direct, auto or file.py:function.",
)
@click.option(
    "--tiles",
    "n_tiles",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use a compact region of so many tiles.  [default: all]",
)
@click.option(
    "--out",
    metavar="FILE",
    help="Also time every algorithm at sizes up to SIZE, and plot them to a .png, .pdf or .svg.",
)
@settings_option
@engine_option
@seed_option
@json_option
def command(
    wafer: str,
    size: str,
    kind: str,
    algorithm: str,
    n_tiles: int | None,
    out: str | None,
    settings: dict[str, Any],
    engine: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Time a collective, such as an all-reduce, beside its bound."""
    from nocsim.collectives import applicable_algorithms, sweep_collective, time_collective
    from nocsim.wafer import build_wafer, compact_region

    size_bytes = _parse_size(size)
    if out is not None:
        from nocsim.report import check_figure_target, plot_collective, save_figure

        check_figure_target(out)
    with keeping_stdout_clear():
        built = build_wafer(wafer, settings, seed=seed)
        tiles = None if n_tiles is None else compact_region(built, n_tiles)
        timed = time_collective(built, size_bytes, kind, algorithm, tiles=tiles, engine=engine)
        facts = timed.summary()
        if out is not None:
            sizes = {-(-size_bytes // _SIZE_RATIO**step) for step in range(_SIZES_PLOTTED)}
            names = dict.fromkeys([*applicable_algorithms(timed.job), timed.algorithm])
            curves = sweep_collective(built, sorted(sizes), kind, names, tiles=tiles, engine=engine)
            save_figure(plot_collective(curves), out)
            facts["curves"] = curves.to_dict("records")
    if as_json:
        print_json(facts)
        return
    print_fields(_in_words(facts, was_chosen=algorithm == "auto"))
    if out is not None:
        cycles = curves.pivot_table("cycles", "bytes", "algorithm", "first", sort=False)
        print_table(["bytes", *cycles], cycles.itertuples(), "\nSimulated cycles")


def _parse_size(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) *([a-z]*)", text.strip().lower())
    size_bytes = float(match[1]) * _UNIT_BYTES.get(match[2] or "b", 0) if match else 0
    if size_bytes < 1 or abs(size_bytes - round(size_bytes)) > 1e-3:
        raise InputError(f"--bytes {text}: give a whole number of bytes, as in 4096, 64KiB or 1MiB")
    return round(size_bytes)


def _in_words(facts: dict[str, Any], was_chosen: bool) -> dict[str, Any]:
    return {
        "wafer": facts["wafer"],
        "collective": f"{facts['kind']} of {facts['bytes']:,} bytes",
        "tiles": facts["tiles"],
        "algorithm": facts["algorithm"] + ", chosen by auto" * was_chosen,
        "simulated time": f"{facts['cycles']:,} cycles ({facts['seconds'] * 1e6:,.3f} us)",
        "bound": f"{facts['bound_cycles']:,} cycles for this algorithm, set by {facts['bound']}",
        "floor": f"{facts['floor_cycles']:,} cycles for any algorithm, set by the tiles' ports",
    }
