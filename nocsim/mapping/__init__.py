"""Mappers, which give each vertex of a graph a home tile, and the tools to write one."""

from nocsim.graphs.partition import partition
from nocsim.mapping.estimates import Estimate, estimate
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.registry import DEFAULT_MAPPERS, MAPPERS
from nocsim.mapping.run_mapper import place
from nocsim.mapping.sharing import SharedWork
from nocsim.qap import QapSolution, read_qaplib, solve_qap

# isort: split
# For the other layers; not public.
from nocsim.mapping.registry import check_mapper as check_mapper
from nocsim.mapping.registry import input_files as input_files
from nocsim.mapping.registry import mapper_name as mapper_name

__all__ = [
    "DEFAULT_MAPPERS",
    "MAPPERS",
    "Estimate",
    "MappingProblem",
    "QapSolution",
    "SharedWork",
    "estimate",
    "partition",
    "place",
    "read_qaplib",
    "solve_qap",
]
