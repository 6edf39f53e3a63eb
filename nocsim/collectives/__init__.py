"""Collectives: operations in which a set of tiles sum or share their data."""

from nocsim.collectives.job import KINDS, CollectiveJob
from nocsim.collectives.registry import ALGORITHM_NAMES
from nocsim.collectives.schedule import Transfers
from nocsim.collectives.timing import CollectiveResult, sweep_collective, time_collective

# isort: split
# For the other layers; not public.
from nocsim.collectives.auto import applicable_algorithms as applicable_algorithms
from nocsim.collectives.in_traces import write_all_reduce as write_all_reduce
from nocsim.collectives.in_traces import write_collective as write_collective
from nocsim.collectives.registry import check_algorithm as check_algorithm

__all__ = [
    "ALGORITHM_NAMES",
    "KINDS",
    "CollectiveJob",
    "CollectiveResult",
    "Transfers",
    "sweep_collective",
    "time_collective",
]
