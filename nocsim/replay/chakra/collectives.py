"""Writing Chakra's collectives into a trace with nocsim's own algorithms."""

import numpy as np

from nocsim.base.plugins import Plugin
from nocsim.collectives import CollectiveJob, write_collective
from nocsim.replay.chakra.matching import Collective
from nocsim.trace.builder import Stage, TraceBuilder

VALUE_BYTES = 2  # Chakra does not say how large a number is. `time_collective` takes the same.

# Two kinds that nocsim's algorithms lack, and the kind with which each begins.
_BEGINS_AS = {"barrier": "all-reduce", "reduce": "reduce-scatter"}


def buffer_bytes(collective: Collective) -> int:
    """Return the size of the whole buffer. `comm_size` is what one rank puts in."""
    if collective.kind == "barrier" or collective.comm_size == 0:
        return VALUE_BYTES
    n_shards = len(collective.rows) if collective.kind in ("all-gather", "gather") else 1
    return collective.comm_size * n_shards


def write_chakra_collective(
    builder: TraceBuilder,
    collective: Collective,
    tiles: np.ndarray,
    after: Stage,
    algorithm: Plugin,
) -> Stage:
    """Add a collective over `tiles`, whose first is the root, and return the stage that ends it."""
    kind = _BEGINS_AS.get(collective.kind, collective.kind)
    job = CollectiveJob(kind, builder.wafer, tiles, buffer_bytes(collective), VALUE_BYTES)
    if kind not in ("gather", "scatter"):
        after = write_collective(builder, job, after, algorithm)
    if collective.kind not in ("gather", "scatter", "reduce"):
        return after
    # Each of the other tiles sends its shard straight to the root, or gets it from there.
    ends = tiles[1:], np.full(len(tiles) - 1, tiles[0])
    src, dst = ends[::-1] if kind == "scatter" else ends
    end = builder.add_stage(after=[after], tiles=tiles)
    builder.connect(after[src], end[dst], np.diff(job.shard_cuts)[1:])
    return end
