"""The whole wafer, assembled from SimPy processes."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from nocsim.base.errors import InputError
from nocsim.engine.reference.clock import DELIVERIES, Alarm, Clock
from nocsim.engine.reference.interface import NetworkInterface
from nocsim.engine.reference.link import Channel, Link
from nocsim.engine.reference.packets import Message
from nocsim.engine.reference.router import Router
from nocsim.engine.reference.tile import ComputeTile, Task
from nocsim.engine.shared.channels import NO_ROUTER, channels_of, count_flits
from nocsim.engine.shared.dependencies import index_dependencies
from nocsim.engine.shared.protocol import Deliveries, HeldPacket, TaskTimes
from nocsim.trace import NO_TASK, Messages, Trace, check_trace
from nocsim.wafer import Wafer


class Model:
    """An `Engine` made of SimPy processes. To change the hardware, subclass it and name a subclass
    of a part below."""

    router_class = Router
    link_class = Link
    interface_class = NetworkInterface
    tile_class = ComputeTile

    def __init__(self, trace: Trace, wafer: Wafer) -> None:
        self.env = Clock()
        self.wafer = wafer
        self.sent_by_processes: list[Messages] = []
        self._delivered: list[Message] = []
        self._next_id = 0
        self._unfinished = len(trace.tasks)
        self._holds = 0
        self._build_hardware()
        self._dependencies: dict[int, list[Message]] = {}
        self._dependency_alarm = Alarm(self.env, DELIVERIES)
        self.env.process(self._deliver_dependencies())
        self._load(trace)

    def attach(self, process: ProcessGenerator) -> None:
        """Run a user's process beside the hardware. Its timeouts do not hide a deadlock."""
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

    def task_times(self) -> TaskTimes:
        rows = [(task.ready, task.started, task.started + task.cycles) for task in self.tasks]
        return TaskTimes(*np.array(rows, np.int64).reshape(-1, len(TaskTimes._fields)).T)

    def held_packets(self) -> list[HeldPacket]:
        return sorted(
            HeldPacket(held.port.channel.index, held.vc, held.flits[0].packet.message.id)
            for router in self.routers
            for held in router.occupied
        )

    def _build_hardware(self) -> None:
        env, wafer, table = self.env, self.wafer, channels_of(self.wafer)
        n_routers, n_ports = table.leaving.shape
        self.routers = [self.router_class(env, wafer, r, n_ports) for r in range(n_routers)]
        self.channels: list[Channel] = []
        for index in range(len(table)):
            flits = self.link_class(env, int(table.flit_cycles[index]))
            credits = self.link_class(env, int(table.credit_cycles[index]))
            channel = Channel(index, flits, credits, int(table.cycles_per_flit[index]))
            self.channels.append(channel)
            if table.dst_router[index] != NO_ROUTER:
                router = self.routers[table.dst_router[index]]
                router.connect_input(int(table.dst_port[index]), channel)
            if table.src_router[index] != NO_ROUTER:
                router = self.routers[table.src_router[index]]
                atomic_vcs = wafer.routes.atomic_vcs if index < table.n_links else 0
                router.connect_output(int(table.src_port[index]), channel, atomic_vcs)
        ports = zip(self.channels[table.injections], self.channels[table.ejections], strict=True)
        self.interfaces = [self.interface_class(env, wafer, *ends, self._deliver) for ends in ports]
        self.tiles = [self.tile_class(env, self._finish) for _ in range(table.n_tiles)]

    def _load(self, trace: Trace) -> None:
        columns = trace.tasks.tile, trace.tasks.cycles, index_dependencies(trace).inputs
        rows = zip(*(column.tolist() for column in columns), strict=True)
        self.tasks = [Task(index, *row) for index, row in enumerate(rows)]
        messages = self._make_messages(trace.messages)
        for message, after in zip(messages, trace.messages.after.tolist(), strict=True):
            if after == NO_TASK:
                self._release(message)
            else:
                self.tasks[after].outputs.append(message)
        for task in self.tasks:
            if task.missing_inputs == 0:
                self.tiles[task.tile].make_ready(task)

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
        """A message of zero bytes skips the network, and takes one cycle."""
        while True:
            yield self._dependency_alarm
            for message in self._dependencies.pop(self.env.cycle):
                self._deliver(message)

    def _deliver(self, message: Message) -> None:
        message.delivered = self.env.cycle
        self._delivered.append(message)
        self._unfinished -= 1
        if message.on_delivery is not None:
            message.on_delivery.succeed(message.delivered)
        if message.feeds != NO_TASK:
            task = self.tasks[message.feeds]
            task.missing_inputs -= 1
            if task.missing_inputs == 0:
                self.tiles[task.tile].make_ready(task)

    def _finish(self, task: Task) -> None:
        self._unfinished -= 1
        for message in task.outputs:
            message.released = max(message.released, self.env.cycle)
            self._release(message)
