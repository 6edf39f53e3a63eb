"""The result of a simulation, and the tables that are made from it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nocsim.engine.bounds import Bound
from nocsim.engine.bounds.zero_load import zero_load_cycles
from nocsim.engine.critical_path import ACTIVITIES, critical_cycles, walk_back
from nocsim.engine.shared.channels import NO_ROUTER, Channels
from nocsim.engine.shared.protocol import Deliveries, TaskTimes
from nocsim.trace import Trace
from nocsim.trace.groups import Groups
from nocsim.wafer import Wafer

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Result:
    """What happened in one run of a trace. Each table is made when it is first asked for."""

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
    _sums: Groups = field(repr=False)
    _accumulator_flits: np.ndarray = field(repr=False)

    @property
    def flit_traversals(self) -> int:
        """How often a flit crossed a router's switch. Each copy of a multicast counts."""
        return self._channels.count_traversals(self._channel_flits)

    @property
    def summed_flits(self) -> int:
        """The flits that went into the routers' accumulators, to be added."""
        return int(self._channel_flits[self._channels.accumulator_inputs].sum())

    @property
    def accumulator_bytes(self) -> int:
        """The most bytes of sums that any one router held at once."""
        return int(self._accumulator_flits.max()) * self.wafer.router.flit_bytes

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
        """One row a router. `stall_cycles` adds up the cycles that its VCs waited for a credit."""
        flits, router = np.zeros(len(self._stall_cycles), np.int64), self._channels.src_router
        np.add.at(flits, router[router != NO_ROUTER], self._channel_flits[router != NO_ROUTER])
        return _table("router", flits=flits, stall_cycles=self._stall_cycles)

    @cached_property
    def tiles(self) -> pd.DataFrame:
        """One row a tile. `busy_cycles` is the time that its first processor spent on tasks."""
        busy_cycles = np.zeros(self.wafer.n_tiles, np.int64)
        tasks, times = self.trace.tasks, self._task_times
        cycles = np.where(tasks.processor == 0, times.finished - times.started, 0)
        np.add.at(busy_cycles, tasks.tile, cycles)
        channels, flits, by_plane = self._channels, self._channel_flits, (-1, self.wafer.n_tiles)
        return _table(
            "tile",
            injected_flits=channels.injected_by_tile(flits).reshape(by_plane).sum(axis=0),
            ejected_flits=flits[channels.ejections].reshape(by_plane).sum(axis=0),
            busy_cycles=busy_cycles,
        )

    def critical_path(self) -> pd.DataFrame:
        """Return the cycles on the critical path, by phase and activity.

        That path is the chain of tasks and messages that ended last. The `cycles` column sums
        to the run's cycles.
        """
        cycles = critical_cycles(self.trace, self._deliveries, self._task_times, self._sums)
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
        rows, _ = walk_back(self.trace, self._deliveries, self._task_times, self._sums)
        path = self.trace.messages.take(np.array(rows, np.int64))
        flits = np.minimum(path.bytes, 1)
        return int(zero_load_cycles(self.wafer, self._channels, path.src, path.dst, flits).sum())

    def _phase_names(self, codes: np.ndarray) -> pd.Categorical:
        import pandas as pd

        return pd.Categorical.from_codes(codes, list(self.trace.phases))


def _table(index_name: str | None, **columns: Any) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns).rename_axis(index_name)
