"""Each input VC's queue of packets, and route computation."""

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import Record, push_if, wheel_push_all, wheel_take
from nocsim.engine.compiled.state import NO_PACKET, Fabric, Routes, Sizes, Wheel, Worklists


@stage
def deliver_heads(fabric: Fabric, wheel: Wheel, work: Worklists, counts: Record) -> None:
    """Queue each packet whose head arrives, and add those at the front to `work.fronts`."""
    n_fronts = counts.fronts
    start, end = wheel_take(wheel, counts.now)
    for position in range(start, end):
        packet = wheel.items[u64(position)]
        index = fabric.packets[packet].next_lane
        lane = fabric.lanes[index]
        front, back = lane.front, lane.back
        is_front = front == NO_PACKET
        lane.front, lane.back = front | packet * is_front, packet
        fabric.packets[u32(back * (not is_front))].behind = packet
        n_fronts = push_if(is_front, work.fronts, n_fronts, index)
    counts.fronts = n_fronts


@stage
def dequeue_packets(
    fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record, n_tails: int
) -> int:
    """Drop the packets whose tails have left, and leave in `work.tails` those for a tile."""
    n_fronts = n_ejected = 0
    for position in range(n_tails):
        index = work.tails[u64(position)]
        lane = fabric.lanes[index]
        packet, ejects = lane.front, lane.out_lane >= sizes.first_tile_lane
        following = fabric.packets[packet].behind
        lane.front, fabric.packets[packet].behind = following, NO_PACKET
        n_ejected = push_if(ejects, work.tails, n_ejected, packet)
        n_fronts = push_if(following != NO_PACKET, work.fronts, n_fronts, index)
    counts.fronts = n_fronts
    return n_ejected


@stage
def _look_up_rule(routes: Routes, dst: int, state: int, router: int) -> int:
    entries = routes.rule_bytes[dst, state]
    if routes.is_wide:
        return u32(entries[u64(2 * router)] | entries[u64(2 * router + 1)] << 8)
    return u32(entries[u64(router)])


@stage
def compute_routes(
    fabric: Fabric, routes: Routes, sizes: Sizes, work: Worklists, counts: Record
) -> None:
    """Look up the rule of each head in `work.fronts`, and pass on those whose delay is over.

    A large wafer's table does not fit the cache. Doing nothing else in this loop lets the
    processor wait for many entries at once.
    """
    for position in range(counts.fronts):
        lane = fabric.lanes[work.fronts[u64(position)]]
        packet = fabric.packets[lane.front]
        lane.rule = _look_up_rule(routes, packet.dst, packet.state, i64(lane.router))
        lane.tail_turn = packet.flits - 1  # Counted from the head, until it has an output VC.
    wheel_push_all(work.routing, counts.now + sizes.routing_cycles, work.fronts, counts.fronts)
    start, end = wheel_take(work.routing, counts.now)
    n_waiting = counts.waiting
    for position in range(start, end):
        n_waiting = push_if(True, work.waiting, n_waiting, work.routing.items[u64(position)])
    counts.waiting = n_waiting
