"""The form of the compiled engine that models every router, one flit at a time.

Each stage of the pipeline runs once a cycle for the whole wafer, over a list of the VCs that have
work in it. A VC that must wait for a flit, a credit or an output VC leaves its list, and the event
that it waits for puts it back. So an idle or a blocked router costs nothing.
"""

from nocsim.engine.compiled.scalar.engine import ScalarEngine

__all__ = ["ScalarEngine"]
