"""Whole studies: one run, a comparison of mappers, a sweep, and their stored results.

Names imported as `X as X` are for nocsim's other packages. Only those in `__all__` are public.
"""

from nocsim.study.compare_mappers import compare, run
from nocsim.study.compare_mappers import load_run_inputs as load_run_inputs
from nocsim.study.detail import LATENCY_LEVELS as LATENCY_LEVELS
from nocsim.study.detail import Detail as Detail
from nocsim.study.detail import RecordedTraffic as RecordedTraffic
from nocsim.study.explanation import Explanation, WhatIf, explain
from nocsim.study.planning.planner import Plan, PlanStage, plan
from nocsim.study.results import Comparison
from nocsim.study.runs import Run
from nocsim.study.runs import Skipped as Skipped
from nocsim.study.stored import load_results
from nocsim.study.sweeps.run_sweep import Sweep, sweep

__all__ = [
    "Comparison",
    "Explanation",
    "Plan",
    "PlanStage",
    "Run",
    "Sweep",
    "WhatIf",
    "compare",
    "explain",
    "load_results",
    "plan",
    "run",
    "sweep",
]
