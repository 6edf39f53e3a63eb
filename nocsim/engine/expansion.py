"""Rewriting a trace as the plain messages and tasks that the tiles' interfaces make of it.

Networks, headers, the cost of issuing, reads and writes are all modelled here, once for both
engines. The engines then run the expanded trace on the wafer of `wafer.planes`. The expanded trace
starts with the rows and tasks of the original, in their order.
"""

from dataclasses import dataclass

import numpy as np

from nocsim.base.errors import InputError
from nocsim.engine.shared.channels import count_flits
from nocsim.engine.shared.protocol import Deliveries, TaskTimes
from nocsim.trace import ANY_NETWORK, Kind, Messages, Tasks, Trace
from nocsim.trace.groups import find_groups
from nocsim.wafer import Wafer
from nocsim.wafer.planes import split_into_planes
from nocsim.wafer.topology import rank_within


@dataclass(frozen=True, eq=False)
class Expansion:
    """What the engines run, and how its times turn back into those of the original trace."""

    trace: Trace
    wafer: Wafer
    n_own_tasks: int
    first_rows: np.ndarray | None = None
    """For each original row, the row that is released when it is. None if nothing was added."""
    last_rows: np.ndarray | None = None
    """The row whose delivery completes it."""

    def own_deliveries(self, times: Deliveries) -> Deliveries:
        """Return the times of the original rows, and then of any that a process has sent."""
        if self.first_rows is None or self.last_rows is None:
            return times
        later = np.arange(len(self.trace.messages), len(times.id))
        first, own, last = (
            np.append(rows, later)
            for rows in (self.first_rows, np.arange(len(self.first_rows)), self.last_rows)
        )
        return Deliveries(
            np.arange(len(own)), times.released[first], times.injected[own], times.delivered[last]
        )

    def own_task_times(self, times: TaskTimes) -> TaskTimes:
        return TaskTimes(*(column[: self.n_own_tasks] for column in times))


def expand(trace: Trace, wafer: Wafer) -> Expansion:
    """Expand a trace that has been checked. On most wafers, that leaves it as it is."""
    messages, router, n_networks = trace.messages, wafer.router, wafer.spec.networks.count
    if messages.network.max(initial=ANY_NETWORK) >= n_networks:
        row = messages.network.argmax()
        raise InputError(
            f"trace: message {row}: network is {messages.network[row]}, but {wafer.name} has "
            f"{n_networks}, counted from 0; raise networks.count, or name no network"
        )
    has_answers, has_issue_cost = bool(messages.kind.any()), wafer.interfaces.issue_cycles.any()
    is_plain = n_networks == 1 and not (router.header_flits or router.reserve_multicast)
    if is_plain and not (has_answers or has_issue_cost):
        return Expansion(trace, wafer, len(trace.tasks))
    expander = _Expander(trace, wafer, has_answers)
    last_rows = expander.add_answers()
    first_rows = expander.add_issuing()
    return Expansion(expander.finish(), expander.planes, len(trace.tasks), first_rows, last_rows)


