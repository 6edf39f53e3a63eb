"""The whole wafer, assembled from SimPy processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from nocsim.base.errors import InputError
from nocsim.engine.reference.accumulator import Accumulators
from nocsim.engine.reference.clock import DELIVERIES, Alarm, Clock
from nocsim.engine.reference.interface import NetworkInterface
from nocsim.engine.reference.link import Channel, Link
from nocsim.engine.reference.packets import Message
from nocsim.engine.reference.router import Router
from nocsim.engine.reference.tile import ComputeTile, Task
from nocsim.engine.reference.trees import plant_trees
from nocsim.engine.shared.channels import NO_QUEUE, NO_ROUTER, Channels, count_flits
from nocsim.engine.shared.features import ALL_FEATURES, check_features, features_needed
from nocsim.engine.shared.groups import GroupPlan, plan_groups
from nocsim.engine.shared.protocol import Deliveries, HeldPacket, TaskTimes
from nocsim.trace import NO_TASK, Messages, Trace, check_trace
from nocsim.wafer import Wafer


class Model:
    """The SimPy engine: a wafer's hardware as processes, running one trace.

    To change the hardware, subclass a part and name it in a subclass of this class.
    """

    FEATURES: ClassVar[frozenset[str]] = ALL_FEATURES

    router_class = Router
    link_class = Link
    interface_class = NetworkInterface
    tile_class = ComputeTile

    def __init__(self, trace: Trace, wafer: Wafer) -> None:
        groups = plan_groups(trace.messages, wafer)
        check_features("simpy", self.FEATURES, features_needed(wafer, groups))
        self.env = Clock()
        self.wafer = wafer
        self.sent_by_processes: list[Messages] = []
        self._delivered: list[Message] = []
        self._next_id = 0
        self._unfinished = len(trace.tasks)
        self._holds = 0
        self._build_hardware(groups.channels)
        self._dependencies: dict[int, list[Message]] = {}
        self._dependency_alarm = Alarm(self.env, DELIVERIES)
        self.env.process(self._deliver_dependencies())
        self._load(trace, groups)

    def attach(self, process: ProcessGenerator) -> None:
        """Run a user's process beside the hardware. A deadlock is still noticed while it runs."""
        simpy.Process(self.env, process)

    def send(self, src: int, dst: int, bytes: int) -> simpy.Event:
        """Release a message now, from a user's process. The event's value is its delivery cycle."""
        row = Messages.of(src, dst, bytes, cycle=self.env.cycle)
        if len(row) != 1:
            raise InputError("Model.send takes one message; call it once for each")
        check_trace(Trace(row), self.wafer.network.tile_is_endpoint, "Model.send")
        self.sent_by_processes.append(row)
        (message,) = self._make_messages(row)
        message.on_delivery = self.env.event()
        self._release(message)
        return message.on_delivery

    @contextmanager
    def keep_running(self) -> Iterator[None]:
        """Keep the run from ending while a user's process still has messages to send."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1

    @property
    def now(self) -> int:
        return int(self.env.now)

    @property
    def finished(self) -> bool:
        return self.now > 0 and self._unfinished == self._holds == 0

    @property
    def stuck(self) -> bool:
        if self._unfinished:
            return not self.env.hardware_can_move
        return self._holds > 0 and self.env.peek() == simpy.core.Infinity

    def add(self, messages: Messages) -> None:
        for message in self._make_messages(messages):
            self._release(message)

    def advance(self, until: int) -> None:
        self.env.advance_to(until)

    def take_deliveries(self) -> Deliveries:
        rows = [(m.id, m.released, m.injected, m.delivered) for m in self._delivered]
        self._delivered = []
        return Deliveries(*np.array(rows, np.int64).reshape(-1, len(Deliveries._fields)).T.copy())

    def channel_flits(self) -> np.ndarray:
        return np.array([channel.flits.sent for channel in self.channels], np.int64)

    def stall_cycles(self) -> np.ndarray:
        return np.array([router.stall_cycles for router in self.routers], np.int64)

    def accumulator_flits(self) -> np.ndarray:
        return self._accumulators.most_flits.copy()

    def task_times(self) -> TaskTimes:
        rows = [(task.ready, task.started, task.started + task.cycles) for task in self.tasks]
        return TaskTimes(*np.array(rows, np.int64).reshape(-1, len(TaskTimes._fields)).T)

    def held_packets(self) -> list[HeldPacket]:
        return sorted(
            HeldPacket(held.port.channel.index, held.vc, held.flits[0].packet.message.id)
            for router in self.routers
            for held in router.occupied
        )

    def _build_hardware(self, table: Channels) -> None:
        env, wafer = self.env, self.wafer
        n_ports = 1 + int(max(table.src_port.max(), table.dst_port.max()))
        self.routers = [
            self.router_class(env, wafer, r, n_ports) for r in range(len(table.leaving))
        ]
        self.channels = [self._make_channel(table, index) for index in range(len(table))]
        ports_by_queue: dict[int, list[Channel]] = {}
        for channel, queue in zip(self.channels, table.queue.tolist(), strict=True):
            if queue != NO_QUEUE:
                ports = ports_by_queue.setdefault(queue, [])
                channel.queue_port = len(ports)
                ports.append(channel)
        self.interfaces = [
            self._make_interface(ports_by_queue.pop(tile), ejection)
            for tile, ejection in enumerate(self.channels[table.ejections])
        ]
        inputs = self.channels[table.accumulator_inputs]
        for channel, to_accumulator in zip(self.channels, inputs, strict=False):
            channel.to_accumulator = to_accumulator
        self._accumulators = Accumulators(env, wafer, inputs, ports_by_queue)

    def _make_channel(self, table: Channels, index: int) -> Channel:
        """Return a channel, connected to the routers at its ends."""
        channel = Channel(
            index,
            flits=self.link_class(self.env, int(table.flit_cycles[index])),
            credits=self.link_class(self.env, int(table.credit_cycles[index])),
            cycles_per_flit=int(table.cycles_per_flit[index]),
            flits_per_cycle=int(table.flits_per_cycle[index]),
            pause_ticks=int(table.pause_ticks[index]),
        )
        if table.dst_router[index] != NO_ROUTER:
            router = self.routers[table.dst_router[index]]
            router.connect_input(int(table.dst_port[index]), channel)
        if table.src_router[index] != NO_ROUTER:
            router = self.routers[table.src_router[index]]
            atomic_vcs = self.wafer.routes.atomic_vcs if index < table.n_links else 0
            router.connect_output(int(table.src_port[index]), channel, atomic_vcs)
        return channel

    def _make_interface(self, injections: list[Channel], ejection: Channel) -> NetworkInterface:
        """Return a tile's first port, with the others added to it."""
        env, wafer = self.env, self.wafer
        first = self.interface_class(env, wafer, injections[0], ejection, self._deliver)
        for injection in injections[1:]:
            first.add_port(self.interface_class(env, wafer, injection, None, self._deliver))
        return first

    def _load(self, trace: Trace, groups: GroupPlan) -> None:
        inputs = np.bincount(trace.messages.feeds + 1, minlength=len(trace.tasks) + 1)[1:]
        processor, n_processors = trace.tasks.number_processors(self.wafer.n_tiles)
        self.tiles = [self.tile_class(self.env, self._finish) for _ in range(n_processors)]
        columns = trace.tasks.tile, trace.tasks.cycles, inputs, processor
        rows = zip(*(column.tolist() for column in columns), strict=True)
        self.tasks = [Task(index, *row) for index, row in enumerate(rows)]
        messages = self._make_messages(trace.messages)
        self._accumulators.expect(groups.merges, plant_trees(groups, messages))
        copies = set(groups.copied_rows.tolist())
        for message, after in zip(messages, trace.messages.after.tolist(), strict=True):
            if message.id in copies:
                continue
            if after == NO_TASK:
                self._release(message)
            else:
                self.tasks[after].outputs.append(message)
        for task in self.tasks:
            if task.missing_inputs == 0:
                self.tiles[task.processor].make_ready(task)

    def _make_messages(self, table: Messages) -> list[Message]:
        flits = count_flits(table.bytes, self.wafer)
        columns = table.src, table.dst, flits, table.cycle, table.feeds
        rows = zip(*(column.tolist() for column in columns), strict=True)
        messages = [Message(index, *row) for index, row in enumerate(rows, self._next_id)]
        self._next_id += len(messages)
        self._unfinished += len(messages)
        return messages

    def _release(self, message: Message) -> None:
        if message.flits:
            self.interfaces[message.src].release(message)
            return
        message.injected = message.released
        self._dependencies.setdefault(message.released + 1, []).append(message)
        self._dependency_alarm.set(message.released + 1)

    def _deliver_dependencies(self) -> ProcessGenerator:
        """Deliver messages of zero bytes, which skip the network and take one cycle."""
        while True:
            yield self._dependency_alarm
            for message in self._dependencies.pop(self.env.cycle):
                self._deliver(message)

    def _deliver(self, message: Message) -> None:
        for rider in message.riders:
            self._deliver(rider)
        message.delivered = self.env.cycle
        self._delivered.append(message)
        self._unfinished -= 1
        if message.on_delivery is not None:
            message.on_delivery.succeed(message.delivered)
        if message.feeds != NO_TASK:
            task = self.tasks[message.feeds]
            task.missing_inputs -= 1
            if task.missing_inputs == 0:
                self.tiles[task.processor].make_ready(task)

    def _finish(self, task: Task) -> None:
        self._unfinished -= 1
        for message in task.outputs:
            message.released = max(message.released, self.env.cycle)
            self._release(message)
