"""What a tile can be used for."""

from enum import StrEnum


class TileRole(StrEnum):
    """A tile's use. Every tile but a dead one is an endpoint: it can send and receive messages.

    Only a tile that computes is called live. The routers of the others still forward traffic,
    unless they are dead too.
    """

    COMPUTE = "compute"
    """It holds vertices, runs tasks and takes part in collectives."""
    MEMORY = "memory"
    """It is a memory or I/O controller, with no processor."""
    IDLE = "idle"
    """It could compute, but is given no work."""
    DEAD = "dead"
