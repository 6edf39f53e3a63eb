"""The vector form's main loop, which lists the stages of a cycle."""

import numpy as np

from nocsim.engine.compiled.routes import Routes
from nocsim.engine.compiled.state import Compute, Traffic
from nocsim.engine.compiled.tasks import end_cycle, run_tasks
from nocsim.engine.compiled.vector.input_vcs import compute_routes, deliver_heads, dequeue_packets
from nocsim.engine.compiled.vector.interfaces import inject_flits, receive_packets, release_messages
from nocsim.engine.compiled.vector.islip import accept_vcs, match_switches
from nocsim.engine.compiled.vector.links import (
    deliver_credits,
    deliver_flits,
    send_mixed,
    send_uniform,
)
from nocsim.engine.compiled.vector.narrow_links import mark_links_busy, wait_for_busy_links
from nocsim.engine.compiled.vector.simd import WIDTH
from nocsim.engine.compiled.vector.state import (
    Fabric,
    Islip,
    Links,
    Sizes,
    Sources,
    Switch,
    Worklists,
)
from nocsim.engine.compiled.vector.switch import allocate_switches, list_senders, traverse_switches
from nocsim.engine.compiled.vector.tail_credits import free_drained_vcs, start_draining
from nocsim.engine.compiled.vector.vc_allocation import (
    arbitrate_vcs,
    change_states,
    grant_vcs,
    release_vcs,
    request_vcs,
)
from nocsim.jit.kernels import lean_kernel

# A call returns after about this many visits to VCs, well within a second, so that Ctrl-C works.
_EFFORT_PER_CALL = 2_000_000
_LEAST_EFFORT = 64  # Each cycle counts as this many, so `Switch.output_flits` cannot overflow.
_GRANTS_AT_ONCE = 20  # So few that their input VCs stay in the nearest cache from stage to stage.


@lean_kernel
def run_cycles(
    switch: Switch,
    islip: Islip | None,
    fabric: Fabric,
    routes: Routes,
    sizes: Sizes,
    links: Links,
    work: Worklists,
    draining: np.ndarray | None,
    sources: Sources,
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
        run_tasks(traffic, compute, counts)
        release_messages(sources, traffic, counts)

        # The switches are allocated before the VCs, so both see the cycle's starting state.
        deliver_credits(switch, fabric, links.credits, now)
        deliver_flits(switch, links.flits, now)
        n_injected = inject_flits(
            switch, fabric, routes, sizes, links, work, sources, traffic, counts
        )
        if islip is None:
            n_grants = allocate_switches(switch, fabric, sizes, work)
        else:
            n_grants = match_switches(switch, islip, fabric, sizes, work)

        # New heads are routed, and take output VCs for use from the next cycle.
        if draining is not None:
            free_drained_vcs(fabric, sizes, work, draining, counts)
        deliver_heads(fabric, routes, links.heads, work, counts)
        compute_routes(fabric, routes, sizes, work, counts)
        n_bidders = request_vcs(fabric, routes, sizes, work, counts)
        n_accepted = n_bidders
        if islip is not None:
            n_accepted = accept_vcs(islip, fabric, routes, work, counts, n_bidders)
        n_winners = arbitrate_vcs(fabric, sizes, work, counts, n_accepted)
        grant_vcs(switch, fabric, work, n_winners)
        if routes.n_states > 1:
            change_states(fabric, routes, work, n_winners)
        if sizes.has_narrow_links:
            wait_for_busy_links(switch, fabric, work, n_winners, now)

        # The flits that have won the switches cross them.
        for first in range(0, n_grants, _GRANTS_AT_ONCE):
            end = min(first + _GRANTS_AT_ONCE, n_grants)
            n_flits = list_senders(switch, fabric, work, first, end)
            n_heads, n_tails = traverse_switches(switch, fabric, work, n_flits)
            if sizes.is_uniform:
                send_uniform(fabric, sizes, links, work, n_flits, n_heads, now)
            else:
                send_mixed(fabric, sizes, links, work, n_flits, n_heads, now)
            if sizes.has_narrow_links:
                mark_links_busy(switch, fabric, sizes, work, n_flits, now)
            release_vcs(switch, fabric, sizes, work, counts, n_tails)
            if draining is not None:
                start_draining(fabric, work, draining, counts, n_tails)
            n_ejected = dequeue_packets(fabric, sizes, work, counts, n_tails)
            receive_packets(fabric, sizes, work, traffic, compute, counts, n_ejected)
            effort += n_flits

        effort += _LEAST_EFFORT + sizes.n_invcs // WIDTH + n_injected + counts.waiting
        if n_injected | n_bidders | n_grants:
            counts.quiet_from = now + sizes.settle_cycles
        end_cycle(traffic, compute, counts, until)
