"""Each input VC's queue of packets, and route computation."""

from nocsim.engine.compiled.casts import u32, u64
from nocsim.engine.compiled.containers import Wheel, push_if, wheel_push_all, wheel_take
from nocsim.engine.compiled.records import Record
from nocsim.engine.compiled.routes import Routes
from nocsim.engine.compiled.vector.state import NO_PACKET, Fabric, Sizes, Worklists
from nocsim.jit.kernels import stage
from nocsim.jit.memory import copy_items, prefetch


@stage
def deliver_heads(
    fabric: Fabric, routes: Routes, wheel: Wheel, work: Worklists, counts: Record
) -> None:
    """Queue each packet whose head arrives, and add those at the front to `work.fronts`."""
    n_fronts = counts.fronts
    start, end = wheel_take(wheel, counts.now)
    for position in range(start >> 1, end >> 1):
        invc, packet = wheel.items[u64(2 * position)], wheel.items[u64(2 * position + 1)]
        input_vc = fabric.input_vcs[invc]
        prefetch(routes.rule_of, fabric.packets[packet].rules_at + input_vc.router)
        front, back = input_vc.front, input_vc.back
        is_front = back == NO_PACKET
        input_vc.front, input_vc.back = packet if is_front else front, packet
        fabric.packets[back].behind = packet
        n_fronts = push_if(is_front, work.fronts, n_fronts, invc)
    counts.fronts = n_fronts


@stage
def dequeue_packets(
    fabric: Fabric, sizes: Sizes, work: Worklists, counts: Record, n_tails: int
) -> int:
    """Dequeue each packet whose tail has left. Those that go to a tile end up in `work.tails`."""
    n_fronts, n_ejected = counts.fronts, 0
    for position in range(n_tails):
        invc = work.tails[u64(position)]
        input_vc = fabric.input_vcs[invc]
        packet, back = input_vc.front, input_vc.back
        ejects, has_more = input_vc.next_invc >= sizes.first_tile_invc, packet != back
        input_vc.front = fabric.packets[u32(packet * has_more)].behind
        input_vc.back = back * has_more
        prefetch(fabric.packets, packet * ejects)
        n_ejected = push_if(ejects, work.tails, n_ejected, packet)
        n_fronts = push_if(has_more, work.fronts, n_fronts, invc)
    counts.fronts = n_fronts
    return n_ejected


@stage
def compute_routes(
    fabric: Fabric, routes: Routes, sizes: Sizes, work: Worklists, counts: Record
) -> None:
    """Route the heads in `work.fronts`, and add those whose delay is over to `work.waiting`.

    A large wafer's table does not fit the cache. Doing nothing else in this loop lets the
    processor wait for many entries at once.
    """
    for position in range(counts.fronts):
        input_vc = fabric.input_vcs[work.fronts[u64(position)]]
        packet = fabric.packets[input_vc.front]
        input_vc.rule = routes.rule_of[u64(packet.rules_at + input_vc.router)]
        input_vc.choice_pointer = input_vc.choice + 1
        last = input_vc.tail_flit_index
        input_vc.head_flit_index, input_vc.tail_flit_index = last + 1, last + packet.flits
    wheel_push_all(work.routing, counts.now + sizes.routing_cycles, work.fronts, counts.fronts)
    counts.fronts = 0
    start, end = wheel_take(work.routing, counts.now)
    copy_items(work.routing.items, start, end - start, work.waiting, counts.waiting)
    counts.waiting += end - start
