"""The kernels that Python calls: the cycle loop, and messages in and out."""

import numpy as np

from nocsim.base.kernels import lean_kernel
from nocsim.engine.compiled.casts import i64
from nocsim.engine.compiled.containers import heap_next_cycle
from nocsim.engine.compiled.input_vcs import compute_routes, delay_heads
from nocsim.engine.compiled.interfaces import inject_flits, receive_packet, release_messages
from nocsim.engine.compiled.links import deliver_credits, deliver_flits, send_mixed, send_plain
from nocsim.engine.compiled.state import Compute, Fabric, Links, Routes, Sizes, Traffic, Worklists
from nocsim.engine.compiled.switch import (
    arbitrate_inputs,
    arbitrate_outputs,
    stop_lanes,
    traverse_switch,
)
from nocsim.engine.compiled.tasks import run_tasks, schedule_messages
from nocsim.engine.compiled.vc_allocation import grant_vcs, release_vcs, request_vcs

# A call returns after about this many visits to lanes, well within a second, for Ctrl-C.
_EFFORT_PER_CALL = 2_000_000


@lean_kernel
def run_cycles(
    fabric: Fabric,
    routes: Routes,
    sizes: Sizes,
    links: Links,
    work: Worklists,
    traffic: Traffic,
    compute: Compute,
    counts_array: np.ndarray,
    until: int,
) -> None:
    """Run towards cycle `until`, jumping over the cycles in which nothing can happen."""
    counts = counts_array[0]
    effort = 0
    while counts.now < until and effort < _EFFORT_PER_CALL:
        deliver_flits(fabric, links.flits, work, counts)
        deliver_credits(fabric, sizes, links.credits, traffic.sources, work, counts)
        run_tasks(traffic, compute, counts)
        release_messages(traffic, work.sending, counts)
        n_injected = inject_flits(fabric, sizes, links.flits, traffic, work.sending, counts)

        # Every router decides from the state at the start of the cycle,
        compute_routes(fabric, routes, work, counts)
        delay_heads(fabric, routes, work, counts, sizes.routing_cycles)
        n_vcs = request_vcs(fabric, routes, sizes, work, counts)
        n_inputs = arbitrate_inputs(fabric, sizes, work, counts)
        arbitrate_outputs(fabric, work, counts, n_inputs)

        # and then the decisions take effect.
        grant_vcs(fabric, routes, work, counts, n_vcs)
        n_stopped = traverse_switch(fabric, work, counts)
        n_tails = stop_lanes(fabric, work, counts, n_stopped)
        if sizes.is_plain:
            send_plain(fabric, sizes, links, work.granted, counts)
        else:
            send_mixed(fabric, sizes, links, work.granted, counts)
        n_ejected = release_vcs(fabric, sizes, work, counts, n_tails)
        for position in range(n_ejected):
            receive_packet(fabric, sizes, traffic, compute, counts, work.picked[position])

        effort += 16 + n_injected + n_inputs + counts.waiting
        if n_injected | n_vcs | counts.granted:
            counts.quiet_from = counts.now + sizes.settle_cycles
        counts.now += 1
        if counts.now >= counts.quiet_from:
            next_task = heap_next_cycle(compute.ready_tasks, counts.ready_tasks)
            next_release = heap_next_cycle(traffic.releases, counts.releases)
            counts.now = max(counts.now, min(next_task, next_release, until))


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
    for row, slot in enumerate(slots):
        message = messages[slot]
        message.id, message.released = first_id + row, cycle[row]
        message.flits = message.undelivered = flits[row]
        message.src, message.dst = src[row], dst[row]
        message.feeds, message.next = feeds[row], -1  # Stored unsigned, -1 is NONE.


@lean_kernel
def schedule_open_loop(
    traffic: Traffic, compute: Compute, counts_array: np.ndarray, slots: np.ndarray
) -> None:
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
