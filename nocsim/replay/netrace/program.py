"""Turning Netrace's packets into a trace.

Each packet is a message, in the order of the file. A packet that others wait for feeds a task of
no length, and they are sent after that task. One that waits for several packets, or for a packet
that went to another node, needs a further task, which zero-byte messages feed. It therefore
leaves one cycle later.
"""

from pathlib import Path

import numpy as np

from nocsim.base.arrays import distinct
from nocsim.base.errors import InputError, warn
from nocsim.replay.loaded import LoadedTrace, Request
from nocsim.replay.netrace.file import Netrace, read_netrace
from nocsim.replay.ranks import move_to_tiles
from nocsim.trace import NO_TASK, Messages, Tasks, Trace
from nocsim.trace.checks import MAX_CYCLE, find_cycle

_TYPES_WITH_DATA = (2, 3, 4, 6, 16, 30)  # These carry a cache line of 64 bytes.
_CONTROL_BYTES, _DATA_BYTES = 8, 72
_PHASES = ("control", "data")


def load_netrace(request: Request) -> LoadedTrace:
    """Read a Netrace file, and put its nodes on tiles."""
    netrace = read_netrace(request.path, request.region, request.packets)
    _check_packets(netrace, request.path)
    awaited, waiting = _dependencies(netrace, request.path)
    trace = _build_trace(netrace, awaited, waiting, request.path)
    trace, tiles = move_to_tiles(trace, netrace.n_nodes, request)
    counts = {
        "packets": len(netrace.packets),
        "dependencies": len(awaited),
        "last_recorded_cycle": int(netrace.packets["cycle"].max()),
    }
    return LoadedTrace(trace, "Netrace", tiles, counts)


def _check_packets(netrace: Netrace, path: Path) -> None:
    packets = netrace.packets
    faults = {
        f"names a node past the {netrace.n_nodes} that the header counts": (
            np.maximum(packets["src"], packets["dst"]) >= netrace.n_nodes
        ),
        "has a cycle out of range": (
            (packets["cycle"] > MAX_CYCLE) | (packets["cycle"] < netrace.first_cycle)
        ),
    }
    for fault, is_wrong in faults.items():
        if is_wrong.any():
            raise _damaged(path, packets["id"][is_wrong.argmax()], fault)


def _damaged(path: Path, packet_id: int, fault: str) -> InputError:
    return InputError(f"{path}: packet {packet_id} {fault}; copy or make the file again")


def _dependencies(netrace: Netrace, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return each dependency as two rows: the packet that is awaited, and the one that waits."""
    ids = netrace.packets["id"]
    by_id = np.argsort(ids, kind="stable")
    sorted_ids = ids[by_id]
    if len(repeated := sorted_ids[1:][sorted_ids[1:] == sorted_ids[:-1]]):
        raise _damaged(path, repeated[0], "is there twice")
    awaited = np.repeat(np.arange(len(ids)), netrace.packets["n_waiting"])
    waiting = by_id[np.searchsorted(sorted_ids, netrace.waiting_ids).clip(max=len(ids) - 1)]
    is_present = ids[waiting] == netrace.waiting_ids
    if netrace.is_complete and not is_present.all():
        warn(
            f"{path}: {np.count_nonzero(~is_present):,} dependencies name a waiting packet that is "
            "absent from the file, and are ignored"
        )
    return awaited[is_present], waiting[is_present]


def _build_trace(netrace: Netrace, awaited: np.ndarray, waiting: np.ndarray, path: Path) -> Trace:
    """Return a trace whose tiles are still the file's nodes."""
    packets, n_packets = netrace.packets, len(netrace.packets)
    src, dst = packets["src"], packets["dst"]
    is_plain = (np.bincount(waiting, minlength=n_packets)[waiting] == 1) & (
        dst[awaited] == src[waiting]
    )
    arriving, joining = distinct(awaited), distinct(waiting[~is_plain])
    feeds, after = np.full((2, n_packets), NO_TASK)
    feeds[arriving] = np.arange(len(arriving))
    after[joining] = len(arriving) + np.arange(len(joining))
    after[waiting[is_plain]] = feeds[awaited[is_plain]]

    has_data = np.isin(packets["type"], _TYPES_WITH_DATA)
    phase = has_data.astype(np.int64)
    size_bytes = np.where(has_data, _DATA_BYTES, _CONTROL_BYTES)
    cycle = packets["cycle"].astype(np.int64) - netrace.first_cycle
    awaited, waiting = awaited[~is_plain], waiting[~is_plain]
    messages = [
        Messages.of(src, dst, size_bytes, cycle, after, feeds, phase),
        Messages.of(
            dst[awaited], src[waiting], 0, 0, feeds[awaited], after[waiting], phase[waiting]
        ),
    ]
    packet_of_task = np.append(arriving, joining)
    tasks = Tasks.of(np.append(dst[arriving], src[joining]), 0, phase[packet_of_task])
    trace = Trace(Messages.join(messages), tasks, _PHASES)
    if circle := find_cycle(trace.messages.after, trace.messages.feeds, len(tasks)):
        raise _damaged(path, packets["id"][packet_of_task[circle[0]]], "waits for itself")
    return trace
