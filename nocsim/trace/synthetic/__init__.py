"""Synthetic traffic: who sends to whom, and when."""

from nocsim.trace.synthetic.injection import PacketSource
from nocsim.trace.synthetic.matrix_file import read_matrix
from nocsim.trace.synthetic.patterns import (
    Pattern,
    matrix_pattern,
    named_pattern,
    names_a_file,
    pattern_name,
)
from nocsim.trace.synthetic.spec import TrafficSettings, TrafficSpec

__all__ = [
    "PacketSource",
    "Pattern",
    "TrafficSettings",
    "TrafficSpec",
    "matrix_pattern",
    "named_pattern",
    "names_a_file",
    "pattern_name",
    "read_matrix",
]