class _Expander:
    """Moves a trace's rows to the planes, and adds the rows and tasks that go with them."""

    def __init__(self, trace: Trace, wafer: Wafer, has_answers: bool) -> None:
        own, router = trace.messages, wafer.router
        self._trace, self._wafer = trace, wafer
        self._multicasts = find_groups(own.multicast, router.multicast and own.bytes > 0)
        self._sums = find_groups(own.sum, router.reduce and own.bytes > 0)
        # Routers can copy only packets that fit a buffer, so longer ones travel in pieces.
        most_flits = router.buffer_flits if len(self._multicasts.rows) else router.packet_flits
        self.planes = split_into_planes(wafer, has_answers, min(router.packet_flits, most_flits))
        self._network = self._choose_networks()
        self._n_packets = -(-own.bytes // router.packet_bytes)
        self._data_flits = count_flits(own.bytes, wafer) + self._n_packets * router.header_flits
        self._bare_flits = max(router.header_flits, 1)
        flits = np.where(own.kind == Kind.READ, self._bare_flits, self._data_flits)
        self._outbound = Messages.of(
            src=self._network * wafer.n_tiles + own.src,
            dst=self._network * wafer.n_tiles + own.dst,
            bytes=flits * (own.bytes > 0) * router.flit_bytes,
            cycle=own.cycle,
            after=own.after,
            feeds=own.feeds,
            phase=own.phase,
            multicast=own.multicast,
            sum=own.sum,
        )
        self._messages, self._tasks = [self._outbound], [trace.tasks]

    def finish(self) -> Trace:
        return Trace(Messages.join(self._messages), Tasks.join(self._tasks), self._trace.phases)

    def add_answers(self) -> np.ndarray:
        """Answer each read and write after a delay, and return `Expansion.last_rows`."""
        own, out, wafer = self._trace.messages, self._outbound, self._wafer
        rows = np.flatnonzero((own.kind != Kind.SEND) & (own.bytes > 0))
        # Delays overlap freely, so each is a task with a processor to itself.
        processor, tile = np.divmod(np.arange(len(rows)), self.planes.n_tiles)
        delays = self._add_tasks(tile, wafer.interfaces.response_cycles[own.dst[rows]], processor)
        flits = np.where(own.kind[rows] == Kind.READ, self._data_flits[rows], self._bare_flits)
        to_responses = wafer.spec.networks.count * wafer.n_tiles
        answers = Messages.of(
            src=out.dst[rows] + to_responses,
            dst=out.src[rows] + to_responses,
            bytes=flits * wafer.router.flit_bytes,
            after=delays,
            feeds=own.feeds[rows],
        )
        out.feeds[rows] = delays
        last_rows = np.arange(len(own))
        last_rows[rows] = self._add_messages(answers)
        return last_rows

    def add_issuing(self) -> np.ndarray:
        """Make each row wait until its source has issued it, and return `Expansion.first_rows`.

        A tile issues one message at a time on each network. That is two tasks, of which the first
        sends the message. The second gives back the cycle that a dependency takes to start them.
        """
        own, out, copies = self._trace.messages, self._outbound, self._multicasts
        cycles = self._wafer.interfaces.issue_cycles[own.src] * (own.bytes > 0)
        held_cycles = np.zeros(len(own), np.int64)
        if self._wafer.router.reserve_multicast and len(copies.rows):
            first = copies.first_row
            cycles[first] = np.maximum(cycles[first], self._n_packets[first] * self._round_trips())
            held_cycles[first] = self._data_flits[first]
        original = np.arange(len(own))
        original[copies.rows] = copies.first_row[copies.group]
        rows = np.flatnonzero((cycles > 0) & (original == np.arange(len(own))))
        twice = rows.repeat(2)
        both_cycles = np.column_stack([cycles[rows] - 1, held_cycles[rows] + 1]).ravel()
        tasks = self._add_tasks(own.src[twice], both_cycles, self._network[twice])
        tile = out.src[twice]
        starts = Messages.of(tile, tile, 0, own.cycle[twice], own.after[twice], feeds=tasks)
        first_rows = np.arange(len(own))
        first_rows[rows] = self._add_messages(starts)[::2]
        out.after[rows] = tasks[::2]
        out.after[:] = out.after[original]
        return first_rows[original]

    def _round_trips(self) -> np.ndarray:
        """Return the time from each multicast's source to its furthest router, and back."""
        out, copies, planes = self._outbound, self._multicasts, self.planes
        hop_cycles = planes.timing.hop_cycles(planes.network.link_latency_cycles)
        one_way = planes.route_costs_between(out.src[copies.rows], out.dst[copies.rows], hop_cycles)
        furthest = np.zeros(len(copies.first_row), np.int64)
        np.maximum.at(furthest, copies.group, one_way.astype(np.int64))
        return 2 * furthest

    def _choose_networks(self) -> np.ndarray:
        """Return each row's network. Where a row names none, its source takes them in turn."""
        own, wafer = self._trace.messages, self._wafer
        leader = np.arange(len(own))
        for groups in self._multicasts, self._sums:
            leader[groups.rows] = groups.first_row[groups.group]
        # A memory node's rate holds for each network, so it is reached by only one.
        with_memory = np.isin(own.src, wafer.memory_nodes) | np.isin(own.dst, wafer.memory_nodes)
        is_free = (own.network == ANY_NETWORK) & (own.bytes > 0) & ~with_memory
        free = np.flatnonzero(is_free & (leader == np.arange(len(own))))
        network = np.maximum(own.network, 0)
        network[free] = rank_within(own.src[free], free) % wafer.spec.networks.count
        return np.asarray(network[leader])

    def _add_tasks(self, tile: np.ndarray, cycles: np.ndarray, processor: np.ndarray) -> np.ndarray:
        """Add tasks on processors that no earlier task uses, and return their ids."""
        first = sum(map(len, self._tasks))
        unused = 1 + max(int(tasks.processor.max(initial=0)) for tasks in self._tasks)
        self._tasks.append(Tasks.of(tile, cycles, processor=unused + processor))
        return np.arange(first, first + len(tile))

    def _add_messages(self, messages: Messages) -> np.ndarray:
        first = sum(map(len, self._messages))
        self._messages.append(messages)
        return np.arange(first, first + len(messages))
