"""The constants of the refinement that `aster` and `congestion` share.

Each of those mappers has a `Tuning` of its own for the rest. Unless a line says otherwise, a value
was found by trial, by simulating the graphs of `analysis/mapper_study.py` on 8x8 and 16x16 wafers.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class RefinementTuning:
    # The hypergraph.
    pins_on_same_tile: float = 0.02
    """The share of a net's other pins that are assumed to lie with a pin, before any is placed."""
    full_row_share: float = 0.25
    """A net gets a slot for every tile if it has pins for this share of the tiles. For speed."""

    # Coarsening.
    most_levels: int = 8
    clusters_per_tile: int = 8
    """No cluster may outweigh a tile's share of the graph divided by this."""
    worthwhile_shrink: float = 0.7
    """Coarsening stops when a level would keep more than this share of the nodes."""
    own_temperature: float = 0.25
    """At 0 all nodes have one temperature. At 1 each has its own, in proportion to its traffic."""

    # Annealing.
    coarse_effort_share: float = 0.55
    """The share of the effort that goes to clusters, and not to single vertices."""
    quench_share: float = 0.08
    """The last part of the finest level, in which the temperature falls to zero."""
    least_coarse_sweeps: int = 3
    rounds_per_sweep: tuple[int, int] = (2, 24)
    """The fewest and the most times that prices are set in a sweep."""
    effort_per_call: float = 2e6
    """Keeps a call of the kernel to a fraction of a second, so that Ctrl-C is noticed."""

    # Classes of virtual channels, fitted to simulated exchanges on rings and tori.
    other_class_weight: float = 0.1
    """What a flit counts for in the load of another class on the same link."""
    class_slowdown_power: float = 0.75
    """A class is slower than a whole link by the number of classes to this power."""
    longest_run_hops: int = 16
    """How many links ahead a class's load is averaged over, at most. It keeps a matrix sparse."""


TUNING = RefinementTuning()
