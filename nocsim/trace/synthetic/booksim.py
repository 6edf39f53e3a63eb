"""The synthetic traffic that a BookSim configuration describes."""

import math
import re
from typing import Any

from nocsim.base.errors import warn
from nocsim.trace.synthetic.patterns import PATTERNS
from nocsim.wafer.booksim import Configuration, packet_sizes, split_list

_MAX_HOTSPOT_WEIGHT = 2**16


def configured_pattern(config: Configuration) -> tuple[str, dict[str, Any]]:
    """Return the name of the pattern, and the `traffic` keys that go with it."""
    name, _, rest = config.text("traffic").partition("(")
    arguments = split_list(rest.removesuffix(")")) if rest else []
    if name not in PATTERNS or (arguments and name not in ("hotspot", "randperm")):
        raise config.error(
            "traffic", f"not modelled; use one of {', '.join(PATTERNS)}, or give a pattern yourself"
        )
    if name in ("tornado", "neighbor"):
        if config.text("topology") == "anynet":
            raise config.error("traffic", "not modelled on an anynet, which has no rows")
        if config.whole("xr") != 1:
            raise config.error("xr", f"not modelled with {name} traffic; use 1")
    if name == "randperm":
        warn(f"{config.describe('traffic')}: nocsim draws its own permutation, not BookSim's")
    return name, _hotspot_keys(config, arguments) if name == "hotspot" else {}


def _hotspot_keys(config: Configuration, arguments: list[str]) -> dict[str, Any]:
    """BookSim aims every packet at a hotspot. One that is listed twice gets twice the share."""
    lists = [split_list(argument) for argument in arguments]
    numbers = [number for each in lists for number in each]
    if len(lists) not in (1, 2) or not all(re.fullmatch(r"[0-9]{1,9}", n) for n in numbers):
        raise config.error(
            "traffic", "list the nodes and perhaps their weights, as in hotspot({{0,9},{3,1}})"
        )
    nodes = [int(node) for node in lists[0]]
    weights = [int(weight) for weight in lists[1]] if len(lists) == 2 else [1]
    weights = (weights + weights[-1:] * len(nodes))[: len(nodes)]
    if min(weights) == 0 or sum(weights) > _MAX_HOTSPOT_WEIGHT * math.gcd(*weights):
        raise config.error(
            "traffic", f"use weights above 0 that add up to at most {_MAX_HOTSPOT_WEIGHT:,}"
        )
    repeats = [weight // math.gcd(*weights) for weight in weights]
    hotspots = [node for node, count in zip(nodes, repeats, strict=True) for _ in range(count)]
    return {"hotspots": hotspots, "hotspot_share": 1.0}


def configured_bursts(config: Configuration) -> dict[str, Any]:
    """Return the `traffic` keys that stand for the injection process."""
    if config.text("injection_process") == "bernoulli":
        return {}
    if config.text("injection_process") != "on_off":
        raise config.error("injection_process", "not modelled; use bernoulli or on_off")
    if config.real("burst_r1") >= 0:
        raise config.error("burst_r1", "not modelled; give burst_alpha and burst_beta instead")
    for key in "burst_alpha", "burst_beta":
        if not 0 < config.real(key) <= 1:
            raise config.error(key, "use a chance above 0 and at most 1")
    start_chance, stop_chance = config.real("burst_alpha"), config.real("burst_beta")
    duty = start_chance / (start_chance + stop_chance)
    return {"burst_cycles": 1 / stop_chance, "burst_duty": duty}


def check_one_packet_size(config: Configuration) -> None:
    """Refuse a mix of sizes, since all of nocsim's synthetic packets are equally long."""
    if len(set(packet_sizes(config))) > 1:
        raise config.error(
            "packet_size", "a mix of sizes is not modelled; give one, or set router.packet_flits"
        )


def configured_load(config: Configuration, packet_flits: int, highest_load: float) -> float:
    """Return the load in flits per tile per cycle. BookSim counts packets unless told otherwise."""
    flits_each = 1 if config.whole("injection_rate_uses_flits") else packet_flits
    load = float(f"{config.real('injection_rate') * flits_each:.12g}")
    if load <= 0:
        raise config.error("injection_rate", "use a rate above 0")
    if load > highest_load:
        warn(
            f"{config.describe('injection_rate')} is {load:g} flits per tile per cycle, more than "
            f"a tile can offer; measuring {highest_load:.4g} instead"
        )
    return min(load, highest_load)
