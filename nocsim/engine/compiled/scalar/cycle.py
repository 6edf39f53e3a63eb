"""The scalar form's main loop, which lists the stages of a cycle."""

import numpy as np

from nocsim.engine.compiled.routes import Routes
from nocsim.engine.compiled.scalar.arrivals import deliver_credits, deliver_flits
from nocsim.engine.compiled.scalar.routing import compute_routes
from nocsim.engine.compiled.scalar.sources import inject_flits, queue_sums, release_messages
from nocsim.engine.compiled.scalar.state import (
    Accumulators,
    Fabric,
    Sizes,
    Sources,
    Trees,
    Worklists,
)
from nocsim.engine.compiled.scalar.switch import (
    drop_failed_guesses,
    drop_leaders,
    ready_flits,
    speculate,
    traverse_switches,
)
from nocsim.engine.compiled.scalar.switch_allocation import allocate_switches
from nocsim.engine.compiled.scalar.vc_allocation import allocate_vcs
from nocsim.engine.compiled.state import Compute, Traffic
from nocsim.engine.compiled.tasks import end_cycle, run_tasks
from nocsim.jit.kernels import lean_kernel

# A call returns after about this many visits to VCs, well within a second, so that Ctrl-C works.
_EFFORT_PER_CALL = 2_000_000


@lean_kernel
def run_cycles(
    fabric: Fabric,
    routes: Routes,
    trees: Trees,
    sizes: Sizes,
    work: Worklists,
    sources: Sources,
    accumulators: Accumulators,
    traffic: Traffic,
    compute: Compute,
    counts_array: np.ndarray,
    until: int,
) -> None:
    """Run towards cycle `until`, jumping over the cycles in which nothing can happen."""
    counts = counts_array[0]
    effort = 0
    while counts.now < until and effort < _EFFORT_PER_CALL:
        n_sums = deliver_flits(fabric, trees, sizes, work, accumulators, traffic, compute, counts)
        deliver_credits(fabric, work, counts)
        run_tasks(traffic, compute, counts)
        release_messages(sources, traffic, counts)
        queue_sums(sources, accumulators, counts, n_sums)
        n_injected = inject_flits(
            fabric, trees, sizes, work, sources, accumulators, traffic, counts
        )

        # The switch is allocated before the VCs, so both see the state at the start of the cycle.
        compute_routes(fabric, routes, trees, work, counts)
        n_ready = ready_flits(fabric, work, counts)
        if sizes.is_speculative:
            n_ready = speculate(fabric, routes, work, counts, n_ready)
        if len(fabric.branches) > len(fabric.vcs):
            n_ready = drop_leaders(fabric, work, n_ready)
        n_grants = allocate_switches(fabric, sizes, work, n_ready)
        n_bidders = allocate_vcs(fabric, routes, sizes, work, counts)
        if sizes.is_speculative:
            n_grants = drop_failed_guesses(fabric, work, n_grants)
        traverse_switches(fabric, sizes, work, counts, n_grants)

        effort += 1 + counts.busy_queues + counts.waiting + counts.moving
        if n_injected | n_bidders | n_grants:
            counts.quiet_from = counts.now + sizes.settle_cycles
        end_cycle(traffic, compute, counts, until)
