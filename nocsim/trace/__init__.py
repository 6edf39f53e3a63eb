"""Traces of tasks and messages, their files, and synthetic traffic."""

from nocsim.trace.checks import check_trace as check_trace
from nocsim.trace.files import check_trace_target as check_trace_target
from nocsim.trace.files import read_trace, write_trace
from nocsim.trace.tables import ANY_NETWORK as ANY_NETWORK
from nocsim.trace.tables import NO_GROUP as NO_GROUP
from nocsim.trace.tables import NO_TASK, Kind, Messages, Tasks, Trace

# The names imported as themselves are for the other layers, and are not public.
__all__ = ["NO_TASK", "Kind", "Messages", "Tasks", "Trace", "read_trace", "write_trace"]
