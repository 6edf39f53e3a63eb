"""Whole studies: one run, a comparison of mappers, a sweep, and their stored results."""

from nocsim.study.comparing import compare, load_job, run
from nocsim.study.detail import LATENCY_LEVELS, Detail, Traffic
from nocsim.study.results import Comparison, Run, Skipped
from nocsim.study.stored import load_results
from nocsim.study.sweeps.sweeping import Sweep, sweep

__all__ = [
    "LATENCY_LEVELS",
    "Comparison",
    "Detail",
    "Run",
    "Skipped",
    "Sweep",
    "Traffic",
    "compare",
    "load_job",
    "load_results",
    "run",
    "sweep",
]
