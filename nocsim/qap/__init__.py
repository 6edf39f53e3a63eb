"""A solver for the quadratic assignment problem (QAP).

Given the flow between each two items and the distance between each two places, it gives every
item a place of its own, so that the sum of flow times distance is small.
"""

from nocsim.qap.files import read_qaplib
from nocsim.qap.solver import QapSolution, solve_qap

__all__ = ["QapSolution", "read_qaplib", "solve_qap"]
