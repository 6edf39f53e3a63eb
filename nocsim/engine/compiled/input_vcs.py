"""Each input VC's queue of packets, and route computation."""

from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import u32, u64
from nocsim.engine.compiled.containers import Record, push_if
from nocsim.engine.compiled.state import NO_PACKET, Fabric, Routes, Worklists


@stage
def enqueue_packet(fabric: Fabric, index: int, packet: int) -> None:
    """Queue a packet in the lane that it has been granted, ahead of its flits' arrival."""
    lane, queue = fabric.lanes[index], fabric.lane_arbiters[index]
    front = lane.front
    fabric.packets[u32(queue.back * (front != NO_PACKET))].behind = packet
    lane.front = front | packet * (front == NO_PACKET)
    queue.back = packet


@stage
def _look_up_rule(routes: Routes, dst: int, state: int, router: int) -> int:
    entries = routes.rule_bytes[dst, state]
    if len(entries) == len(routes.leaving):
        return u32(entries[router])
    return u32(entries[2 * router] | entries[2 * router + 1] << 8)


@stage
def compute_routes(fabric: Fabric, routes: Routes, work: Worklists, counts: Record) -> None:
    """Look up the rule of each head in `work.heads`.

    A large wafer's table does not fit the cache. Doing nothing else here lets the processor wait
    for many entries at once.
    """
    for position in range(counts.heads):
        lane = fabric.lanes[work.heads[u64(position)]]
        packet = fabric.packets[lane.front]
        router = fabric.inputs[lane.channel].router
        lane.rule = _look_up_rule(routes, packet.dst, packet.state, router)
        lane.unsent = packet.flits


@stage
def delay_heads(
    fabric: Fabric, routes: Routes, work: Worklists, counts: Record, routing_cycles: int
) -> None:
    """Start the routing delay of `work.heads`, and pass on the heads whose delay is over."""
    now, ring = counts.now, len(work.routing) - 1
    front, back, n_waiting = counts.routing_front, counts.routing_back, counts.waiting
    for position in range(counts.heads):
        index = work.heads[u64(position)]
        lane = fabric.lanes[index]
        router = fabric.inputs[lane.channel].router
        lane.out_channel = routes.leaving[router, routes.rules[lane.rule].port]
        due = work.routing[u64(back & ring)]
        due.cycle, due.lane = now + routing_cycles, index
        back += 1
    while front != back and work.routing[u64(front & ring)].cycle <= now:
        n_waiting = push_if(True, work.waiting, n_waiting, work.routing[u64(front & ring)].lane)
        front += 1
    counts.routing_front, counts.routing_back, counts.waiting = front, back, n_waiting
    counts.heads = 0
