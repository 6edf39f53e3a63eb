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
        deliver_flits(switch, links.flits, now)
        deliver_heads(fabric, routes, links.heads, work, counts)
        deliver_credits(switch, fabric, links.credits, now)
        if draining is not None:
            free_drained_vcs(switch, fabric, sizes, work, draining, counts)
        run_tasks(traffic, compute, counts)
        release_messages(sources, traffic, counts)
        n_injected = inject_flits(
            switch, fabric, routes, sizes, links, work, sources, traffic, counts
        )

        # Every router decides from the state at the start of the cycle,
        compute_routes(fabric, routes, sizes, work, counts)
        n_bidders = request_vcs(switch, fabric, routes, sizes, work, counts)
        if islip is None:
            n_winners = arbitrate_vcs(fabric, work, counts, n_bidders)
            n_grants = allocate_switches(switch, fabric, sizes, work)
        else:
            n_accepted = accept_vcs(islip, fabric, routes, work, counts, n_bidders)
            n_winners = arbitrate_vcs(fabric, work, counts, n_accepted)
            n_grants = match_switches(switch, islip, fabric, sizes, work)

        # and then the decisions take effect.
        grant_vcs(switch, fabric, sizes, work, n_winners)
        if routes.n_states > 1:
            change_states(fabric, routes, work, n_winners)
        n_flits = list_senders(switch, fabric, work, n_grants)
        n_heads, n_tails = traverse_switches(switch, fabric, work, n_flits)
        if sizes.is_uniform:
            send_uniform(links, work, n_flits, n_heads, now)
        else:
            send_mixed(fabric, sizes, links, work, n_flits, n_heads, now)
        if sizes.has_narrow_links:
            wait_for_busy_links(switch, fabric, work, n_winners, now)
            mark_links_busy(switch, fabric, sizes, work, n_flits, now)
        release_vcs(switch, fabric, sizes, work, counts, n_tails)
        if draining is not None:
            start_draining(fabric, work, draining, counts, n_tails)
        n_ejected = dequeue_packets(fabric, sizes, work, counts, n_tails)
        receive_packets(fabric, sizes, work, traffic, compute, counts, n_ejected)

        effort += _LEAST_EFFORT + sizes.n_invcs // WIDTH + n_injected + n_flits + counts.waiting
        if n_injected | n_bidders | n_flits:
            counts.quiet_from = now + sizes.settle_cycles
        end_cycle(traffic, compute, counts, until)
