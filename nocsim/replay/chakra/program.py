"""Turning Chakra's nodes into a trace.

Every node starts with a task on its rank's tile, and a dependency is a message of zero bytes. A
rank's accelerator, its host and its communication run side by side, as processors of the tile.
"""

from dataclasses import replace

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.collectives import check_algorithm
from nocsim.collectives.registry import AUTO
from nocsim.collectives.timing import MAX_BUFFER_BYTES
from nocsim.replay.chakra.collectives import buffer_bytes, write_chakra_collective
from nocsim.replay.chakra.files import find_rank_files
from nocsim.replay.chakra.matching import Collective, match_collectives, match_sends
from nocsim.replay.chakra.nodes import Nodes, NodeType, read_nodes
from nocsim.replay.loaded import LoadedTrace, NodeTasks, Request
from nocsim.replay.ranks import check_rank_count, place_ranks, traffic_matrix
from nocsim.trace import NO_TASK, Trace
from nocsim.trace.builder import MAX_MESSAGES, MAX_TASK_CYCLES, Role, TraceBuilder, Work
from nocsim.trace.checks import find_cycle

# Figures show a tile's first processor, so the accelerator comes first.
_PROCESSOR_OF_PHASE = {"compute": 0, "host": 1}
_COMMUNICATION = 2
_NANOSECONDS_PER_MICROSECOND = 1000


def load_chakra(request: Request) -> LoadedTrace:
    """Read the files of a Chakra trace, and put its ranks on tiles."""
    check_algorithm(request.algorithm or AUTO)
    files = find_rank_files(request.path)
    check_rank_count(len(files), request)
    nodes = read_nodes(request.path, files)
    sends, receives = match_sends(nodes, request.path)
    collectives = match_collectives(nodes, request.path)
    if collectives and len(files) == 1:
        warn(f"{request.path}: there is only one rank, so its collectives send nothing")
    tiles = place_ranks(len(files), lambda: _traffic(nodes, sends, collectives), request)

    writer = _Writer(nodes, tiles, request)
    writer.add_sends(sends, receives)
    for collective in collectives:
        writer.add_collective(collective)
    trace = writer.finish()
    n_of_type = {kind: int(np.count_nonzero(nodes["type"] == kind)) for kind in NodeType}
    counts = {
        "nodes": len(nodes),
        "compute_nodes": n_of_type[NodeType.COMPUTE],
        "send_nodes": n_of_type[NodeType.SEND],
        "receive_nodes": n_of_type[NodeType.RECEIVE],
        "collective_nodes": n_of_type[NodeType.COLLECTIVE],
        "dependencies": len(nodes.awaited),
        "absent_dependencies": nodes.n_absent,
    }
    node_tasks = NodeTasks(nodes["rank"].copy(), nodes.id, writer.first_task, writer.last_task)
    return LoadedTrace(trace, "Chakra", tiles, counts, node_tasks)


def _traffic(nodes: Nodes, sends: np.ndarray, collectives: list[Collective]) -> np.ndarray:
    """Return the bytes by [source, destination] for placing the ranks.

    A collective's messages depend on the placement, so it counts as a shard between each two ranks.
    """
    src, dst, size_bytes = (nodes[column][sends] for column in ("rank", "comm_dst", "comm_size"))
    traffic = traffic_matrix(src, dst, size_bytes, len(nodes.files))
    for collective in collectives:
        ranks = nodes["rank"][collective.rows]
        n_passes = 2 if collective.kind == "all-reduce" else 1
        traffic[np.ix_(ranks, ranks)] += n_passes * buffer_bytes(collective) / len(ranks)
    return traffic


