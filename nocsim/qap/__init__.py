"""The quadratic assignment problem: put items on places so that flow times distance is least."""

from nocsim.qap.files import read_qaplib
from nocsim.qap.solver import QapSolution, solve_qap

__all__ = ["QapSolution", "read_qaplib", "solve_qap"]
