"""Whole studies: one run, a comparison of mappers, a sweep, and their stored results."""

from nocsim.study.detail import LATENCY_LEVELS, Detail, Traffic
from nocsim.study.results import Comparison, Run, Skipped

__all__ = ["LATENCY_LEVELS", "Comparison", "Detail", "Run", "Skipped", "Traffic"]
