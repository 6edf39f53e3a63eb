"""The quadratic assignment problem: put items on places so that flow times distance is least."""

from nocsim.mapping.qap.files import read_qaplib
from nocsim.mapping.qap.solver import QapSolution, solve_qap

__all__ = ["QapSolution", "read_qaplib", "solve_qap"]
