"""Mappers, which give each vertex a tile, and the tools to write one."""

from nocsim.mapping.estimating import Estimate, estimate
from nocsim.mapping.placing import place
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.qap import QapSolution, read_qaplib, solve_qap
from nocsim.mapping.registry import (
    DEFAULT_MAPPERS,
    MAPPERS,
    check_mapper,
    input_files,
    mapper_name,
)

__all__ = [
    "DEFAULT_MAPPERS",
    "MAPPERS",
    "Estimate",
    "MappingProblem",
    "QapSolution",
    "check_mapper",
    "estimate",
    "input_files",
    "mapper_name",
    "place",
    "read_qaplib",
    "solve_qap",
]
