"""The compiled engine's face to Python."""

import numpy as np

from nocsim.engine.compiled import build_state, state
from nocsim.engine.compiled.cycle import (
    collect_deliveries,
    run_cycles,
    schedule_open_loop,
    store_messages,
)
from nocsim.engine.compiled.port_ids import number_ports
from nocsim.engine.shared.channels import channels_of, count_flits
from nocsim.engine.shared.dependencies import index_dependencies
from nocsim.engine.shared.protocol import Deliveries, HeldPacket, TaskTimes
from nocsim.trace import Messages, Trace
from nocsim.wafer import Wafer


class CompiledEngine:
    """An `Engine`. Messages live in slots, which are used again once they have been taken."""

    def __init__(self, trace: Trace, wafer: Wafer) -> None:
        self._wafer = wafer
        self._channels = channels = channels_of(wafer)
        dependencies = index_dependencies(trace)
        self._ports = ports = number_ports(channels)
        self._sizes = sizes = build_state.measure(wafer, channels, ports)
        self._links = build_state.allocate_links(sizes, channels, ports)
        self._switch = build_state.allocate_switch(sizes, ports)
        self._fabric = build_state.allocate_fabric(sizes, channels, ports)
        self._routes = build_state.allocate_routes(wafer)
        self._work = build_state.allocate_worklists(sizes, channels, ports)
        self._traffic = build_state.allocate_traffic(sizes, channels, ports)
        self._compute = build_state.allocate_compute(trace.tasks, dependencies, channels.n_tiles)
        self._counts_array = np.zeros(1, state.COUNTS)
        self._counts = self._counts_array[0]
        self._counts["last_cycle"] = -1
        self._counts["unfinished"] = len(trace.tasks)
        self._counts["free_packets"] = len(self._fabric.free_packets)
        self._counts["ready_tasks"] = np.count_nonzero(dependencies.inputs == 0)
        self._free_slots = np.empty(0, np.int64)
        self._next_id = 0
        self._output_flits = np.zeros(ports.n_ids, np.int64)
        self._store(trace.messages)  # Slots start in order, so the trace's rows are their slots.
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
            run_cycles(
                self._switch,
                self._fabric,
                self._routes,
                self._sizes,
                self._links,
                self._work,
                self._traffic,
                self._compute,
                self._counts_array,
                int(until),
            )
            self._output_flits += self._switch.output_flits
            self._switch.output_flits[:] = 0

    def take_deliveries(self) -> Deliveries:
        columns = np.empty((1 + len(Deliveries._fields), self._counts["done"]), np.int64)
        n_taken = collect_deliveries(self._traffic, self._counts_array, columns)
        self._free_slots = np.concatenate([columns[0, :n_taken], self._free_slots])
        return Deliveries(*columns[1:, :n_taken])

    def channel_flits(self) -> np.ndarray:
        flits = self._output_flits[self._ports.outputs]
        flits[self._channels.injections] = self._traffic.sources["injected_flits"]
        return np.asarray(flits)

    def stall_cycles(self) -> np.ndarray:
        return self._fabric.stall_cycles[: self._wafer.network.n_routers].copy()

    def task_times(self) -> TaskTimes:
        tasks = self._compute.tasks
        started = tasks["started"].copy()
        return TaskTimes(tasks["ready"].copy(), started, started + tasks["cycles"])

    def held_packets(self) -> list[HeldPacket]:
        fabric = self._fabric
        lanes = self._ports.lanes(self._sizes.vcs)[: self._channels.ejections.start]
        channels, vcs = np.nonzero(self._switch.arrived[lanes] != self._switch.sent[lanes])
        slots = fabric.packets["message"][fabric.lanes["front"][lanes[channels, vcs]]]
        ids = self._traffic.messages["id"][slots]
        return list(map(HeldPacket, channels.tolist(), vcs.tolist(), ids.tolist()))

    def _store(self, messages: Messages) -> np.ndarray:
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
