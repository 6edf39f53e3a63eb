"""What a simulation gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nocsim.engine.bounds import Bound
from nocsim.engine.bounds.bound import zero_load_cycles
from nocsim.engine.critical_path import ACTIVITIES, critical_cycles, walk_back
from nocsim.engine.shared.channels import Channels
from nocsim.engine.shared.protocol import Deliveries, TaskTimes
from nocsim.trace import Trace
from nocsim.wafer import Wafer

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Result:
    """One simulated trace. Its tables are made when first asked for."""

    cycles: int
    """When the last message was delivered or the last task ended."""
    bound: Bound
    engine_seconds: float
    """CPU time, without compiling."""
    bin_cycles: int
    link_flits_by_bin: np.ndarray = field(repr=False)
    """int64[bin, link]: the flits granted to each link in each stretch of `bin_cycles`."""
    trace: Trace = field(repr=False)
    wafer: Wafer = field(repr=False)
    _deliveries: Deliveries = field(repr=False)
    _task_times: TaskTimes = field(repr=False)
    _channels: Channels = field(repr=False)
    _channel_flits: np.ndarray = field(repr=False)
    _stall_cycles: np.ndarray = field(repr=False)

    @property
    def flit_traversals(self) -> int:
        """Flits times the routers that they crossed."""
        return self._channels.count_traversals(self._channel_flits)

    @cached_property
    def messages(self) -> pd.DataFrame:
        """One row a message, in the trace's order."""
        messages, times = self.trace.messages, self._deliveries
        return _table(
            "message",
            src=messages.src,
            dst=messages.dst,
            bytes=messages.bytes,
            phase=self._phase_names(messages.phase),
            released=times.released,
            injected=times.injected,
            delivered=times.delivered,
        )

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """One row a task, in the trace's order."""
        tasks = self.trace.tasks
        phase = self._phase_names(tasks.phase)
        return _table("task", tile=tasks.tile, phase=phase, **self._task_times._asdict())

    @cached_property
    def links(self) -> pd.DataFrame:
        """One row a directed link between routers; `utilisation` is its busy share of the run."""
        channels, links = self._channels, self._channels.links
        flits = self._channel_flits[links]
        return _table(
            "link",
            src=channels.src_router[links],
            dst=channels.dst_router[links],
            flits=flits,
            utilisation=flits * channels.cycles_per_flit[links] / max(self.cycles, 1),
        )

    @cached_property
    def routers(self) -> pd.DataFrame:
        """`stall_cycles` sums, over input VCs, the cycles in which a flit lacked a credit."""
        flits = np.zeros(len(self._stall_cycles), np.int64)
        for part in self._channels.links, self._channels.ejections:
            np.add.at(flits, self._channels.src_router[part], self._channel_flits[part])
        return _table("router", flits=flits, stall_cycles=self._stall_cycles)

    @cached_property
    def tiles(self) -> pd.DataFrame:
        busy_cycles = np.zeros(self._channels.n_tiles, np.int64)
        times = self._task_times
        np.add.at(busy_cycles, self.trace.tasks.tile, times.finished - times.started)
        return _table(
            "tile",
            injected_flits=self._channel_flits[self._channels.injections],
            ejected_flits=self._channel_flits[self._channels.ejections],
            busy_cycles=busy_cycles,
        )

    def critical_path(self) -> pd.DataFrame:
        """Return where the time went, by phase and activity, on the chain that ended last.

        The `cycles` column sums to the run's cycles.
        """
        cycles = critical_cycles(self.trace, self._deliveries, self._task_times)
        phases, activities = np.nonzero(cycles)
        return _table(
            None,
            phase=self._phase_names(phases),
            activity=np.array(ACTIVITIES)[activities],
            cycles=cycles[phases, activities],
        )

    def critical_hop_cycles(self) -> int:
        """Return the part of the critical path's network cycles that is delay and not bandwidth.

        It is what the path's messages would take in an empty network, if each were one flit.
        """
        rows, _ = walk_back(self.trace, self._deliveries, self._task_times)
        path = self.trace.messages.take(np.array(rows, np.int64))
        flits = np.minimum(path.bytes, 1)
        return int(zero_load_cycles(self.wafer, self._channels, path.src, path.dst, flits).sum())

    def _phase_names(self, codes: np.ndarray) -> pd.Categorical:
        import pandas as pd

        return pd.Categorical.from_codes(codes, list(self.trace.phases))


def _table(index_name: str | None, **columns: Any) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns).rename_axis(index_name)
