"""Flits and credits in flight, and the queue of packets in each lane."""

import numpy as np

from nocsim.base.kernels import stage
from nocsim.engine.compiled.containers import Record, push_if
from nocsim.engine.compiled.state import NONE, Wheel


@stage
def send(wheel: Wheel, due_cycle: int, counter: int) -> None:
    """Have a lane's count of flits or credits rise by one in a later cycle."""
    row = np.uint64(due_cycle & (len(wheel.row_end) - 1))
    end = wheel.row_end[row]
    wheel.counters[end] = counter
    wheel.row_end[row] = end + 1


@stage
def deliver_links(wheel: Wheel, counters: np.ndarray, recheck: np.ndarray, counts: Record) -> None:
    """Land all that is due. Only a first flit or first credit can give a lane new work."""
    row = counts.now & (len(wheel.row_end) - 1)
    start = row * wheel.row_length
    n_recheck = counts.recheck
    for position in range(start, wheel.row_end[row]):
        counter = counters[wheel.counters[np.uint64(position)]]
        level = counter.level
        counter.level = level + 1
        n_recheck = push_if(level == 0, recheck, n_recheck, counter.wakes)
    wheel.row_end[row] = start
    counts.recheck = n_recheck


@stage
def enqueue_packet(lane: Record, packets: np.ndarray, packet: int) -> None:
    """Queue a packet in the lane that it has been granted, ahead of its flits' arrival."""
    if lane.front == NONE:
        lane.front = packet
    else:
        packets[lane.back].behind = packet
    lane.back = packet
