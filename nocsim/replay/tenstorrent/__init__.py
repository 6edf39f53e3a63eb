"""The traces that Tenstorrent's device profiler writes: the reads, writes and barriers of cores."""

from nocsim.replay.tenstorrent.events import is_tenstorrent
from nocsim.replay.tenstorrent.program import load_tenstorrent

__all__ = ["is_tenstorrent", "load_tenstorrent"]
