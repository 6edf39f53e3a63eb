"""Traces of tasks and messages, their files, and synthetic traffic."""

from nocsim.trace.checks import check_trace
from nocsim.trace.files import check_trace_target, read_trace, write_trace
from nocsim.trace.tables import NO_TASK, Messages, Tasks, Trace

__all__ = [
    "NO_TASK",
    "Messages",
    "Tasks",
    "Trace",
    "check_trace",
    "check_trace_target",
    "read_trace",
    "write_trace",
]