class _Writer:
    """Gives each node a task to start it and one to end it, which may be the same."""

    def __init__(self, nodes: Nodes, tiles: np.ndarray, request: Request) -> None:
        self._nodes, self._request = nodes, request
        self._builder = TraceBuilder(request.wafer)
        self._tile = tiles[nodes["rank"]]
        self.first_task, self.last_task = np.full((2, len(nodes)), NO_TASK)

    def add_sends(self, sends: np.ndarray, receives: np.ndarray) -> None:
        """A send does not wait for its receive, and both end once the message has arrived."""
        if not len(sends):
            return
        builder, tile = self._builder, self._tile
        builder.enter_phase("send", Role.EXCHANGE)
        self.first_task[sends] = builder.add_tasks(tile[sends])
        arrived = builder.add_tasks(tile[receives])
        self.last_task[sends] = builder.add_tasks(tile[sends])
        self.first_task[receives] = self.last_task[receives] = builder.add_tasks(tile[receives])
        builder.connect(self.first_task[sends], arrived, self._nodes["comm_size"][sends])
        builder.connect(arrived, self.last_task[sends])
        builder.connect(arrived, self.last_task[receives])

    def add_collective(self, collective: Collective) -> None:
        builder, rows = self._builder, collective.rows
        if buffer_bytes(collective) > MAX_BUFFER_BYTES:
            raise self._nodes.error(
                rows[0],
                f"is a collective over the limit of {MAX_BUFFER_BYTES:,} bytes; split it",
            )
        tiles = self._tile[rows]
        builder.enter_phase(collective.kind, Role.WEIGHTS)
        start = end = builder.add_stage(tiles=tiles)
        if len(tiles) > 1:
            end = write_chakra_collective(
                builder, collective, tiles, start, self._request.algorithm or AUTO
            )
        self.first_task[rows], self.last_task[rows] = start[tiles], end[tiles]
        if builder.n_messages > MAX_MESSAGES:
            raise InputError(
                f"{self._request.path}: its collectives take more than the limit of "
                f"{MAX_MESSAGES:,} messages; record fewer steps, or use the algorithm tree"
            )

    def finish(self) -> Trace:
        """Add the nodes that do not communicate and all the dependencies, and return the trace."""
        nodes, builder = self._nodes, self._builder
        is_local = self.first_task == NO_TASK
        on_host = nodes["is_cpu_op"] > 0
        for phase, is_there in ("compute", ~on_host), ("host", on_host):
            self._add_local_nodes(phase, np.flatnonzero(is_local & is_there))
        if len(nodes.awaited):
            builder.connect(self.last_task[nodes.awaited], self.first_task[nodes.waiting])
        trace = builder.finish().trace
        tasks, messages = trace.tasks, trace.messages
        recorded = np.flatnonzero(is_local & (nodes["duration_micros"] > 0))
        tasks.cycles[self.first_task[recorded]] = self._recorded_cycles(recorded)
        is_dependency = np.arange(len(messages)) >= len(messages) - len(nodes.awaited)
        messages.phase[is_dependency] = tasks.phase[messages.feeds[is_dependency]]
        self._check_no_cycle(trace)
        in_use = [_PROCESSOR_OF_PHASE.get(name, _COMMUNICATION) for name in trace.phases]
        _, processor_of_phase = np.unique(in_use, return_inverse=True)
        return replace(trace, tasks=replace(tasks, processor=processor_of_phase[tasks.phase]))

    def _add_local_nodes(self, phase: str, rows: np.ndarray) -> None:
        """A node without a recorded duration takes as long as its tile needs for its work."""
        if len(rows):
            flops, size_bytes = (
                self._nodes[name][rows].clip(0) for name in ("num_ops", "tensor_size")
            )
            self._builder.enter_phase(phase, Role.COMPUTE)
            tasks = self._builder.add_tasks(self._tile[rows], Work(flops, 0, size_bytes))
            self.first_task[rows] = self.last_task[rows] = tasks

    def _recorded_cycles(self, rows: np.ndarray) -> np.ndarray:
        cycles_per_microsecond = self._request.wafer.clock_ghz * _NANOSECONDS_PER_MICROSECOND
        cycles = np.rint(self._nodes["duration_micros"][rows] * float(cycles_per_microsecond))
        self._nodes.refuse(
            rows[cycles > MAX_TASK_CYCLES],
            f"lasts more than {MAX_TASK_CYCLES:,} cycles; check its duration",
        )
        return np.asarray(cycles, np.int64)

    def _check_no_cycle(self, trace: Trace) -> None:
        circle = find_cycle(trace.messages.after, trace.messages.feeds, len(trace.tasks))
        self._nodes.refuse(
            np.flatnonzero(np.isin(self.first_task, circle)),
            "can never start, because it waits for itself through other nodes; check the "
            "dependencies, and that the ranks communicate in the same order",
        )
