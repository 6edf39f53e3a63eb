"""The fast engine: the model of `nocsim.engine.processes` as Numba kernels.

It never visits a router. Each pipeline stage runs once a cycle for the whole wafer, over a
worklist of only those VCs that have work in that stage. Whether a VC wins or has more to send is
hard to predict, so the stages sort VCs onto lists by arithmetic rather than by branching.
"""

from nocsim.engine.compiled.engine import CompiledEngine

__all__ = ["CompiledEngine"]
