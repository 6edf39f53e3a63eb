"""What the reader of a format is given, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.plugins import Plugin
from nocsim.engine import Result
from nocsim.trace import Trace
from nocsim.wafer import Wafer

if TYPE_CHECKING:
    import pandas as pd

OWN_FORMAT = "nocsim"


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `load_trace`."""

    path: Path
    wafer: Wafer
    placement: Any
    seed: int
    algorithm: Plugin | None
    region: int | None
    packets: int | None


class NodeTasks(NamedTuple):
    """For each node of a Chakra trace, the tasks with which it starts and ends."""

    rank: np.ndarray
    id: np.ndarray
    first_task: np.ndarray
    last_task: np.ndarray


@dataclass(frozen=True, eq=False)
class LoadedTrace:
    """A trace that is ready for `simulate`, and what is known of the file that it came from."""

    trace: Trace
    format: str
    tiles: np.ndarray | None = None
    """The tile of each rank, or None if the file itself named the tiles."""
    counts: dict[str, int] = field(default_factory=dict)
    """What the file held, in the format's own terms."""
    _nodes: NodeTasks | None = field(default=None, repr=False)
    measured_cycles: int | None = None
    """How long it took on the hardware, if the file says."""

    @property
    def listed_rows(self) -> np.ndarray:
        """The rows of `trace.messages`, without those that were added only as dependencies."""
        return np.flatnonzero((self.trace.messages.bytes > 0) | (self.format == OWN_FORMAT))

    def node_times(self, result: Result) -> pd.DataFrame:
        """Return the cycles in which each node of a Chakra trace started and finished."""
        import pandas as pd

        if self._nodes is None:
            raise InputError(f"a {self.format} trace has no nodes; use result.messages")
        nodes, tasks = self._nodes, result.tasks
        return pd.DataFrame(
            {
                "rank": nodes.rank,
                "node": nodes.id,
                "started": tasks.started.to_numpy()[nodes.first_task],
                "finished": tasks.finished.to_numpy()[nodes.last_task],
            }
        )
