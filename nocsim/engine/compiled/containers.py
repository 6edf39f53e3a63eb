"""Lists, wheels and heaps, all kept in arrays. The caller keeps a list's or a heap's length."""

from typing import NamedTuple

import numpy as np

from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.records import Record, record_type
from nocsim.jit.inlining import passed_whole
from nocsim.jit.kernels import stage
from nocsim.jit.memory import copy_items

NEVER = 2**62
HEAP_ENTRY = record_type(cycle="i8", order="i8", item="i8")
"""The top of a heap is the entry with the lowest cycle, and then the lowest order."""


@passed_whole
class Wheel(NamedTuple):
    """Items that are due in the next few cycles, with a bucket for each cycle, used in turn."""

    items: np.ndarray  # uint32[bucket * bucket_length]
    bucket_end: np.ndarray  # uint32[bucket]; the number of buckets is a power of two
    bucket_length: int


@stage
def push_if(wanted: bool, items: np.ndarray, length: int, item: int) -> int:
    """Append an item if it is wanted, without a branch, and return the new length."""
    items[u64(length)] = item
    return length + wanted


@stage
def wheel_bucket(wheel: Wheel, cycle: int) -> int:
    return u64(cycle & (len(wheel.bucket_end) - 1))


@stage
def wheel_push(wheel: Wheel, due_cycle: int, item: int) -> None:
    bucket = wheel_bucket(wheel, due_cycle)
    wheel.bucket_end[bucket] = push_if(True, wheel.items, i64(wheel.bucket_end[bucket]), item)


@stage
def wheel_push_all(wheel: Wheel, due_cycle: int, items: np.ndarray, n_items: int) -> None:
    bucket = wheel_bucket(wheel, due_cycle)
    end = i64(wheel.bucket_end[bucket])
    copy_items(items, 0, n_items, wheel.items, end)
    wheel.bucket_end[bucket] = end + n_items


@stage
def wheel_take(wheel: Wheel, cycle: int) -> tuple[int, int]:
    """Empty a cycle's bucket, and return where its items start and end."""
    bucket = wheel_bucket(wheel, cycle)
    start, end = i64(bucket) * wheel.bucket_length, i64(wheel.bucket_end[bucket])
    wheel.bucket_end[bucket] = start
    return start, end


@stage
def heap_next_cycle(heap: np.ndarray, length: int) -> int:
    return heap[0].cycle if length else NEVER


@stage
def _precedes(entry: Record, cycle: int, order: int) -> bool:
    return (entry.cycle < cycle) | ((entry.cycle == cycle) & (entry.order < order))


@stage
def _store(entry: Record, cycle: int, order: int, item: int) -> None:
    entry.cycle, entry.order, entry.item = cycle, order, item


@stage
def heap_push(heap: np.ndarray, length: int, cycle: int, order: int, item: int) -> int:
    hole = length
    while hole:
        parent = heap[u64((hole - 1) >> 1)]
        if _precedes(parent, cycle, order):
            break
        _store(heap[u64(hole)], parent.cycle, parent.order, parent.item)
        hole = (hole - 1) >> 1
    _store(heap[hole], cycle, order, item)
    return length + 1


@stage
def heap_replace_top(heap: np.ndarray, length: int, cycle: int, order: int, item: int) -> None:
    hole = 0
    while 2 * hole + 1 < length:
        child = 2 * hole + 1
        left, right = heap[u64(child)], heap[u64(min(child + 1, length - 1))]
        child += _precedes(right, left.cycle, left.order)
        entry = heap[u64(child)]
        if not _precedes(entry, cycle, order):
            break
        _store(heap[u64(hole)], entry.cycle, entry.order, entry.item)
        hole = child
    _store(heap[hole], cycle, order, item)


@stage
def heap_pop(heap: np.ndarray, length: int) -> int:
    last = heap[length - 1]
    heap_replace_top(heap, length - 1, last.cycle, last.order, last.item)
    return length - 1
