"""The wafer settings that a BookSim configuration stands for."""

import os
import re
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError, warn
from nocsim.wafer import limits
from nocsim.wafer.booksim import keys
from nocsim.wafer.booksim.configuration import Configuration, split_list

# For each topology, BookSim's routing functions and the same routings in nocsim.
_ROUTINGS = {
    "mesh": {"dor": "dimension-order", "dim_order": "dimension-order", "xy_yx": "o1turn"},
    "torus": {"dim_order": "dimension-order", "dor": "dimension-order"},
    "anynet": {"min": "least-latency"},
}
_MAX_DIMENSIONS = limits.MAX_TILES.bit_length() - 1


def wafer_sections(config: Configuration) -> dict[str, Any]:
    """Return the sections of a wafer file. Refuse what nocsim does not model, by its key."""
    topology = _topology(config)
    _refuse_what_is_not_modelled(config)
    sections = {"topology": topology, "router": _router(config)}
    if topology["kind"] == "torus" and config.whole("use_noc_latency") == 1:
        sections["link"] = {"latency_cycles": 2}  # BookSim folds the rings, which doubles a link.
    _note_ignored_keys(config)
    return sections


def _topology(config: Configuration) -> dict[str, Any]:
    kind = config.text("topology")
    if kind not in _ROUTINGS:
        raise config.error(
            "topology", "not modelled; use mesh or torus, or write the network as an anynet file"
        )
    if kind == "anynet":
        return {"kind": kind, "file": str(_network_file(config))}
    side = _within(config, "k", 1, limits.MAX_TILES)
    return {"kind": kind, "size": [side] * _within(config, "n", 1, _MAX_DIMENSIONS)}


def _network_file(config: Configuration) -> Path:
    """Look in the working folder, as BookSim does, and then beside the configuration."""
    name = config.text("network_file")
    for path in Path(name), config.path.parent / name:
        if os.path.isfile(path):  # noqa: PTH113 (Path raises for a name that is too long)
            return path
    raise config.error(
        "network_file", "no such file in the working folder or beside this one; check the path"
    )


def _refuse_what_is_not_modelled(config: Configuration) -> None:
    only = dict(keys.ONLY_DEFAULT)
    if config.whole("speculative") > 0:
        only |= keys.ONLY_DEFAULT_IF_SPECULATIVE
    faults = [
        f"{config.describe(key)}: not modelled; nocsim has only {key} = {value}"
        for key, value in only.items()
        if not config.has_value(key, value)
    ]
    if faults:
        raise InputError("\n".join(faults))
    if config.text("sim_type") not in ("latency", "throughput"):
        raise config.error("sim_type", "not modelled; use latency or throughput")
    if config.whole("routing_delay") not in (0, 1):
        raise config.error(
            "routing_delay",
            "not modelled, because BookSim then routes head flits in batches; use 0 or 1. "
            "The setting router.routing_cycles can then give a plain delay of any length",
        )
    if config.whole("st_prepare_delay") + config.whole("st_final_delay") != 1:
        raise config.error(
            "st_prepare_delay" if config.whole("st_prepare_delay") else "st_final_delay",
            "not modelled; st_prepare_delay and st_final_delay must add up to 1",
        )


def _router(config: Configuration) -> dict[str, Any]:
    vcs = _within(config, "num_vcs", 1, limits.MAX_VCS)
    return {
        "vcs": vcs,
        "buffer_flits": _buffer_flits(config, vcs),
        "packet_flits": max(packet_sizes(config)),
        "routing": _routing(config, vcs),
        "routing_cycles": config.whole("routing_delay"),
        "credit_cycles": _within(config, "credit_delay", 0, limits.MAX_DELAY_CYCLES),
        "wait_for_tail_credit": config.whole("wait_for_tail_credit") != 0,
        "speculative": config.whole("speculative") > 0,
        "input_speedup": _within(config, "input_speedup", 1, limits.MAX_VCS),
        **_allocators(config),
    }


def packet_sizes(config: Configuration) -> list[int]:
    """Return the sizes, in flits, that BookSim draws its packets from."""
    sizes = split_list(config.text("packet_size"))
    if not all(
        re.fullmatch(r"[0-9]{1,9}", size) and 1 <= int(size) <= limits.MAX_PACKET_FLITS
        for size in sizes
    ):
        raise config.error("packet_size", f"use whole numbers from 1 to {limits.MAX_PACKET_FLITS}")
    return [int(size) for size in sizes]


def _buffer_flits(config: Configuration, vcs: int) -> int:
    if config.whole("buf_size") <= 0:
        return _within(config, "vc_buf_size", 1, limits.MAX_BUFFER_FLITS)
    return _within(config, "buf_size", vcs, vcs * limits.MAX_BUFFER_FLITS) // vcs


def _routing(config: Configuration, vcs: int) -> str:
    kind = config.text("topology")
    routing = _ROUTINGS[kind].get(config.text("routing_function"))
    if routing is None:
        raise config.error(
            "routing_function",
            f"not modelled for topology = {kind}; use {' or '.join(_ROUTINGS[kind])}. "
            "The setting router.routing can then replace it with a routing of nocsim's own",
        )
    if vcs % 2 and (kind == "torus" or routing == "o1turn"):
        raise config.error(
            "num_vcs",
            "this routing splits the VCs in two, and BookSim can deadlock on the VC that the "
            "halves then share; use an even number",
        )
    return routing


def _allocators(config: Configuration) -> dict[str, Any]:
    for_vcs, for_switch = (_allocator(config, key) for key in ("vc_allocator", "sw_allocator"))
    if for_vcs != for_switch:
        raise config.error(
            "vc_allocator",
            f"not modelled together with sw_allocator = {config.text('sw_allocator')}; "
            "make the two the same",
        )
    return for_vcs


def _allocator(config: Configuration, key: str) -> dict[str, Any]:
    name = config.text(key)
    if name in ("separable_input_first", "separable_input_first(round_robin)"):
        return {"allocator": "separable"}
    if islip := re.fullmatch(r"islip(?:\(([1-9][0-9]{0,8})\))?", name):
        return {"allocator": "islip", "allocator_iterations": int(islip[1] or 1)}
    raise config.error(key, "not modelled; use islip, islip(ITERATIONS) or separable_input_first")


def _within(config: Configuration, key: str, least: int, most: int) -> int:
    if not least <= config.whole(key) <= most:
        raise config.error(key, f"use {least} to {most:,}")
    return config.whole(key)


def _note_ignored_keys(config: Configuration) -> None:
    if ignored := [key for key in config.given if key in keys.SAMPLING_AND_PRINTING]:
        warn(
            f"{config.path}: ignored, as they only steer BookSim's own sampling or printing: "
            f"{', '.join(ignored)}"
        )
    for key, default in keys.NEVER_READ.items():
        if config.given.get(key, default) != default:
            warn(
                f"{config.describe(key)}: ignored, because it has no effect in BookSim either. "
                "There, an allocator takes its option in brackets, as in sw_allocator = islip(2)"
            )
