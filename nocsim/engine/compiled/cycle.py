"""The kernels that Python calls: the cycle loop, and messages in and out."""

import numpy as np

from nocsim.base.kernels import lean_kernel
from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import heap_next_cycle
from nocsim.engine.compiled.input_vcs import compute_routes, deliver_heads, dequeue_packets
from nocsim.engine.compiled.interfaces import inject_flits, receive_packet, release_messages
from nocsim.engine.compiled.links import deliver_credits, deliver_flits, send_mixed, send_plain
from nocsim.engine.compiled.narrow_links import join_rests, start_rests
from nocsim.engine.compiled.simd import WIDTH
from nocsim.engine.compiled.state import (
    Compute,
    Fabric,
    Links,
    Routes,
    Sizes,
    Switch,
    Traffic,
    Worklists,
)
from nocsim.engine.compiled.switch import allocate_switches, list_senders, traverse_switches
from nocsim.engine.compiled.tasks import run_tasks, schedule_messages
from nocsim.engine.compiled.vc_allocation import (
    arbitrate_vcs,
    change_states,
    grant_vcs,
    release_vcs,
    request_vcs,
)

# A call returns after about this many visits to lanes or rows, well within a second, for Ctrl-C.
_EFFORT_PER_CALL = 2_000_000
_LEAST_EFFORT = 64  # Of a cycle, so that `Switch.output_flits` cannot overflow within a call.


@lean_kernel
def run_cycles(
    switch: Switch,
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
        now = counts.now
        deliver_flits(switch, links.flits, now)
        deliver_heads(fabric, links.heads, work, counts)
        deliver_credits(switch, fabric, links.credits, now)
        run_tasks(traffic, compute, counts)
        release_messages(traffic, counts)
        n_injected = inject_flits(switch, fabric, sizes, links, work, traffic, counts)

        # Every router decides from the state at the start of the cycle,
        compute_routes(fabric, routes, sizes, work, counts)
        n_bidders = request_vcs(switch, fabric, routes, sizes, work, counts)
        n_winners = arbitrate_vcs(fabric, work, counts, n_bidders)
        n_grants = allocate_switches(switch, fabric, sizes, work)

        # and then the decisions take effect.
        grant_vcs(switch, fabric, sizes, work, n_winners)
        if routes.rule_bytes.shape[1] > 1:
            change_states(fabric, routes, work, n_winners)
        n_flits = list_senders(switch, work, n_grants)
        n_heads, n_tails = traverse_switches(switch, fabric, work, n_flits)
        if sizes.is_plain:
            send_plain(links, work, n_flits, n_heads, now)
        else:
            send_mixed(fabric, sizes, links, work, n_flits, n_heads, now)
        if sizes.has_narrow_links:
            join_rests(switch, fabric, work, n_winners, now)
            start_rests(switch, fabric, sizes, work, n_flits, now)
        release_vcs(switch, fabric, sizes, work, counts, n_tails)
        n_ejected = dequeue_packets(fabric, sizes, work, counts, n_tails)
        for position in range(n_ejected):
            receive_packet(fabric, sizes, traffic, compute, counts, work.tails[u64(position)])

        effort += _LEAST_EFFORT + sizes.n_lanes // WIDTH + n_injected + n_flits + counts.waiting
        if n_injected | n_bidders | n_flits:
            counts.quiet_from = now + sizes.settle_cycles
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
