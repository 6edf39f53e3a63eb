"""The fast engine: the model of `nocsim.engine.reference`, compiled with Numba.

It has two forms, which give the same results and share the modules in this folder. `vector` models
the default router and its commonest options, and decides for 64 routers at a time. `scalar` models
every router, one flit at a time. Each is compiled when it is first used.
"""

from nocsim.engine.compiled.engine import CompiledEngine
from nocsim.engine.compiled.scalar import ScalarEngine
from nocsim.engine.compiled.vector import VectorEngine
from nocsim.engine.shared.features import check_features, features_needed
from nocsim.engine.shared.groups import GroupPlan
from nocsim.trace import Trace
from nocsim.wafer import Wafer

__all__ = ["CompiledEngine", "start_compiled"]


def start_compiled(trace: Trace, wafer: Wafer, groups: GroupPlan) -> CompiledEngine:
    """Return the fastest form that models everything that the run needs."""
    needed = features_needed(wafer, groups)
    form = VectorEngine if VectorEngine.models(wafer, needed) else ScalarEngine
    check_features("compiled", form.FEATURES, needed)
    return form(trace, wafer, groups)
