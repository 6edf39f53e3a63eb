"""One training step as a trace."""

from dataclasses import dataclass

from nocsim.trace.tables import Trace


@dataclass(frozen=True, eq=False)
class Step:
    trace: Trace
    exchange_trace: Trace
    """The same trace with no compute time and no all-reduce."""
    byte_hops: float
    """Of the exchange: bytes times the router-to-router links that they cross."""
    exchange_bytes: int
    all_reduce_bytes: int
    """Summed over its messages."""
    dense_flops: float
    sparse_flops: float
    memory_bytes: float
    """Read from and written to the tiles' memories."""
