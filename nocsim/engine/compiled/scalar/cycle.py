"""The scalar form's main loop, which lists the stages of a cycle."""

import numpy as np

from nocsim.base.kernels import lean_kernel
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
    arbitrate_inputs,
    arbitrate_outputs,
    ready_flits,
    traverse_switches,
)
from nocsim.engine.compiled.scalar.vc_allocation import grant_vcs, request_vcs
from nocsim.engine.compiled.state import Compute, Traffic
from nocsim.engine.compiled.tasks import end_cycle, run_tasks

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

        # Every router decides from the state at the start of the cycle,
        compute_routes(fabric, routes, trees, work, counts)
        n_bidders = request_vcs(fabric, routes, sizes, work, counts)
        n_requests = arbitrate_inputs(fabric, work, ready_flits(fabric, work, counts))
        n_grants = arbitrate_outputs(fabric, work, n_requests)

        # and then the decisions take effect.
        grant_vcs(fabric, work, counts, n_bidders)
        traverse_switches(fabric, sizes, work, counts, n_grants)

        effort += 1 + counts.busy_queues + counts.waiting + counts.moving
        if n_injected | n_bidders | n_grants:
            counts.quiet_from = counts.now + sizes.settle_cycles
        end_cycle(traffic, compute, counts, until)
