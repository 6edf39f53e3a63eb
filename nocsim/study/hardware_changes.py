"""The improvements to a wafer that `explain` tries, each as the settings that make it."""

from typing import Any

import numpy as np

from nocsim.wafer import Wafer, build_wafer

Change = dict[str, Any]

_TILE_RATES = {
    "dense_flops_per_cycle": "twice the dense rate",
    "sparse_flops_per_cycle": "twice the sparse rate",
    "memory_bytes_per_cycle": "twice the memory bandwidth",
}
_SHORTER_HOPS = "half the hop delay"


def hardware_changes(wafer: Wafer) -> tuple[dict[str, Change], dict[str, str]]:
    """Return each change by its description, and the reason for each that cannot be made."""
    changes: dict[str, Change] = {
        "twice the link width": {"router.flit_bytes": 2 * wafer.router.flit_bytes},
        "twice the tile ports": {"tile.ports": 2 * wafer.spec.tile.ports},
        "twice the buffers": {"router.buffer_flits": 2 * wafer.router.buffer_flits},
    }
    not_tried = {}
    for rate, description in _TILE_RATES.items():
        if np.isinf(getattr(wafer, rate)).all():
            not_tried[description] = f"it is unlimited unless tile.{rate} is set"
        else:
            changes[description] = _doubled_rate(wafer, rate)
    change = _shorter_hops(wafer)
    before, after = _mean_hop_cycles(wafer), _mean_hop_cycles(build_wafer(wafer, change))
    if after < before:
        changes[f"a hop of {after:.4g} cycles, not {before:.4g}"] = change
    else:
        not_tried[_SHORTER_HOPS] = "no setting makes a hop of this wafer any shorter"
    return changes, not_tried


def _doubled_rate(wafer: Wafer, rate: str) -> Change:
    """Double a rate in `[tile]` and in every class of tiles that has its own."""
    tile = wafer.spec.tile
    sections = {"tile": tile} | {f"tile.classes.{name}": own for name, own in tile.classes.items()}
    return {
        f"{section}.{rate}": _without_point(2 * value)
        for section, spec in sections.items()
        if (value := getattr(spec, rate)) is not None
    }


def _without_point(value: float) -> float:
    """Return a whole number as an integer, so that it prints as a user would type it."""
    return int(value) if value == int(value) else value


def _shorter_hops(wafer: Wafer) -> Change:
    """Halve the time of a hop, or come as near as the router's fixed stages allow."""
    link, timing = wafer.spec.link, wafer.timing
    routing_cycles = wafer.router.routing_cycles // 2
    in_router = timing.hop_cycles(0) - wafer.router.routing_cycles + routing_cycles
    sections = {"link": link} | {f"link.classes.{name}": own for name, own in link.classes.items()}
    change: Change = {"router.routing_cycles": routing_cycles}
    for section, spec in sections.items():
        if (latency := spec.latency_cycles) is not None and latency > 1:
            change[f"{section}.latency_cycles"] = max(
                1, timing.hop_cycles(latency) // 2 - in_router
            )
    return change


def _mean_hop_cycles(wafer: Wafer) -> float:
    latency = wafer.network.link_latency_cycles
    return float(wafer.timing.hop_cycles(latency).mean()) if len(latency) else 0.0
