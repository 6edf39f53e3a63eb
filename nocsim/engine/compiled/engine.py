"""The Python side of the compiled engine, as far as its two forms share it."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from nocsim.engine.compiled import build_state, state
from nocsim.engine.compiled.messages import collect_deliveries, schedule_open_loop, store_messages
from nocsim.engine.shared.channels import count_flits
from nocsim.engine.shared.dependencies import index_dependencies
from nocsim.engine.shared.groups import GroupPlan
from nocsim.engine.shared.protocol import Deliveries, HeldPacket, TaskTimes
from nocsim.trace import Messages, Trace
from nocsim.wafer import Wafer


class CompiledEngine(ABC):
    """An `Engine` that keeps the messages and tasks. A subclass adds the network."""

    FEATURES: ClassVar[frozenset[str]]

    @classmethod
    def models(cls, wafer: Wafer, needed: set[str]) -> bool:
        """Whether this form can run on a wafer, with the features that are needed."""
        return needed <= cls.FEATURES

    def __init__(self, trace: Trace, wafer: Wafer, groups: GroupPlan) -> None:
        self._wafer, self._channels = wafer, groups.channels
        messages, n_tasks = trace.messages, len(trace.tasks)
        after = messages.after.copy()
        after[groups.copied_rows] = n_tasks  # Routers make the copies, so no task releases them.
        dependencies = index_dependencies(after, messages.feeds, messages.cycle, n_tasks)
        self._routes = build_state.new_routes(wafer.routes)
        self._traffic = build_state.new_traffic()
        self._compute = build_state.new_compute(trace.tasks, dependencies, wafer.n_tiles)
        self._counts_array = np.zeros(1, state.COUNTS)
        self._counts = self._counts_array[0]
        self._counts["last_cycle"] = -1
        self._counts["unfinished"] = n_tasks
        self._counts["ready_tasks"] = np.count_nonzero(dependencies.inputs == 0)
        self._free_slots = np.empty(0, np.int64)
        self._next_id = 0
        self._store(messages)
        self._schedule(dependencies.outputs[: dependencies.outputs_start[0]])

    @property
    def now(self) -> int:
        return int(self._counts["now"])

    @property
    def finished(self) -> bool:
        return bool(self._counts["unfinished"] == 0 and self._counts["last_cycle"] < self.now)

    @property
    def stuck(self) -> bool:
        counts = self._counts
        expected = counts["releases"] or counts["ready_tasks"] or self.now < counts["quiet_from"]
        return bool(counts["unfinished"] and not expected)

    def add(self, messages: Messages) -> None:
        slots = self._store(messages)
        self._schedule(slots[np.argsort(messages.cycle, kind="stable")])

    def advance(self, until: int) -> None:
        while self.now < until:
            self._run_towards(int(until))

    def take_deliveries(self) -> Deliveries:
        self._traffic.done[: self._counts["done"]].sort()  # Memory is read fastest in order.
        columns = np.empty((1 + len(Deliveries._fields), self._counts["done"]), np.int64)
        n_taken = collect_deliveries(self._traffic, self._counts_array, columns)
        self._free_slots = np.concatenate([columns[0, :n_taken], self._free_slots])
        return Deliveries(*columns[1:, :n_taken])

    def task_times(self) -> TaskTimes:
        tasks = self._compute.tasks
        started = tasks["started"].copy()
        return TaskTimes(tasks["ready"].copy(), started, started + tasks["cycles"])

    @abstractmethod
    def channel_flits(self) -> np.ndarray: ...

    @abstractmethod
    def stall_cycles(self) -> np.ndarray: ...

    @abstractmethod
    def accumulator_flits(self) -> np.ndarray: ...

    @abstractmethod
    def held_packets(self) -> list[HeldPacket]: ...

    @abstractmethod
    def _run_towards(self, until: int) -> None:
        """Run some of the cycles before `until`, and return soon enough for Ctrl-C to work."""

    def _store(self, messages: Messages) -> np.ndarray:
        """Put messages in free slots, and return the slots."""
        lacking = len(messages) - len(self._free_slots)
        if lacking > 0:
            n_slots = len(self._traffic.messages)
            wanted = n_slots + max(lacking, n_slots // 2)
            self._traffic = build_state.widen_traffic(self._traffic, self._counts, wanted)
            self._free_slots = np.concatenate([self._free_slots, np.arange(n_slots, wanted)])
        slots, self._free_slots = np.split(self._free_slots, [len(messages)])
        flits = count_flits(messages.bytes, self._wafer)
        columns = messages.src, messages.dst, flits, messages.cycle, messages.feeds
        store_messages(self._traffic.messages, slots, self._next_id, *columns)
        self._next_id += len(messages)
        self._counts["unfinished"] += len(messages)
        return slots

    def _schedule(self, slots: np.ndarray) -> None:
        schedule_open_loop(self._traffic, self._compute, self._counts_array, slots)
