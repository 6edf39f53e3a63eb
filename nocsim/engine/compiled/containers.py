"""Lists, sets, arbiters and heaps, all in arrays. The caller keeps a list's or heap's length."""

from typing import Any

import numpy as np

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.state import NEVER, NO_BID, LaneSet

Record = Any
"""One element of a record array. Assigning to its fields changes the array."""


@stage
def push_if(wanted: bool, items: np.ndarray, length: int, item: int) -> int:
    """Append an item if it is wanted, without a branch, and return the new length."""
    items[u64(length)] = item
    return length + wanted


@stage
def add_if(wanted: bool, lanes: LaneSet, lane: int) -> None:
    lanes.words[u32(lane >> 6)] |= i64(wanted) << (lane & 63)
    lanes.blocks[u32(lane >> 12)] = True


@stage
def remove(lanes: LaneSet, member: int) -> None:
    lanes.words[u32(member >> 6)] ^= 1 << (member & 63)


@stage
def bid_of(distance: int, lane: int) -> int:
    """The lowest bid wins: the one nearest past the arbiter's pointer. All are below NO_BID."""
    return (distance - 0x4000) << 32 | lane


@stage
def bidder(bid: int) -> int:
    return bid & 0xFFFFFFFF


@stage
def place_bid(arbiter: Record, bid: int) -> int:
    """Let the lower of a bid and the standing one stand, and return the one that stood."""
    standing = arbiter.bid
    arbiter.bid = min(standing, bid)
    return standing


@stage
def take_winner(arbiter: Record) -> int:
    lane = bidder(arbiter.bid)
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
