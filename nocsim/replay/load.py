"""Choosing the reader for a trace."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nocsim.base.errors import warn
from nocsim.base.plugins import Plugin
from nocsim.replay.chakra import is_chakra, load_chakra
from nocsim.replay.loaded import OWN_FORMAT, LoadedTrace, Request
from nocsim.replay.netrace import is_netrace, load_netrace
from nocsim.replay.ranks import move_to_tiles
from nocsim.replay.tenstorrent import is_tenstorrent, load_tenstorrent
from nocsim.trace import read_trace
from nocsim.wafer import Wafer, build_wafer


class Format(NamedTuple):
    recognises: Callable[[Path], bool]
    load: Callable[[Request], LoadedTrace]
    options: tuple[str, ...]
    """The optional arguments of `load_trace` that have an effect on this format."""
    wafer: str = "mesh:8x8"
    """The one to use if none is given."""


def _load_own(request: Request) -> LoadedTrace:
    """Read nocsim's own CSV files. Given a placement, their tiles count as ranks."""
    if request.placement is None:
        trace = read_trace(request.path, request.wafer.network.tile_is_endpoint)
        return LoadedTrace(trace, OWN_FORMAT)
    trace = read_trace(request.path)
    named = np.concatenate([trace.messages.src, trace.messages.dst, trace.tasks.tile])
    trace, tiles = move_to_tiles(trace, int(named.max(initial=0)) + 1, request)
    return LoadedTrace(trace, OWN_FORMAT, tiles)


# The first format that recognises a path reads it.
FORMATS = (
    Format(is_chakra, load_chakra, ("placement", "algorithm")),
    Format(is_netrace, load_netrace, ("placement", "region", "packets")),
    Format(is_tenstorrent, load_tenstorrent, (), "wormhole"),
    Format(lambda _path: True, _load_own, ("placement",)),
)


def format_of(path: str | Path) -> Format:
    return next(each for each in FORMATS if each.recognises(Path(path)))


def load_trace(
    path: str | Path,
    wafer: Wafer | str | None = None,
    placement: Any = None,
    *,
    algorithm: Plugin | None = None,
    region: int | None = None,
    packets: int | None = None,
    seed: int = 0,
) -> LoadedTrace:
    """Read a trace in any format that nocsim knows, and put its ranks on the tiles of a wafer.

    `placement` is "in-order" (the default), "qap", a CSV file with the columns rank and tile, or
    a list of each rank's tile. Chakra's collectives use `algorithm`, by default "auto". Of a
    Netrace file, only one `region` or only the first `packets` can be read. The wafer is by default
    wormhole for a Tenstorrent trace, and mesh:8x8 for any other.
    """
    options: dict[str, Any] = {
        "placement": placement,
        "algorithm": algorithm,
        "region": region,
        "packets": packets,
    }
    chosen = format_of(path)
    built = build_wafer(chosen.wafer if wafer is None else wafer, seed=seed)
    loaded = chosen.load(Request(Path(path), built, seed=seed, **options))
    for name, value in options.items():
        if value is not None and name not in chosen.options:
            warn(f"{name} has no effect on {path}, which is a {loaded.format} trace")
    return loaded
