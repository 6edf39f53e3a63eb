"""Asking for the switch, and crossing it. `switch_allocation.py` picks the winners in between."""

from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import push_if, wheel_push
from nocsim.engine.compiled.records import NONE, Record
from nocsim.engine.compiled.routes import Routes
from nocsim.engine.compiled.scalar.packets import dequeue_packet, free_slot, send_flit
from nocsim.engine.compiled.scalar.state import (
    CREDIT,
    EMPTY,
    FLIT,
    NO_POSITION,
    ROUTING,
    Fabric,
    Sizes,
    Worklists,
)
from nocsim.engine.compiled.scalar.vc_allocation import choose_vc, release_vc
from nocsim.jit.kernels import stage


@stage
def ready_flits(fabric: Fabric, work: Worklists, counts: Record) -> int:
    """List the branches that can send in `work.ready`, and return how many there are.

    A branch that lacks a flit or a credit goes to sleep until one arrives.
    """
    n_moving = n_ready = 0
    for position in range(counts.moving):
        index = work.moving[u64(position)]
        branch = fabric.branches[index]
        if branch.outvc == NONE:  # It has sent its tail.
            continue
        vc = fabric.vcs[branch.invc]
        if branch.position == vc.freed_flits + vc.flits:
            branch.asleep_for = FLIT
        elif fabric.vcs[branch.outvc].credits == 0:
            branch.asleep_for, branch.stalled_since = CREDIT, counts.now
        else:
            n_moving = push_if(True, work.moving, n_moving, index)
            is_idle = fabric.outputs[branch.output].free_from <= counts.now
            n_ready = push_if(is_idle, work.ready, n_ready, index)
    counts.moving = n_moving
    return n_ready


@stage
def speculate(fabric: Fabric, routes: Routes, work: Worklists, counts: Record, n_ready: int) -> int:
    """Add to `work.ready` each waiting branch that sees a free VC with a credit."""
    for position in range(counts.waiting):
        index = work.waiting[u64(position)]
        branch = fabric.branches[index]
        if choose_vc(fabric, routes, branch, i64(1)) != NONE:
            is_idle = fabric.outputs[branch.output].free_from <= counts.now
            n_ready = push_if(is_idle, work.ready, n_ready, index)
    return n_ready


@stage
def drop_leaders(fabric: Fabric, work: Worklists, n_ready: int) -> int:
    """Drop from `work.ready` the branches that are ahead of another ready branch of their packet.

    Serving the last branch first brings them together again, and then one read serves them all.
    """
    n_last = 0
    for position in range(n_ready):
        branch = fabric.branches[work.ready[u64(position)]]
        vc = fabric.vcs[branch.invc]
        vc.last_position = min(vc.last_position, branch.position)
    for position in range(n_ready):
        index = work.ready[u64(position)]
        branch = fabric.branches[index]
        is_last = branch.position == fabric.vcs[branch.invc].last_position
        n_last = push_if(is_last, work.ready, n_last, index)
    for position in range(n_last):
        fabric.vcs[fabric.branches[work.ready[u64(position)]].invc].last_position = NO_POSITION
    return n_last


@stage
def drop_failed_guesses(fabric: Fabric, work: Worklists, n_grants: int) -> int:
    """Drop from `work.grants` the heads that did not also win a VC there, with a credit."""
    n_kept = 0
    for position in range(n_grants):
        index = work.grants[u64(position)]
        branch = fabric.branches[index]
        if branch.outvc != NONE and branch.output == branch.won_output:
            n_kept = push_if(fabric.vcs[branch.outvc].credits > 0, work.grants, n_kept, index)
    return n_kept


@stage
def _all_have_read(fabric: Fabric, vc: Record, invc: int) -> bool:
    """Whether every branch has sent the flit at the front of an input VC's buffer."""
    for number in range(vc.n_branches):
        if fabric.branches[u64(number * len(fabric.vcs) + invc)].position == vc.freed_flits:
            return False
    return True


@stage
def traverse_switches(
    fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record, n_grants: int
) -> None:
    """Send a flit on each branch in `work.grants`, and free a slot once all have read it."""
    now = counts.now
    for position in range(n_grants):
        branch = fabric.branches[work.grants[u64(position)]]
        vc, output = fabric.vcs[branch.invc], fabric.outputs[branch.output]
        send_flit(fabric, work, output, branch.outvc, now)
        branch.position += 1
        if branch.position == vc.packet_flits:
            release_vc(fabric, work, counts, branch)
        if vc.n_branches == 1 or _all_have_read(fabric, vc, i64(branch.invc)):
            free_slot(work, vc, branch.invc, now)
            if vc.freed_flits == vc.packet_flits:
                dequeue_packet(fabric, counts, vc)
                vc.n_branches = ROUTING if vc.flits else EMPTY
                if vc.flits:  # The next head comes to the front in the next cycle.
                    wheel_push(work.routing, now + 1 + sizes.routing_cycles, branch.invc)
