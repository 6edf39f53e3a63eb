"""The kernels that pass messages from Python to the compiled engine, and back."""

import numpy as np

from nocsim.engine.compiled.casts import i64
from nocsim.engine.compiled.state import Compute, Traffic
from nocsim.engine.compiled.tasks import schedule_messages
from nocsim.jit.kernels import lean_kernel


@lean_kernel
def store_messages(
    messages: np.ndarray,
    slots: np.ndarray,
    first_id: int,
    src: np.ndarray,
    dst: np.ndarray,
    flits: np.ndarray,
    cycle: np.ndarray,
    feeds: np.ndarray,
) -> None:
    """Write the columns of some messages into their slots."""
    for row, slot in enumerate(slots):
        message = messages[slot]
        message.id, message.released = first_id + row, cycle[row]
        message.flits = message.undelivered = flits[row]
        message.src, message.dst = src[row], dst[row]
        message.feeds, message.next = feeds[row], -1  # Stored unsigned, -1 becomes NONE.


@lean_kernel
def schedule_open_loop(
    traffic: Traffic, compute: Compute, counts_array: np.ndarray, slots: np.ndarray
) -> None:
    """Schedule the release of messages that wait for no task."""
    schedule_messages(traffic, compute, counts_array[0], slots, i64(0))


@lean_kernel
def collect_deliveries(traffic: Traffic, counts_array: np.ndarray, columns: np.ndarray) -> int:
    """Fill in the slot, id and times of each message delivered before now, and return how many."""
    counts = counts_array[0]
    n_taken = n_future = 0
    for slot in traffic.done[: counts.done]:
        message = traffic.messages[slot]
        if message.delivered < counts.now:
            row = i64(slot), message.id, message.released, message.injected, message.delivered
            for column, value in enumerate(row):
                columns[column, n_taken] = value
            n_taken += 1
        else:
            traffic.done[n_future] = slot
            n_future += 1
    counts.done = n_future
    return n_taken
