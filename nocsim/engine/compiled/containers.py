"""Worklists, arbiters and heaps. Each lives in an array, and its caller keeps the length."""

from typing import Any

import numpy as np

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import u64
from nocsim.engine.compiled.state import NEVER, NO_BID

Record = Any
"""One element of a record array. Assigning to its fields changes the array."""


@stage
def push_if(wanted: bool, items: np.ndarray, length: int, item: int) -> int:
    """Append an item if it is wanted, without a branch, and return the new length."""
    items[u64(length)] = item
    return length + wanted


@stage
def turn_distance(place: int, pointer: int) -> int:
    """Rank port << 8 | VC by how far each half is past that half of a round-robin pointer."""
    return ((place | 0x4020) - pointer) & 0x3F1F


@stage
def place_bid(arbiter: Record, distance: int, lane: int) -> tuple[bool, int]:
    """Let the nearer of a lane's bid and the standing one stand.

    Returns whether this was the arbiter's first bid and, if it was not, the lane that lost.
    """
    bid = distance << 32 | lane
    standing = arbiter.bid
    arbiter.bid = min(standing, bid)
    return standing == NO_BID, max(standing, bid) & 0xFFFFFFFF


@stage
def take_winner(arbiter: Record) -> int:
    lane = arbiter.bid & 0xFFFFFFFF
    arbiter.bid = NO_BID
    return lane


@stage
def heap_next_cycle(heap: np.ndarray, length: int) -> int:
    return heap[0].cycle if length else NEVER


@stage
def _precedes(entry: Record, cycle: int, order: int) -> bool:
    return entry.cycle < cycle or (entry.cycle == cycle and entry.order < order)


@stage
def _store(entry: Record, cycle: int, order: int, item: int) -> None:
    entry.cycle, entry.order, entry.item = cycle, order, item


@stage
def heap_push(heap: np.ndarray, length: int, cycle: int, order: int, item: int) -> int:
    hole = length
    while hole:
        parent = heap[(hole - 1) >> 1]
        if _precedes(parent, cycle, order):
            break
        _store(heap[hole], parent.cycle, parent.order, parent.item)
        hole = (hole - 1) >> 1
    _store(heap[hole], cycle, order, item)
    return length + 1


@stage
def heap_replace_top(heap: np.ndarray, length: int, cycle: int, order: int, item: int) -> None:
    hole = 0
    while 2 * hole + 1 < length:
        child = 2 * hole + 1
        if child + 1 < length and _precedes(heap[child + 1], heap[child].cycle, heap[child].order):
            child += 1
        entry = heap[child]
        if not _precedes(entry, cycle, order):
            break
        _store(heap[hole], entry.cycle, entry.order, entry.item)
        hole = child
    _store(heap[hole], cycle, order, item)


@stage
def heap_pop(heap: np.ndarray, length: int) -> int:
    last = heap[length - 1]
    heap_replace_top(heap, length - 1, last.cycle, last.order, last.item)
    return length - 1
