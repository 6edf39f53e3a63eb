"""Collectives: operations in which a set of tiles sum or share their data."""

from collections.abc import Sequence

import numpy as np

from nocsim.base.plugins import Plugin
from nocsim.collectives.schedule import AllReduce
from nocsim.trace.builder import Stage, TraceBuilder

__all__ = ["write_all_reduce"]


def write_all_reduce(
    builder: TraceBuilder,
    tile_sets: Sequence[np.ndarray],
    n_values: Sequence[int],
    value_bytes: int,
    after: Stage,
    algorithm: Plugin = "ring",
    update_flops: float = 0,
) -> Stage:
    """Sum `n_values[i]` values over the tiles of `tile_sets[i]`, and return the closing stage."""
    if len(tile_sets) > 1 or algorithm != "ring" or update_flops:
        raise NotImplementedError("only the ring over all working tiles")
    return AllReduce(builder, n_values[0], value_bytes, after).write()
