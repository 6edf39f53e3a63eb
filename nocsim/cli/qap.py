"""`nocsim qap`: solve a quadratic assignment problem."""

import re

import click

from nocsim.base.errors import InputError
from nocsim.cli.options import json_option, seed_option
from nocsim.cli.output import print_fields, print_json


@click.command("qap")
@click.argument("file")
@click.option("--seconds", type=float, metavar="S", help="CPU seconds to search for.")
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    metavar="N",
    help="Trial swaps to make; the answer then repeats exactly.  [default: 5000000]",
)
@click.option(
    "--pin", "pins", multiple=True, metavar="ITEM=PLACE", help="Fix an item's place. Repeatable."
)
@seed_option
@json_option
def command(
    file: str,
    seconds: float | None,
    steps: int | None,
    pins: tuple[str, ...],
    seed: int,
    as_json: bool,
) -> None:
    """Solve a quadratic assignment problem in QAPLIB's format.

    Finds a permutation p, counted from 0, with a small sum of A[i,j] * B[p[i],p[j]].
    """
    from nocsim.qap import read_qaplib, solve_qap

    pinned = _parse_pins(pins)
    found = solve_qap(*read_qaplib(file), steps=steps, seconds=seconds, seed=seed, pinned=pinned)
    fields = {
        "items": len(found.permutation),
        "cost": found.cost,
        "steps": found.steps,
        "seconds": found.seconds,
    }
    if as_json:
        print_json({**fields, "permutation": found.permutation})
    else:
        exact = f"{found.cost:,}"
        print_fields(
            {**fields, "cost": exact, "permutation": " ".join(map(str, found.permutation))}
        )


def _parse_pins(pins: tuple[str, ...]) -> dict[int, int]:
    pinned: dict[int, int] = {}
    for pin in pins:
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*=\s*([0-9]{1,9})\s*", pin)
        if not match:
            raise InputError(f"--pin {pin}: write ITEM=PLACE, counted from 0, such as 3=0")
        item, place = map(int, match.groups())
        if pinned.setdefault(item, place) != place:
            raise InputError(f"--pin {pin}: item {item} is already pinned; give it one place")
    return pinned
