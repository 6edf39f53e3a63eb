"""The analytic bound: a time that no run can beat."""

from nocsim.engine.bounds.bound import Bound, bound_of

__all__ = ["Bound", "bound_of"]
