"""Mappers, which give each vertex a tile, and the tools to write one."""

from nocsim.base.partition import partition
from nocsim.mapping.estimating import Estimate, estimate
from nocsim.mapping.placing import place
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.qap import QapSolution, read_qaplib, solve_qap
from nocsim.mapping.registry import DEFAULT_MAPPERS, MAPPERS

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
    "estimate",
    "partition",
    "place",
    "read_qaplib",
    "solve_qap",
]
