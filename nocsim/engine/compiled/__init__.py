"""The fast engine: the model of `nocsim.engine.reference` as Numba kernels.

It never visits a router. Each pipeline stage runs once a cycle for the whole wafer. Switch and
source arbitration, which every flit goes through, decide for 64 routers at a time in vector
registers. The other stages walk a list of just those VCs that have work. Whether a VC wins or has
more to send is hard to predict, so VCs are sorted onto lists by arithmetic, not by branching.
"""

from nocsim.engine.compiled.engine import CompiledEngine

__all__ = ["CompiledEngine"]
