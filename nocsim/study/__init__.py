"""Whole studies: one run, a comparison of mappers, a sweep, and their stored results.

The names imported with `as` are for the other layers, and are not public.
"""

from nocsim.study.compare_mappers import compare, run
from nocsim.study.compare_mappers import load_job as load_job
from nocsim.study.detail import LATENCY_LEVELS as LATENCY_LEVELS
from nocsim.study.detail import Detail as Detail
from nocsim.study.detail import Traffic as Traffic
from nocsim.study.results import Comparison
from nocsim.study.runs import Run
from nocsim.study.runs import Skipped as Skipped
from nocsim.study.stored import load_results
from nocsim.study.sweeps.run_sweep import Sweep, sweep

__all__ = ["Comparison", "Run", "Sweep", "compare", "load_results", "run", "sweep"]
