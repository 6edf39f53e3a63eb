"""The form of the compiled engine for the commonest routers, built for speed.

It never visits a router. Each stage of the pipeline runs once a cycle for the whole wafer. The two
stages that every flit goes through, injection and switch allocation, decide for 64 tiles or routers
at a time with vector instructions. The other stages walk a list of the VCs that have work.

A processor cannot predict whether a VC wins or has more to send. So VCs are put on those lists by
arithmetic (`push_if`) and not by branching.
"""

from nocsim.engine.compiled.vector.engine import VectorEngine

__all__ = ["VectorEngine"]
